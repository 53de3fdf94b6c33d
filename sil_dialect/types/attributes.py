"""Attributes of SIL instructions other than types."""

import re
from functools import cached_property
from typing import NamedTuple

from sil_dialect.types import GenericSignature, Spelled, SwiftType, TypeHolder
from sil_dialect.types.interning import interned


@interned
class Words(Spelled):
    """Bracketed flags such as `[take]`, without their brackets; or another list of phrases."""

    name = "sil.words"

    words: tuple[str, ...] = ()


@interned
class TypeList(TypeHolder):
    """The generic arguments of a call."""

    name = "sil.types"

    types: tuple[SwiftType, ...] = ()


@interned
class Member(Spelled):
    """`#Owner.identifier!accessor`: a field, an enum case or a method.

    `accessor` is "", "enumelt", "getter", "allocator" and so on. The derivative of a method, as
    in `#Shape.area!vjp.SU.<Self where Self : Shape>`, has the `derivative` "vjp", the
    `parameters` "SU" (an S for each differentiated one) and maybe a `signature`.

    swiftc prints no `labels`. silad adds them to a call that needs them: `#Shape.grow(twice:)`.
    """

    name = "sil.member"

    owner: str
    identifier: str
    accessor: str = ""
    derivative: str = ""
    parameters: str = ""
    signature: GenericSignature | None = None
    labels: str = ""


class KeyPathComponent(NamedTuple):
    kind: str
    """"stored_property", "gettable_property", "settable_property", "tuple_element"..."""
    member: str | None
    """The name of a stored property, or the index of a tuple element."""
    functions: dict[str, str]
    """The symbols of its "getter", "setter", "id" and so on."""
    indices: tuple[int, ...] = ()
    """For a subscript, the positions of its arguments among the operands."""
    identity: str = ""
    """The function or member by which a computed one is compared."""


@interned
class KeyPathPattern(Spelled):
    """The parenthesized part of a `keypath`, which has its own generic parameters."""

    name = "sil.key_path"

    text: str

    @cached_property
    def components(self) -> tuple[KeyPathComponent, ...]:
        found: list[KeyPathComponent] = []
        for part in self.text.split(";")[1:]:
            member = re.match(r"\s*(?:stored_property|tuple_element) #(?:[^:]*\.)?(\S+) :", part)
            functions = dict(re.findall(r"(\w+) @([\w$]+) :", part))
            kind = next(iter(part.split()), "")
            indices = tuple(map(int, re.findall(r"%\$(\d+) :", part)))
            identity = "".join(re.findall(r" id ([#@].*?) : ", part)[:1])
            found.append(KeyPathComponent(kind, member and member[1], functions, indices, identity))
        return tuple(found)
