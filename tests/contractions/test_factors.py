"""Products whose factors are computed in the same `linalg.generic`."""

import numpy as np
import pytest

import silad

SCALED = """
!a = tensor<67x71xf64>
!b = tensor<73x71xf64>
!c = tensor<67x73xf64>
func.func @scaled(%a: !a, %b: !b, %s: tensor<71xf64>, %c: !c, %t: f64) -> !c {
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>,
      affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%a, %b, %s : !a, !b, tensor<71xf64>) outs(%c : !c) {
  ^bb0(%x: f64, %y: f64, %z: f64, %sum: f64):
    %shifted = arith.addf %z, %t : f64
    %left = arith.subf %x, %shifted : f64
    %right = arith.mulf %shifted, %y : f64
    %term = arith.mulf %left, %right : f64
    %next = arith.addf %sum, %term : f64
    linalg.yield %next : f64
  } -> !c
  return %r : !c
}
"""


@pytest.mark.parametrize("fastmath", [False, True])
def test_they_are_stored_and_the_product_is_blocked(fastmath, monkeypatch):
    monkeypatch.setenv("SILAD_VERIFY", "1")
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    random = np.random.default_rng(0)
    a, b, s, c = (random.normal(size=shape) for shape in [(67, 71), (73, 71), 71, (67, 73)])
    scaled = silad.loads(SCALED, "mlir", fastmath=fastmath)["scaled"]
    want = c.copy()
    for k in range(71):
        want += np.outer(a[:, k] - (s[k] + 0.3), (s[k] + 0.3) * b[:, k])
    np.testing.assert_allclose(scaled(a, b, s, c, 0.3), want, rtol=0, atol=1e-11 * fastmath)
    assert "@ad.multiply" in scaled.ir("optimized")
