"""
What every correspondence between storage and a tangent can do.

The engine differentiates storage: each stored number has a *direct* derivative that is passed by
value, or one in the shadow of the object that holds it. A `Part` moves those to and from a
`TangentVector`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import not_differentiable
from ad_dialect.tangents import AddOp
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.leaves import FLOAT_LEAVES
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom, Value

Numbers = Mapping[int, SSAValue]
"""Direct derivatives, by the leaf of the value."""

Kept = Sequence[Atom]
"""What a value's class instances held at one moment, since they may change."""


class NoTangent(Unsupported):
    """A type whose derivative cannot be given as a value."""

    def at(self, where: Operation | Attribute) -> Exception:
        return not_differentiable(where, str(self))


def tangent_type(type: Type) -> Type:
    tangent = type.table.context.tangent_type(type.swift)
    if tangent is None:
        raise NoTangent(f"'{type}' is not differentiable")
    return type.table.of(tangent)


@contextmanager
def scope(b: ValueBuilder) -> Generator[Context]:
    """For loops, branches and calls outside an emitter. What they give lasts until its end."""
    c = Context.outside_calls(b)
    with c.scope():
        yield c


def zero_of(c: Context, tangent: Type) -> Value:
    return c.method(tangent, "AdditiveArithmetic.zero.getter")


@dataclass(frozen=True)
class TangentSite:
    """Where tangents cross between Swift and the engine."""

    b: ValueBuilder
    tape: SSAValue | None
    is_reverse: bool
    """Whether they are adjoints, which a change of coordinates transforms the other way."""
    is_start: bool = False
    """Whether the value is a point that a derivative is taken at."""
    take: bool = False
    """Whether the tape will only be freed afterwards, so that its shadows may be given away."""
    is_of_tangent: bool = False
    """Whether the value is itself a tangent, in which an empty array is a zero of any length."""

    def shadow(self, memory: Memory) -> Memory:
        assert self.tape is not None
        shadow = self.b.value(rt.ShadowOp(self.tape, memory.object))
        base = 0 if memory.base is None else memory.base
        return Memory(self.b, memory.type, shadow, base, memory.offsets)


class Part(ABC):
    """Relates some or all of the leaves of `type` to some or all of those of `tangent`."""

    def __init__(
        self,
        type: Type,
        tangent: Type,
        varying: Sequence[int] = (0,),
        inner: Sequence[Part] = (),
        kept: Sequence[Type] = (),
    ):
        self.type, self.tangent = type, tangent
        self.varying = varying
        """The leaves that are numbers with a derivative, or that lead to such numbers."""
        self.inner = inner
        self.kept = type.table.tuple(*kept)
        """The type of what `keep` gives."""

    @cached_property
    def direct(self) -> list[int]:
        return [leaf for leaf in self.varying if self.type.leaves[leaf] in FLOAT_LEAVES]

    def walk(self) -> Iterator[Part]:
        yield self
        for part in self.inner:
            yield from part.walk()

    def pairs(self) -> list[tuple[int, int]] | None:
        """Each leaf and its leaf in the tangent, if copying leaves is all that there is to it."""
        return None

    def unshared(self, b: ValueBuilder, value: Value) -> Value:
        """Consumes a value, and gives an equal one whose shadows are nobody else's."""
        return value

    def keep(self, b: ValueBuilder, value: Value) -> Kept:
        """Owned."""
        return ()

    def mark_instances(self, site: TangentSite, value: Value) -> None:
        """Notes each class instance in its shadow, and traps if one has been noted before."""
        return

    @abstractmethod
    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        """Adds a borrowed tangent to the shadows, and gives the rest of it."""

    @abstractmethod
    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        """The owned leaves of the tangent that the shadows and the direct derivatives make up."""

    def read_whole(self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers) -> Value:
        """For a part that gives all the leaves of its tangent."""
        atoms = self.read(site, value, kept, numbers)
        return Value(self.tangent, tuple(atoms[leaf] for leaf in range(len(atoms))))

    def add_stored(
        self, site: TangentSite, shadow: Memory, value: Value, kept: Kept, tangent: Value
    ) -> None:
        """For a value in an object, whose numbers all have their derivatives in shadows."""
        for leaf, number in self.add(site, value, kept, tangent).items():
            shadow.write(leaf, site.b.value(AddOp(shadow.read(leaf), number)))

    def read_stored(self, site: TangentSite, shadow: Memory, value: Value, kept: Kept) -> Value:
        return self.read_whole(site, value, kept, {leaf: shadow.read(leaf) for leaf in self.direct})
