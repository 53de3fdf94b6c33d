"""Shadows of objects, in core IR."""

import pytest

import silad

SOURCE = """
func.func private @inner(%x: f64, %written: !rt.ref, %read: !rt.ref) -> f64 {
  %start = arith.constant 0 : i64
  %square = arith.mulf %x, %x : f64
  rt.store %square, %written[%start] : f64
  %seen = rt.load %read[%start] : f64
  %cube = arith.mulf %seen, %x : f64
  func.return %cube : f64
}
func.func @slope(%x: f64) -> f64 {
  %size = arith.constant 8 : i64
  %cell = rt.alloc %size
  %y, %dx = ad.gradient @inner(%x, %cell, %cell) wrt [0] : (f64, !rt.ref, !rt.ref) -> (f64, f64)
  rt.release %cell
  func.return %dx : f64
}
"""


def test_two_parameters_may_be_one_object(monkeypatch):
    monkeypatch.setenv("SILAD_VERIFY", "1")
    slope = silad.loads(SOURCE, "mlir")["slope"]
    assert silad.value_and_grad(slope)(2.0) == pytest.approx((12, 12))
