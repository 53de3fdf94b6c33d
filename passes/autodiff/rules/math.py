"""Derivatives of the `math` dialect."""

from collections.abc import Callable, Iterable
from math import inf, log, nan, pi, sqrt

from xdsl.dialects import arith, math
from xdsl.ir import Operation

from ad_dialect.emit import Expr, constant_value
from ad_dialect.tangents import SlopeKind, StopGradientOp, WithSlopeOp
from silad.mlir_dialects.ops.primitives import ErfcOp
from silad.passes.autodiff.engine.interfaces import CHEAP, SLOW, VERY_SLOW, attach
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import (
    Elementwise,
    Flat,
    Partials,
    Slope,
    partials,
)
from silad.passes.autodiff.rules.quotients import gain, may_vanish, over, ratio, unless_infinite

_LARGE = 1e9
"""From here on, `1 + x * x` is `x * x`, which may overflow."""

_EXTREMA = (arith.MaximumfOp, arith.MinimumfOp, arith.MaxnumfOp, arith.MinnumfOp)

attach(Flat(CHEAP), math.CeilOp, math.FloorOp, math.RoundOp, math.RoundEvenOp, math.TruncOp)


def _kinked(x: Expr, slope: Expr) -> Slope:
    """
    `slope` for positive `x`, and its opposite for negative. At zero the infinity marks the tip of a
    cone, where the mean of the two applies.
    """
    return Slope(x.eq(0).select(inf, (x < 0).select(-slope, slope)), SlopeKind.CONE)


def _saturating(slope: Expr) -> Slope:
    return Slope(slope, kind=SlopeKind.SATURATING)


def _falling(factor: Expr, x: Expr) -> Slope:
    """The slope `factor / x` of a negative power of `x`."""
    return Slope(factor, SlopeKind.SATURATING, x, SlopeKind.POLE if may_vanish(x) else None)


def _users(ops: Iterable[Operation], kind: type[Operation]) -> list[Operation]:
    uses = (use for op in ops for result in op.results for use in result.uses)
    return [use.operation for use in uses if isinstance(use.operation, kind)]


def _is_split_by_sign(x: Expr) -> bool:
    """
    Whether the program tests the sign bit of `x`, as a complex square root does. Each side then has
    a formula of its own, which holds for its own zero and not beyond.
    """
    users = [use.operation for use in x.value.uses]
    units = (op for op in users if isinstance(op, math.CopySignOp) and constant_value(op.lhs) == 1)
    if not _users(units, arith.CmpfOp):
        return False
    # `max(x, 0)` takes the mean of both sides, and `abs(x)` beside it must too.
    with_zero = [op for op in users if 0 in map(constant_value, op.operands)]
    swifts_ties = _users(_users(with_zero, arith.SelectOp), WithSlopeOp)
    return not swifts_ties and not any(isinstance(op, _EXTREMA) for op in with_zero)


@partials(math.AbsFOp)
def absolute(x: Expr, result: Expr) -> Partials:
    if _is_split_by_sign(x):
        return (x.like(1).apply(math.CopySignOp, x),)
    return (_kinked(x, x.like(1)),)


@partials(math.CopySignOp)
def copysign(x: Expr, sign: Expr, result: Expr) -> Partials:
    return _kinked(x, x.like(1).apply(math.CopySignOp, sign)), None


@partials(math.FmaOp)
def fma(x: Expr, y: Expr, z: Expr, result: Expr) -> Partials:
    return y, x, 1


@partials(math.SqrtOp, cost=SLOW)
def square_root(x: Expr, result: Expr) -> Partials:
    kind = SlopeKind.ROOT if may_vanish(x) else None
    # The slope at infinity is unknown (see `unless_infinite`), unless the root is only a divisor.
    uses = result.value.uses
    only_divides = all(isinstance(use.operation, arith.DivfOp) and use.index == 1 for use in uses)
    slope = 0.5 * (1 / result)
    return (Slope(slope if only_divides else result.eq(inf).select(nan, slope), kind),)


@partials(math.RsqrtOp, cost=SLOW)
def reciprocal_root(x: Expr, result: Expr) -> Partials:
    return (_falling(-0.5 * result, x),)


@partials(math.CbrtOp, cost=VERY_SLOW)
def cube_root(x: Expr, result: Expr) -> Partials:
    at_zero = x.eq(0)
    return (ratio(at_zero.select(1, result / 3), at_zero.select(0, x)),)


