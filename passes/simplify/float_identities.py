"""Constant folding and identities of floats and tangents. They keep bits and derivatives."""

import math
import operator
import struct
from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, Float32Type, Float64Type
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect import tangents
from silad.passes.analysis.constants import integer, real
from silad.passes.analysis.integers import is_scalar_integer
from silad.passes.simplify.identities import FoldEmitter, Identities

FLOAT_IDENTITIES = Identities()


_SAFELY_FINITE_F32 = 1e38
_LARGEST_EXACT_INTEGER = 2**53
"""In a double."""


def _rounded(number: float, type_: Attribute, build: FoldEmitter) -> SSAValue | None:
    """A double as a constant. Rounding it again is exact for the four basic operations."""
    if isinstance(type_, Float32Type) and abs(number) < _SAFELY_FINITE_F32:
        return build.constant(struct.unpack("f", struct.pack("f", number))[0], type_)
    is_double = isinstance(type_, Float64Type)
    return build.constant(number, type_) if is_double and math.isfinite(number) else None


_ARITHMETIC: dict[type[Operation], Callable[[float, float], float]] = {
    arith.AddfOp: operator.add,
    arith.SubfOp: operator.sub,
    arith.MulfOp: operator.mul,
    arith.DivfOp: lambda a, b: a / b if b else math.nan,
    tangents.AddOp: operator.add,
    tangents.ScaleOp: operator.mul,
}


def _is_zero(number: float | None, sign: int) -> bool:
    return number is not None and number == 0 and math.copysign(1, number) == sign


@FLOAT_IDENTITIES.of(*_ARITHMETIC)
def _evaluate_floats(op: Operation, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    if (a := real(lhs)) is None or (b := real(rhs)) is None:
        return None
    if isinstance(op, tangents.AddOp | tangents.ScaleOp) and op.marks is not None:
        return None
    return _rounded(_ARITHMETIC[type(op)](a, b), lhs.type, build)


@FLOAT_IDENTITIES.of(arith.AddfOp)
def _add(op: arith.AddfOp, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    if _is_zero(real(rhs), -1):
        return lhs
    return rhs if _is_zero(real(lhs), -1) else None


@FLOAT_IDENTITIES.of(arith.SubfOp)
def _subtract(op: arith.SubfOp, build: FoldEmitter) -> SSAValue | None:
    return op.operands[0] if _is_zero(real(op.operands[1]), 1) else None


@FLOAT_IDENTITIES.of(arith.MulfOp)
def _multiply(op: arith.MulfOp, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    if real(rhs) == 1:
        return lhs
    return rhs if real(lhs) == 1 else None


def _has_exact_reciprocal(number: float) -> bool:
    """Whether it is a power of two, well within the range of an `f32`."""
    mantissa, _ = math.frexp(number)
    return abs(mantissa) == 0.5 and 1e-30 < abs(number) < 1e30


@FLOAT_IDENTITIES.of(arith.DivfOp)
def _divide(op: arith.DivfOp, build: FoldEmitter) -> SSAValue | None:
    """Dividing by a power of two is multiplying by its reciprocal."""
    lhs, divisor = op.operands[0], real(op.operands[1])
    if divisor is None or not _has_exact_reciprocal(divisor):
        return None
    if (reciprocal := _rounded(1 / divisor, lhs.type, build)) is None:
        return None
    return build.value(arith.MulfOp(lhs, reciprocal, op.fastmath))


@FLOAT_IDENTITIES.of(arith.NegfOp)
def _negate(op: arith.NegfOp, build: FoldEmitter) -> SSAValue | None:
    value = op.operands[0]
    if (number := real(value)) is not None:
        return _rounded(-number, value.type, build)
    return inner.operands[0] if type(inner := value.owner) is arith.NegfOp else None


@FLOAT_IDENTITIES.of(arith.SIToFPOp)
def _convert_integer(op: arith.SIToFPOp, build: FoldEmitter) -> SSAValue | None:
    number = integer(op.operands[0])
    if number is None or abs(number) > _LARGEST_EXACT_INTEGER:
        return None
    return _rounded(float(number), op.results[0].type, build)


@FLOAT_IDENTITIES.of(arith.ExtFOp, arith.TruncFOp)
def _convert_float(op: Operation, build: FoldEmitter) -> SSAValue | None:
    number = real(op.operands[0])
    if number is None or not isinstance(op.operands[0].type, Float32Type | Float64Type):
        return None
    return _rounded(number, op.results[0].type, build)


@FLOAT_IDENTITIES.of(arith.CmpfOp)
def _compare_floats(op: arith.CmpfOp, build: FoldEmitter) -> SSAValue | None:
    a, b = map(real, op.operands)
    # Without a NaN, "olt" and "ult" are both Python's "lt".
    name = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data][1:]
    if a is None or b is None or math.isnan(a + b) or not hasattr(operator, name):
        return None
    return build.constant(getattr(operator, name)(a, b), op.results[0].type)


def _is_zero_tangent(value: SSAValue) -> bool:
    """A negative zero may be the mark of a computed one."""
    return _is_zero(real(value), 1) or type(value.owner) is tangents.ZeroOp


@FLOAT_IDENTITIES.of(tangents.ZeroOp)
def _zero(op: tangents.ZeroOp, build: FoldEmitter) -> SSAValue | None:
    return build.constant(0, op.result.type) if isinstance(op.result.type, AnyFloat) else None


@FLOAT_IDENTITIES.of(tangents.AddOp)
def _add_tangents(op: tangents.AddOp, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    if _is_zero_tangent(rhs):
        return lhs
    return rhs if _is_zero_tangent(lhs) else None


@FLOAT_IDENTITIES.of(tangents.ScaleOp, tangents.DivideOp)
def _unchanged_tangent(op: tangents.SlopeOp, build: FoldEmitter) -> SSAValue | None:
    return op.tangent if real(op.partial) == 1 or _is_zero_tangent(op.tangent) else None


@FLOAT_IDENTITIES.of(tangents.ScaleOp)
def _unit_tangent(op: tangents.ScaleOp, build: FoldEmitter) -> SSAValue | None:
    changes_infinity = op.get_kind() in (tangents.SlopeKind.CONE, tangents.SlopeKind.UNDEFINED)
    if real(op.tangent) != 1 or op.marks is not None or changes_infinity:
        return None
    return op.partial


@FLOAT_IDENTITIES.of(tangents.StopGradientOp)
def _stop_gradient(op: tangents.StopGradientOp, build: FoldEmitter) -> SSAValue | None:
    """What has no derivative needs no barrier."""
    value = op.operands[0]
    inert = type(value.owner) in (arith.ConstantOp, tangents.StopGradientOp)
    return value if inert or is_scalar_integer(value.type) else None
