"""
Locations in a function that stands for several, its *members*, which `ad-merge-functions` found.

An op of such a function has one location for each member, and the location of a call says which
member it stands for. So a trap names the right line, and no pass has an operand to carry along.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import ArrayAttr, FusedLoc, IntegerAttr, LocationAttr, StringAttr
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

MERGED = "ad.merged"
"""A unit attribute on a function that has members, and on its derivatives: it is not copied."""

_BY_MEMBER = StringAttr("ad.members")
_CALL = StringAttr("ad.member")


def by_member(locations: Sequence[LocationAttr]) -> LocationAttr:
    """The location of an op that has these in the members of its function."""
    if all(location is locations[0] for location in locations):
        return locations[0]
    return FusedLoc(ArrayAttr(locations), _BY_MEMBER)


def calling(member: int, location: LocationAttr) -> LocationAttr:
    """The location of a call at `location` that stands for a call of this member."""
    return FusedLoc(ArrayAttr([location]), ArrayAttr([_CALL, IntegerAttr(member, 64)]))


def alternatives(location: Attribute) -> Sequence[LocationAttr] | None:
    """What `by_member` was given."""
    if isinstance(location, FusedLoc) and location.metadata == _BY_MEMBER:
        assert isa(location.locations, ArrayAttr[LocationAttr])
        return location.locations.data
    return None


def _member(location: Attribute) -> int | None:
    match location:
        case FusedLoc(metadata=ArrayAttr(data=(StringAttr() as mark, IntegerAttr() as member))):
            return member.value.data if mark == _CALL else None
        case _:
            return None


def called_members(call: Attribute) -> Sequence[int]:
    """For the location of a call: its member, or one for each member of the caller, or none."""
    members = [_member(location) for location in alternatives(call) or (call,)]
    return () if None in members else [member or 0 for member in members]


def once_inlined(location: LocationAttr, members: Sequence[int]) -> LocationAttr:
    """The location of a callee's op in the caller, given the `called_members`."""
    choices = alternatives(location)
    if choices is None or max(members) >= len(choices):
        return location
    return by_member([choices[member] for member in members])
