"""Arithmetic, comparisons and casts, on scalars and vectors alike."""

import math
from collections.abc import Sequence

from xdsl.dialects import arith, llvm, ub
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    i1,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.lanes import LanewiseOp
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, lowers
from silad.lowering.llvm.emit import extension
from silad.lowering.llvm.emit.instructions import Properties
from silad.lowering.llvm.emit.types import bits, lanes, shaped_like
from silad.mlir_dialects.constants.floats import bits_of_float

_FLOAT: dict[type[Operation], type[Operation]] = {
    arith.AddfOp: llvm.FAddOp,
    arith.SubfOp: llvm.FSubOp,
    arith.MulfOp: llvm.FMulOp,
    arith.DivfOp: llvm.FDivOp,
    arith.NegfOp: llvm.FNegOp,
}
_INTEGER: dict[type[Operation], type[Operation]] = {
    arith.AddiOp: llvm.AddOp,
    arith.SubiOp: llvm.SubOp,
    arith.MuliOp: llvm.MulOp,
    arith.ShLIOp: llvm.ShlOp,
    arith.ShRSIOp: llvm.AShrOp,
    arith.ShRUIOp: llvm.LShrOp,
    arith.AndIOp: llvm.AndOp,
    arith.OrIOp: llvm.OrOp,
    arith.XOrIOp: llvm.XOrOp,
}
_EXTREMES: dict[type[Operation], str] = {
    arith.MinSIOp: "smin",
    arith.MaxSIOp: "smax",
    arith.MinUIOp: "umin",
    arith.MaxUIOp: "umax",
    arith.MinimumfOp: "minimum",
    arith.MaximumfOp: "maximum",
    arith.MinnumfOp: "minnum",
    arith.MaxnumfOp: "maxnum",
}
_CASTS: dict[type[Operation], type[Operation]] = {
    arith.BitcastOp: llvm.BitcastOp,
    arith.ExtFOp: llvm.FPExtOp,
    arith.TruncFOp: llvm.FPTruncOp,
    arith.SIToFPOp: llvm.SIToFPOp,
    arith.UIToFPOp: extension.UIToFPOp,
    arith.FPToSIOp: extension.FPToSIOp,
    arith.FPToUIOp: extension.FPToUIOp,
}


def _bits_if_any_nan(value: Attribute) -> Sequence[int]:
    """A NaN that passes through a Python float may lose its payload, or be taken for another."""
    if isa(value, FloatAttr) and math.isnan(value.value.data):
        return [bits_of_float(value.value.data, value.type)]
    if isa(value, DenseIntOrFPElementsAttr) and isinstance(value.get_element_type(), AnyFloat):
        if any(isinstance(x, float) and math.isnan(x) for x in value.get_values()):
            pattern = IntegerType(bits(value.get_element_type()))
            return pattern.unpack(value.data.data, len(value))
    return ()


@lowers(arith.ConstantOp)
def constant(c: Conversion, op: arith.ConstantOp) -> SSAValue:
    type, value = c.type(op.result.type), op.value
    if patterns := _bits_if_any_nan(value):
        integers = shaped_like(type, IntegerType(bits(type)))
        # In the prologue, since its first use need not come before the others.
        cast = c.b.insert(
            llvm.BitcastOp, [c.b.literal(patterns, integers)], type, block=c.b.prologue
        )
        return cast.results[0]
    if isa(value, IntegerAttr) or isa(value, FloatAttr):
        return c.b.constant(value.value.data, type)
    if isa(value, DenseIntOrFPElementsAttr):
        return c.b.literal([x for x in value.get_values() if not isinstance(x, tuple)], type)
    raise compile_error(op, f"cannot compile the constant '{value}'")


@lowers(ub.PoisonOp)
def poison(c: Conversion, op: ub.PoisonOp) -> list[Lowered]:
    return c.join(op.result_types, map(c.b.zero, c.parts(op.result_types)))


@lowers(*_FLOAT)
def float_arithmetic(c: Conversion, op: Operation) -> SSAValue:
    operands = c.each(op.operands)
    return c.b.emit(_FLOAT[type(op)], operands, operands[0].type, {"fastmathFlags": c.flags(op)})


def _overflow(op: Operation) -> Properties:
    if not isinstance(flags := op.properties.get("overflowFlags"), arith.IntegerOverflowAttr):
        return {}
    code = sum({"nsw": 1, "nuw": 2}[flag.value] for flag in flags.data)
    return {"overflowFlags": IntegerAttr(code, 32)}


def _shift_amount(c: Conversion, amount: SSAValue) -> SSAValue:
    """Too long a shift is poison, which would void the check of an index that is made from it."""
    b, value, known = c.b, c[amount], c.integer(amount)
    width = bits(value.type)
    if isinstance(known, int) and 0 <= known < width:
        return value
    most = b.constant(width - 1, value.type)
    return b.both(value, most) if width.bit_count() == 1 else b.apply("umin", value, most)


@lowers(*_INTEGER)
def integer_arithmetic(c: Conversion, op: Operation) -> SSAValue:
    x, y = c.each(op.operands)
    if isinstance(op, arith.ShLIOp | arith.ShRSIOp | arith.ShRUIOp):
        y = _shift_amount(c, op.rhs)
    return c.b.binary(_INTEGER[type(op)], x, y, _overflow(op))


@lowers(*_EXTREMES)
def extreme(c: Conversion, op: Operation) -> SSAValue:
    if "fastmath" in op.properties:
        return c.b.apply(_EXTREMES[type(op)], *c.each(op.operands), flags=c.flags(op))
    return c.b.apply(_EXTREMES[type(op)], *c.each(op.operands))


