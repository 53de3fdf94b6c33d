"""
Where the parts of a Swift value lie in the payload of an object.

A shim pairs these with Swift's own layout, which it learns when the app runs. Each class has a case
of the same name in the shim's `Layout`, with the same fields.
"""

from __future__ import annotations

from dataclasses import dataclass

RELEASE, SETTLE, DRAIN, FIRST_STEP = range(4)
"""
What the one C function of a shim's object can be asked to do: release an object, ready the context
for another call, or free its memory. The steps that were compiled follow.
"""


@dataclass(frozen=True)
class Bytes:
    """A number, or the lanes of a vector."""

    at: int
    size: int


@dataclass(frozen=True)
class Text:
    at: int


@dataclass(frozen=True)
class Elements:
    """An array. Here and below, `storage` is a position in the list of all storages."""

    at: int
    storage: int


@dataclass(frozen=True)
class Box:
    """The payload of an indirect case."""

    at: int
    storage: int


@dataclass(frozen=True)
class Table:
    """A dictionary or set. `storage` is its keys and values, of which `step` makes a table."""

    at: int
    size: int
    storage: int
    step: int


@dataclass(frozen=True)
class Member:
    """A stored property or a case. It has several parts if it is a tuple."""

    name: str
    parts: tuple[Layout, ...]

    changes: bool = False
    """Whether the function may assign this property of an instance."""


@dataclass(frozen=True)
class Fields:
    members: tuple[Member, ...]


@dataclass(frozen=True)
class Cases:
    at: int
    members: tuple[Member, ...]


@dataclass(frozen=True)
class Instance:
    """A reference to an instance of one of these classes."""

    at: int
    storages: tuple[int, ...]


@dataclass(frozen=True)
class Existential:
    """A value of one of these types."""

    at: int
    storages: tuple[int, ...]


@dataclass(frozen=True)
class Metatype:
    """One of these classes."""

    at: int
    storages: tuple[int, ...]


@dataclass(frozen=True)
class Unused:
    """What the function never looks at."""


Layout = (
    Bytes
    | Text
    | Elements
    | Box
    | Table
    | Fields
    | Cases
    | Instance
    | Existential
    | Metatype
    | Unused
)


@dataclass(frozen=True)
class Storage:
    """A whole payload, or one element of an array's. A tuple is spread over several parts."""

    size: int
    parts: tuple[Layout, ...]

    name: str = ""
    tag: int = 0
    """If a run must tell types apart: the type's name, and the number that stands for it."""


@dataclass(frozen=True)
class Sweeps:
    """
    A function at its generic arguments, as two steps of the object's entry. The payloads of the
    results and of the seeds begin with a reference to what the forward sweep saved.
    """

    forward: int
    pullback: int
    arguments: int
    results: int
    seeds: int
    gradients: int
