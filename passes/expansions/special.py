"""Special functions as formulas in `f64` whose derivatives are accurate too."""

from fractions import Fraction
from functools import cache, reduce
from math import comb, factorial, nan, pi, prod, sqrt

from xdsl.dialects import math

from ad_dialect.emit import Expr

_SHIFT = 10
"""From here on, the asymptotic series below are exact to rounding."""
_TERMS = 8


@cache
def _bernoulli(n: int) -> Fraction:
    return -sum((comb(n + 1, k) * _bernoulli(k) for k in range(n)), Fraction(-(n == 0))) / (n + 1)


def _polynomial(x: Expr, coefficients: list[float]) -> Expr:
    """The constant term comes first."""
    *lower, highest = coefficients
    return reduce(lambda total, each: total * x + each, reversed(lower), x.like(highest))


def is_whole(x: Expr) -> Expr:
    return x.apply(math.FloorOp).eq(x)


def _angle_past_whole(x: Expr) -> Expr:
    return (x - x.apply(math.RoundOp)) * pi


def log_gamma(x: Expr) -> Expr:
    """Up to a constant: Stirling's series at a shifted argument, reflected below zero."""
    is_negative = x < 0
    positive = is_negative.select(1 - x, x)
    z = positive + _SHIFT
    series = [float(_bernoulli(n) / (n * (n - 1))) for n in range(2, 2 * _TERMS + 1, 2)]
    value = (z - 0.5) * z.apply(math.LogOp) - z + _polynomial(1 / z / z, series) / z
    for k in range(_SHIFT):
        value -= (positive + k).apply(math.LogOp)
    sine = _angle_past_whole(x).apply(math.SinOp).apply(math.AbsFOp)
    return is_negative.select(-sine.apply(math.LogOp) - value, value)


def digamma(x: Expr) -> Expr:
    is_negative = x < 0
    positive = is_negative.select(1 - x, x)
    z = positive + _SHIFT
    series = [0, *(float(_bernoulli(n) / n) for n in range(2, 2 * _TERMS + 1, 2))]
    value = z.apply(math.LogOp) - 0.5 / z - _polynomial(1 / z / z, series)
    for k in reversed(range(_SHIFT)):
        value -= 1 / (positive + k)
    value = is_negative.select(value - pi / _angle_past_whole(x).apply(math.TanOp), value)
    return ((x <= 0) & is_whole(x)).select(x * nan, value)


def positive_zeta(s: Expr, q: Expr) -> Expr:
    """Hurwitz's function for `s > 1` and `q > 0`, by the formula of Euler and Maclaurin."""
    z, power = q + _SHIFT, -s
    series = s.like(0)
    for n in range(2 * _TERMS + 2, 0, -2):
        series = series * ((s + n) / z) * ((s + (n - 1)) / z) + float(_bernoulli(n) / factorial(n))
    last = z**power
    total = z ** (1 - s) / (s - 1) + last.eq(0).select(0, last * (series * s / z + 0.5))
    for k in reversed(range(_SHIFT)):
        total += (q + k) ** power
    return total


_LONGEST_POWER_SERIES = 20
"""The argument up to which Bessel's function is summed from zero."""


def scaled_bessel_i1(x: Expr) -> Expr:
    """`exp(-|x|) I₁(x)`."""
    size = x.apply(math.AbsFOp)
    near = [1 / (factorial(k) * factorial(k + 1)) for k in range(38)]
    far = [prod(((2 * j - 1) ** 2 - 4) / (8 * j) for j in range(1, k + 1)) for k in range(28)]
    small = (-size).apply(math.ExpOp) * (x / 2) * _polynomial(x * x / 4, near)
    large = _polynomial(1 / size, far) / size.apply(math.SqrtOp) / sqrt(2 * pi)
    return (size <= _LONGEST_POWER_SERIES).select(small, (x < 0).select(-large, large))
