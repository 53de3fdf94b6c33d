"""Second derivatives in each order of the two modes, against closed forms."""

import numpy as np
import pytest

import silad

MODULE = """
func.func @rosenbrock(%x: tensor<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %hundred = arith.constant 100.0 : f64
  %zero = arith.constant dense<0.0> : tensor<f64>
  %n = tensor.dim %x, %c0 : tensor<?xf64>
  %m = arith.subi %n, %c1 : index
  %head = tensor.extract_slice %x[0] [%m] [1] : tensor<?xf64> to tensor<?xf64>
  %tail = tensor.extract_slice %x[1] [%m] [1] : tensor<?xf64> to tensor<?xf64>
  %total = linalg.generic {
    indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
    iterator_types = ["reduction"]
  } ins(%head, %tail : tensor<?xf64>, tensor<?xf64>) outs(%zero : tensor<f64>) {
  ^bb0(%a: f64, %b: f64, %sum: f64):
    %square = arith.mulf %a, %a : f64
    %valley = arith.subf %b, %square : f64
    %steep = arith.mulf %hundred, %valley : f64
    %offset = arith.subf %one, %a : f64
    %part = math.fma %steep, %valley, %sum : f64
    %next = math.fma %offset, %offset, %part : f64
    linalg.yield %next : f64
  } -> tensor<f64>
  %result = tensor.extract %total[] : tensor<f64>
  return %result : f64
}

// Euler's method for y' = -k y.
func.func @decay(%start: f64, %k: f64, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %dt = arith.constant -0.01 : f64
  %end = scf.for %i = %c0 to %steps step %c1 iter_args(%y = %start) -> (f64) {
    %rate = arith.mulf %k, %y : f64
    %next = math.fma %rate, %dt, %y : f64
    scf.yield %next : f64
  }
  return %end : f64
}

// x[i] = (x[i - 1] x[i]) ^ 2, in place.
func.func @overwrite(%x: memref<3xf64>) -> f64 {
  affine.for %i = 1 to 3 {
    %a = affine.load %x[%i - 1] : memref<3xf64>
    %b = affine.load %x[%i] : memref<3xf64>
    %product = arith.mulf %a, %b : f64
    %square = arith.mulf %product, %product : f64
    affine.store %square, %x[%i] : memref<3xf64>
  }
  %result = affine.load %x[2] : memref<3xf64>
  return %result : f64
}

func.func @product(%x: tensor<4xf64>) -> f64 {
  %one = arith.constant dense<1.0> : tensor<f64>
  %all = linalg.reduce { arith.mulf } ins(%x : tensor<4xf64>) outs(%one : tensor<f64>)
    dimensions = [0]
  %result = tensor.extract %all[] : tensor<f64>
  return %result : f64
}
"""


@pytest.fixture(scope="module")
def module():
    return silad.loads(MODULE, "mlir")


@pytest.fixture(params=["fwd-fwd", "fwd-rev", "rev-fwd", "rev-rev"])
def hessian(request):
    outer, inner = (getattr(silad, f"jac{mode}") for mode in request.param.split("-"))
    return lambda f, argnums=0: outer(inner(f, argnums), argnums)


def test_rosenbrock(module, hessian):
    x = np.array([-1.2, 1.0, 0.5, 2.0])
    want = np.diag(-400 * x[:-1], 1) + np.diag(-400 * x[:-1], -1)
    want += np.diag([*(1200 * x[:-1] ** 2 - 400 * x[1:] + 2), 0]) + np.diag([0, 200, 200, 200])
    np.testing.assert_allclose(hessian(module["rosenbrock"])(x), want)


def test_ode(module, hessian):
    y, k, n, dt = 1.5, 0.8, 50, 0.01
    mixed = -n * dt * (1 - k * dt) ** (n - 1)
    want = [[0, mixed], [mixed, y * n * (n - 1) * dt**2 * (1 - k * dt) ** (n - 2)]]
    np.testing.assert_allclose(hessian(module["decay"], (0, 1))(y, k, n), want, atol=1e-14)


def test_overwritten_buffer(module, hessian):
    x, powers = np.array([1.1, 0.7, -1.3]), np.array([4, 4, 2])
    want = np.prod(x**powers) * (np.outer(powers, powers) - np.diag(powers)) / np.outer(x, x)
    np.testing.assert_allclose(hessian(module["overwrite"])(x), want)


def test_product_with_two_zeros(module, hessian):
    want = np.zeros((4, 4))
    want[0, 2] = want[2, 0] = 15
    np.testing.assert_array_equal(hessian(module["product"])([0.0, 3.0, 0.0, 5.0]), want)
