"""Ops of `arith`, `math` and `complex`, on numbers, vectors and tensors alike."""

from math import inf

from xdsl.dialects import arith, complex, math
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, f32, i64
from xdsl.ir import Operation
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Expr
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.mlir_dialects.facts.kinds import ROUNDINGS
from silad.mlir_dialects.ops import scalars
from silad.passes.expansions.casts import cast, resized_integer
from silad.passes.expansions.complex_numbers import from_real
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.table import Replacement

_LEAST_NORMAL = {"f16": 2.0**-14, "bf16": 2.0**-126, "f32": 2.0**-126, "f64": 2.0**-1022}


def _size(op: Operation, emit: Emitter) -> Expr:
    return emit(op.operands[0]).apply(math.AbsFOp)


def _least_normal(op: Operation) -> float:
    element = str(get_element_type_or_self(op.operands[0].type))
    if element not in _LEAST_NORMAL:
        raise compile_error(op, f"cannot compile a value of type '{element}'")
    return _LEAST_NORMAL[element]


@COMPOSITE.of(scalars.ConvertFOp)
def convert(op: scalars.ConvertFOp, emit: Emitter) -> Replacement:
    wide = cast(arith.ExtFOp, emit(op.operand), f32).value
    return [emit(arith.TruncFOp(wide, op.result.type))]


@COMPOSITE.of(scalars.DirectedTruncFOp)
def truncate(op: scalars.DirectedTruncFOp, emit: Emitter) -> Replacement:
    """The nearest number, or its neighbour: the one whose bits are one more or one less."""
    wide, narrow = map(get_element_type_or_self, (op.operand.type, op.result.type))
    assert isinstance(narrow, AnyFloat)
    nearest = emit.value(arith.TruncFOp(op.operand, op.result.type))
    constant = emit(StopGradientOp(nearest))
    bits = cast(arith.BitcastOp, constant, IntegerType(narrow.bitwidth))

    def size_of(bits: Expr) -> Expr:
        number = cast(arith.BitcastOp, bits, narrow)
        return cast(arith.ExtFOp, number, wide).apply(math.AbsFOp)

    x, exact, size = emit(op.operand), _size(op, emit), size_of(bits)
    inwards, outwards = (size > exact).select(bits - 1, bits), (size < exact).select(bits + 1, bits)
    match ROUNDINGS[op.roundingmode.value.data]:
        case "downward":
            chosen = (x < 0).select(outwards, inwards)
        case "upward":
            chosen = (x < 0).select(inwards, outwards)
        case "toward_zero":
            chosen = inwards
        case _:
            chosen = (exact - size).eq(size_of(bits + 1) - exact).select(outwards, bits)
    return [cast(arith.BitcastOp, chosen, narrow).apply(WithSlopeOp, nearest)]


@COMPOSITE.of(scalars.FlushDenormalsOp)
def flush(op: scalars.FlushDenormalsOp, emit: Emitter) -> Replacement:
    """Zero itself keeps its slope."""
    size = _size(op, emit)
    is_denormal = (size < _least_normal(op)) & (size > 0)
    return [is_denormal.select(emit(op.operand) * 0, op.operand)]


@COMPOSITE.of(scalars.ClampFOp)
def clamp(op: scalars.ClampFOp, emit: Emitter) -> Replacement:
    return [emit(op.operand).apply(arith.MinimumfOp, op.high).apply(arith.MaximumfOp, op.low)]


@COMPOSITE.of(scalars.MaximumNumFOp, scalars.MinimumNumFOp)
def extreme_number(op: scalars.ExtremeNumber, emit: Emitter) -> Replacement:
    kind = arith.MaximumfOp if isinstance(op, scalars.MaximumNumFOp) else arith.MinimumfOp
    x, y = map(emit, op.operands)
    return [x.ne(x).select(y, x).apply(kind, y.ne(y).select(x, y))]


@COMPOSITE.of(scalars.SinCosOp)
def sine_and_cosine(op: scalars.SinCosOp, emit: Emitter) -> Replacement:
    return [emit(kind(op.operand, op.fastmath)) for kind in (math.SinOp, math.CosOp)]


@COMPOSITE.of(scalars.IsFiniteOp)
def is_finite(op: scalars.IsFiniteOp, emit: Emitter) -> Replacement:
    return [_size(op, emit) < inf]


@COMPOSITE.of(scalars.IsInfOp)
def is_infinite(op: scalars.IsInfOp, emit: Emitter) -> Replacement:
    return [_size(op, emit).eq(inf)]


@COMPOSITE.of(scalars.IsNaNOp)
def is_nan(op: scalars.IsNaNOp, emit: Emitter) -> Replacement:
    return [emit(op.operand).ne(op.operand)]


@COMPOSITE.of(scalars.IsNormalOp)
def is_normal(op: scalars.IsNormalOp, emit: Emitter) -> Replacement:
    size = _size(op, emit)
    return [(size < inf) & (size >= _least_normal(op))]


@COMPOSITE.of(scalars.IndexCastUIOp)
def unsigned_index_cast(op: scalars.IndexCastUIOp, emit: Emitter) -> Replacement:
    x = emit(op.operand)
    if isa(target := get_element_type_or_self(op.result.type), IntegerType):
        return [resized_integer(cast(arith.IndexCastOp, x, i64), target, is_signed=False)]
    return [cast(arith.IndexCastOp, resized_integer(x, i64, is_signed=False), target)]


@COMPOSITE.of(scalars.SubUIExtendedOp)
def extended_difference(op: scalars.SubUIExtendedOp, emit: Emitter) -> Replacement:
    lhs = emit(op.lhs)
    return [lhs - op.rhs, lhs.apply(arith.MaxUIOp, op.rhs).ne(lhs)]


@COMPOSITE.of(scalars.ComplexPowIOp)
def complex_power(op: scalars.ComplexPowIOp, emit: Emitter) -> Replacement:
    assert isa(type := op.result.type, ComplexType[AnyFloat])
    real = cast(arith.SIToFPOp, emit(op.rhs), type.element_type)
    exponent = from_real(emit, real, type)
    return [emit(complex.PowOp.create(operands=[op.lhs, exponent], result_types=[type]))]
