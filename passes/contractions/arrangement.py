"""From the loops of a sum of products to an `ad.contract`, if they are large enough for one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import inf, prod
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ad_dialect.contractions import ContractOp, Step
from ad_dialect.emit import Emitter, Expr, Value
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.expansions.sizes import Size

_TYPICAL_EXTENT = 256

_LEAST_RESULT = 96
"""The cells of a tile."""


class LeastSizes(NamedTuple):
    """From which sizes on blocks beat loops. Work is counted in products of two numbers."""

    side: int
    """Of rows and of columns."""
    terms: int
    matrix_work: int
    """For each item of the batch."""
    work: int = 1 << 15


BROAD = LeastSizes(side=10, terms=8, matrix_work=1 << 13)
"""Each number that is packed serves many products."""

BEYOND_THE_CACHES = LeastSizes(side=3, terms=3, matrix_work=1 << 22)
"""Loops would fetch a large operand from memory several times."""

WITH_SHORT_LOOPS = LeastSizes(side=2, terms=2, matrix_work=1 << 12)
"""For loops whose innermost one is too short for vectors."""


def guess(extent: Size) -> int:
    return extent if isinstance(extent, int) else _TYPICAL_EXTENT


def product(emit: Emitter, factors: Iterable[Size]) -> Size:
    numbers = list(factors)
    constant = prod(number for number in numbers if isinstance(number, int))
    values = [emit(number) for number in numbers if not isinstance(number, int)]
    if not values or constant == 0:
        return constant
    variable = reduce(lambda x, y: x * y, values)
    return (variable if constant == 1 else variable * constant).value


def total(emit: Emitter, terms: Iterable[Size]) -> Size:
    numbers = list(terms)
    constant = sum(number for number in numbers if isinstance(number, int))
    values = [emit(number) for number in numbers if not isinstance(number, int)]
    if not values:
        return constant
    variable = reduce(lambda x, y: x + y, values)
    return (variable + constant if constant else variable).value


def all_of(emit: Emitter, tests: Iterable[Value]) -> Expr:
    return reduce(Expr.__and__, tests, emit(emit.boolean(True)))


def has_strides(buffer: SSAValue) -> bool:
    type = buffer.type
    return isa(type, MemRefType) and isinstance(type.layout, NoneAttr | StridedLayoutAttr)


class Geometry(NamedTuple):
    """Where the cells of a buffer are, in cells from its base."""

    offset: Size
    extents: Sequence[Size]
    strides: Sequence[Size]

    @staticmethod
    def of(emit: Emitter, buffer: SSAValue) -> "Geometry":
        type = buffer.type
        assert isa(type, MemRefType)
        offset = type.layout.get_offset() if isinstance(type.layout, StridedLayoutAttr) else 0
        shape = [None if size == DYNAMIC_INDEX else size for size in type.get_shape()]
        fixed = [offset, *shape, *(type.get_strides() or ())]
        numbers: list[Size] = [number for number in fixed if number is not None]
        if len(numbers) < len(fixed):
            _, *actual = emit.insert(memref.ExtractStridedMetaDataOp(buffer)).results
            numbers = [x if number is None else number for number, x in zip(fixed, actual)]
        return Geometry(numbers[0], numbers[1 : 1 + len(shape)], numbers[1 + len(shape) :])

    def view(self, emit: Emitter, buffer: SSAValue) -> SSAValue:
        def fixed(number: Size) -> int | None:
            return number if isinstance(number, int) else None

        layout = StridedLayoutAttr(list(map(fixed, self.strides)), fixed(self.offset))
        shape = [n if isinstance(n, int) else DYNAMIC_INDEX for n in self.extents]
        type = MemRefType(element_of(buffer.type), shape, layout)
        parts = [self.offset], self.extents, self.strides
        return emit.value(memref.ReinterpretCastOp.from_dynamic(buffer, *parts, type))


@dataclass(frozen=True, eq=False)
class Loop:
    extent: Size
    moves: tuple[bool, bool, bool]
    """Whether it steps through each of the two factors, and through the result."""
    overlaps: bool = False
    """Whether two of its iterations may reach one cell of the result."""


class Sides(NamedTuple):
    """The loops by what they step through. Those of the terms are in the order of the sum."""

    batch: list[Loop]
    rows: list[Loop]
    columns: list[Loop]
    terms: list[Loop]

    @staticmethod
    def of(loops: Iterable[Loop]) -> "Sides":
        sides = Sides([], [], [], [])
        for loop in loops:
            lhs, rhs, out = loop.moves
            if loop.extent == 1:
                continue
            if not out:
                sides.terms.append(loop)
            elif rhs:
                (sides.batch if lhs else sides.columns).append(loop)
            else:
                sides.rows.append(loop)
        return sides

    def _demands(self, sizes: LeastSizes) -> list[tuple[list[Loop], int]]:
        """Loops, and the least number of points that they must have."""
        batch, rows, columns, terms = self
        return [
            (rows, sizes.side),
            (columns, sizes.side),
            (terms, sizes.terms),
            (rows + columns, _LEAST_RESULT),
            (rows + columns + terms, sizes.matrix_work),
            (batch + rows + columns + terms, sizes.work),
        ]

    def may_reach(self, sizes: LeastSizes) -> bool:
        return all(loop.extent != 0 for side in self for loop in side) and all(
            prod(n if isinstance(n := loop.extent, int) else inf for loop in loops) >= least
            for loops, least in self._demands(sizes)
        )

    def tests(self, emit: Emitter, sizes: LeastSizes) -> list[SSAValue]:
        """What is left for a run to tell, if they may reach the sizes. No extent is negative."""
        tests: list[SSAValue] = []
        for loops, least in self._demands(sizes):
            size = product(emit, (loop.extent for loop in loops))
            if not isinstance(size, int):
                tests.append((emit(size) >= least).value)
        return tests


class Walk(NamedTuple):
    """How the loops go through a buffer, in cells from its base."""

    buffer: SSAValue
    offset: Size
    strides: dict[Loop, Size]

    def step(self, loop: Loop) -> float:
        """The length of a stride. One that is not known is likely to be long."""
        stride = self.strides[loop]
        return abs(stride) if isinstance(stride, int) else inf

    def shortest_step(self, loops: Iterable[Loop]) -> float:
        return min(map(self.step, loops))

    def in_memory_order(self, loops: Iterable[Loop]) -> list[Loop]:
        return sorted(loops, key=self.step, reverse=True)

    def view(self, emit: Emitter, loops: Sequence[Loop]) -> SSAValue:
        extents, strides = [loop.extent for loop in loops], [self.strides[loop] for loop in loops]
        return Geometry(self.offset, extents, strides).view(emit, self.buffer)


def _is_better_turned(sides: Sides, out: Walk) -> bool:
    """The columns go in lanes. They should be adjacent in the result, and fill the lanes."""
    rows, columns = (prod(guess(loop.extent) for loop in side) for side in sides[1:3])
    if min(rows, columns) < 8 and rows != columns:
        return rows > columns
    return out.shortest_step(sides.rows) < out.shortest_step(sides.columns)


def contract(
    emit: Emitter, sides: Sides, walks: Sequence[Walk], step: Step, overwrites: bool
) -> None:
    (batch, rows, columns, terms), (lhs, rhs, out) = sides, walks
    if _is_better_turned(sides, out):
        rows, columns, lhs, rhs, step = columns, rows, rhs, lhs, step.swapped()
    batch, rows, columns = map(out.in_memory_order, (batch, rows, columns))
    if not step.ordered:
        terms = (lhs if lhs.shortest_step(terms) <= 1 else rhs).in_memory_order(terms)
    results = batch + rows + columns
    views = (
        lhs.view(emit, batch + rows + terms),
        rhs.view(emit, batch + terms + columns),
        out.view(emit, results),
    )
    overlapping = [axis for axis, loop in enumerate(results) if loop.overlaps]
    emit.insert(ContractOp(views, len(batch), step, overlapping, overwrites))
