"""Registered derivatives. Each differs from the true one, so that its use shows."""

import numpy as np
import pytest

import silad

SOURCE = """
func.func private @body(%x: f64, %y: f64) -> f64 {
  %r = arith.mulf %x, %y : f64
  func.return %r : f64
}
func.func private @ten_times(%x: f64, %y: f64, %t: f64) -> f64 {
  %ten = arith.constant 10.0 : f64
  %a = arith.mulf %ten, %y : f64
  %r = arith.mulf %t, %a : f64
  func.return %r : f64
}
func.func private @a_jvp(%x: f64, %y: f64, %t: f64) -> (f64, f64) {
  %r = func.call @body(%x, %y) : (f64, f64) -> f64
  %d = func.call @ten_times(%x, %y, %t) : (f64, f64, f64) -> f64
  func.return %r, %d : f64, f64
}
func.func private @a_forward(%x: f64, %y: f64) -> (f64, f64, f64) {
  %r = func.call @body(%x, %y) : (f64, f64) -> f64
  func.return %r, %x, %y : f64, f64, f64
}
ad.witness @body wrt [0] of [0] WITNESS
func.func @f(%x: f64, %y: f64) -> f64 {
  %s = math.sin %x : f64
  %r = func.call @body(%s, %y) : (f64, f64) -> f64
  func.return %r : f64
}
"""


@pytest.mark.parametrize(
    "witness", ["jvp @a_jvp", "vjp @ten_times", "forward @a_forward pullback @ten_times"]
)
def test_either_direction_serves_both_modes(witness):
    f = silad.loads(SOURCE.replace("WITNESS", witness), "mlir")["f"]
    slope = 10 * 3.0 * np.cos(0.5)
    assert silad.grad(f)(0.5, 3.0) == pytest.approx(slope)
    assert silad.jvp(f, (0.5, 3.0), (2.0, None))[1] == pytest.approx(2 * slope)
    assert silad.grad(silad.grad(f))(0.5, 3.0) == pytest.approx(-30 * np.sin(0.5))
    # The witness does not cover `y`, so the body is differentiated.
    assert silad.grad(f, (0, 1))(0.5, 3.0) == pytest.approx((3 * np.cos(0.5), np.sin(0.5)))


def test_a_transpose_is_the_pullback_of_a_linear_function():
    text = """
    func.func @scaled(%k: f64, %x: f64) -> f64 {
      %r = arith.mulf %k, %x : f64
      func.return %r : f64
    }
    func.func private @back(%k: f64, %seed: f64) -> f64 {
      %r = arith.divf %seed, %k : f64
      func.return %r : f64
    }
    ad.witness @scaled wrt [1] of [0] transpose @back
    """
    f = silad.loads(text, "mlir")["scaled"]
    assert silad.grad(f, 1)(4.0, 1.5) == 0.25
    assert silad.jvp(f, (4.0, 1.5), (None, 2.0)) == (6.0, 8.0)


def test_a_pullback_sees_a_buffer_as_it_was_at_the_call():
    text = """
    func.func private @first(%m: memref<2xf64>) -> f64 {
      %c0 = arith.constant 0 : index
      %r = memref.load %m[%c0] : memref<2xf64>
      func.return %r : f64
    }
    func.func private @back(%m: memref<2xf64>, %dm: memref<2xf64>, %seed: f64) {
      %c1 = arith.constant 1 : index
      %x = memref.load %m[%c1] : memref<2xf64>
      %old = memref.load %dm[%c1] : memref<2xf64>
      %new = math.fma %seed, %x, %old : f64
      memref.store %new, %dm[%c1] : memref<2xf64>
      func.return
    }
    ad.witness @first wrt [0] of [0] vjp @back
    func.func @f(%m: memref<2xf64>) -> f64 {
      %c1 = arith.constant 1 : index
      %r = func.call @first(%m) : (memref<2xf64>) -> f64
      memref.store %r, %m[%c1] : memref<2xf64>
      func.return %r : f64
    }
    """
    assert silad.grad(silad.loads(text, "mlir")["f"])([2.0, 7.0]).tolist() == [0.0, 7.0]
