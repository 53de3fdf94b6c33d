"""The ops that work on the bits of floats."""

from functools import reduce
from math import inf

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Expr
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.mlir_dialects.stablehlo.chlo import NextAfterOp
from silad.mlir_dialects.stablehlo.conversions import ReducePrecisionOp
from silad.mlir_dialects.stablehlo.movement import BitcastConvertOp
from silad.mlir_dialects.stablehlo.types import Kind, bits_of, kind_of, shape
from silad.passes.expansions.casts import cast, resized_integer
from silad.passes.stablehlo.arrays import ZERO, Array, Deferred, Index, Point, signless
from silad.passes.stablehlo.formulas import formula
from silad.passes.stablehlo.numbers import bits_of_float
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk

_MANTISSA_BITS = {"bf16": 7, "f16": 10, "f32": 23, "f64": 52}


@lowers(BitcastConvertOp)
def bitcast_convert(op: BitcastConvertOp, walk: Walk) -> list[Array]:
    """The pieces of a wider number go from the least significant on."""
    source, type = walk.array(op.operand), signless(op.result.type)
    if source.element == type:
        return [source]
    if kind_of(type) == Kind.COMPLEX:
        raise compile_error(op, f"{op.name} between complex types is not supported")
    before, after = IntegerType(bits_of(source.element)), IntegerType(bits_of(type))

    def bits(point: Point, index: Index) -> Expr:
        return cast(arith.BitcastOp, point.emit(point(source, index)), before)

    def compute(point: Point, index: Index) -> SSAValue:
        if before == after:
            result = bits(point, index)
        elif before.bitwidth > after.bitwidth:
            shift = point.emit.index_cast(point.position(index[-1] * after.bitwidth), before)
            piece = bits(point, index[:-1]).apply(arith.ShRUIOp, shift)
            result = resized_integer(piece, after, is_signed=False)
        else:
            pieces = (
                resized_integer(bits(point, (*index, ZERO + k)), after, is_signed=False).apply(
                    arith.ShLIOp, k * before.bitwidth
                )
                for k in range(source.shape[-1])
            )
            result = reduce(Expr.__or__, pieces)
        return cast(arith.BitcastOp, result, type).value

    return [Deferred(shape(op.result), type, compute, source.sources, source.steps | {op})]


@formula(NextAfterOp, Kind.FLOAT)
def next_after(op: Operation, x: Expr, goal: Expr) -> Expr:
    """It has the slope of `x`."""
    is_outwards = (x < goal).eq(x > 0)
    stepped = cast(
        arith.BitcastOp, bits_of_float(x) + is_outwards.select(1, bits_of_float(x).like(-1)), x.type
    )
    least = cast(arith.BitcastOp, bits_of_float(x).like(1), x.type).apply(math.CopySignOp, goal)
    moved = x.eq(0).select(least, stepped)
    value = ((x < goal) | (x > goal)).select(moved, x.eq(goal).select(goal, x + goal))
    return value.apply(StopGradientOp).apply(WithSlopeOp, x)


@formula(ReducePrecisionOp, Kind.FLOAT)
def reduce_precision(op: ReducePrecisionOp, x: Expr) -> Expr:
    """Rounds to nearest, ties to even. What a narrower exponent makes subnormal is zero."""
    assert isinstance(x.type, AnyFloat)
    mantissa = _MANTISSA_BITS[x.type.name]
    exponent, value = x.type.bitwidth - 1 - mantissa, x.apply(StopGradientOp)
    if (dropped := mantissa - op.mantissa_bits.value.data) > 0:
        bits = bits_of_float(x)
        rounded = bits + ((1 << dropped - 1) - 1) + (bits.apply(arith.ShRUIOp, dropped) & 1)
        value = cast(arith.BitcastOp, rounded & -(1 << dropped), x.type)
    if op.exponent_bits.value.data < exponent:
        largest = (1 << op.exponent_bits.value.data - 1) - 1
        size = value.apply(math.AbsFOp)
        size = (size >= 2.0 ** (largest + 1)).select(
            inf, (size < 2.0 ** (1 - largest)).select(0, size)
        )
        value = size.apply(math.CopySignOp, value)
    return x.ne(x).select(x, value).apply(StopGradientOp).apply(WithSlopeOp, x)
