"""Elementwise arithmetic and comparisons. Where C leaves a result undefined, it is XLA's."""

from math import inf

from xdsl.dialects import arith, complex, math
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation

from ad_dialect.emit import Expr, constant_value
from ad_dialect.tangents import StopGradientOp
from silad.mlir_dialects.ops.primitives import ErfcOp, RemFOp
from silad.mlir_dialects.stablehlo import chlo, conversions
from silad.mlir_dialects.stablehlo import elementwise as hlo
from silad.mlir_dialects.stablehlo.attributes import Direction, Ordering
from silad.mlir_dialects.stablehlo.types import Kind, bits_of, element, kind_of
from silad.passes.expansions.casts import resized_integer
from silad.passes.expansions.complex_numbers import Complex, magnitude
from silad.passes.stablehlo.formulas import FORMULAS, formula, same_as
from silad.passes.stablehlo.numbers import bits_of_float, converted

BOOLEAN, SIGNED, UNSIGNED = Kind.BOOLEAN, Kind.SIGNED, Kind.UNSIGNED
INTEGER, FLOAT, COMPLEX = Kind.INTEGER, Kind.FLOAT, Kind.COMPLEX

same_as(
    hlo.AddOp,
    {BOOLEAN: arith.OrIOp, INTEGER: arith.AddiOp, FLOAT: arith.AddfOp, COMPLEX: complex.AddOp},
)
same_as(
    hlo.MultiplyOp,
    {BOOLEAN: arith.AndIOp, INTEGER: arith.MuliOp, FLOAT: arith.MulfOp, COMPLEX: complex.MulOp},
)
same_as(hlo.SubtractOp, {INTEGER: arith.SubiOp, FLOAT: arith.SubfOp, COMPLEX: complex.SubOp})
same_as(hlo.DivideOp, {FLOAT: arith.DivfOp, COMPLEX: complex.DivOp})
same_as(hlo.RemainderOp, {FLOAT: RemFOp})
same_as(hlo.NegateOp, {FLOAT: arith.NegfOp, COMPLEX: complex.NegOp})
same_as(hlo.AbsOp, {SIGNED: math.AbsIOp, FLOAT: math.AbsFOp, COMPLEX: complex.AbsOp})
same_as(
    hlo.MaximumOp,
    {BOOLEAN: arith.OrIOp, SIGNED: arith.MaxSIOp, UNSIGNED: arith.MaxUIOp, FLOAT: arith.MaximumfOp},
)
same_as(
    hlo.MinimumOp,
    {
        BOOLEAN: arith.AndIOp,
        SIGNED: arith.MinSIOp,
        UNSIGNED: arith.MinUIOp,
        FLOAT: arith.MinimumfOp,
    },
)
same_as(hlo.AndOp, {Kind.BITS: arith.AndIOp})
same_as(hlo.OrOp, {Kind.BITS: arith.OrIOp})
same_as(hlo.XorOp, {Kind.BITS: arith.XOrIOp})
same_as(hlo.PopcntOp, {INTEGER: math.CtPopOp})
same_as(hlo.CountLeadingZerosOp, {INTEGER: math.CountLeadingZerosOp})
same_as(hlo.CeilOp, {FLOAT: math.CeilOp})
same_as(hlo.FloorOp, {FLOAT: math.FloorOp})
same_as(hlo.RoundNearestAfzOp, {FLOAT: math.RoundOp})
same_as(hlo.RoundNearestEvenOp, {FLOAT: math.RoundEvenOp})
same_as(hlo.SqrtOp, {FLOAT: math.SqrtOp, COMPLEX: complex.SqrtOp})
same_as(hlo.RsqrtOp, {FLOAT: math.RsqrtOp, COMPLEX: complex.RsqrtOp})
same_as(hlo.CbrtOp, {FLOAT: math.CbrtOp})
same_as(hlo.PowerOp, {FLOAT: math.PowFOp, COMPLEX: complex.PowOp})
same_as(hlo.ExponentialOp, {FLOAT: math.ExpOp, COMPLEX: complex.ExpOp})
same_as(hlo.ExponentialMinusOneOp, {FLOAT: math.ExpM1Op, COMPLEX: complex.Expm1Op})
same_as(hlo.LogOp, {FLOAT: math.LogOp, COMPLEX: complex.LogOp})
same_as(hlo.LogPlusOneOp, {FLOAT: math.Log1pOp, COMPLEX: complex.Log1pOp})
same_as(hlo.SineOp, {FLOAT: math.SinOp, COMPLEX: complex.SinOp})
same_as(hlo.CosineOp, {FLOAT: math.CosOp, COMPLEX: complex.CosOp})
same_as(hlo.TanOp, {FLOAT: math.TanOp, COMPLEX: complex.TanOp})
same_as(hlo.TanhOp, {FLOAT: math.TanhOp, COMPLEX: complex.TanhOp})
same_as(hlo.Atan2Op, {FLOAT: math.Atan2Op, COMPLEX: complex.Atan2Op})
same_as(hlo.SignOp, {COMPLEX: complex.SignOp})
same_as(hlo.RealOp, {COMPLEX: complex.ReOp})
same_as(hlo.ImagOp, {COMPLEX: complex.ImOp})
same_as(conversions.ComplexOp, {FLOAT: complex.CreateOp})
same_as(chlo.ConjOp, {COMPLEX: complex.ConjOp})
same_as(chlo.TanOp, {FLOAT: math.TanOp, COMPLEX: complex.TanOp})
same_as(chlo.AsinOp, {FLOAT: math.AsinOp})
same_as(chlo.AcosOp, {FLOAT: math.AcosOp})
same_as(chlo.AtanOp, {FLOAT: math.AtanOp})
same_as(chlo.SinhOp, {FLOAT: math.SinhOp})
same_as(chlo.CoshOp, {FLOAT: math.CoshOp})
same_as(chlo.AsinhOp, {FLOAT: math.AsinhOp})
same_as(chlo.AcoshOp, {FLOAT: math.AcoshOp})
same_as(chlo.AtanhOp, {FLOAT: math.AtanhOp})
same_as(chlo.ErfOp, {FLOAT: math.ErfOp})
same_as(chlo.ErfcOp, {FLOAT: ErfcOp})


