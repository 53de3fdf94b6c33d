"""SIL and upstream dialects in one module call each other, and are differentiated together."""

import numpy as np
import pytest

import silad

MODULE = """
!unary = !sil.type<"@convention(thin) (Double) -> Double">
!double = !sil.type<"Double">

sil.stage (stage = "raw")

sil.func @twice (linkage = "public", function_type = !unary) {
^bb0(%x: !double):
  %norm = sil.function_ref @norm : !unary
  %once = sil.apply %norm(%x) -> !double
  %again = sil.apply %norm(%once) -> !double
  sil.return %again
}

// The length of (x, 2).
func.func @norm(%x: f64) -> f64 {
  %two = arith.constant 2.0 : f64
  %z = complex.create %x, %two : complex<f64>
  %r = complex.abs %z : complex<f64>
  return %r : f64
}

func.func private @call_twice(f64) -> f64 attributes {sil.function = @twice}

func.func @total(%x: tensor<?xf64>) -> f64 {
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.reduce ins(%x : tensor<?xf64>) outs(%zero : tensor<f64>) dimensions = [0]
    (%element: f64, %partial: f64) {
      %term = func.call @call_twice(%element) : (f64) -> f64
      %next = arith.addf %partial, %term : f64
      linalg.yield %next : f64
    }
  %r = tensor.extract %sum[] : tensor<f64>
  return %r : f64
}
"""


@pytest.fixture(scope="module")
def module():
    return silad.loads(MODULE, "mlir")


def test_sil_calls_upstream(module):
    assert silad.value_and_grad(module["twice"])(1.0) == pytest.approx((3, 1 / 3))


def test_upstream_calls_sil_that_calls_upstream(module):
    x = np.array([1.0, -2.0])
    assert silad.grad(module["total"])(x) == pytest.approx(x / np.sqrt(x * x + 8))


def test_a_declaration_of_the_wrong_type_is_refused():
    wrong = "func.func private @wrong(f32) -> f32 attributes {sil.function = @twice}"
    with pytest.raises(silad.CompileError, match=r"'twice' has the type \(f64\) -> f64"):
        silad.loads(MODULE + wrong, "mlir")["total"]([1.0])