@partials(math.ExpOp, cost=VERY_SLOW)
def exp(x: Expr, result: Expr) -> Partials:
    return (_saturating(result),)


@partials(math.Exp2Op, cost=VERY_SLOW)
def exp2(x: Expr, result: Expr) -> Partials:
    return (_saturating(log(2) * result),)


@partials(math.ExpM1Op, cost=VERY_SLOW)
def expm1(x: Expr, result: Expr) -> Partials:
    return (_saturating(x.apply(math.ExpOp)),)


def _logarithm(x: Expr, factor: float = 1) -> Slope:
    if may_vanish(x):
        return Slope(factor, divisor=unless_infinite(x))
    return Slope(factor / unless_infinite(x), in_order=True)


@partials(math.LogOp, cost=VERY_SLOW)
def natural_log(x: Expr, result: Expr) -> Partials:
    return (_logarithm(x),)


@partials(math.Log2Op, cost=VERY_SLOW)
def log2(x: Expr, result: Expr) -> Partials:
    return (_logarithm(x, 1 / log(2)),)


@partials(math.Log10Op, cost=VERY_SLOW)
def log10(x: Expr, result: Expr) -> Partials:
    return (ratio(x.like(1 / log(10)), unless_infinite(x)),)


@partials(math.Log1pOp, cost=VERY_SLOW)
def log1p(x: Expr, result: Expr) -> Partials:
    return (_logarithm(1 + x),)


def _power_by_base(x: Expr, y: Expr, result: Expr) -> Slope:
    """`y * x**(y - 1)`, which is also `y * result / x`."""
    known = constant_value(y.value)
    if known is not None and known >= 0.5:
        kind = SlopeKind.ROOT if known < 1 else None
        base = unless_infinite(x) if known < 1 else x
        return Slope(y * base.apply(math.PowFOp, y - 1), kind=kind)
    if known is not None and known <= -0.5:
        return _falling(y * result, x)
    if known is not None and known < 0:
        return ratio(y * result, x, SlopeKind.SATURATING)
    # Below a half, `y - 1` would round and its power might leave the range: use the second form.
    divides = (y < 0.5) & x.ne(0)
    # At a zero base, the textbook formula meets 0 * infinity.
    lowered = y.eq(0).select(0, y - 1)
    factor = y * divides.select(result, x.apply(math.PowFOp, lowered))
    is_pole = x.eq(0) & (y < 1) & y.ne(0)
    divisor = is_pole.select(0, divides.select(x, 1))
    sign = x.like(1).apply(math.CopySignOp, factor)
    return ratio(is_pole.select(sign, factor), divisor)


@partials(math.PowFOp, cost=VERY_SLOW)
def power(x: Expr, y: Expr, result: Expr) -> Partials:
    at_zero = x.eq(0)
    by_exponent = at_zero.select(0, result) * at_zero.select(1, x).apply(math.LogOp)
    return _power_by_base(x, y, result), _saturating(by_exponent)


@partials(math.FPowIOp, cost=SLOW)
def integer_power(x: Expr, n: Expr, result: Expr) -> Partials:
    count = x.emit(arith.SIToFPOp.create(operands=[n.value], result_types=[x.type]))
    known = constant_value(n.value)
    if known is not None and known > 0:
        return count * x.apply(math.FPowIOp, n - 1), None
    if known is not None and known < 0:
        return _falling(count * result, x), None
    # For a negative `n`, `x**(n - 1)` or `n - 1` itself might overflow, so divide `x**n` by `x`.
    divides = n < 0
    power = x.apply(math.FPowIOp, (n <= 0).select(n, n - 1))
    return Slope(count * power, divisor=divides.select(x, 1)), None


def _beside(op: Operation, kind: type[math.SinOp | math.CosOp], lin: Linearizer) -> Expr:
    """The other function of the same angle: in reverse mode the program's own, if it has one."""
    (angle,), block = op.operands, op.parent
    if lin.reverse and block is not None:
        for other in (use.operation for use in angle.uses):
            is_original = other in lin.activity.facts.body_of
            if is_original and type(other) is kind and other.parent is block:
                return lin.at_end(block)(other.results[0])
    return lin.primal(angle).apply(kind)


