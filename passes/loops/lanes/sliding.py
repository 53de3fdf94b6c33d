"""
Accumulation into cells that move by one with each iteration of an inner loop.

The reverse of a convolution adds to `d[i + k]`, with `i` across the lanes and `k` counting inside.
Each vector update would wait for the overlapping one before it. So the cells stay in a vector that
moves down by one lane per iteration, and only the lane that drops out goes to memory.
"""

from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, constant_value
from silad.passes.analysis.accesses import CellAccess
from silad.passes.analysis.loops import counter
from silad.passes.analysis.scopes import is_inside
from silad.passes.loops.lanes.ops import extract, shuffle, zeros
from silad.passes.loops.lanes.plan import CellPattern
from silad.passes.loops.lanes.sums import add, add_to_cell
from silad.passes.loops.lanes.values import Lanes


@dataclass(frozen=True)
class SlidingSum:
    lanes: Lanes
    loop: scf.ForOp
    store: CellAccess
    rises: bool
    """Whether the cells move up, so that the lowest lane drops out."""

    @staticmethod
    def all_in(lanes: Lanes, loop: scf.ForOp) -> "list[SlidingSum]":
        plan, polynomials = lanes.plan, lanes.plan.polynomials
        if constant_value(loop.step) != 1:
            return []
        symbol = polynomials.symbol(counter(loop))
        slides: list[SlidingSum] = []
        for op in loop.body.ops:
            if op not in plan.sums or (access := plan.accesses[op]).stored is None:
                continue
            if plan.pattern(access) is not CellPattern.CONSECUTIVE:
                continue
            cell = [polynomials[index] for index in access.indices]
            *rows, column = cell
            parts = column.linear_in(symbol)
            needed = {value for index in cell for value in polynomials.values(index)}
            needed.update(access.buffer)
            if (
                parts is not None
                and parts[0].constant in (1, -1)
                and not any(symbol in row.symbols for row in rows)
                and not any(is_inside(value, loop) for value in needed - {counter(loop)})
            ):
                slides.append(SlidingSum(lanes, loop, access, parts[0].constant == 1))
        return slides

    def start(self, emit: Emitter) -> SSAValue:
        return zeros(emit, self.store.element, self.lanes.count)

    def _add_at(self, emit: Emitter, lane: int, term: SSAValue) -> None:
        polynomials = self.lanes.plan.polynomials
        *rows, column = (polynomials[index] for index in self.store.indices)
        cell = [polynomials.emit(emit, i, self.lanes.scalar) for i in (*rows, column + lane)]
        add_to_cell(emit, self.store.buffer, cell, term)

    def step(self, emit: Emitter, held: SSAValue, term: SSAValue) -> SSAValue:
        count, nothing = self.lanes.count, self.start(emit)
        if self.rises:
            moved = shuffle(emit, held, nothing, range(1, count + 1))
            dropping = 0
        else:
            moved = shuffle(emit, nothing, held, range(count - 1, 2 * count - 1))
            dropping = count - 1
        total = add(emit, moved, term)
        self._add_at(emit, dropping, extract(emit, total, emit.index(dropping)))
        return total

    def finish(self, emit: Emitter, held: SSAValue) -> None:
        """After at least one iteration: adds the lanes that have not dropped out."""
        self.lanes.scalars[counter(self.loop)] = (emit(self.lanes.scalar(self.loop.ub)) - 1).value
        first = 1 if self.rises else 0
        rest = shuffle(emit, held, held, range(first, first + self.lanes.count - 1))
        self._add_at(emit, first, rest)
