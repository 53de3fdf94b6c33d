"""The slopes of Swift's library at ties, at poles and at the ends of the range."""

import math

import mpmath as mp
import numpy as np
import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = """
import Foundation
import _Differentiation

public func pairs(_ x: Double, _ y: Double) -> [Double] {
  let (u, v) = (SIMD2(x, x), SIMD2(y, y))
  return [max(x, y), min(x, y), fmax(x, y), fmin(x, y), Double.maximum(x, y),
          Double.minimumMagnitude(x, y), pointwiseMax(u, v)[0], pointwiseMin(u, v)[1],
          y + fdim(x, y), (x + y + abs(x - y)) / 2, (x + y - (x - y).magnitude) / 2]
}
public func several(_ x: [Double]) -> [Double] {
  [x.max()!, -x.map { -$0 }.min()!, max(x[0], x[1], x[2], x[3]),
   SIMD4(x[0], x[1], x[2], x[3]).max()]
}
public func special(_ x: Double, _ y: Double) -> [Double] {
  [hypot(x, y), erfc(x), lgamma(x).0, tgamma(x), fmod(x, y), remainder(x, y)]
}
public func power(_ x: Double, _ y: Double) -> Double { pow(x, y) }
public func wave(_ x: Double, _ counts: Bool) -> Double {
  let term = -cos(sqrt(x))
  return counts ? term : x
}
"""


@pytest.fixture(scope="module")
def module():
    return silad.loads(SOURCE, "swift")


@pytest.mark.parametrize("jacobian", [silad.jacfwd, silad.jacrev])
def test_ties_share_the_slope(module, jacobian):
    assert (np.array(jacobian(module["pairs"], (0, 1))(3.0, 3.0)) == 0.5).all()
    for row in jacobian(module["several"])([2.0, 1.0, 2.0, 2.0]):
        assert list(row) == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3])


@pytest.mark.parametrize("jacobian", [silad.jacfwd, silad.jacrev])
def test_functions_that_mlir_lacks(module, jacobian):
    slopes = jacobian(module["special"])
    for x, y in [(0.3, 2.0), (-2.7, 1e-300), (25.1, 1e300), (1e-200, 3e-200), (1e300, 1e-300)]:
        a, b = mp.mpf(x), mp.mpf(y)
        with mp.workprec(120):
            digamma = mp.digamma(a)
            gaussian = 2 / mp.sqrt(mp.pi) * mp.exp(-a * a)
            wanted = [a / mp.hypot(a, b), -gaussian, digamma, digamma * mp.gamma(a), 1, 1]
        for got, want in zip(slopes(x, y), map(float, wanted), strict=True):
            assert math.isinf(want) or got == pytest.approx(want, rel=1e-14, abs=0), (x, y)


def test_a_negative_base_has_no_slope_by_the_exponent(module):
    assert silad.grad(module["power"], (0, 1))(-3.0, 3.0) == (27, 0)


@pytest.mark.parametrize("order", ["late", "early"])
def test_a_computed_zero_is_not_taken_for_a_discarded_one(order):
    slope = silad.grad(silad.loads(SOURCE, "swift", order=order)["wave"])
    assert slope(0.0, False) == 1
    assert math.isnan(slope(0.0, True))