@formula(hlo.RealOp, FLOAT)
@formula(chlo.ConjOp, FLOAT)
def itself(op: Operation, x: Expr) -> Expr:
    return x


@formula(hlo.ImagOp, FLOAT)
def zero(op: Operation, x: Expr) -> Expr:
    return x.like(0)


@formula(chlo.SquareOp, Kind.NUMBER)
def square(op: chlo.SquareOp, x: Expr) -> Expr:
    return FORMULAS[hlo.MultiplyOp, kind_of(op.result.type)](op, x, x)


@formula(hlo.LogisticOp, FLOAT)
def logistic(op: Operation, x: Expr) -> Expr:
    return 1 / (1 + (-x).apply(math.ExpOp))


@formula(hlo.SignOp, FLOAT)
def sign(op: Operation, x: Expr) -> Expr:
    return (x > 0).select(1, (x < 0).select(-1, x.apply(StopGradientOp)))


@formula(hlo.SignOp, SIGNED)
def integer_sign(op: Operation, x: Expr) -> Expr:
    return x.apply(arith.MaxSIOp, -1).apply(arith.MinSIOp, 1)


@formula(hlo.NegateOp, INTEGER)
def integer_negate(op: Operation, x: Expr) -> Expr:
    return -x


@formula(hlo.NotOp, Kind.BITS)
def complement(op: Operation, x: Expr) -> Expr:
    return ~x


@formula(hlo.DivideOp, INTEGER)
@formula(hlo.RemainderOp, INTEGER)
def integer_divide(op: hlo.BinaryOp, x: Expr, y: Expr) -> Expr:
    """By zero, the quotient has all bits set and the remainder is `x`. An overflow wraps."""
    is_signed, is_quotient = kind_of(op.result.type) == SIGNED, isinstance(op, hlo.DivideOp)
    kinds = (arith.DivUIOp, arith.DivSIOp) if is_quotient else (arith.RemUIOp, arith.RemSIOp)
    if constant_value(y.value) not in (None, 0, -1):
        return x.apply(kinds[is_signed], y)
    is_zero = is_undefined = y.eq(0)
    if is_signed:
        is_undefined |= x.eq(-(1 << bits_of(x.type) - 1)) & y.eq(-1)
    result = x.apply(kinds[is_signed], is_undefined.select(1, y))
    return is_zero.select(-1 if is_quotient else x, result)


@formula(hlo.PowerOp, INTEGER)
def integer_power(op: hlo.PowerOp, x: Expr, n: Expr) -> Expr:
    if kind_of(op.result.type) == SIGNED:
        return x.apply(math.IPowIOp, (x.eq(0) & (n < 0)).select(1, n))
    # `math.ipowi` would take the highest bit for a sign.
    half = x.apply(math.IPowIOp, n.apply(arith.ShRUIOp, 1))
    return half * half * (n & 1).eq(0).select(1, x)


