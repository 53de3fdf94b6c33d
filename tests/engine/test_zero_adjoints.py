"""Reverse sweeps that skip what has a zero adjoint, against closed forms."""

import numpy as np
import pytest

import silad

LEAST_ROW = """
func.func @f(%x: memref<?x?xf64>) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %huge = arith.constant 1.0e300 : f64
  %rows = memref.dim %x, %c0 : memref<?x?xf64>
  %columns = memref.dim %x, %c1 : memref<?x?xf64>
  %least = scf.for %i = %c0 to %rows step %c1 iter_args(%best = %huge) -> (f64) {{
    %sum = scf.for %k = %c0 to %columns step %c1 iter_args(%total = %zero) -> (f64) {{
      %v = memref.load %x[%i, %k] : memref<?x?xf64>
      %term = {term} : f64
      %next = arith.addf %total, %term : f64
      scf.yield %next : f64
    }}
    %wins = arith.cmpf olt, %sum, %best : f64
    %kept = {choice} : f64
    scf.yield %kept : f64
  }}
  %result = {outer} : f64
  func.return %result : f64
}}
"""
FIRST, SHARED = "arith.select %wins, %sum, %best", "arith.minimumf %sum, %best"


@pytest.fixture
def least_row(tmp_path):
    def load(term, choice=FIRST, outer="arith.mulf %least, %least"):
        path = tmp_path / "least.mlir"
        path.write_text(LEAST_ROW.format(term=term, choice=choice, outer=outer))
        return silad.load(path)["f"]

    return load


@pytest.mark.parametrize(("choice", "shares"), [(FIRST, [0, 1, 0, 0]), (SHARED, [0, 0.5, 0, 0.5])])
def test_only_the_winners_get_a_slope(least_row, choice, shares):
    gradient = silad.grad(least_row("math.exp %v", choice))
    x = np.array([[1.0, 2, 3], [0, 1, -1], [5, 0, 0], [0, 1, -1]])
    expected = 2 * np.exp(x[1]).sum() * np.exp(x) * np.array(shares)[:, None]
    assert gradient(x) == pytest.approx(expected)
    assert "ad.shortcut" in gradient.ir("optimized")


def test_a_loser_adds_nothing_though_its_slope_is_infinite(least_row):
    x = np.array([[0.0, 9], [1, 1], [0, np.nan]])
    assert np.array_equal(silad.grad(least_row("math.sqrt %v"))(x), [[0, 0], [2, 2], [0, 0]])


def test_a_winner_meets_its_pole_though_its_adjoint_is_zero(least_row):
    """The slope of `cos(sqrt(x))` at 0 is -1/2, so 0 would be wrong."""
    gradient = silad.grad(least_row("math.sqrt %v", outer="math.cos %least"))
    assert np.array_equal(gradient([[1.0], [0], [4]]), [[0], [np.nan], [0]], equal_nan=True)


def test_a_zero_adjoint_has_a_slope_of_its_own(least_row):
    x, direction = np.array([[1.0, 1], [0, 0]]), np.array([[1.0, 2], [3, 4]])
    assert np.array_equal(silad.hvp(least_row("math.sin %v"), [x], [direction]), [[0, 0], [14, 14]])


def test_a_pullback_runs_twice(least_row):
    _, pullback = silad.vjp(least_row("arith.mulf %v, %v"), np.array([[3.0, 1], [1, 2]]))
    for seed in (1.0, 0.0, -2.0):
        assert np.array_equal(pullback(seed)[0], [[0, 0], [20 * seed, 40 * seed]])


GREATEST_PRODUCT = """
func.func @f(%x: memref<?x?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %rows = memref.dim %x, %c0 : memref<?x?xf64>
  %columns = memref.dim %x, %c1 : memref<?x?xf64>
  %found:2 = scf.for %i = %c0 to %rows step %c1
      iter_args(%best = %zero, %total = %zero) -> (f64, f64) {
    %inner:2 = scf.for %k = %c0 to %columns step %c1
        iter_args(%product = %one, %sum = %total) -> (f64, f64) {
      %v = memref.load %x[%i, %k] : memref<?x?xf64>
      %times = arith.mulf %product, %v : f64
      %plus = arith.addf %sum, %v : f64
      scf.yield %times, %plus : f64, f64
    }
    %kept = arith.maximumf %best, %inner#0 : f64
    scf.yield %kept, %inner#1 : f64, f64
  }
  %result = arith.addf %found#0, %found#1 : f64
  func.return %result : f64
}
"""


def test_a_search_runs_its_candidates_again(tmp_path):
    """So it tapes a cell for each row, and none for each element."""
    (path := tmp_path / "product.mlir").write_text(GREATEST_PRODUCT)
    function = silad.value_and_grad(silad.load(path)["f"])
    value, gradient = function([[1.0, 2, 3], [2, 3, 4], [-1, 5, 9], [4, 6, 1]])
    assert value == 24 + 39
    assert np.array_equal(gradient - 1, [[0, 0, 0], [6, 4, 3], [0, 0, 0], [3, 2, 12]])
    assert "mului_extended" not in function.ir("differentiated")
