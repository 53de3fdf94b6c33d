"""Dual numbers. Their parts may be dual numbers too, which gives second derivatives."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Dual:
    value: "float | Dual"
    slope: "float | Dual"

    def __add__(self, other):
        other = lift(other)
        return Dual(self.value + other.value, self.slope + other.slope)

    def __neg__(self):
        return Dual(-self.value, -self.slope)

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __mul__(self, other):
        other = lift(other)
        return Dual(self.value * other.value, self.slope * other.value + self.value * other.slope)

    def __truediv__(self, other):
        other = lift(other)
        quotient = self.value / other.value
        return Dual(quotient, (self.slope - quotient * other.slope) / other.value)

    def __rtruediv__(self, other):
        return lift(other) / self

    __radd__ = __add__
    __rmul__ = __mul__


def lift(x):
    return x if isinstance(x, Dual) else Dual(x, 0.0)


def plain(x):
    while isinstance(x, Dual):
        x = x.value
    return x


def _elementary(function, slope):
    def apply(x):
        if isinstance(x, Dual):
            return Dual(apply(x.value), slope(x.value) * x.slope)
        return function(x)

    return apply


sin = _elementary(math.sin, lambda x: cos(x))
cos = _elementary(math.cos, lambda x: -sin(x))
exp = _elementary(math.exp, lambda x: exp(x))
log = _elementary(math.log, lambda x: 1 / x)
sqrt = _elementary(math.sqrt, lambda x: 0.5 / sqrt(x))
tanh = _elementary(math.tanh, lambda x: 1 - tanh(x) * tanh(x))
atan = _elementary(math.atan, lambda x: 1 / (1 + x * x))


def extremum(choose, *terms):
    """`choose` is `max` or `min`. The terms that tie share the slope equally."""
    best = choose(map(plain, terms))
    tied = [term for term in terms if plain(term) == best] or terms
    return _with_value(sum(tied) / len(tied), best)


def _with_value(x, value):
    return Dual(_with_value(x.value, value), x.slope) if isinstance(x, Dual) else value
