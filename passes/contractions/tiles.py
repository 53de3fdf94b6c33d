"""The innermost routine of a product, which keeps a tile of sums in registers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from math import inf

from xdsl.dialects import arith, math, vector
from xdsl.dialects.utils import FastMathFlag
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.contractions import Step
from ad_dialect.emit import Expr
from silad.passes.contractions.offsets import adjacent_panels
from silad.passes.contractions.shapes import MOST_PANELS, Tile
from silad.passes.contractions.steps import add_plain_product, add_product, add_sums
from silad.passes.contractions.writer import BufferRoutine, Index, Run, Writer, least

_ANY_ORDER = arith.FastMathFlagsAttr([FastMathFlag.REASSOC])

_Update = Callable[[Run, Expr, Expr, Callable[[Run, Index], Expr]], None]
"""Gets a row of the result, an offset in it, the place in the tile, and how to load from either."""


def _reduced(lanes: Expr, kind: vector.CombiningKindFlag) -> Expr:
    # xDSL's constructor gives the result the type of the vector.
    op = vector.ReductionOp.build(
        operands=[lanes.value, None],
        result_types=[get_element_type_or_self(lanes.type)],
        properties={"kind": vector.CombiningKindAttr(kind), "fastmath": _ANY_ORDER},
    )
    return lanes.emit(op)


@dataclass(frozen=True)
class MultiplyBlock(BufferRoutine):
    """
    Multiplies some rows of the left factor by a packed block of the right one. The rows stay in the
    first cache while the panels of that block go by.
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
        height, breadth = out_rows.size(), columns.size()
        sums = w.scratch(tile.element, tile.rows * width)
        is_adjacent = adjacent_panels(w, columns, width, MOST_PANELS)
        zero = w(w.constant(0, tile.row_type))

        def spread(row: Run, offset: Expr) -> Expr:
            return w(vector.BroadcastOp(row[offset].value, tile.row_type))

        with w.count(0, height, tile.rows) as top:
            # A last tile that is not full repeats its last row.
            rows = [lhs.part(lhs_rows[least(top + i, height - 1)]) for i in range(tile.rows)]
            filled = least(height - top, tile.rows)
            with w.count(0, breadth, width, is_brief=False) as left:
                panel = rhs.part(left * depth)

                def each_cell(update: _Update) -> None:
                    """Takes a row at a time if its cells are adjacent."""
                    adjacent, scattered = w.either(is_adjacent[left / width])
                    with adjacent, w.count(0, filled) as i:
                        row = out.part(out_rows[top + i])
                        update(row, columns[left], i * width, lambda run, at: run.lanes(at, width))
                    with scattered, w.count(0, filled) as i:
                        row = out.part(out_rows[top + i])
                        with w.count(0, least(breadth - left, width)) as j:
                            update(row, columns[left + j], i * width + j, Run.__getitem__)

                def fetch(row: Run, at: Expr, place: Expr, load: Callable[[Run, Index], Expr]):
                    sums[place] = load(row, at)

                def put(row: Run, at: Expr, place: Expr, load: Callable[[Run, Index], Expr]):
                    row[at] = load(sums, place)

                def add(row: Run, at: Expr, place: Expr, load: Callable[[Run, Index], Expr]):
                    row[at] = add_sums(step, load(row, at), load(sums, place))

                def add_term(term: Expr, totals: list[Expr]) -> list[Expr]:
                    offset, factors = terms[term], panel.lanes(term * width, width)
                    return [
                        add_plain_product(step, total, spread(row, offset), factors)
                        for total, row in zip(totals, rows)
                    ]

                totals = [zero] * tile.rows
                if step.ordered:
                    for i in range(tile.rows):
                        sums[i * width] = zero
                    with w.when(~overwrites):
                        each_cell(fetch)
                    totals = [sums.lanes(i * width, width) for i in range(tile.rows)]
                totals = w.fold(0, terms.size(), totals, add_term)
                for i, total in enumerate(totals):
                    sums[i * width] = total

                if step.tangent is not None or step.add is not None:
                    with w.when(self._is_in_doubt(totals)), w.count(0, filled) as i:
                        row = lhs.part(lhs_rows[top + i])

                        def add_exact_term(term: Expr, total: list[Expr]) -> list[Expr]:
                            factors = panel.lanes(term * width, width)
                            return [add_product(step, total[0], spread(row, terms[term]), factors)]

                        (sums[i * width],) = w.fold(0, terms.size(), [zero], add_exact_term)

                if step.ordered:
                    each_cell(put)
                else:
                    replaced, added = w.either(overwrites)
                    with replaced:
                        each_cell(put)
                    with added:
                        each_cell(add)

    def _is_in_doubt(self, totals: list[Expr]) -> Expr:
        """Whether a sum met a number that is not finite, or is a zero whose sign is a mark."""
        total = _reduced(reduce(Expr.__add__, totals), vector.CombiningKindFlag.ADD)
        is_in_doubt = ~(total.apply(math.AbsFOp) < inf)
        if self.step.add is not None and "marks" in self.step.add.data:
            is_zero = reduce(Expr.__or__, (each.eq(0) for each in totals))
            is_in_doubt |= _reduced(is_zero, vector.CombiningKindFlag.OR)
        return is_in_doubt
