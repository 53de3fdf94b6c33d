"""At a tie, a maximum or minimum has the mean slope of its sides. A reduction shares it equally."""

import numpy as np
import pytest

import silad

REDUCTIONS = """
func.func @lanes(%x: memref<4xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %v = vector.load %x[%c0] : memref<4xf64>, vector<4xf64>
  %r = vector.reduction <maximumf>, %v : vector<4xf64> into f64
  func.return %r : f64
}
func.func @tensors(%x: tensor<4xf64>) -> f64 {
  %low = arith.constant dense<-1.0e30> : tensor<f64>
  %top = linalg.reduce ins(%x : tensor<4xf64>) outs(%low : tensor<f64>) dimensions = [0]
    (%a: f64, %b: f64) {
      %c = arith.maxnumf %a, %b : f64
      linalg.yield %c : f64
    }
  %r = tensor.extract %top[] : tensor<f64>
  func.return %r : f64
}
func.func @buffers(%x: memref<4xf64>) -> f64 {
  %high = arith.constant 1.0e30 : f64
  %minus = arith.constant -0.5 : f64
  %back = arith.constant -2.0 : f64
  %cell = memref.alloca() : memref<f64>
  memref.store %high, %cell[] : memref<f64>
  linalg.generic {
    indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]
  } ins(%x : memref<4xf64>) outs(%cell : memref<f64>) {
  ^bb0(%a: f64, %b: f64):
    %term = arith.mulf %a, %minus : f64
    %c = arith.minimumf %b, %term : f64
    linalg.yield %c : f64
  }
  %least = memref.load %cell[] : memref<f64>
  %r = arith.mulf %least, %back : f64
  func.return %r : f64
}
func.func @running(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = memref.dim %x, %c0 : memref<?xf64>
  %first = memref.load %x[%c0] : memref<?xf64>
  %r = scf.for %i = %c1 to %count step %c1 iter_args(%best = %first) -> f64 {
    %element = memref.load %x[%i] : memref<?xf64>
    %next = arith.maxnumf %best, %element : f64
    scf.yield %next : f64
  }
  func.return %r : f64
}
"""


def _check(f, x, want):
    x, direction = np.array(x, float), np.array([1.0, 10.0, 100.0, 1000.0])
    value, gradient = silad.value_and_grad(f)(x)
    assert value == x.max()
    assert list(gradient) == pytest.approx(want)
    assert silad.jvp(f, (x,), (direction,))[1] == pytest.approx(direction @ want)


@pytest.mark.parametrize("name", ["lanes", "tensors", "buffers"])
def test_a_reduction_shares_its_slope_equally(name):
    f = silad.loads(REDUCTIONS, "mlir")[name]
    _check(f, [2, 1, 2, 2], [1 / 3, 0, 1 / 3, 1 / 3])
    _check(f, [0, np.inf, 2, 2], [0, 1, 0, 0])


@pytest.mark.parametrize("unoptimized", ["", "1"])
def test_a_running_maximum_shares_its_slope_equally(unoptimized, monkeypatch):
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", unoptimized)
    f = silad.loads(REDUCTIONS, "mlir")["running"]
    _check(f, [2, 1, 2, 2], [1 / 3, 0, 1 / 3, 1 / 3])
    _check(f, [1, 1, 2, 2], [0, 0, 0.5, 0.5])
    _check(f, [3, 1, 2, 2], [1, 0, 0, 0])
    _check(f, [1, 3, 2, 2], [0, 1, 0, 0])
