"""The innermost routine of a product, which keeps a tile of sums in registers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from math import inf
from typing import NamedTuple

from xdsl.dialects import arith, math, vector
from xdsl.dialects.utils import FastMathFlag
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.contractions import Step
from ad_dialect.emit import Expr
from silad.passes.contractions.offsets import Adjacency
from silad.passes.contractions.shapes import MOST_PANELS, Tile, segment_lanes
from silad.passes.contractions.steps import add_plain_product, add_product, add_sums
from silad.passes.contractions.writer import BufferRoutine, Run, Writer, least

_ANY_ORDER = arith.FastMathFlagsAttr([FastMathFlag.REASSOC])


def _reduced(lanes: Expr, kind: vector.CombiningKindFlag) -> Expr:
    # xDSL's constructor gives the result the type of the vector.
    op = vector.ReductionOp.build(
        operands=[lanes.value, None],
        result_types=[get_element_type_or_self(lanes.type)],
        properties={"kind": vector.CombiningKindAttr(kind), "fastmath": _ANY_ORDER},
    )
    return lanes.emit(op)


class _Cells(NamedTuple):
    """Adjacent cells, which are read and written at once."""

    run: Run
    start: Expr
    lanes: int

    def load(self) -> Expr:
        return self.run[self.start] if self.lanes == 1 else self.run.lanes(self.start, self.lanes)

    def store(self, value: Expr) -> None:
        self.run[self.start] = value


class _Result:
    """A block of the result, and the sums of one of its tiles."""

    def __init__(self, w: Writer, tile: Tile, out: Run, rows: Run, columns: Run):
        self._w, self._tile, self._out, self._rows, self._columns = w, tile, out, rows, columns
        self.sums = w.scratch(tile.element, tile.rows * tile.columns)
        longest = MOST_PANELS * tile.columns
        self._is_adjacent = Adjacency(w, tile.columns, longest)
        self._is_segment = Adjacency(w, segment_lanes(tile.element), longest)
        with w.when(~self._is_adjacent.find(columns)):
            self._is_segment.find(columns)

    def pair_up(self, top: Expr, left: Expr, visit: Callable[[_Cells, _Cells], None]) -> None:
        """Gives `visit` the cells of a tile beside their sums, as many at once as are adjacent."""
        w, width, side = self._w, self._tile.columns, segment_lanes(self._tile.element)
        height, breadth = least(self._rows.size() - top, self._tile.rows), self._columns.size()

        def each_row(column: Expr, lanes: int) -> None:
            offset = self._columns[column]
            with w.count(0, height) as i:
                cells = _Cells(self._out.part(self._rows[top + i]), offset, lanes)
                visit(cells, _Cells(self.sums, i * width + (column - left), lanes))

        adjacent, scattered = w.either(self._is_adjacent[left])
        with adjacent:
            each_row(left, width)
        with scattered, w.count(left, least(left + width, breadth), side) as first:
            whole, broken = w.either(self._is_segment[first])
            with whole:
                each_row(first, side)
            with broken, w.count(first, least(first + side, breadth)) as column:
                each_row(column, 1)


@dataclass(frozen=True)
class MultiplyBlock(BufferRoutine):
    """
    Multiplies some rows of the left factor by a packed block of the right one. The rows stay in the
    first cache while the panels of that block go by.

    A tile is first computed with plain products. If a zero tangent may have met a number that is
    not finite, it is computed again, a row at a time, with the products that test for that.
    """

    name = "ad.multiply_block"

    tile: Tile
    step: Step

    def write(
        self,
        w: Writer,
        lhs: Run,
        lhs_rows: Run,
        terms: Run,
        rhs: Run,
        depth: Expr,
        out: Run,
        out_rows: Run,
        columns: Run,
        overwrites: Expr,
    ) -> None:
        tile, step, width = self.tile, self.step, self.tile.columns
        height, result = out_rows.size(), _Result(w, tile, out, out_rows, columns)
        sums, zero = result.sums, w(w.constant(0, tile.row_type))

        def summed(
            rows: list[Run], panel: Run, starts: list[Expr], add: Callable[..., Expr]
        ) -> list[Expr]:
            def add_term(term: Expr, totals: list[Expr]) -> list[Expr]:
                offset, factors = terms[term], panel.lanes(term * width, width)
                spread = (w(vector.BroadcastOp(row[offset].value, tile.row_type)) for row in rows)
                return [add(step, total, x, factors) for total, x in zip(totals, spread)]

            return w.fold(0, terms.size(), starts, add_term)

        def put(cells: _Cells, new: _Cells) -> None:
            cells.store(new.load())

        def add(cells: _Cells, new: _Cells) -> None:
            cells.store(add_sums(step, cells.load(), new.load()))

        with w.count(0, height, tile.rows) as top:
            # A last tile that is not full repeats its last row.
            rows = [lhs.part(lhs_rows[least(top + i, height - 1)]) for i in range(tile.rows)]
            with w.count(0, columns.size(), width, is_brief=False) as left:
                panel, starts = rhs.part(left * depth), [zero] * tile.rows
                if step.ordered:
                    for i in range(tile.rows):
                        sums[i * width] = zero
                    with w.when(~overwrites):
                        result.pair_up(top, left, lambda cells, old: put(old, cells))
                    starts = [sums.lanes(i * width, width) for i in range(tile.rows)]
                totals = summed(rows, panel, starts, add_plain_product)
                for i, total in enumerate(totals):
                    sums[i * width] = total

                if step.tangent is not None or step.add is not None:
                    with w.when(self._is_in_doubt(totals)):
                        with w.count(0, least(height - top, tile.rows)) as i:
                            row = lhs.part(lhs_rows[top + i])
                            (sums[i * width],) = summed([row], panel, [zero], add_product)

                if step.ordered:
                    result.pair_up(top, left, put)
                else:
                    replaced, added = w.either(overwrites)
                    with replaced:
                        result.pair_up(top, left, put)
                    with added:
                        result.pair_up(top, left, add)

    def _is_in_doubt(self, totals: list[Expr]) -> Expr:
        """Whether a sum met a number that is not finite, or is a zero whose sign is a mark."""
        total = _reduced(reduce(Expr.__add__, totals), vector.CombiningKindFlag.ADD)
        is_in_doubt = ~(total.apply(math.AbsFOp) < inf)
        if self.step.add is not None and "marks" in self.step.add.data:
            is_zero = reduce(Expr.__or__, (each.eq(0) for each in totals))
            is_in_doubt |= _reduced(is_zero, vector.CombiningKindFlag.OR)
        return is_in_doubt
