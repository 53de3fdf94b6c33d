"""Decides whether the iterations of a loop can run side by side, and what differs between them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import IndexType, IntegerType, NoneAttr, f32, f64
from xdsl.ir import Attribute, Operation, SSAValue, Use
from xdsl.traits import is_side_effect_free

from ad_dialect import runtime, tangents
from ad_dialect.emit import constant_value
from silad.passes.analysis.accesses import ALLOCATIONS, CellAccess
from silad.passes.analysis.channels import channels
from silad.passes.analysis.fills import keeps_private
from silad.passes.analysis.loops import counter, trip_count
from silad.passes.analysis.polynomial import Polynomial, Polynomials, is_wide
from silad.passes.analysis.reductions import Chain, follow
from silad.passes.loops.lanes.rows import is_done_lane_by_lane, is_row
from silad.passes.loops.lanes.shared_memory import SharedMemory

_LONGEST_STEP = 2**32
"""So that the step of a whole block of iterations cannot overflow."""

DIVISIONS = (
    arith.DivSIOp,
    arith.DivUIOp,
    arith.RemSIOp,
    arith.RemUIOp,
    arith.FloorDivSIOp,
    arith.CeilDivSIOp,
    arith.CeilDivUIOp,
)
_IN_STEP = (
    *(scf.ForOp, scf.IfOp, scf.YieldOp, memref.DimOp),
    # A loop that is planned writes to no object.
    *(runtime.CheckOp, runtime.CheckedOp, runtime.LoadOp, runtime.LengthOp),
)
_TANGENT_ARITHMETIC = (
    tangents.AddOp,
    tangents.SlopeOp,
    tangents.StopGradientOp,
    tangents.WithSlopeOp,
)


class CellPattern(Enum):
    """Where the cells of neighbouring iterations lie."""

    SAME = auto()
    CONSECUTIVE = auto()
    SCATTERED = auto()


def fits_a_lane(type: Attribute) -> bool:
    return type == f64 or type == f32 or isinstance(type, IntegerType | IndexType)


def is_arithmetic(op: Operation) -> bool:
    return op.dialect_name() in ("arith", "math") or isinstance(op, _TANGENT_ARITHMETIC)


def runs_in_step(op: Operation) -> bool:
    """Whether `op`, which touches no buffer, means the same if done once for several iterations."""
    if isinstance(op, _IN_STEP):
        return True
    return not op.regions and (is_arithmetic(op) or is_side_effect_free(op))


def _may_vary(op: Operation, position: int) -> bool:
    """Whether `op` can be done in lanes that differ in its operand at `position`."""
    if isinstance(op, DIVISIONS):
        # Idle lanes hold arbitrary numbers, and must not trap.
        return position == 0
    return is_arithmetic(op) and len(op.results) == 1 and not op.name.endswith("powi")


@dataclass(eq=False)
class LanePlan(SharedMemory):
    """A loop whose iterations can be the lanes of vectors, with all control flow in step."""

    step: int = 1
    reductions: list[Chain] = field(default_factory=list[Chain])
    """One for each value that the loop carries."""
    varying: set[SSAValue] = field(default_factory=set[SSAValue])
    """The values that may differ from lane to lane."""

    @staticmethod
    def of(
        loop: scf.ForOp,
        polynomials: Polynomials,
        fastmath: bool,
        uniform: Collection[Operation] = (),
    ) -> LanePlan | None:
        """
        None if the iterations cannot run in lanes. The `uniform` ops are taken to give the same in
        all of them, so a plan that has any only tells what could be done.
        """
        plan = LanePlan._in_any_order(loop, polynomials, fastmath)
        return plan if plan is not None and plan._find_varying(uniform) else None

    @staticmethod
    def if_independent(
        loop: scf.ForOp, polynomials: Polynomials, fastmath: bool
    ) -> LanePlan | None:
        """Without `varying`: the iterations can run in any order, but perhaps not in step."""
        plan = LanePlan._in_any_order(loop, polynomials, fastmath)
        if plan is None or plan.entangled or plan.apart or plan.ordered_steps > 1:
            return None
        return plan

    @staticmethod
    def _in_any_order(loop: scf.ForOp, polynomials: Polynomials, fastmath: bool) -> LanePlan | None:
        step = constant_value(loop.step)
        if not isinstance(step, int) or not 0 < step < _LONGEST_STEP or not is_wide(loop.step):
            return None
        plan = LanePlan(loop, polynomials, fastmath, step=step)
        legal = plan._find_reductions() and plan._find_accesses() and plan.order_memory()
        return plan if legal else None

    @cached_property
    def checking(self) -> set[Operation]:
        """The ops of the body that hold a check which may fail in some lanes alone."""
        return {
            op
            for op in self.loop.body.ops
            for inner in op.walk()
            if isinstance(inner, runtime.CheckOp) and inner.condition in self.varying
        }

    @property
    def is_ordered(self) -> bool:
        """Whether some sum has to take its terms in the order of the iterations."""
        return self.ordered_steps > 0

    @property
    def ordered_steps(self) -> int:
        """The most terms that an iteration adds to such a sum."""
        ordered = (chain for chain in self.reductions if not chain.may_reorder(self.fastmath))
        return max((len(chain.steps) for chain in ordered), default=0)

    @property
    def trip_count(self) -> int | None:
        return trip_count(self.loop, self.polynomials)

    def ordered_term(self, position: int) -> SSAValue:
        """What each iteration adds to a carried sum that must keep its order, and has one step."""
        (step,) = self.reductions[position].steps
        return self.reductions[position].term(step)

    def stride(self, value: SSAValue) -> Polynomial | None:
        """The change in an integer from one iteration to the next, if it is the same for all."""
        if not is_wide(value):
            return None
        polynomial, induction = self.polynomials[value], counter(self.loop)
        parts = polynomial.linear_in(self.polynomials.symbol(induction))
        if parts is None or any(
            symbol in self.varying and symbol is not induction
            for symbol in self.polynomials.values(polynomial)
        ):
            return None
        return parts[0] * self.step

    def pattern(self, access: CellAccess, direction: int = 1) -> CellPattern:
        """With a `direction` of -1, as it would be if the loop ran backwards."""
        if access.buffer[0] in self.varying:
            return CellPattern.SCATTERED
        strides = [self.stride(index) for index in access.indices]
        steps = [None if stride is None else stride.constant for stride in strides]
        if all(step == 0 for step in steps):
            return CellPattern.SAME
        if (
            steps == [0] * (len(steps) - 1) + [direction]
            and access.has_dense_rows
            and not self.is_private(access)
            and access.element != IntegerType(1)
        ):
            return CellPattern.CONSECUTIVE
        return CellPattern.SCATTERED

    def _find_reductions(self) -> bool:
        body = self.loop.body.block
        for position, carried in enumerate(body.args[1:]):
            chain = follow(carried)
            if chain is None or chain.end.operation is not body.last_op:
                return False
            if chain.end.index != position or not fits_a_lane(carried.type):
                return False
            if not chain.may_reorder(self.fastmath) and not chain.is_sequence:
                return False
            self.reductions.append(chain)
        return True

    def _find_accesses(self) -> bool:
        for op in self.loop.body.walk():
            if access := CellAccess.of(op):
                self.accesses[op] = access
            elif isinstance(op, ALLOCATIONS):
                type = op.memref.type
                if not isinstance(type.layout, NoneAttr) or not fits_a_lane(type.element_type):
                    return False
                self.private.add(op.memref)
            elif isinstance(op, memref.DeallocOp):
                if op.memref not in self.private:
                    return False
            elif not runs_in_step(op):
                return False
        return all(keeps_private(use) for buffer in self.private for use in buffer.uses)

    def _find_varying(self, uniform: Collection[Operation]) -> bool:
        pending: list[SSAValue] = list(self.loop.body.block.args)
        for op, access in self.accesses.items():
            if op in self.sums or self.is_private(access):
                if not fits_a_lane(access.element):
                    return False
                pending += op.results
        while pending:
            value = pending.pop()
            if value in self.varying or value.owner in uniform:
                continue
            if not fits_a_lane(value.type) and not is_row(value):
                return False
            self.varying.add(value)
            for use in value.uses:
                if (reached := self._reached_by(use)) is None:
                    return False
                pending += reached
        return True

    def _reached_by(self, use: Use) -> Iterable[SSAValue] | None:
        """What varies because this operand does, or None if it must not."""
        op, position = use.operation, use.index
        if access := self.accesses.get(op):
            return op.results if self._may_vary_in(access, op.operands[position]) else None
        if isinstance(op, scf.IfOp | runtime.CheckOp) or is_done_lane_by_lane(op, position):
            return op.results
        if isinstance(op, scf.ForOp | scf.YieldOp):
            return self._passed_on(use)
        return op.results if _may_vary(op, position) else None

    def _may_vary_in(self, access: CellAccess, operand: SSAValue) -> bool:
        if operand in access.buffer and not is_row(operand):
            return False
        reads_row = access.stored is None and is_row(access.op.results[0])
        return fits_a_lane(access.element) or (reads_row and access.buffer not in self.written)

    def _passed_on(self, use: Use) -> Iterable[SSAValue] | None:
        """Where a loop or a branch takes an operand. None for a bound, which must not vary."""
        user = use.operation
        structured = user.parent_op() if isinstance(user, scf.YieldOp) else user
        if structured is None or structured is self.loop:
            return ()
        (channel,) = channels(structured)
        position = use.index - dict(channel.sources)[user]
        if position < 0:
            return None
        _, targets = channel.column(position)
        return targets
