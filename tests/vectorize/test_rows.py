"""Loops over the rows of Swift's nested arrays, against the same loops in Python."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc


def in_order(terms):
    total = 0.0
    for term in terms:
        total += term
    return total


def dot(a, b):
    return in_order(x * y for x, y in zip(a, b))


def distance(a, b):
    return in_order((x - y) * (x - y) for x, y in zip(a, b))


def nearest(a, b):
    return in_order(min((distance(p, q) for q in b), key=np.real) for p in a)


def layer(a, b):
    hidden = [[max(dot(row, x), 0, key=np.real) for row in b] for x in a]
    return in_order(dot(h, h) for h in hidden)


def indexed(a, b):
    return in_order(dot(p, q) * dot(p, q) for p in a for q in b)


def updated(a, b):
    m = [list(a[0] if a else []) for _ in b]
    for row, factors in zip(m, b):
        for j in range(min(len(row), len(factors))):
            row[j] += m[0][j] * factors[j] + a[0][j]
    return in_order(dot(row, row) for row in m)


def penalized(a, b):
    loss = 0.0
    for x in a:
        fit = in_order(term for row in b for term in (dot(row, x), -distance(row, x)))
        loss = loss + fit - dot(x, x)
        if np.real(fit) < -20:
            loss += fit * fit
    return loss


@cache
def gradient(name):
    module = silad.load(Path(__file__).with_name("rows.swift"))
    return silad.value_and_grad(module[name], argnums=(0, 1))


def random_rows(random, lengths):
    return [random.normal(size=length) for length in lengths]


LENGTHS = {
    "equal": ([5] * 37, [5] * 9),
    "one block": ([11] * 16, [11] * 4),
    "few": ([3] * 2, [3]),
    "none": ([], [4] * 5),
    "empty rows": ([0] * 20, [0] * 5),
    "triangular": ([6] * 21, [1, 2, 3, 4, 5, 6]),
    "last is longer": ([4] * 18 + [7], [4] * 6),
    "ragged": ([5, 9, 6, 5, 8, 7, 5], [2, 5, 0, 4, 3]),
}


@pytest.mark.parametrize("shape", LENGTHS)
@pytest.mark.parametrize("reference", [nearest, layer, indexed, updated, penalized])
def test_value_and_slope(reference, shape):
    random = np.random.default_rng(3)
    arguments = [random_rows(random, lengths) for lengths in LENGTHS[shape]]
    direction = [random_rows(random, lengths) for lengths in LENGTHS[shape]]
    value, gradients = gradient(reference.__name__)(*arguments)
    assert value == reference(*arguments)
    stepped = [[x + 1e-30j * d for x, d in zip(*pair)] for pair in zip(arguments, direction)]
    slope = sum(g @ d for pair in zip(gradients, direction) for g, d in zip(*pair))
    assert slope == pytest.approx(np.imag(reference(*stepped)) * 1e30, rel=1e-10)


def test_a_short_row_traps():
    for a in (np.ones((20, 3)), [np.ones(4)] * 19 + [np.ones(3)]):
        with pytest.raises(silad.TrapError, match="Index out of range"):
            gradient("indexed")(a, np.ones((6, 4)))


def test_tied_rows_share_the_slope():
    _, (_, by_b) = gradient("nearest")(np.zeros((20, 2)), [[1.0, 0], [3, 3], [0, -1]])
    assert np.array_equal(by_b, [[20, 0], [0, 0], [0, -20]])


SEARCH = """
import Foundation
func dot(_ a: [Double], _ b: [Double]) -> Double { zip(a, b).reduce(0) { $0 + $1.0 * $1.1 } }
func score(_ p: [Double], _ q: [Double]) -> Double {
  let z = zip(p, q).map { exp($0 * $1) }
  return 0.3 * dot(z, z) / 1.7 - 0.7 * dot(q, q)
}
public func strongest(_ a: [[Double]], _ b: [[Double]]) -> Double {
  a.reduce(0) { total, p in total + b.map { score(p, $0) }.max()! }
}
"""


def test_fast_math_finds_the_same_ties_when_a_search_runs_again():
    search = silad.loads(SEARCH, "swift", fastmath=True)["strongest"]
    random = np.random.default_rng(0)
    a, q = random.normal(size=(40, 7)), random.normal(size=7)
    by_b = silad.grad(search, argnums=1)(a, np.tile(q, (2, 1)))
    whole = (0.6 / 1.7 * a * np.exp(2 * a * q) - 1.4 * q).sum(0)
    np.testing.assert_allclose(by_b, [whole / 2] * 2, rtol=1e-10)
