"""A block argument may be a tensor of another shape on each edge."""

import numpy as np

import silad

SOURCE = """
func.func @f(%a: tensor<?xf64>, %b: tensor<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %x = tensor.extract %a[%c0] : tensor<?xf64>
  %y = tensor.extract %b[%c0] : tensor<?xf64>
  %less = arith.cmpf olt, %x, %y : f64
  cf.cond_br %less, ^join(%a : tensor<?xf64>), ^join(%b : tensor<?xf64>)
^join(%t: tensor<?xf64>):
  %p = tensor.extract %t[%c0] : tensor<?xf64>
  %q = tensor.extract %a[%c0] : tensor<?xf64>
  %r = arith.mulf %p, %q : f64
  return %r : f64
}
"""


def test_the_adjoint_goes_back_along_the_edge_that_was_taken(monkeypatch):
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", "1")
    gradient = silad.grad(silad.loads(SOURCE, "mlir")["f"], (0, 1))
    by_a, by_b = gradient(np.array([3.0, 1.0]), np.array([2.0, 5.0, 7.0]))
    assert (by_a.tolist(), by_b.tolist()) == ([2, 0], [3, 0, 0])
