"""A maximum or minimum over more elements than one block of its search."""

import numpy as np
import pytest

import silad

SEARCH = """
func.func @search(%x: memref<?xf64>, %start: f64) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  %found = scf.for %i = %c1 to %n step %c1 iter_args(%best = %start) -> (f64) {{
    %element = memref.load %x[%i] : memref<?xf64>
    %better = arith.{} %best, %element : f64
    scf.yield %better : f64
  }}
  func.return %found : f64
}}
"""
ORACLES = {"maximumf": np.maximum, "minimumf": np.minimum, "maxnumf": np.fmax, "minnumf": np.fmin}


@pytest.mark.parametrize("kind", ORACLES)
def test_the_elements_that_attain_it_share_its_slope(kind):
    search = silad.loads(SEARCH.format(kind), "mlir")["search"]
    derivative, winner = silad.value_and_grad(search, (0, 1)), 2.0 if "max" in kind else -2.0
    for size, places in [(1, []), (513, [512]), (2000, [513]), (2000, [3, 1024, 1999]), (999, [])]:
        for start in (0.0, winner):
            x = np.random.default_rng(size).uniform(-1, 1, size)
            x[places] = winner
            if "num" in kind:
                x[1025:1537] = np.nan
            want = ORACLES[kind].reduce(x[1:], initial=start)
            wins = np.append(x[1:], start) == want
            value, (by_x, by_start) = derivative(x, start)
            assert (value, by_x[0]) == (want, 0)
            np.testing.assert_allclose(np.append(by_x[1:], by_start), wins / wins.sum())
