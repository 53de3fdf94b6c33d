"""Replaces a loop by one over blocks of its iterations."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter, Expr
from silad.passes.analysis.loops import counter
from silad.passes.analysis.polynomial import Polynomial
from silad.passes.analysis.scopes import is_inside
from silad.passes.loops.cost import VectorShape
from silad.passes.loops.lanes.deferred import deferred_sums
from silad.passes.loops.lanes.memory import LaneMemory, mark_tuned
from silad.passes.loops.lanes.ops import (
    broadcast,
    compare,
    elementwise,
    extract,
    reduce,
    select,
    sequence,
    zeros,
)
from silad.passes.loops.lanes.plan import CellPattern, LanePlan
from silad.passes.loops.lanes.values import Lanes, Mask
from silad.passes.loops.lanes.widen import Widener

_WORTH_ALIGNING = 128
"""Iterations. A shorter loop would lose more on its scalar head than aligned stores gain."""


def renumber(loop: scf.ForOp, iteration: Callable[[Expr], Expr]) -> None:
    """Has the loop run `iteration(k)` where its counter is `k`."""
    uses = list(counter(loop).uses)
    new = iteration(Emitter.before(loop).at_start(loop.body.block)(counter(loop)))
    for use in uses:
        use.operation.operands[use.index] = new.value


class BlockedLoop:
    """
    The last block, if it is not full, runs either `masked` or as the original loop. A mask costs a
    branch at each access of shared memory, but needs no second copy of the body.
    """

    def __init__(self, plan: LanePlan, shape: VectorShape):
        self.plan = plan
        self.count = shape.lanes
        """Iterations in a block."""
        self.width = shape.lanes // shape.registers
        """Lanes in a register."""
        self.start: SSAValue = plan.loop.lb
        self.exact = plan.trip_count is not None and plan.trip_count % self.count == 0
        """Whether every block is known to be full."""
        self.masked = shape.masked and not self.exact
        self.lanes = Lanes(plan, self.count)
        self.memory = LaneMemory(self.lanes)
        self.deferred = deferred_sums(plan, self.count, self.masked)
        self.ordered = [not chain.may_reorder(plan.fastmath) for chain in plan.reductions]
        """For each carried value, whether it stays a scalar that takes its terms in order."""

    def replace(self) -> None:
        loop, stride = self.plan.loop, self.count * self.plan.step
        emit = Emitter.before(loop)
        span = emit(arith.MaxSIOp(loop.ub, loop.lb)) - loop.lb
        head = self._head(emit, span)
        if head is not None:
            span = span - head
            self.start = (head + loop.lb).value
        if self.exact:
            # With a step above one, the last iteration may end short of a whole step.
            span = span + (self.plan.step - 1)
        if not self.masked:
            span = span / stride * stride
        blocks = emit.loop(
            span.like(0),
            span,
            lambda emit, offset, carried: self._block(emit, offset, span.value, carried),
            self._initial(emit),
            span.like(stride),
        )
        mark_tuned(blocks)
        end = (span + self.start).value
        self.lanes.scalars[counter(loop)] = end
        if any(group.registers for group in self.deferred):
            emit.branch(span > 0, lambda emit: self._finish_deferred(emit, blocks.results))
        results = self._join_lanes(emit, blocks.results)
        if self.masked or self.exact:
            Rewriter.replace_op(loop, [], results)
            return
        loop.operands = [(span + loop.lb).value, loop.ub, loop.step, *results]
        mark_tuned(loop)
        if head is not None:
            # Its first iterations stand for the head, which the blocks left out.
            renumber(loop, lambda k: (k < end).select(k - span, k))

    def _join_lanes(self, emit: Emitter, partials: Sequence[SSAValue]) -> list[SSAValue]:
        """What the original loop would carry after the last block."""
        results: list[SSAValue] = []
        for position, chain in enumerate(self.plan.reductions):
            if self.ordered[position]:
                results.append(partials[position])
            else:
                start = self.plan.loop.iter_args[position]
                results.append(reduce(emit, chain.kind, partials[position], start))
        return results

    def _commonest_store(self) -> Polynomial | None:
        """The index that most stores to consecutive cells of a flat buffer have."""
        plan = self.plan
        indices = Counter[Polynomial]()
        for access in plan.accesses.values():
            is_flat_store = access.stored and len(access.indices) == 1 and not access.on_tape
            if is_flat_store and plan.pattern(access) is CellPattern.CONSECUTIVE:
                indices[plan.polynomials[access.indices[0]]] += 1
        return max(indices, key=lambda index: indices[index], default=None)

    def _head(self, emit: Emitter, span: Expr) -> Expr | None:
        """
        How many iterations to leave out at the start, so that most stores are aligned, as buffers
        are. The scalar loop runs them with those that are left at the end.
        """
        plan, polynomials = self.plan, self.plan.polynomials
        if self.masked or self.exact or plan.is_ordered or plan.step != 1:
            return None
        if (index := self._commonest_store()) is None:
            return None
        induction = counter(plan.loop)
        others = (value for value in polynomials.values(index) if value is not induction)
        if any(is_inside(value, plan.loop) for value in others):
            return None
        first = index - polynomials[induction] + polynomials[plan.loop.lb]
        if first.constant is not None and first.constant % self.width == 0:
            return None
        gap = emit(polynomials.emit(emit, first * -1)) & (self.width - 1)
        return (span >= _WORTH_ALIGNING).select(emit.index_cast(gap, span.type), 0)

    def _initial(self, emit: Emitter) -> list[SSAValue]:
        initial: list[SSAValue] = []
        for chain, ordered, start in zip(
            self.plan.reductions, self.ordered, self.plan.loop.iter_args
        ):
            if ordered:
                initial.append(start)
            elif chain.kind == "add":
                initial.append(zeros(emit, start.type, self.count))
            else:
                initial.append(broadcast(emit, start, self.count))
        for group in self.deferred:
            initial += [zeros(emit, group.stores[0].element, self.count)] * group.registers
        return initial

    def _held(self, carried: Sequence[SSAValue]) -> list[list[SSAValue]]:
        """The registers of each deferred sum, which are carried after the loop's own values."""
        rest = iter(carried[len(self.ordered) :])
        return [list(islice(rest, group.registers)) for group in self.deferred]

    def _finish_deferred(self, emit: Emitter, carried: Sequence[SSAValue]) -> None:
        for group, held in zip(self.deferred, self._held(carried)):
            group.finish(emit, self.memory, held)

    def _mask(self, emit: Emitter, offset: SSAValue, span: SSAValue) -> Mask:
        left, step = emit(span) - offset, self.plan.step
        offsets = sequence(emit, range(0, self.count * step, step), span.type)
        active = compare(emit, "slt", offsets, broadcast(emit, left.value, self.count))
        return Mask(active, (left > (self.count - 1) * step).value)

    def _block(
        self, emit: Emitter, offset: SSAValue, span: SSAValue, carried: Sequence[SSAValue]
    ) -> list[SSAValue]:
        plan, lanes = self.plan, self.lanes
        induction, *arguments = plan.loop.body.block.args
        lanes.scalars[induction] = (emit(offset) + self.start).value
        lanes.vectors.update(zip(arguments, carried))
        mask = self._mask(emit, offset, span) if self.masked else None
        withheld = {store.op for group in self.deferred for store in group.stores}
        for chain, ordered in zip(plan.reductions, self.ordered):
            if ordered:
                withheld.update(chain.steps)
        widener = Widener(lanes, self.memory, withheld)
        following: list[SSAValue] = []
        for position, value in enumerate(widener.block(emit, plan.loop.body.block, mask)):
            if self.ordered[position]:
                following.append(self._add_in_order(emit, position, carried[position], mask))
            elif mask is None:
                following.append(lanes.vector(emit, value))
            else:
                new = lanes.vector(emit, value)
                following.append(select(emit, mask.active, new, carried[position]))
        for group, held in zip(self.deferred, self._held(carried)):
            following += group.step(emit, self.memory, widener.terms, held)
        return following

    def _add_in_order(
        self, emit: Emitter, position: int, total: SSAValue, mask: Mask | None
    ) -> SSAValue:
        chain = self.plan.reductions[position]
        columns = [self._terms(emit, step, chain.term(step), mask) for step in chain.steps]
        if len(columns) == 1:
            return reduce(emit, "add", columns[0], total, ordered=True)

        def add_lane(emit: Emitter, lane: SSAValue, so_far: Sequence[SSAValue]) -> list[Expr]:
            total = emit(so_far[0])
            for terms in columns:
                total += extract(emit, terms, lane)
            return [total]

        return emit.loop(emit.index(0), emit.index(self.count), add_lane, [total]).results[0]

    def _terms(self, emit: Emitter, step: Operation, term: SSAValue, mask: Mask | None) -> SSAValue:
        terms = self.lanes.vector(emit, term)
        if isinstance(step, arith.SubfOp):
            terms = elementwise(emit, arith.NegfOp, terms)
        if mask is None:
            return terms
        # The negative zero is the one that changes no sum.
        idle = broadcast(emit, emit.constant(-0.0, term.type), self.count)
        return select(emit, mask.active, terms, idle)
