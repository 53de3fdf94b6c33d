"""Constant folding and algebraic identities. Those on floats give the same bits and derivatives."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, Float32Type, Float64Type, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect import tangents
from silad.passes.analysis import integers
from silad.passes.analysis.aliasing import ALLOCATIONS
from silad.passes.analysis.constants import integer, real
from silad.passes.analysis.integers import is_scalar_integer, width


class FoldEmitter(Protocol):
    """Makes values that are available at the op being folded."""

    def constant(self, number: int | float, type: Attribute) -> SSAValue: ...

    def value(self, op: Operation) -> SSAValue: ...


OpT = TypeVar("OpT", bound=Operation)
Rule = Callable[[OpT, FoldEmitter], SSAValue | None]
RULES: dict[type[Operation], list[Rule[Any]]] = {}
"""For each class of op, functions that may give a simpler value for its one result."""


def _rule(*kinds: type[OpT]) -> Callable[[Rule[OpT]], Rule[OpT]]:
    def register(rule: Rule[OpT]) -> Rule[OpT]:
        for kind in kinds:
            RULES.setdefault(kind, []).append(rule)
        return rule

    return register


def _negation(value: SSAValue) -> SSAValue | None:
    """What a condition is the opposite of."""
    op = value.owner
    return op.operands[0] if type(op) is arith.XOrIOp and integer(op.operands[1]) == -1 else None


def negate(condition: SSAValue, build: FoldEmitter) -> SSAValue:
    return build.value(arith.XOrIOp(condition, build.constant(-1, condition.type)))


@_rule(*integers.EVALUATED)
def _evaluate(op: Operation, build: FoldEmitter) -> SSAValue | None:
    numbers = [number for value in op.operands if (number := integer(value)) is not None]
    if len(numbers) < len(op.operands) or (result := integers.evaluate(op, numbers)) is None:
        return None
    return build.constant(result, op.results[0].type)


_NEUTRAL: dict[type[Operation], int] = {
    **dict.fromkeys((arith.AddiOp, arith.SubiOp, arith.OrIOp, arith.XOrIOp), 0),
    **dict.fromkeys((arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp), 0),
    **dict.fromkeys((arith.MuliOp, arith.DivSIOp, arith.DivUIOp), 1),
    arith.AndIOp: -1,
}
_ABSORBING: dict[type[Operation], int] = {arith.MuliOp: 0, arith.AndIOp: 0, arith.OrIOp: -1}


@_rule(arith.AddiOp, arith.MuliOp, arith.AndIOp, arith.OrIOp, arith.XOrIOp)
def _constant_last(op: Operation, build: FoldEmitter) -> None:
    lhs, rhs = op.operands
    if integer(lhs) is not None:
        op.operands = (rhs, lhs)


@_rule(*_NEUTRAL)
def _trivial_operand(op: Operation, build: FoldEmitter) -> SSAValue | None:
    kind, (lhs, rhs) = type(op), op.operands
    if (number := integer(rhs)) is not None:
        return lhs if number == _NEUTRAL[kind] else rhs if number == _ABSORBING.get(kind) else None
    if lhs is rhs and kind in (arith.AndIOp, arith.OrIOp):
        return lhs
    if lhs is rhs and kind in (arith.SubiOp, arith.XOrIOp) and is_scalar_integer(lhs.type):
        return build.constant(0, lhs.type)
    return None


@_rule(arith.AddiOp)
def _merge_offsets(op: arith.AddiOp, build: FoldEmitter) -> SSAValue | None:
    inner, last = op.operands[0].owner, integer(op.operands[1])
    if last is None or type(inner) not in (arith.AddiOp, arith.SubiOp):
        return None
    assert isinstance(inner, Operation)
    if (first := integer(inner.operands[1])) is None:
        return None
    root, total = inner.operands[0], last + (first if type(inner) is arith.AddiOp else -first)
    offset = build.constant(total, root.type)
    if integers.exact_kind(op) and integers.exact_kind(inner) and integer(offset) == total:
        return build.value(integers.exact(arith.AddiOp, root, offset))
    return build.value(arith.AddiOp(root, offset))


@_rule(arith.SubiOp)
def _cancel(op: arith.SubiOp, build: FoldEmitter) -> SSAValue | None:
    total, part = op.operands[0].owner, op.operands[1]
    if type(total) is arith.AddiOp and part in total.operands:
        return total.operands[1 if total.operands[0] is part else 0]
    if type(rest := part.owner) is arith.SubiOp and rest.operands[0] is op.operands[0]:
        return rest.operands[1]
    return None


@_rule(arith.SubiOp)
def _count_down(op: arith.SubiOp, build: FoldEmitter) -> SSAValue | None:
    """`(n - 1) - i` cannot overflow in a loop of `i` from zero to `n`."""
    last, counter = op.operands
    loop, source = integers.loop_counted_by(counter), last.owner
    if loop is None or integers.exact_kind(op) or integers.bounds(counter)[0] < 0:
        return None
    is_last = type(source) is arith.SubiOp and source.lhs is loop.ub and integer(source.rhs) == 1
    if is_last or integers.bounds(last)[0] >= -1:
        return build.value(integers.exact(arith.SubiOp, last, counter))
    return None


@_rule(arith.XOrIOp)
def _not(op: arith.XOrIOp, build: FoldEmitter) -> SSAValue | None:
    if (value := _negation(op.results[0])) is None:
        return None
    if type(test := value.owner) is arith.CmpiOp:
        lhs, rhs = test.operands
        return build.value(arith.CmpiOp(lhs, rhs, integers.NEGATED[integers.predicate(test)]))
    return _negation(value)


@_rule(arith.CmpiOp)
def _compare(op: arith.CmpiOp, build: FoldEmitter) -> SSAValue | None:
    (lhs, rhs), name = op.operands, integers.predicate(op)
    if not is_scalar_integer(lhs.type):
        return None
    if integer(lhs) is not None:
        return build.value(arith.CmpiOp(rhs, lhs, integers.SWAPPED[name]))
    if (outcome := integers.decide(name, lhs, rhs)) is not None:
        return build.constant(outcome, op.results[0].type)
    if (number := integer(rhs)) is None or (choice := _two_valued(lhs)) is None:
        return None
    condition, *options = choice
    then, otherwise = (integers.evaluate(op, [option, number]) or 0 for option in options)
    if then == otherwise:
        return build.constant(then, condition.type)
    return condition if then else negate(condition, build)


def _two_valued(value: SSAValue) -> tuple[SSAValue, int, int] | None:
    """A condition, and the constants that a value is when that is true and false."""
    op = value.owner
    if width(value.type) == 1:
        return value, -1, 0
    if type(op) is arith.ExtUIOp and width(op.operands[0].type) == 1:
        return op.operands[0], 1, 0
    if type(op) is arith.SelectOp:
        then, otherwise = integer(op.operands[1]), integer(op.operands[2])
        if then is not None and otherwise is not None:
            return op.operands[0], then, otherwise
    return None


@_rule(arith.IndexCastOp, arith.TruncIOp)
def _round_trip(op: Operation, build: FoldEmitter) -> SSAValue | None:
    middle = op.operands[0]
    if type(first := middle.owner) not in (arith.IndexCastOp, arith.ExtUIOp, arith.ExtSIOp):
        return None
    assert isinstance(first, Operation)
    source = first.operands[0]
    lossless = is_scalar_integer(source.type) and width(source.type) <= width(middle.type)
    return source if lossless and source.type == op.results[0].type else None


@_rule(arith.SelectOp)
def _select(op: arith.SelectOp, build: FoldEmitter) -> SSAValue | None:
    condition, then, otherwise = op.operands
    if (truth := integer(condition)) is not None or then is otherwise:
        return then if truth else otherwise
    if (opposite := _negation(condition)) is not None:
        return build.value(arith.SelectOp(opposite, otherwise, then))
    if then.type == condition.type and integer(then) is not None and integer(otherwise) is not None:
        return condition if integer(then) else negate(condition, build)
    return None


@_rule(rt.CheckedOp)
def _checked(op: rt.CheckedOp, build: FoldEmitter) -> SSAValue | None:
    kind, (lhs, rhs) = integers.PLAIN[op.kind.data], op.operands
    left, right = integers.bounds(lhs), integers.bounds(rhs)
    least, greatest = integers.combine(kind, left, right)
    limit = 1 << (width(lhs.type) - 1)
    floor = -limit if integers.is_signed(op) else 0
    if floor <= min(least, left[0], right[0]) and greatest < limit:
        return build.value(integers.exact(kind, lhs, rhs))
    return None


def _rounded(number: float, type_: Attribute, build: FoldEmitter) -> SSAValue | None:
    """A double as a constant. Rounding it again is exact for the four basic operations."""
    if isinstance(type_, Float32Type) and abs(number) < 1e38:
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


@_rule(*_ARITHMETIC)
def _evaluate_floats(op: Operation, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    if (a := real(lhs)) is None or (b := real(rhs)) is None:
        return None
    if isinstance(op, tangents.AddOp | tangents.ScaleOp) and op.marks is not None:
        return None
    return _rounded(_ARITHMETIC[type(op)](a, b), lhs.type, build)


@_rule(arith.AddfOp)
def _add(op: arith.AddfOp, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    return lhs if _is_zero(real(rhs), -1) else rhs if _is_zero(real(lhs), -1) else None


@_rule(arith.SubfOp)
def _subtract(op: arith.SubfOp, build: FoldEmitter) -> SSAValue | None:
    return op.operands[0] if _is_zero(real(op.operands[1]), 1) else None


@_rule(arith.MulfOp)
def _multiply(op: arith.MulfOp, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    return lhs if real(rhs) == 1 else rhs if real(lhs) == 1 else None


@_rule(arith.DivfOp)
def _divide(op: arith.DivfOp, build: FoldEmitter) -> SSAValue | None:
    lhs, divisor = op.operands[0], real(op.operands[1])
    if divisor is None or not 1e-30 < abs(divisor) < 1e30 or abs(math.frexp(divisor)[0]) != 0.5:
        return None
    if (reciprocal := _rounded(1 / divisor, lhs.type, build)) is None:
        return None
    return build.value(arith.MulfOp(lhs, reciprocal, op.fastmath))


@_rule(arith.NegfOp)
def _negate(op: arith.NegfOp, build: FoldEmitter) -> SSAValue | None:
    value = op.operands[0]
    if (number := real(value)) is not None:
        return _rounded(-number, value.type, build)
    return inner.operands[0] if type(inner := value.owner) is arith.NegfOp else None


@_rule(arith.SIToFPOp)
def _convert_integer(op: arith.SIToFPOp, build: FoldEmitter) -> SSAValue | None:
    number = integer(op.operands[0])
    if number is None or abs(number) > 2**53:
        return None
    return _rounded(float(number), op.results[0].type, build)


@_rule(arith.ExtFOp, arith.TruncFOp)
def _convert_float(op: Operation, build: FoldEmitter) -> SSAValue | None:
    number = real(op.operands[0])
    if number is None or not isinstance(op.operands[0].type, Float32Type | Float64Type):
        return None
    return _rounded(number, op.results[0].type, build)


@_rule(arith.CmpfOp)
def _compare_floats(op: arith.CmpfOp, build: FoldEmitter) -> SSAValue | None:
    a, b = map(real, op.operands)
    name = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data][1:]
    if a is None or b is None or math.isnan(a + b) or not hasattr(operator, name):
        return None
    return build.constant(getattr(operator, name)(a, b), op.results[0].type)


def _is_zero_tangent(value: SSAValue) -> bool:
    """A negative zero may be the mark of a computed one."""
    return _is_zero(real(value), 1) or type(value.owner) is tangents.ZeroOp


@_rule(tangents.ZeroOp)
def _zero(op: tangents.ZeroOp, build: FoldEmitter) -> SSAValue | None:
    return build.constant(0, op.result.type) if isinstance(op.result.type, AnyFloat) else None


@_rule(tangents.AddOp)
def _add_tangents(op: tangents.AddOp, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    return lhs if _is_zero_tangent(rhs) else rhs if _is_zero_tangent(lhs) else None


@_rule(tangents.ScaleOp, tangents.DivideOp)
def _unchanged_tangent(op: tangents.SlopeOp, build: FoldEmitter) -> SSAValue | None:
    return op.tangent if real(op.partial) == 1 or _is_zero_tangent(op.tangent) else None


@_rule(tangents.ScaleOp)
def _unit_tangent(op: tangents.ScaleOp, build: FoldEmitter) -> SSAValue | None:
    changes_infinity = op.get_kind() in (tangents.SlopeKind.CONE, tangents.SlopeKind.UNDEFINED)
    if real(op.tangent) != 1 or op.marks is not None or changes_infinity:
        return None
    return op.partial


@_rule(tangents.StopGradientOp)
def _stop_gradient(op: tangents.StopGradientOp, build: FoldEmitter) -> SSAValue | None:
    """What has no derivative needs no barrier."""
    value = op.operands[0]
    inert = type(value.owner) in (arith.ConstantOp, tangents.StopGradientOp)
    return value if inert or is_scalar_integer(value.type) else None


@_rule(rt.SizeOp, rt.LengthOp)
def _size(op: Operation, build: FoldEmitter) -> SSAValue | None:
    source = op.operands[0].owner
    if type(source) is rt.NullOp:
        return build.constant(0, op.results[0].type)
    return source.operands[0] if type(source) is rt.AllocOp and type(op) is rt.SizeOp else None


@_rule(rt.SameOp)
def _same(op: rt.SameOp, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    known = all(type(v.owner) in ALLOCATIONS or type(v.owner) is rt.NullOp for v in (lhs, rhs))
    return build.constant(lhs is rhs, op.result.type) if known or lhs is rhs else None


@_rule(rt.ShadowOp)
def _shadow(op: rt.ShadowOp, build: FoldEmitter) -> SSAValue | None:
    return op.object if type(op.object.owner) is rt.NullOp else None


@_rule(memref.DimOp)
def _extent(op: memref.DimOp, build: FoldEmitter) -> SSAValue | None:
    buffer, axis = op.operands[0], integer(op.operands[1])
    if not isinstance(type_ := buffer.type, MemRefType) or axis is None:
        return None
    shape = type_.get_shape()
    if not 0 <= axis < len(shape):
        return None
    if shape[axis] != DYNAMIC_INDEX:
        return build.constant(shape[axis], op.results[0].type)
    if type(source := buffer.owner) is memref.AllocOp:
        return source.operands[shape[:axis].count(DYNAMIC_INDEX)]
    return None
