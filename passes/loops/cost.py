"""
Rough cycle counts, to choose which loop of a nest gets the lanes.

Only their ratios matter. They are throughputs of a core with two vector multipliers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from xdsl.dialects import arith, math, scf
from xdsl.ir import Block, Operation

from ad_dialect.emit import constant_value, is_float
from ad_dialect.tangents import DivideOp
from silad.passes.analysis.accesses import CellAccess
from silad.passes.analysis.loops import trip_count
from silad.passes.analysis.nesting import child_ops
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.loops.inline_math import has_inline_form
from silad.passes.loops.lanes.ops import register_lanes
from silad.passes.loops.lanes.plan import DIVISIONS, CellPattern, LanePlan
from silad.passes.loops.pack import Pack

_UNKNOWN_TRIPS = 32
"""What a loop is taken to run if its bounds do not tell."""

_ARITHMETIC = 0.4
_LOAD = 0.5
_STORE = 1.0
_ONE_LANE = 1.2
"""To move one number into or out of a vector."""
_LATENCY = 4.0
"""Of an addition that waits for the one before it."""
_SUM_OF_LANES = 3.0
_LOOP_ENTRY = 5.0
_INTEGER_DIVISION = 7.0
_DIVISION_BY_CONSTANT = 1.0
_LIBRARY_CALL = 30.0
_INLINE_FUNCTION = 12.0
_SLOW: dict[type[Operation], float] = {
    arith.DivfOp: 4.5,
    DivideOp: 4.5,
    math.SqrtOp: 8.5,
    math.RsqrtOp: 13.0,
}
_INSTRUCTIONS = (math.AbsFOp, math.CopySignOp, math.FmaOp, math.FloorOp, math.CeilOp, math.TruncOp)

_OUTER_REGISTERS = 4
"""Each scalar that an inner loop loads then feeds four multiplications, on four separate chains."""
_INNER_REGISTERS = 2
_BUSY = 5.0
"""With this much arithmetic, and one for each running sum, a second register would only spill."""
_SMALL_BODY = 16
_LONG = 128

_JAMMED_RECURRENCE_SAVES = 0.7
_JAMMED_LOOP_SAVES = 0.3
"""The shares of an inner loop's cost that jamming takes away."""


@dataclass(frozen=True)
class VectorShape:
    """How a loop would be vectorized."""

    lanes: int
    """In all its registers together."""
    registers: int
    masked: bool
    """Whether the last block runs under a mask, and not as scalar iterations."""
    backwards: bool
    """Its addresses descend, so it is turned round first."""

    @staticmethod
    def choose(plan: LanePlan, vector_bits: int) -> "VectorShape | None":
        floats = {value.type for value in plan.varying if is_float(value.type)}
        width = register_lanes(vector_bits, floats)
        ops = list(plan.loop.body.walk())
        nested = any(isinstance(op, scf.ForOp) for op in ops)
        registers = _OUTER_REGISTERS if nested else _INNER_REGISTERS
        masked = nested or any(has_inline_form(op, plan.fastmath) for op in ops)
        arithmetic = sum(_scalar_op(op) for op in ops if op not in plan.accesses)
        if not masked and arithmetic + len(plan.reductions) >= _BUSY:
            registers = 1
        if not nested and _is_one_long_chain(plan, ops):
            registers = _OUTER_REGISTERS
        if (trips := plan.trip_count) is not None:
            if trips < width:
                return None
            while registers > 1 and _idle_lanes(trips, registers * width) > trips / 4:
                registers //= 2
        descends = _consecutive_accesses(plan, -1) > _consecutive_accesses(plan, 1)
        return VectorShape(registers * width, registers, masked, descends and not plan.is_ordered)


def _is_one_long_chain(plan: LanePlan, ops: Sequence[Operation]) -> bool:
    """A long loop with one polynomial waits for its latency, and has registers to spare."""
    if sum(has_inline_form(op, plan.fastmath) for op in ops) != 1 or len(ops) > _SMALL_BODY:
        return False
    if (trips := plan.trip_count) is not None:
        return trips >= _LONG
    return not isinstance(plan.loop.parent_op(), scf.ForOp)


def _idle_lanes(trips: int, lanes: int) -> int:
    """In the last block."""
    return -trips % lanes


def _consecutive_accesses(plan: LanePlan, direction: int) -> int:
    patterns = [plan.pattern(access, direction) for access in plan.accesses.values()]
    return patterns.count(CellPattern.CONSECUTIVE)


def _calls_library(op: Operation) -> bool:
    return (
        op.dialect_name() == "math" and type(op) not in _SLOW and not isinstance(op, _INSTRUCTIONS)
    )