def require_all(c: Conversion, condition: SSAValue, text: str) -> None:
    if lanes(condition.type):
        condition = c.b.intrinsic("vector.reduce.and", [condition], i1, [condition.type]).results[0]
    c.require(condition, text)


def _operands_of_division(c: Conversion, op: Operation) -> tuple[SSAValue, SSAValue, bool]:
    """Traps on a zero divisor. Also tells whether the divisor may be negative."""
    x, y = c.each(op.operands)
    if bits(x.type) > 64:
        raise compile_error(op, "cannot divide integers wider than 64 bits")
    if isinstance(divisor := c.integer(op.operands[1]), int) and divisor > 0:
        return x, y, False
    require_all(c, c.b.compare("ne", y, 0), "division by zero")
    return x, y, True


@lowers(arith.DivUIOp, arith.RemUIOp, arith.CeilDivUIOp)
def unsigned_division(c: Conversion, op: Operation) -> SSAValue:
    b = c.b
    x, y, _ = _operands_of_division(c, op)
    if isinstance(op, arith.RemUIOp):
        return b.binary(llvm.URemOp, x, y)
    quotient = b.binary(llvm.UDivOp, x, y)
    if isinstance(op, arith.DivUIOp):
        return quotient
    return b.select(b.compare("eq", b.mul(quotient, y), x), quotient, b.add(quotient, 1))


@lowers(arith.RemSIOp)
def signed_remainder(c: Conversion, op: arith.RemSIOp) -> SSAValue:
    b = c.b
    x, y, may_be_negative = _operands_of_division(c, op)
    if may_be_negative:
        # The machine faults on the least integer and -1, although the remainder is zero.
        y = b.select(b.compare("eq", y, -1), 1, y)
    return b.binary(llvm.SRemOp, x, y)


@lowers(arith.DivSIOp, arith.FloorDivSIOp, arith.CeilDivSIOp)
def signed_division(c: Conversion, op: Operation) -> SSAValue:
    b = c.b
    x, y, may_be_negative = _operands_of_division(c, op)
    if may_be_negative:
        least = -(1 << (bits(x.type) - 1))
        fits = b.either(b.compare("ne", x, least), b.compare("ne", y, -1))
        require_all(c, fits, "division overflows")
    quotient = b.binary(llvm.SDivOp, x, y)
    if isinstance(op, arith.DivSIOp):
        return quotient
    # The machine rounds towards zero: up if the signs differ, and down if they agree.
    predicate, correction = ("slt", -1) if isinstance(op, arith.FloorDivSIOp) else ("sge", 1)
    inexact = b.compare("ne", b.mul(quotient, y), x)
    rounded_wrongly = b.both(inexact, b.compare(predicate, b.binary(llvm.XOrOp, x, y), 0))
    return b.select(rounded_wrongly, b.add(quotient, correction), quotient)


@lowers(arith.AddUIExtendedOp)
def extended_sum(c: Conversion, op: arith.AddUIExtendedOp) -> tuple[SSAValue, SSAValue]:
    return c.b.with_overflow("uadd", c[op.lhs], c[op.rhs])


@lowers(arith.MulSIExtendedOp, arith.MulUIExtendedOp)
def extended_product(c: Conversion, op: Operation) -> tuple[SSAValue, SSAValue]:
    b, signed = c.b, isinstance(op, arith.MulSIExtendedOp)
    x, y = c.each(op.operands)
    wide = shaped_like(x.type, IntegerType(2 * bits(x.type)))
    product = b.mul(b.resize(x, wide, signed), b.resize(y, wide, signed))
    return b.resize(product, x.type), b.resize(b.shift_right(product, bits(x.type)), x.type)


@lowers(arith.CmpiOp)
def compare_integers(c: Conversion, op: arith.CmpiOp) -> SSAValue:
    return c.b.compare(
        arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data], *c.each(op.operands)
    )


@lowers(arith.CmpfOp)
def compare_floats(c: Conversion, op: arith.CmpfOp) -> SSAValue:
    x, y = c.each(op.operands)
    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if predicate in ("false", "true"):
        return c.b.constant(predicate == "true", shaped_like(x.type, i1))
    return c.b.compare_floats(predicate, x, y)


@lowers(arith.SelectOp)
def select(c: Conversion, op: arith.SelectOp) -> list[Lowered]:
    pairs = zip(c.split([op.lhs]), c.split([op.rhs]))
    return c.join(op.result_types, [c.b.select(c[op.cond], x, y) for x, y in pairs])


@lowers(*_CASTS)
def cast(c: Conversion, op: Operation) -> SSAValue:
    x, result = c[op.operands[0]], c.type(op.result_types[0])
    if max(bits(x.type), bits(result)) > 64:
        raise compile_error(op, "cannot convert an integer wider than 64 bits")
    return c.b.emit(_CASTS[type(op)], [x], result)


@lowers(arith.IndexCastOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp)
def resize(c: Conversion, op: Operation) -> SSAValue:
    signed = not isinstance(op, arith.ExtUIOp)
    return c.b.resize(c[op.operands[0]], c.type(op.result_types[0]), signed)


@lowers(LanewiseOp)
def lanewise(c: Conversion, op: LanewiseOp) -> SSAValue:
    inner = op.unwrapped()
    inner.location = op.location
    c.lower(inner)
    inner.drop_all_references()
    return c[inner.results[0]]
