"""Proves that some inequalities have no solution in the integers, by Fourier-Motzkin."""

from collections.abc import Iterable
from math import gcd

from silad.passes.analysis.polynomial import Monomial, Polynomial

_MOST_ROWS = 96
"""Each elimination can square their number."""


def _tightened(row: Polynomial) -> Polynomial:
    """`2 x - 1 >= 0` becomes `x - 1 >= 0`."""
    divisor = gcd(*(factor for _, factor in row.variable_terms))
    if divisor <= 1:
        return row
    return Polynomial.of((monomial, factor // divisor) for monomial, factor in row.terms)


def contradict(naturals: Iterable[Polynomial]) -> bool:
    """
    Whether it is proved that these cannot all be zero or more. Each product of symbols counts as an
    unknown of its own.
    """
    rows = set(map(_tightened, naturals))
    while len(rows) <= _MOST_ROWS:
        if any(not row.variable_terms and row.offset < 0 for row in rows):
            return True
        bounds: dict[Monomial, tuple[list[tuple[Polynomial, int]], ...]] = {}
        for row in rows:
            for unknown, factor in row.variable_terms:
                bounds.setdefault(unknown, ([], []))[factor < 0].append((row, abs(factor)))
        if not bounds:
            break
        cheapest = min(bounds, key=lambda x: (len(bounds[x][0]) * len(bounds[x][1]), x))
        lower, upper = bounds[cheapest]
        rows -= {row for row, _ in (*lower, *upper)}
        rows |= {_tightened(low * b + high * a) for low, a in lower for high, b in upper}
    return False


def implies(naturals: Iterable[Polynomial], claim: Polynomial) -> bool:
    """Whether it is proved that `claim` is zero or more if the others are."""
    return contradict((*naturals, claim * -1 - 1))