def _scalar_op(op: Operation) -> float:
    if access := CellAccess.of(op):
        return _LOAD if access.stored is None else _STORE
    if _calls_library(op):
        return _LIBRARY_CALL
    if isinstance(op, DIVISIONS):
        return _INTEGER_DIVISION if constant_value(op.rhs) is None else _DIVISION_BY_CONSTANT
    if op.operands and op.results and is_float(op.operands[-1].type):
        return _SLOW.get(type(op), _ARITHMETIC)
    return 0.0


def _trips(loop: scf.ForOp, polynomials: Polynomials) -> int:
    trips = trip_count(loop, polynomials)
    return _UNKNOWN_TRIPS if trips is None else trips


def _repeated(loop: scf.ForOp, trips: float, body: float) -> float:
    waits = any(is_float(type) for type in loop.result_types)
    return _LOOP_ENTRY + trips * max(body + _ARITHMETIC, _LATENCY if waits else 0.0)


def scalar_cost(loop: scf.ForOp, polynomials: Polynomials, inner: dict[Operation, float]) -> float:
    """With the costs of the loops directly inside it given by `inner`."""

    def of(op: Operation) -> float:
        if op in inner:
            return inner[op]
        return _scalar_op(op) + sum(map(of, child_ops(op)))

    return _repeated(loop, _trips(loop, polynomials), sum(map(of, loop.body.block.ops)))


def jam_gain(
    loop: scf.ForOp,
    polynomials: Polynomials,
    inner: scf.ForOp,
    cost: float,
    shape: VectorShape | None,
) -> float:
    """Rows share loads and loop overhead, and a scalar recurrence no longer waits for itself."""
    is_scalar_recurrence = shape is None and bool(inner.results)
    share = _JAMMED_RECURRENCE_SAVES if is_scalar_recurrence else _JAMMED_LOOP_SAVES
    return _trips(loop, polynomials) * cost * share


def split_gain(loop: scf.ForOp, polynomials: Polynomials, functions: int) -> float:
    """For so many elementary functions that are inlined in vectors in place of a call each."""
    return functions * _trips(loop, polynomials) * (_LIBRARY_CALL - _INLINE_FUNCTION / 2)


@dataclass(frozen=True)
class _VectorCost:
    plan: LanePlan
    shape: VectorShape

    def block(self, block: Block) -> float:
        return sum(map(self.op, block.ops))

    def op(self, op: Operation) -> float:
        plan, shape = self.plan, self.shape
        if op.regions:
            body = sum(self.block(block) for region in op.regions for block in region.blocks)
            if isinstance(op, scf.ForOp):
                return _repeated(op, _trips(op, plan.polynomials), body)
            return body + shape.registers
        if access := plan.accesses.get(op):
            return self.access(access)
        if plan.varying.isdisjoint(op.results):
            return _scalar_op(op)
        if has_inline_form(op, plan.fastmath):
            return _INLINE_FUNCTION * shape.registers
        if isinstance(op, DIVISIONS):
            return (_scalar_op(op) + _ONE_LANE) * shape.lanes
        if _calls_library(op):
            return (_LIBRARY_CALL + _ONE_LANE) * shape.lanes
        return _scalar_op(op) * shape.registers

    def access(self, access: CellAccess) -> float:
        plan, shape = self.plan, self.shape
        single = _scalar_op(access.op)
        pattern = plan.pattern(access, -1 if shape.backwards else 1)
        if pattern is CellPattern.SAME and not plan.is_private(access):
            if access.op not in plan.sums:
                return single
            return 0.0 if access.op.parent_op() is plan.loop else _SUM_OF_LANES / 2
        if pattern is not CellPattern.SCATTERED:
            return single * shape.registers
        scattered = _ONE_LANE * shape.lanes
        if pack := Pack.of(plan, access):
            for loop in pack.repeating:
                scattered /= max(1, _trips(loop, plan.polynomials))
            return scattered + single * shape.registers
        return scattered


def vector_cost(plan: LanePlan, shape: VectorShape) -> float:
    body = _VectorCost(plan, shape).block(plan.loop.body.block)
    body = max(body, _LATENCY * shape.lanes * plan.ordered_steps)
    trips = _trips(plan.loop, plan.polynomials)
    if plan.trip_count is None:
        # An unknown count leaves half a block over, on average.
        blocks = trips / shape.lanes + 0.5
    else:
        blocks = ceil(trips / shape.lanes)
    return _repeated(plan.loop, blocks, body) + _LOOP_ENTRY + _SUM_OF_LANES * len(plan.reductions)
