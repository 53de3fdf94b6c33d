"""Emits the test of all that must hold for the sums of a nest to be taken out of it."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr, Value
from silad.passes.analysis.polynomial import Polynomial
from silad.passes.contractions.arrangement import (
    BROAD,
    Geometry,
    Sides,
    all_of,
    product,
    total,
)
from silad.passes.contractions.loop_sums import LoopSums, Table
from silad.passes.contractions.rectangles import Affine, Cells, Nest
from silad.passes.contractions.writer import greatest, least
from silad.passes.expansions.addresses import are_apart
from silad.passes.expansions.sizes import Size

_LIMIT = 1 << 29
"""Of an extent or a slope, so that no sum of their products wraps around."""

_MOST_CELLS = 1 << 19
"""In the tables, for one iteration of the outermost loop."""


class Numbers:
    """Computes each polynomial that does not vary in a nest once, where `emit` is."""

    def __init__(self, nest: Nest, emit: Emitter):
        self._nest, self._emit = nest, emit
        self._known: dict[Polynomial, SSAValue] = {}

    def of(self, polynomial: Polynomial) -> Size:
        if polynomial.constant is not None:
            return polynomial.constant
        if polynomial not in self._known:
            self._known[polynomial] = self._nest.polynomials.emit(self._emit, polynomial)
        return self._known[polynomial]

    def extent(self, loop: scf.ForOp) -> Size:
        return self.of(self._nest.extent(loop))

    def expression(self, number: Size) -> Expr:
        return self._emit(self._emit.index(number) if isinstance(number, int) else number)

    def cells_per_iteration(self, tables: Sequence[Table]) -> Expr:
        """Of the outermost loop. Stops counting before that could wrap around."""
        count = self.expression(0)
        for table in tables:
            cells = self.expression(1)
            for loop in table.loops[1:]:
                cells = least(cells * self.expression(self.extent(loop)), _LIMIT)
            count += cells
        return count

    def reach(self, index: Affine) -> tuple[Expr, Expr]:
        """The least and the greatest value of an index."""
        emit = self._emit
        lows: list[Size] = [self.of(index.first)]
        highs = list(lows)
        for loop, slope in index.slopes.items():
            span = product(emit, [self.of(slope), self.of(self._nest.extent(loop) - 1)])
            if slope.constant is not None:
                (lows if slope.constant < 0 else highs).append(span)
            else:
                lows.append(least(self.expression(span), 0).value)
                highs.append(greatest(self.expression(span), 0).value)
        return self.expression(total(emit, lows)), self.expression(total(emit, highs))


def _is_below(x: Expr, limit: Value | int) -> Expr:
    """Without sign."""
    return x.emit(arith.CmpiOp(x.value, x.like(limit).value, "ult"))


def _tests_of_size(emit: Emitter, found: LoopSums) -> Iterator[Value]:
    numbers, polynomials = Numbers(found.nest, emit), found.nest.polynomials
    loops = dict.fromkeys(loop for each in found.sums for loop in each.loops)
    for start, stop in dict.fromkeys((polynomials[x.lb], polynomials[x.ub]) for x in loops):
        if start.constant is None or stop.constant is None:
            yield numbers.expression(numbers.of(start)) < numbers.expression(numbers.of(stop))
            yield _is_below(numbers.expression(numbers.of(stop - start)), _LIMIT)
    for each in found.sums:
        extents = [numbers.extent(loop) for loop in each.loops]
        for term in each.products:
            yield from Sides.of(each.arranged(term, extents)).tests(emit, BROAD)


def _tests_of_memory(emit: Emitter, found: LoopSums) -> Iterator[Value]:
    numbers = Numbers(found.nest, emit)
    bounds = [(index, numbers.of(limit)) for index, limit in found.checks.values()]
    seen: list[Cells] = []
    for each in found.sums:
        for cells in (*each.operands, each.initial):
            if isinstance(cells, Cells) and cells not in seen:
                seen.append(cells)
                bounds += zip(cells.indices, Geometry.of(emit, cells.buffer).extents)
    for slope in dict.fromkeys(slope for index, _ in bounds for slope in index.slopes.values()):
        if slope.constant is None or abs(slope.constant) >= _LIMIT:
            yield _is_below(numbers.expression(numbers.of(slope)) + _LIMIT, 2 * _LIMIT)
    for index, limit in bounds:
        low, high = numbers.reach(index)
        yield (low >= 0) & (low <= high) & _is_below(high, numbers.expression(limit))
    yield numbers.cells_per_iteration(found.tables) <= _MOST_CELLS
    for pair in found.apart:
        yield are_apart(emit, *pair)
    yield from found.nest.assumed


def emit_premises(emit: Emitter, found: LoopSums) -> SSAValue:
    """A small nest pays for the first few tests alone."""
    (holds,) = emit.branch(
        all_of(emit, _tests_of_size(emit, found)),
        lambda emit: [all_of(emit, _tests_of_memory(emit, found))],
        lambda emit: [emit.boolean(False)],
    )
    return holds