class Circular(Elementwise):
    """One call gives both a sine and its cosine, so the forward sweep should make both."""

    cost = VERY_SLOW
    comes_with_primal = True

    def __init__(self, other: type[math.SinOp | math.CosOp], formula: Callable[[Expr], Partials]):
        super().__init__(formula)
        self._other = other

    def evaluate(self, op: Operation, lin: Linearizer) -> Partials:
        return self._formula(_beside(op, self._other, lin))


attach(Circular(math.CosOp, lambda cosine: (cosine,)), math.SinOp)
attach(Circular(math.SinOp, lambda sine: (-sine,)), math.CosOp)


@partials(math.TanOp, cost=VERY_SLOW)
def tan(x: Expr, result: Expr) -> Partials:
    return (1 + result * result,)


def _arcsine_slope(x: Expr) -> Expr:
    return 1 / ((1 - x) * (1 + x)).apply(math.SqrtOp)


@partials(math.AsinOp, cost=VERY_SLOW)
def asin(x: Expr, result: Expr) -> Partials:
    return (Slope(_arcsine_slope(x), kind=SlopeKind.ROOT),)


@partials(math.AcosOp, cost=VERY_SLOW)
def acos(x: Expr, result: Expr) -> Partials:
    return (Slope(-_arcsine_slope(x), kind=SlopeKind.ROOT),)


@partials(math.AtanOp, cost=VERY_SLOW)
def atan(x: Expr, result: Expr) -> Partials:
    is_large = x.apply(math.AbsFOp) > _LARGE
    factor = 1 / is_large.select(x, 1 + x * x)
    return (Slope(factor, SlopeKind.SATURATING, is_large.select(x, 1), None),)


@partials(math.Atan2Op, cost=VERY_SLOW)
def atan2(y: Expr, x: Expr, result: Expr) -> Partials:
    # Scaled, so that the squares neither overflow nor vanish. The scale cancels out.
    larger = x.apply(math.AbsFOp).apply(arith.MaximumfOp, y.apply(math.AbsFOp))
    size = larger.apply(StopGradientOp)
    u, v = x / size, y / size
    square = u * u + v * v

    def slope(side: Expr) -> Slope:
        scale = gain(side, size < 1)
        return Slope(side * scale / size / square, divisor=size * scale)

    return slope(x), slope(-y)


@partials(math.SinhOp, cost=VERY_SLOW)
def sinh(x: Expr, result: Expr) -> Partials:
    return (x.apply(math.CoshOp),)


@partials(math.CoshOp, cost=VERY_SLOW)
def cosh(x: Expr, result: Expr) -> Partials:
    return (x.apply(math.SinhOp),)


@partials(math.TanhOp, cost=VERY_SLOW)
def tanh(x: Expr, result: Expr) -> Partials:
    # Where the result nears one, it has lost the digits that the slope is made of.
    size = x.apply(math.AbsFOp)
    decay = (-2 * size).apply(math.ExpOp)
    tail = 4 * decay / ((1 + decay) * (1 + decay))
    return (_saturating((size < 0.5).select(1 - result * result, tail)),)


@partials(math.AsinhOp, cost=VERY_SLOW)
def asinh(x: Expr, result: Expr) -> Partials:
    size = x.apply(math.AbsFOp)
    return (1 / (size > _LARGE).select(unless_infinite(size), (1 + x * x).apply(math.SqrtOp)),)


@partials(math.AcoshOp, cost=VERY_SLOW)
def acosh(x: Expr, result: Expr) -> Partials:
    x = unless_infinite(x)
    root = (x > _LARGE).select(x, ((x - 1) * (x + 1)).apply(math.SqrtOp))
    return (Slope(1 / root, kind=SlopeKind.ROOT),)


@partials(math.AtanhOp, cost=VERY_SLOW)
def atanh(x: Expr, result: Expr) -> Partials:
    return (over((1 - x) * (1 + x)),)


def _error_function_slope(x: Expr, sign: int) -> Slope:
    # The exponential would magnify what rounding takes from the square.
    square = x * x
    lost = (square < _LARGE).select(x.apply(math.FmaOp, x, -square), 0).apply(StopGradientOp)
    return _saturating(sign * 2 / sqrt(pi) * (-square).apply(math.ExpOp) * (1 - lost))


@partials(math.ErfOp, cost=VERY_SLOW)
def erf(x: Expr, result: Expr) -> Partials:
    return (_error_function_slope(x, 1),)


@partials(ErfcOp, cost=VERY_SLOW)
def erfc(x: Expr, result: Expr) -> Partials:
    return (_error_function_slope(x, -1),)
