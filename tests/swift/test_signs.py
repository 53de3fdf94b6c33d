"""A smooth function that is written with `abs` and a test of the sign, as libraries do."""

import cmath

import pytest

import silad
from tests.marks import needs_swiftc

ROOT = """
func root(_ x: Double, _ y: Double) -> Double {
  let u = (((x * x + y * y).squareRoot() + abs(x)) / 2).squareRoot()
  return x.sign == .plus ? u : abs(y / (2 * u))
}
func softplusLike(_ x: Double) -> Double { max(x, 0) - abs(x) / 2 + (x.sign == .plus ? x : x * 1) }
"""


@needs_swiftc
def test_the_slope_at_zero():
    module = silad.loads(ROOT, "swift")
    slope = (0.5 / cmath.sqrt(3j)).real
    for zero in (0.0, -0.0):
        assert silad.grad(module["root"])(zero, 3.0) == pytest.approx(slope)
        assert silad.grad(module["softplusLike"])(zero) == 1.5
