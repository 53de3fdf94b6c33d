"""Products over Swift's flat arrays, and their reverses, against NumPy."""

import numpy as np
import pytest

import silad
from tests.contractions.sums import count_contractions, whole_numbers
from tests.marks import needs_swiftc

SOURCE = """
public func loss(_ a: [Double], _ b: [Double], _ m: Int, _ n: Int, _ k: Int) -> Double {
  var c = [Double](repeating: 0, count: m * n)
  for i in 0..<m {
    for p in 0..<k {
      for j in 0..<n { c[i * n + j] += a[i * k + p] * b[p * n + j] }
    }
  }
  return c.reduce(0) { $0 + $1 * $1 }
}
"""


@needs_swiftc
def test_a_product_by_rows():
    function = silad.value_and_grad(silad.loads(SOURCE, "swift")["loss"], (0, 1))
    for m, n, k in [(2, 3, 4), (37, 35, 41)]:
        a, b = whole_numbers([(m, k), (k, n)], "f64")
        value, (a_slope, b_slope) = function(a.ravel(), b.ravel(), m, n, k)
        assert value == ((a @ b) ** 2).sum()
        np.testing.assert_array_equal(a_slope, (2 * a @ b @ b.T).ravel())
        np.testing.assert_array_equal(b_slope, (2 * a.T @ a @ b).ravel())
    with pytest.raises(silad.TrapError, match="Index out of range"):
        function(a.ravel(), b.ravel()[:-1], m, n, k)
    assert count_contractions(function) == 3
