"""Derivatives of the `math` dialect."""

from math import log, pi, sqrt

from xdsl.dialects import arith, math

from ad_dialect.support.emit import Expr
from passes.engine.interfaces import CHEAP, SLOW, VERY_SLOW, attach
from passes.engine.simple_rules import Flat, Partials, partials

attach(Flat(CHEAP), math.CeilOp, math.FloorOp, math.RoundOp, math.RoundEvenOp, math.TruncOp)


@partials(math.AbsFOp)
def absolute(x: Expr, result: Expr) -> Partials:
    return ((x < 0).select(x.like(-1), 1),)


@partials(math.CopySignOp)
def copysign(x: Expr, sign: Expr, result: Expr) -> Partials:
    return (x < 0).select(x.like(-1), 1) * x.like(1).apply(math.CopySignOp, sign), None


@partials(math.FmaOp)
def fma(x: Expr, y: Expr, z: Expr, result: Expr) -> Partials:
    return y, x, 1


@partials(math.SqrtOp, cost=SLOW)
def square_root(x: Expr, result: Expr) -> Partials:
    return (0.5 * (1 / result),)


@partials(math.RsqrtOp, cost=SLOW)
def reciprocal_root(x: Expr, result: Expr) -> Partials:
    return (-0.5 * result * result * result,)


@partials(math.CbrtOp, cost=VERY_SLOW)
def cube_root(x: Expr, result: Expr) -> Partials:
    return (1 / (3 * result * result),)


@partials(math.ExpOp, cost=VERY_SLOW)
def exp(x: Expr, result: Expr) -> Partials:
    return (result,)


@partials(math.Exp2Op, cost=VERY_SLOW)
def exp2(x: Expr, result: Expr) -> Partials:
    return (log(2) * result,)


@partials(math.ExpM1Op, cost=VERY_SLOW)
def expm1(x: Expr, result: Expr) -> Partials:
    return (x.apply(math.ExpOp),)


@partials(math.LogOp, cost=VERY_SLOW)
def natural_log(x: Expr, result: Expr) -> Partials:
    return (1 / x,)


@partials(math.Log2Op, cost=VERY_SLOW)
def log2(x: Expr, result: Expr) -> Partials:
    return ((1 / log(2)) / x,)


@partials(math.Log10Op, cost=VERY_SLOW)
def log10(x: Expr, result: Expr) -> Partials:
    return ((1 / log(10)) / x,)


@partials(math.Log1pOp, cost=VERY_SLOW)
def log1p(x: Expr, result: Expr) -> Partials:
    return (1 / (1 + x),)


@partials(math.PowFOp, cost=VERY_SLOW)
def power(x: Expr, y: Expr, result: Expr) -> Partials:
    # At a zero base the textbook formulas meet 0 * infinity, where the slopes are zero.
    at_zero = x.eq(0)
    lowered = (at_zero & y.eq(0)).select(0, y - 1)
    by_base = y * x.apply(math.PowFOp, lowered)
    return by_base, at_zero.select(0, result) * at_zero.select(1, x).apply(math.LogOp)


@partials(math.FPowIOp, cost=SLOW)
def integer_power(x: Expr, n: Expr, result: Expr) -> Partials:
    count = x.emit(arith.SIToFPOp.create(operands=[n.value], result_types=[x.type]))
    # The lowest integer of its type has no predecessor, so there the power is divided instead.
    lowered = n - 1
    wraps = lowered > n
    power = x.apply(math.FPowIOp, (n.eq(0) | wraps).select(n, lowered))
    return count * power / wraps.select(x, 1), None


@partials(math.SinOp, cost=VERY_SLOW)
def sin(x: Expr, result: Expr) -> Partials:
    return (x.apply(math.CosOp),)


@partials(math.CosOp, cost=VERY_SLOW)
def cos(x: Expr, result: Expr) -> Partials:
    return (-x.apply(math.SinOp),)


@partials(math.TanOp, cost=VERY_SLOW)
def tan(x: Expr, result: Expr) -> Partials:
    return (1 + result * result,)


@partials(math.AsinOp, cost=VERY_SLOW)
def asin(x: Expr, result: Expr) -> Partials:
    return (1 / ((1 - x) * (1 + x)).apply(math.SqrtOp),)


@partials(math.AcosOp, cost=VERY_SLOW)
def acos(x: Expr, result: Expr) -> Partials:
    return (-1 / ((1 - x) * (1 + x)).apply(math.SqrtOp),)


@partials(math.AtanOp, cost=VERY_SLOW)
def atan(x: Expr, result: Expr) -> Partials:
    return (1 / (1 + x * x),)


@partials(math.Atan2Op, cost=VERY_SLOW)
def atan2(y: Expr, x: Expr, result: Expr) -> Partials:
    # Scaled, so that the squares neither overflow nor vanish.
    size = x.apply(math.AbsFOp) + y.apply(math.AbsFOp)
    u, v = x / size, y / size
    factor = 1 / (size * (u * u + v * v))
    return u * factor, -v * factor


@partials(math.SinhOp, cost=VERY_SLOW)
def sinh(x: Expr, result: Expr) -> Partials:
    return (x.apply(math.CoshOp),)


@partials(math.CoshOp, cost=VERY_SLOW)
def cosh(x: Expr, result: Expr) -> Partials:
    return (x.apply(math.SinhOp),)


@partials(math.TanhOp, cost=VERY_SLOW)
def tanh(x: Expr, result: Expr) -> Partials:
    return (1 - result * result,)


@partials(math.AsinhOp, cost=VERY_SLOW)
def asinh(x: Expr, result: Expr) -> Partials:
    return (1 / result.apply(math.CoshOp),)


@partials(math.AcoshOp, cost=VERY_SLOW)
def acosh(x: Expr, result: Expr) -> Partials:
    return (1 / result.apply(math.SinhOp),)


@partials(math.AtanhOp, cost=VERY_SLOW)
def atanh(x: Expr, result: Expr) -> Partials:
    return (1 / ((1 - x) * (1 + x)),)


@partials(math.ErfOp, cost=VERY_SLOW)
def erf(x: Expr, result: Expr) -> Partials:
    return (2 / sqrt(pi) * (-x * x).apply(math.ExpOp),)
