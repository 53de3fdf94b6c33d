"""Loops in which the adjoint of one carried value never changes, and becomes that of another."""

import pytest

import silad

SOURCE = """
func.func @f(%x: f64, %y: f64, %z: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last, %total = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %sum = %y) -> (f64, f64) {
    %more = arith.addf %sum, %a : f64
    scf.yield %z, %more : f64, f64
  }
  return %total : f64
}
"""


@pytest.mark.parametrize("checkpoint", [False, True])
@pytest.mark.parametrize("unoptimized", ["0", "1"])
def test_a_sum_of_the_value_before(monkeypatch, unoptimized, checkpoint):
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", unoptimized)
    monkeypatch.setenv("SILAD_VERIFY", "1")
    monkeypatch.setenv("SILAD_CACHE", "off")
    slopes = silad.grad(silad.loads(SOURCE, "mlir", checkpoint=checkpoint)["f"], (0, 1, 2))
    for n in (0, 1, 2, 40):
        assert slopes(0.5, 1.5, 2.5, n) == (min(n, 1), 1, max(n - 1, 0))
