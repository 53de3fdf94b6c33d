"""Parts for what a value holds among its own leaves: numbers, stored properties and cases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from silad.lowering.sil_to_core.differentiation.tangents.parts import (
    Kept,
    Numbers,
    Part,
    TangentSite,
    scope,
    zero_of,
)
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Atom, Value


class Number(Part):
    def pairs(self) -> list[tuple[int, int]]:
        return [(0, 0)]

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        return {0: tangent.ssa}

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        return {0: numbers[0]}


class Constant(Part):
    """What a tangent repeats of its value, such as a count or a shape."""

    def __init__(self, type: Type):
        super().__init__(type, type, varying=())

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        return {}

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        return dict(enumerate(site.b.copy(value).atoms))


class Placed(NamedTuple):
    """A part, and where its leaves begin in a larger value and in the tangent of that."""

    part: Part
    start: int = 0
    at: int = 0

    @property
    def varying(self) -> list[int]:
        return [self.start + leaf for leaf in self.part.varying]

    def of(self, whole: Value) -> Value:
        type = self.part.type
        return Value(type, whole.atoms[self.start : self.start + len(type.leaves)])

    def pairs(self) -> list[tuple[int, int]] | None:
        pairs = self.part.pairs()
        return pairs and [(self.start + leaf, self.at + other) for leaf, other in pairs]

    def add(self, site: TangentSite, whole: Value, kept: Kept, tangent: Value) -> Numbers:
        type = self.part.tangent
        piece = Value(type, tangent.atoms[self.at : self.at + len(type.leaves)])
        numbers = self.part.add(site, self.of(whole), kept, piece)
        return {self.start + leaf: number for leaf, number in numbers.items()}

    def read(
        self, site: TangentSite, whole: Value, kept: Kept, numbers: Numbers
    ) -> dict[int, Atom]:
        own = {leaf: numbers[self.start + leaf] for leaf in self.part.direct}
        atoms = self.part.read(site, self.of(whole), kept, own)
        return {self.at + leaf: atom for leaf, atom in atoms.items()}


class _Several(Part):
    def __init__(self, type: Type, tangent: Type, pieces: Sequence[Placed]):
        parts = [piece.part for piece in pieces]
        varying = sorted(leaf for piece in pieces for leaf in piece.varying)
        super().__init__(type, tangent, varying, parts, [part.kept for part in parts])
        self.pieces = pieces

    def _with_kept(self, kept: Kept) -> Iterator[tuple[Placed, Kept]]:
        start = 0
        for piece in self.pieces:
            stop = start + len(piece.part.kept.leaves)
            yield piece, kept[start:stop]
            start = stop


class EachField(_Several):
    """Parts side by side. Leaves of the tangent that none of them gives are those of `zero`."""

    def pairs(self) -> list[tuple[int, int]] | None:
        found = [piece.pairs() for piece in self.pieces]
        return None if None in found else [pair for pairs in found for pair in pairs or ()]

    def unshared(self, b: ValueBuilder, value: Value) -> Value:
        atoms = list(value.atoms)
        for piece in self.pieces:
            own = piece.part.unshared(b, piece.of(Value(self.type, tuple(atoms))))
            atoms[piece.start : piece.start + len(own.atoms)] = own.atoms
        return Value(self.type, tuple(atoms))

    def keep(self, b: ValueBuilder, value: Value) -> Kept:
        return [atom for piece in self.pieces for atom in piece.part.keep(b, piece.of(value))]

    def mark_instances(self, site: TangentSite, value: Value) -> None:
        for piece in self.pieces:
            piece.part.mark_instances(site, piece.of(value))

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        numbers: dict[int, SSAValue] = {}
        for piece, own in self._with_kept(kept):
            numbers |= piece.add(site, value, own, tangent)
        return numbers

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        b, atoms = site.b, dict[int, Atom]()
        for piece, own in self._with_kept(kept):
            atoms |= piece.read(site, value, own, numbers)
        if missing := [leaf for leaf in range(len(self.tangent.leaves)) if leaf not in atoms]:
            with scope(b) as c:
                is_additive = self.tangent.conforms("AdditiveArithmetic")
                zero = zero_of(c, self.tangent) if is_additive else b.zeros(self.tangent)
                atoms |= {leaf: zero.atoms[leaf] for leaf in missing}
                for leaf in set(missing) & set(self.tangent.counted):
                    b.copy(Value(self.tangent.leaf_types[leaf], (atoms[leaf],)))
        return atoms


class EachCase(_Several):
    """An enum whose payload has the same tangent in each case, as that of a wrapper may."""

    def __init__(self, type: Type, tangent: Type, payloads: Mapping[str, Part]):
        pieces = [Placed(part, type.field(name).start) for name, part in payloads.items()]
        super().__init__(type, tangent, pieces)
        self._names = list(payloads)

    def _each_case(self, b: ValueBuilder, value: Value) -> Iterator[int]:
        """Emits the body of a loop over this once for each piece, to run if that is the case."""
        for index, name in enumerate(self._names):
            with scope(b) as c, c.when(c.is_case(value, name)):
                yield index

    def unshared(self, b: ValueBuilder, value: Value) -> Value:
        if self.varying == self.direct:
            return value
        result = b.variable(self.type)
        result.store(value)
        for index in self._each_case(b, value):
            piece = self.pieces[index]
            result[self._names[index]].store(piece.part.unshared(b, piece.of(value)))
        return result.load()

    def keep(self, b: ValueBuilder, value: Value) -> Kept:
        kept = [b.variable(part.kept) for part in self.inner]
        for index in self._each_case(b, value) if self.kept.leaves else ():
            piece = self.pieces[index]
            kept[index].store(b.make(piece.part.kept, piece.part.keep(b, piece.of(value))))
        return [atom for variable in kept for atom in variable.load().atoms]

    def mark_instances(self, site: TangentSite, value: Value) -> None:
        for index in self._each_case(site.b, value):
            self.inner[index].mark_instances(site, self.pieces[index].of(value))

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        b, pieces = site.b, list(self._with_kept(kept))
        numbers = b.variable(self.type)
        for index in self._each_case(b, value):
            piece, own = pieces[index]
            for leaf, number in piece.add(site, value, own, tangent).items():
                numbers.write(leaf, number)
        return {leaf: b.dynamic(numbers.read(leaf)) for leaf in self.direct}

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        result, pieces = site.b.variable(self.tangent), list(self._with_kept(kept))
        for index in self._each_case(site.b, value):
            piece, own = pieces[index]
            for leaf, atom in piece.read(site, value, own, numbers).items():
                result.write(leaf, atom)
        return dict(enumerate(result.load().atoms))


class Optional(EachCase):
    """A `nil` tangent is zero, and a tangent for `nil` adds nothing."""

    def __init__(self, type: Type, tangent: Type, wrapped: Part):
        super().__init__(type, tangent, {"some": wrapped})
        self.pieces = [Placed(wrapped, 1, 1)]

    def pairs(self) -> list[tuple[int, int]] | None:
        pairs = self.pieces[0].pairs()
        return pairs and [(0, 0), *pairs]

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        b = site.b
        case = b(tangent.ssa).eq(self.tangent.index("some")).select(value.ssa, tangent.ssa)
        return super().add(site, Value(self.type, (case.value, *value.atoms[1:])), kept, tangent)

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        b, (wrapped,) = site.b, self.inner
        result = b.variable(self.tangent)
        result.store(b.make(self.tangent, list(super().read(site, value, kept, numbers).values())))
        # As in Swift, the tangent of `nil` is `.zero`, which is not `nil`.
        with scope(b) as c, c.when(c.is_case(value, "none")):
            if wrapped.tangent.conforms("AdditiveArithmetic"):
                result["some"].assign(zero_of(c, wrapped.tangent))
        return dict(enumerate(b.case(self.tangent, "some", result["some"].load()).atoms))