@formula(hlo.ShiftLeftOp, INTEGER)
@formula(hlo.ShiftRightLogicalOp, INTEGER)
def shift(op: Operation, x: Expr, count: Expr) -> Expr:
    kind, width = (
        arith.ShLIOp if isinstance(op, hlo.ShiftLeftOp) else arith.ShRUIOp,
        bits_of(x.type),
    )
    if constant_value(count.value) in range(width):
        return x.apply(kind, count)
    within = count.apply(arith.MinUIOp, width - 1)
    return within.eq(count).select(x.apply(kind, within), 0)


@formula(hlo.ShiftRightArithmeticOp, INTEGER)
def arithmetic_shift(op: Operation, x: Expr, count: Expr) -> Expr:
    return x.apply(arith.ShRSIOp, count.apply(arith.MinUIOp, bits_of(x.type) - 1))


@formula(chlo.MulhiOp, INTEGER)
def high_half_of_product(op: chlo.MulhiOp, x: Expr, y: Expr) -> Expr:
    width, is_signed = bits_of(x.type), kind_of(op.result.type) == SIGNED
    a, b = (resized_integer(z, IntegerType(2 * width), is_signed=is_signed) for z in (x, y))
    return resized_integer((a * b).apply(arith.ShRUIOp, width), x.type, is_signed=False)


def total_order_key(x: Expr) -> Expr:
    """A signed integer that rises from -NaN through -0 and 0 to NaN."""
    bits = bits_of_float(x)
    return (bits < 0).select(bits ^ ((1 << bits_of(x.type) - 1) - 1), bits)


def compared(x: Expr, y: Expr, direction: Direction, kind: Kind) -> Expr:
    """Complex numbers are in the order of their real parts, and then of their imaginary parts."""
    name = direction.lower()
    if kind == FLOAT:
        return x.emit(arith.CmpfOp(x.value, y.value, "une" if name == "ne" else f"o{name}"))
    if kind != COMPLEX:
        sign = "" if name in ("eq", "ne") else "s" if kind == SIGNED else "u"
        return x.emit(arith.CmpiOp(x.value, y.value, sign + name))
    (a, b), (c, d) = (Complex(z.emit, z.value).parts for z in (x, y))
    return a.eq(c).select(compared(b, d, direction, FLOAT), compared(a, c, direction, FLOAT))


@formula(conversions.CompareOp, Kind.ANY)
def compare(op: conversions.CompareOp, x: Expr, y: Expr) -> Expr:
    direction = op.comparison_direction.data
    if op.ordering == Ordering.TOTALORDER:
        return compared(total_order_key(x), total_order_key(y), direction, SIGNED)
    return compared(x, y, direction, kind_of(op.lhs.type))


@formula(hlo.MaximumOp, COMPLEX)
def complex_maximum(op: Operation, x: Expr, y: Expr) -> Expr:
    return compared(x, y, Direction.GE, COMPLEX).select(x, y)


@formula(hlo.MinimumOp, COMPLEX)
def complex_minimum(op: Operation, x: Expr, y: Expr) -> Expr:
    return compared(x, y, Direction.LE, COMPLEX).select(x, y)


@formula(conversions.ClampOp, Kind.BITS | COMPLEX)
def clamp(op: conversions.ClampOp, low: Expr, x: Expr, high: Expr) -> Expr:
    kind = kind_of(op.result.type)
    return FORMULAS[hlo.MinimumOp, kind](op, FORMULAS[hlo.MaximumOp, kind](op, x, low), high)


@formula(conversions.ClampOp, FLOAT)
def float_clamp(op: Operation, low: Expr, x: Expr, high: Expr) -> Expr:
    """On a bound, the slope is that of the bound. So it is 0 by `x`, as in JAX."""
    raised = ((x <= low) | low.ne(low)).select(low, x)
    return ((raised >= high) | high.ne(high)).select(high, raised)


@formula(conversions.SelectOp, Kind.ANY)
def select(op: Operation, condition: Expr, x: Expr, y: Expr) -> Expr:
    return condition.select(x, y)


@formula(conversions.IsFiniteOp, FLOAT)
def is_finite(op: Operation, x: Expr) -> Expr:
    return magnitude(x) < inf


@formula(conversions.ConvertOp, Kind.ANY)
def convert(op: conversions.ConvertOp, x: Expr) -> Expr:
    return converted(x, element(op.operand), element(op.result))
