"""Fused kernels where a wrong order, a lost check or a lost tie would show."""

import numpy as np
import pytest

import silad

KERNELS = """
#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @below_top(%x: tensor<8x64xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  %least = arith.constant -9.0 : f64
  %tenth = arith.constant dense<0.1> : tensor<8x64xf64>
  %scaled = arith.mulf %x, %tenth : tensor<8x64xf64>
  %y = arith.addf %scaled, %tenth : tensor<8x64xf64>
  %start = tensor.splat %least : tensor<8xf64>
  %top = linalg.reduce ins(%y : tensor<8x64xf64>) outs(%start : tensor<8xf64>) dimensions = [1]
    (%a: f64, %best: f64) {
      %new = arith.maximumf %best, %a : f64
      linalg.yield %new : f64
    }
  %nothing = tensor.from_elements %zero : tensor<f64>
  %sum = linalg.generic {indexing_maps = [#each, #row, affine_map<(i, j) -> ()>],
                         iterator_types = ["reduction", "reduction"]}
      ins(%y, %top : tensor<8x64xf64>, tensor<8xf64>) outs(%nothing : tensor<f64>) {
  ^bb0(%a: f64, %best: f64, %total: f64):
    %gap = arith.subf %best, %a : f64
    %new = arith.addf %total, %gap : f64
    linalg.yield %new : f64
  } -> tensor<f64>
  %result = tensor.extract %sum[] : tensor<f64>
  return %result : f64
}

func.func @trace_of_square(%x: tensor<144x144xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  %nothing = tensor.from_elements %zero : tensor<f64>
  %sum = linalg.generic {
      indexing_maps = [#each, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> ()>],
      iterator_types = ["reduction", "reduction"]}
      ins(%x, %x : tensor<144x144xf64>, tensor<144x144xf64>) outs(%nothing : tensor<f64>) {
  ^bb0(%a: f64, %b: f64, %total: f64):
    %term = arith.mulf %a, %b : f64
    %new = arith.addf %total, %term : f64
    linalg.yield %new : f64
  } -> tensor<f64>
  %result = tensor.extract %sum[] : tensor<f64>
  return %result : f64
}

func.func @chain(%x: tensor<?xf64>, %y: tensor<?xf64>) -> tensor<?xf64> {
  %minus = arith.negf %x : tensor<?xf64>
  %product = arith.mulf %minus, %y : tensor<?xf64>
  return %product : tensor<?xf64>
}

func.func @quotients(%a: tensor<200xi64>, %b: tensor<200xi64>, %c: tensor<200xi64>)
    -> (tensor<200xi64>, tensor<200xi64>) {
  %first = arith.divsi %a, %b : tensor<200xi64>
  %second = arith.divsi %c, %a : tensor<200xi64> loc("second":1:1)
  return %first, %second : tensor<200xi64>, tensor<200xi64>
}

func.func @running(%x: tensor<3x4xf64>, %to: tensor<3xindex>) -> tensor<3x4xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%before = %x) -> (tensor<3x4xf64>) {
    %row = tensor.extract %to[%i] : tensor<3xindex>
    %after = scf.for %j = %c0 to %c4 step %c1 iter_args(%t = %before) -> (tensor<3x4xf64>) {
      %old = tensor.extract %before[%row, %c0] : tensor<3x4xf64>
      %new = arith.addf %old, %old : f64
      %changed = tensor.insert %new into %t[%row, %c0] : tensor<3x4xf64>
      scf.yield %changed : tensor<3x4xf64>
    }
    scf.yield %after : tensor<3x4xf64>
  }
  return %r : tensor<3x4xf64>
}
"""


@pytest.fixture(scope="module")
def strict():
    return silad.loads(KERNELS, "mlir", check_bounds=False)


def test_ties_share_the_slope_of_a_maximum():
    f = silad.loads(KERNELS, "mlir", fastmath=True)["below_top"]
    x = np.random.default_rng(0).integers(0, 9, (8, 64)) / 7
    wins = x == x.max(1, keepdims=True)
    expected = 0.1 * (64 * wins / wins.sum(1, keepdims=True) - 1)
    np.testing.assert_allclose(silad.grad(f)(x), expected, 1e-12)


def test_a_strict_sum_keeps_its_order_beside_a_tiled_gradient(strict):
    random = np.random.default_rng(0)
    x = random.normal(size=(144, 144)) * 10.0 ** random.integers(-6, 6, (144, 144))
    value, gradient = silad.value_and_grad(strict["trace_of_square"])(x)
    assert value == np.cumsum(x * x.T)[-1]
    np.testing.assert_allclose(gradient, 2 * x.T, 1e-15)
    np.testing.assert_allclose(silad.grad(strict["trace_of_square"])(x), 2 * x.T, 1e-15)


def test_fused_extents_are_still_compared(strict):
    assert strict["chain"]([], []).shape == (0,)
    with pytest.raises(silad.TrapError, match="shapes of the operands do not agree"):
        strict["chain"]([1.0, 2.0], [1.0])


def test_a_division_by_zero_names_its_own_line(strict):
    ones = np.ones(200, np.int64)
    with pytest.raises(silad.TrapError, match="second:1:1"):
        strict["quotients"](0 * ones, ones, ones)


def test_a_scatter_may_read_its_tensor_as_it_was_a_row_ago(strict):
    result = strict["running"](np.ones((3, 4)), np.array([2, 0, 2]))
    assert result[:, 0].tolist() == [2, 1, 4]
