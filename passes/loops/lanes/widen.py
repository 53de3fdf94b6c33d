"""Emits the body of a loop for a block of iterations, one in each lane."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import is_speculatable

from ad_dialect.emit import Emitter
from ad_dialect.lanes import SHORTCUT
from ad_dialect.runtime import CheckOp
from silad.passes.analysis.accesses import ALLOCATIONS, CellAccess
from silad.passes.analysis.channels import yielded
from silad.passes.analysis.loops import trip_count
from silad.passes.loops.lanes.memory import LaneMemory, mark_tuned
from silad.passes.loops.lanes.ops import broadcast, elementwise, reduce, select, zeros
from silad.passes.loops.lanes.plan import DIVISIONS, CellPattern
from silad.passes.loops.lanes.rows import is_done_lane_by_lane, is_row
from silad.passes.loops.lanes.sliding import SlidingSum
from silad.passes.loops.lanes.values import Lanes, Mask

_MOST_OPS_COPIED = 40
_UNROLLED_TRIPS = 8
"""Code generation is free to unroll inner loops that are known to be this short."""


def _is_bounds_test(op: scf.IfOp) -> bool:
    """All lanes nearly always pass such a test, so what it guards gets a copy without a mask."""
    tests = [op.cond.owner]
    if isinstance(tests[0], arith.AndIOp):
        tests = [operand.owner for operand in tests[0].operands]
    limits = (test.rhs.owner for test in tests if isinstance(test, arith.CmpiOp))
    return any(isinstance(limit, memref.DimOp) for limit in limits)


@dataclass
class Widener:
    """Ops that vary become ops on vectors. The others are copied, once for all lanes."""

    lanes: Lanes
    memory: LaneMemory
    withheld: set[Operation]
    """Ops that the caller emits itself."""
    terms: dict[Operation, SSAValue] = field(default_factory=dict[Operation, SSAValue])
    """What each withheld store would have added."""

    def block(self, emit: Emitter, block: Block, mask: Mask | None) -> Sequence[SSAValue]:
        """Gives the original values that the block yields."""
        for op in block.ops:
            if op is not block.last_op:
                self._op(Emitter(emit.block, emit.anchor, op.location), op, mask)
        return yielded(block)

    def _op(self, emit: Emitter, op: Operation, mask: Mask | None) -> None:
        lanes, plan = self.lanes, self.lanes.plan
        if any(result in plan.varying and is_row(result) for result in op.results):
            return  # Each use finds the row of its lane.
        if isinstance(op, scf.ForOp):
            self._loop(emit, op, mask)
        elif isinstance(op, scf.IfOp) and op.cond in plan.varying and SHORTCUT not in op.attributes:
            self._both_branches(emit, op, mask)
        elif isinstance(op, scf.IfOp):
            self._one_branch(emit, op, mask)
        elif isinstance(op, ALLOCATIONS):
            lanes.scalars[op.memref] = self.memory.allocate(emit, op)
        elif (access := plan.accesses.get(op)) and (access.stored or op.results[0] in plan.varying):
            self._access(emit, access, mask)
        elif isinstance(op, CheckOp) and op.condition in plan.varying:
            self._check(emit, op, mask)
        elif plan.varying.isdisjoint(op.results):
            emit.insert(op.clone(lanes.scalars))
        elif is_done_lane_by_lane(op):
            lanes.vectors[op.results[0]] = self.memory.gather(emit, op, mask)
        elif op not in self.withheld and plan.stride(op.results[0]) is None:
            operands = [lanes.vector(emit, operand) for operand in op.operands]
            (result,) = op.results
            lanes.vectors[result] = elementwise(
                emit, type(op), *operands, element=result.type, properties=op.properties
            )

    def _access(self, emit: Emitter, access: CellAccess, mask: Mask | None) -> None:
        lanes, op = self.lanes, access.op
        is_sum = op in lanes.plan.sums
        if access.stored is None and is_sum:
            # A sum starts from zero, and meets its cell where the original stores it.
            lanes.vectors[op.results[0]] = zeros(emit, access.element, lanes.count)
            return
        if access.stored is None:
            lanes.vectors[op.results[0]] = self.memory.load(emit, access, mask)
            return
        value = lanes.vector(emit, access.stored)
        if op in self.withheld:
            self.terms[op] = self.memory.masked(emit, mask, value)
        elif is_sum:
            self.memory.accumulate(emit, access, mask, value)
        else:
            self.memory.store(emit, access, mask, value)

    def _check(self, emit: Emitter, op: CheckOp, mask: Mask | None) -> None:
        holds = self.lanes.vector(emit, op.condition)
        if mask is not None:
            idle = broadcast(emit, emit.boolean(True), self.lanes.count)
            holds = select(emit, mask.active, holds, idle)
        emit.insert(op.clone({op.condition: reduce(emit, "and", holds)}))

    def _results(
        self, emit: Emitter, op: Operation, region: Region, mask: Mask | None
    ) -> list[SSAValue]:
        values = self.block(emit, region.block, mask) if region.blocks else ()
        return [self.lanes.counterpart(emit, *pair) for pair in zip(values, op.results)]

    def _bind(self, originals: Sequence[SSAValue], values: Sequence[SSAValue]) -> None:
        for original, value in zip(originals, values, strict=True):
            self.lanes.bind(original, value)

    def _loop(self, emit: Emitter, op: scf.ForOp, mask: Mask | None) -> None:
        if mask is not None and mask.full is not None and self._is_slowed_by_mask(op):
            last = Mask(mask.active)
            results = emit.branch(
                mask.full,
                lambda emit: self._loop_under(emit, op, None),
                lambda emit: self._loop_under(emit, op, last),
            )
        else:
            results = self._loop_under(emit, op, mask)
        self._bind(op.results, results)

    def _is_slowed_by_mask(self, loop: scf.ForOp) -> bool:
        """Such an inner loop gets a second copy, for the blocks that are full."""
        plan, ops = self.lanes.plan, list(loop.body.walk())
        if len(ops) > _MOST_OPS_COPIED or any(isinstance(op, scf.ForOp) for op in ops):
            return False
        for op in ops:
            access = plan.accesses.get(op)
            if access is None or plan.is_private(access):
                continue
            if op in plan.sums or plan.pattern(access) is CellPattern.CONSECUTIVE:
                return True
        return False

    def _loop_under(self, emit: Emitter, op: scf.ForOp, mask: Mask | None) -> Sequence[SSAValue]:
        lanes, count = self.lanes, len(op.results)
        slides = SlidingSum.all_in(lanes, op) if mask is None else []
        stores = {slide.store.op for slide in slides}

        def body(emit: Emitter, counter: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            self._bind(op.body.block.args, [counter, *carried[:count]])
            self.withheld |= stores
            results = self._results(emit, op, op.body, mask)
            self.withheld -= stores
            for slide, held in zip(slides, carried[count:]):
                results.append(slide.step(emit, held, self.terms[slide.store.op]))
            return results

        def finish(emit: Emitter) -> None:
            for slide, held in zip(slides, loop.results[count:]):
                slide.finish(emit, held)

        initial = [lanes.counterpart(emit, *pair) for pair in zip(op.iter_args, op.results)]
        initial += [slide.start(emit) for slide in slides]
        start, stop, step = map(lanes.scalar, (op.lb, op.ub, op.step))
        loop = emit.loop(start, stop, body, initial, step)
        trips = trip_count(op, lanes.plan.polynomials)
        if trips is None or trips > _UNROLLED_TRIPS:
            mark_tuned(loop)
        if slides:
            emit.branch(emit(start) < stop, finish)
        return loop.results[:count]

    def _one_branch(self, emit: Emitter, op: scf.IfOp, mask: Mask | None) -> None:
        condition = self.lanes.scalar(op.cond)
        if op.cond in self.lanes.plan.varying:
            # All lanes take a shortcut, or none does.
            wanted = self.memory.masked(emit, mask, self.lanes.vector(emit, op.cond))
            condition = reduce(emit, "or", wanted)
        results = emit.branch(
            condition,
            lambda emit: self._results(emit, op, op.true_region, mask),
            lambda emit: self._results(emit, op, op.false_region, mask),
        )
        self._bind(op.results, results)

    def _both_branches(self, emit: Emitter, op: scf.IfOp, mask: Mask | None) -> None:
        """The lanes disagree, so each side runs under a mask and the results are selected."""
        count = self.lanes.count
        condition = self.lanes.vector(emit, op.cond)
        opposite = elementwise(
            emit, arith.XOrIOp, condition, broadcast(emit, emit.boolean(True), count)
        )
        sides: list[Sequence[SSAValue]] = []
        for taken, region in ((condition, op.true_region), (opposite, op.false_region)):
            if mask is not None:
                taken = select(emit, mask.active, taken, zeros(emit, i1, count))
            full = reduce(emit, "and", taken) if _is_bounds_test(op) else None
            sides.append(self._side(emit, op, region, Mask(taken, full, is_branch=True)))
        self._bind(op.results, [select(emit, condition, *pair) for pair in zip(*sides)])

    def _side(self, emit: Emitter, op: scf.IfOp, region: Region, mask: Mask) -> Sequence[SSAValue]:
        inner = [inner for inner in region.walk() if not isinstance(inner, scf.YieldOp)]
        # xDSL takes some divisions to be pure, though they trap on zero.
        if all(is_speculatable(op) and not isinstance(op, DIVISIONS) for op in inner):
            return self._results(emit, op, region, mask)
        # What is the same in all lanes is not masked, so it needs one lane that would do it.
        return emit.branch(
            reduce(emit, "or", mask.active),
            lambda emit: self._results(emit, op, region, mask),
            lambda emit: [zeros(emit, type, self.lanes.count) for type in op.result_types],
        )
