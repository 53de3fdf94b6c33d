"""Decides whether the iterations of a loop can run side by side, and what differs between them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import combinations

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import IndexType, IntegerType, NoneAttr, f32, f64
from xdsl.ir import Attribute, Operation, SSAValue, Use
from xdsl.traits import is_side_effect_free

from ad_dialect import runtime, tangents
from ad_dialect.emit import constant_value
from ad_dialect.requests import INDEPENDENT
from silad.passes.analysis.accesses import ALLOCATIONS, Buffer, CellAccess, may_overlap
from silad.passes.analysis.dependence import are_independent
from silad.passes.analysis.loops import counter, trip_count
from silad.passes.analysis.polynomial import Polynomial, Polynomials, is_wide
from silad.passes.analysis.reductions import Chain, follow
from silad.passes.analysis.scopes import is_inside

_MOST_ACCESSES = 64
"""To one written buffer: they are compared in pairs."""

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
    if isinstance(op, DIVISIONS):
        # Idle lanes hold arbitrary numbers, and must not trap.
        return position == 0
    return is_arithmetic(op) and len(op.results) == 1 and not op.name.endswith("powi")


@dataclass(eq=False)
class Plan:
    """A loop whose iterations can be the lanes of vectors, with all control flow in step."""

    loop: scf.ForOp
    step: int
    polynomials: Polynomials
    fastmath: bool
    accesses: dict[Operation, CellAccess] = field(default_factory=dict[Operation, CellAccess])
    private: set[SSAValue] = field(default_factory=set[SSAValue])
    """The buffers that each iteration allocates for itself."""
    written: set[Buffer] = field(default_factory=set[Buffer])
    """The other buffers that the loop stores to."""
    reductions: list[Chain] = field(default_factory=list[Chain])
    """One for each value that the loop carries."""
    sums: dict[Operation, Chain] = field(default_factory=dict[Operation, Chain])
    """The loads and stores of `cell += term` in buffers to which several iterations add."""
    distances: list[Polynomial] = field(default_factory=list[Polynomial])
    """The plan of an innermost loop holds only if each of these is zero or at least its span."""
    varying: set[SSAValue] = field(default_factory=set[SSAValue])

    @staticmethod
    def of(loop: scf.ForOp, polynomials: Polynomials, fastmath: bool) -> Plan | None:
        plan = Plan.if_independent(loop, polynomials, fastmath)
        return plan if plan is not None and plan._find_varying() else None

    @staticmethod
    def if_independent(loop: scf.ForOp, polynomials: Polynomials, fastmath: bool) -> Plan | None:
        """Without `varying`: the iterations can run in any order, but perhaps not in step."""
        step = constant_value(loop.step)
        if not isinstance(step, int) or not 0 < step < 2**32 or not is_wide(loop.step):
            return None
        plan = Plan(loop, step, polynomials, fastmath)
        legal = plan._find_reductions() and plan._find_accesses() and plan._order_memory()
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
        return not all(chain.may_reorder(self.fastmath) for chain in self.reductions)

    @property
    def trip_count(self) -> int | None:
        return trip_count(self.loop, self.polynomials)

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
        strides = [self.stride(index) for index in access.indices]
        steps = [None if stride is None else stride.constant for stride in strides]
        if all(step == 0 for step in steps):
            return CellPattern.SAME
        if (
            steps == [0] * (len(steps) - 1) + [direction]
            and access.has_dense_rows
            and access.buffer[0] not in self.private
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
            if not chain.may_reorder(self.fastmath) and chain.only_step is None:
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
        return all(
            isinstance(use.operation, memref.LoadOp | memref.DeallocOp | memref.DimOp)
            or (isinstance(use.operation, memref.StoreOp) and use.index == 1)
            for buffer in self.private
            for use in buffer.uses
        )

    def _order_memory(self) -> bool:
        """Each shared buffer is only read, or split between the iterations, or only added to."""
        shared: dict[Buffer, list[CellAccess]] = {}
        for access in self.accesses.values():
            if access.buffer[0] not in self.private:
                shared.setdefault(access.buffer, []).append(access)
        written = self.written = {b for b, group in shared.items() if any(a.stored for a in group)}
        if len(shared) > _MOST_ACCESSES or any(len(shared[b]) > _MOST_ACCESSES for b in written):
            return False
        if any(is_inside(part, self.loop) for buffer in written for part in buffer):
            return False
        if INDEPENDENT not in self.loop.attributes and any(
            not written.isdisjoint(pair) and may_overlap(*pair) for pair in combinations(shared, 2)
        ):
            return False
        is_innermost = not any(isinstance(op, scf.ForOp) for op in self.loop.body.walk())
        distances = self.distances if is_innermost else None
        for buffer in (buffer for buffer in shared if buffer in written):
            if (sums := self._as_sums(shared[buffer])) is not None:
                self.sums.update(sums)
            elif not are_independent(self.loop, shared[buffer], self.polynomials, distances):
                return False
        return True

    def _as_sums(self, group: Sequence[CellAccess]) -> dict[Operation, Chain] | None:
        """Succeeds if each load is followed by the store of its sum, with no access in between."""
        sums: dict[Operation, Chain] = {}
        for first, second in zip(group[::2], group[1::2]):
            chain = None if first.stored else follow(first.op.results[0])
            if chain is None or chain.kind != "add" or not chain.may_reorder(self.fastmath):
                return None
            if chain.end.operation is not second.op or chain.end.index != 0:
                return None
            if any(
                self.polynomials[a] != self.polynomials[b]
                for a, b in zip(first.indices, second.indices)
            ):
                return None
            sums[first.op] = sums[second.op] = chain
        return sums if len(sums) == len(group) else None

    def _find_varying(self) -> bool:
        pending: list[SSAValue] = list(self.loop.body.block.args)
        for op, access in self.accesses.items():
            if op in self.sums or access.buffer[0] in self.private:
                if not fits_a_lane(access.element):
                    return False
                pending += op.results
        while pending:
            value = pending.pop()
            if value in self.varying:
                continue
            if not fits_a_lane(value.type):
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
            varies_buffer = op.operands[position] in access.buffer
            return None if varies_buffer or not fits_a_lane(access.element) else op.results
        if isinstance(op, scf.IfOp | runtime.CheckOp):
            return op.results
        if isinstance(op, scf.ForOp):
            position -= 3
        elif isinstance(op, scf.YieldOp):
            op = op.parent_op()
        else:
            return op.results if _may_vary(op, position) else None
        if op is self.loop:
            return ()
        if isinstance(op, scf.IfOp):
            return [op.results[position]]
        assert isinstance(op, scf.ForOp)
        return None if position < 0 else [op.results[position], op.body.block.args[position + 1]]
