"""Replaces a loop by one over blocks of its iterations."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from xdsl.dialects import arith, scf
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter, Expr
from silad.passes.analysis.loops import counter
from silad.passes.analysis.scopes import is_inside
from silad.passes.loops.cost import VectorShape
from silad.passes.loops.lanes.deferred import deferred_sums
from silad.passes.loops.lanes.memory import LaneMemory, mark_tuned
from silad.passes.loops.lanes.ops import (
    broadcast,
    compare,
    elementwise,
    reduce,
    select,
    sequence,
    zeros,
)
from silad.passes.loops.lanes.plan import CellPattern, Plan
from silad.passes.loops.lanes.values import Lanes, Mask
from silad.passes.loops.lanes.widen import Widener

_WORTH_ALIGNING = 128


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

    def __init__(self, plan: Plan, layout: VectorShape):
        count, masked = layout.lanes, layout.masked
        self.plan = plan
        self.count = count
        self.width = count // layout.registers
        self.start: SSAValue = plan.loop.lb
        self.exact = plan.trip_count is not None and plan.trip_count % count == 0
        self.masked = masked and not self.exact
        self.lanes = Lanes(plan, count)
        self.memory = LaneMemory(self.lanes)
        self.deferred = deferred_sums(plan, count, self.masked)
        self.ordered = [not chain.may_reorder(plan.fastmath) for chain in plan.reductions]

    def replace(self) -> None:
        loop, stride = self.plan.loop, self.count * self.plan.step
        emit = Emitter.before(loop)
        span = emit(arith.MaxSIOp(loop.ub, loop.lb)) - loop.lb
        if (head := self._head(emit, span)) is not None:
            span, self.start = span - head, (head + loop.lb).value
        if not self.masked:
            # With a step above one, the last iteration may end short of a whole step.
            span = (span + (self.plan.step - 1) if self.exact else span) / stride * stride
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
        results = [
            partial if ordered else reduce(emit, chain.kind, partial, start)
            for chain, ordered, start, partial in zip(
                self.plan.reductions, self.ordered, loop.iter_args, blocks.results
            )
        ]
        if self.masked or self.exact:
            Rewriter.replace_op(loop, [], results)
        else:
            loop.operands = [(span + loop.lb).value, loop.ub, loop.step, *results]
            mark_tuned(loop)
            if head is not None:
                renumber(loop, lambda k: (k < end).select(k - span, k))

    def _head(self, emit: Emitter, span: Expr) -> Expr | None:
        """
        How many iterations to leave out at the start, so that most stores are aligned, as buffers
        are. The scalar loop runs them with those that are left at the end.
        """
        plan, polynomials = self.plan, self.plan.polynomials
        if self.masked or self.exact or plan.is_ordered or plan.step != 1:
            return None
        induction = counter(plan.loop)
        places = Counter(
            polynomials[access.indices[0]]
            for access in plan.accesses.values()
            if access.stored and len(access.indices) == 1 and not access.on_tape
            if plan.pattern(access) is CellPattern.CONSECUTIVE
        )
        for place, _ in places.most_common(1):
            if any(
                is_inside(v, plan.loop) for v in polynomials.values(place) if v is not induction
            ):
                return None
            first = place - polynomials[induction] + polynomials[plan.loop.lb]
            if first.constant is None or first.constant % self.width:
                gap = emit(polynomials.emit(emit, first * -1)) & (self.width - 1)
                return (span >= _WORTH_ALIGNING).select(emit.index_cast(gap, span.type), 0)
        return None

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
        withheld |= {c.steps[0] for c, ordered in zip(plan.reductions, self.ordered) if ordered}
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
        (step,) = self.plan.reductions[position].steps
        argument = self.plan.loop.body.block.args[position + 1]
        (term,) = (operand for operand in step.operands if operand is not argument)
        terms = self.lanes.vector(emit, term)
        if isinstance(step, arith.SubfOp):
            terms = elementwise(emit, arith.NegfOp, terms)
        if mask is not None:
            # The negative zero is the one that changes no sum.
            idle = broadcast(emit, emit.constant(-0.0, term.type), self.count)
            terms = select(emit, mask.active, terms, idle)
        return reduce(emit, "add", terms, total, ordered=True)
