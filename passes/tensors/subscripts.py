"""Indices that are linear in the counters of a nest of loops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from math import prod
from operator import add
from typing import NamedTuple

from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)

Extent = int | SSAValue


class Subscript(NamedTuple):
    offset: int
    terms: tuple[tuple[int, int], ...] = ()
    """Each loop that it depends on, in order, with what its counter is multiplied by."""

    @staticmethod
    def of(expr: AffineExpr, point: Sequence[Subscript]) -> Subscript | None:
        """`point` stands for the dimensions. None if the expression is not linear."""
        if isinstance(expr, AffineDimExpr):
            return point[expr.position]
        if isinstance(expr, AffineConstantExpr):
            return Subscript(expr.value)
        if not isinstance(expr, AffineBinaryOpExpr):
            return None
        lhs, rhs = Subscript.of(expr.lhs, point), Subscript.of(expr.rhs, point)
        if lhs is None or rhs is None:
            return None
        if expr.kind is AffineBinaryOpKind.Add:
            return combination(0, [(lhs, 1), (rhs, 1)])
        if expr.kind is AffineBinaryOpKind.Mul and not rhs.terms:
            return combination(0, [(lhs, rhs.offset)])
        return None

    @property
    def loop(self) -> int | None:
        """The loop whose counter it is, if it is no more than that."""
        if self.offset or len(self.terms) != 1 or self.terms[0][1] != 1:
            return None
        return self.terms[0][0]

    def at(self, point: Sequence[Subscript]) -> Subscript:
        """With each counter replaced by its entry of `point`."""
        if (loop := self.loop) is not None:
            return point[loop]
        return combination(self.offset, [(point[loop], slope) for loop, slope in self.terms])

    def plainly_fits(self, size: Extent, extents: Sequence[Extent]) -> bool:
        """Whether constants alone show that it stays within an axis of this size."""
        least = greatest = self.offset
        for loop, slope in self.terms:
            if not isinstance(count := extents[loop], int):
                return False
            least += min(0, slope * (count - 1))
            greatest += max(0, slope * (count - 1))
        return isinstance(size, int) and least >= 0 and greatest < size

    def as_affine(self) -> AffineExpr:
        terms = [AffineDimExpr(loop) * slope for loop, slope in self.terms]
        return reduce(add, terms) + self.offset if terms else AffineConstantExpr(self.offset)


Index = tuple[Subscript, ...]


def combination(offset: int, parts: Iterable[tuple[Subscript, int]]) -> Subscript:
    """The offset plus each part times its factor."""
    slopes = Counter[int]()
    for part, factor in parts:
        offset += part.offset * factor
        for loop, slope in part.terms:
            slopes[loop] += slope * factor
    return Subscript(offset, tuple(sorted(term for term in slopes.items() if term[1])))


def counter_of(loop: int) -> Subscript:
    return Subscript(0, ((loop, 1),))


@cache
def identity(loops: int) -> Index:
    return tuple(map(counter_of, range(loops)))


def loops_of(index: Index) -> frozenset[int]:
    return frozenset(loop for subscript in index for loop, _ in subscript.terms)


def steps_with_each(index: Index, loops: int) -> bool:
    """Whether each of so many loops has an axis to itself, so that no element comes twice."""
    own = {subscript.terms[0][0] for subscript in index if len(subscript.terms) == 1}
    return len(own) == loops


def permutation(index: Index, loops: int) -> list[int] | None:
    """The loop of each axis, if the loops visit every element exactly once."""
    order = [loop for subscript in index if (loop := subscript.loop) is not None]
    return order if len(order) == len(index) == len(set(order)) == loops else None


def renumbering(order: Sequence[int], loops: int) -> Index:
    """The point that gives each loop its place in `order` as its number. The others stay at 0."""
    return tuple(
        counter_of(order.index(loop)) if loop in order else Subscript(0) for loop in range(loops)
    )


def row_major(index: Index, shape: Sequence[int]) -> Subscript:
    """The place of the element among all those of an array."""
    return combination(0, ((each, prod(shape[axis + 1 :])) for axis, each in enumerate(index)))
