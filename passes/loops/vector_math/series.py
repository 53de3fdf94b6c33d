"""Coefficients and constants of the inline elementary functions, derived rather than tabulated."""

from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from math import cos, frexp, pi

PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459")
LN2 = Fraction(Decimal(2).ln(Context(prec=60)))

_TAYLOR_TERMS = 22


def fit(taylor: Callable[[int], float], low: float, high: float, terms: int) -> list[float]:
    """
    Near-minimax coefficients on `[low, high]`, lowest power first, by Chebyshev economization.

    Each step cancels the highest power of the Taylor series with a multiple of the Chebyshev
    polynomial of that degree, which is the smallest change on the interval that can do so.
    """
    scale, shift = 2 / (high - low), -(high + low) / (high - low)
    chebyshev = [[1.0], [shift, scale]]
    while len(chebyshev) < _TAYLOR_TERMS:
        before, last = chebyshev[-2:]
        aligned = zip([0.0, *last], [*last, 0.0], [*before, 0.0, 0.0])
        chebyshev.append([2 * (scale * up + shift * same) - old for up, same, old in aligned])
    series = [taylor(power) for power in range(_TAYLOR_TERMS)]
    while len(series) > terms:
        *lower, leading = chebyshev[len(series) - 1]
        factor = series.pop() / leading
        series = [coefficient - factor * part for coefficient, part in zip(series, lower)]
    return series


def interpolate(function: Callable[[float], float], terms: int) -> list[float]:
    """The polynomial that meets a function at the Chebyshev points of `[-1, 1]`."""
    nodes = [Fraction(cos(pi * (k + 0.5) / terms)) for k in range(terms)]
    differences = [Fraction(function(float(node))) for node in nodes]
    for order in range(1, terms):
        for k in reversed(range(order, terms)):
            differences[k] = (differences[k] - differences[k - 1]) / (nodes[k] - nodes[k - order])
    series: list[Fraction] = []
    for node, difference in zip(reversed(nodes), reversed(differences)):
        series = [up - node * same for up, same in zip([difference, *series], [*series, 0])]
    return [float(coefficient) for coefficient in series]


def split(constant: Fraction, bits: int, parts: int) -> list[float]:
    """Summands of `constant`. All but the last have `bits` bits, so small multiples are exact."""
    summands: list[float] = []
    for _ in range(parts - 1):
        unit = Fraction(2) ** (frexp(constant)[1] - bits)
        summand = round(constant / unit) * unit
        summands.append(float(summand))
        constant -= summand
    return [*summands, float(constant)]
