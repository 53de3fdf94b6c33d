"""A gamma sample moves with its shape as the quantile at which it was drawn does."""

import pytest
from numpy.testing import assert_allclose

import silad

mpmath = pytest.importorskip("mpmath")

# The end of JAX's sampler in logarithms, around a loop that accepts the `%v` that it is given.
SAMPLER = """
func.func @_gamma(%a: tensor<f64>, %v: tensor<f64>) -> tensor<f64> {
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %third = stablehlo.constant dense<0.3333333333333333> : tensor<f64>
  %yes = stablehlo.constant dense<true> : tensor<i1>
  %boosted = stablehlo.select %yes, %a, %a : tensor<i1>, tensor<f64>
  %d = stablehlo.subtract %boosted, %third : tensor<f64>
  %accepted = stablehlo.while(%x = %zero) : tensor<f64> cond {
    %again = stablehlo.compare LE, %x, %zero : (tensor<f64>, tensor<f64>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    stablehlo.return %v : tensor<f64>
  }
  %log_d = stablehlo.log %d : tensor<f64>
  %log_v = stablehlo.log %accepted : tensor<f64>
  %sum = stablehlo.add %log_d, %log_v : tensor<f64>
  %sample = stablehlo.add %sum, %zero : tensor<f64>
  return %sample : tensor<f64>
}
"""


def quantile_through(a, log_x):
    def level(a, log_x):
        return mpmath.gammainc(a, 0, mpmath.exp(log_x), regularized=True)

    return lambda shape: mpmath.findroot(lambda y: level(shape, y) - level(a, log_x), log_x)


def test_two_derivatives_in_both_tails():
    sample = silad.loads(SAMPLER, "mlir")["_gamma"]
    slope = silad.grad(sample)
    curvature = silad.grad(slope)
    for a, v in ((0.5, 1e-6), (1.0, 2.9), (1.0, 3.1), (2.0, 12.0), (300.0, 0.99), (300.0, 1.01)):
        quantile = quantile_through(a, mpmath.log((a - 1 / 3) * v))
        expected = [float(mpmath.diff(quantile, a, order)) for order in (1, 2)]
        assert_allclose([slope(a, v), curvature(a, v)], expected, 1e-9)


def test_a_sampler_of_another_name_is_differentiated_as_written():
    sample = silad.loads(SAMPLER.replace("_gamma", "own"), "mlir")["own"]
    assert_allclose(silad.grad(sample)(2.0, 1.5), 1 / (2 - 1 / 3))
