"""The optimizer sees what a `linalg` op writes, also in a buffer that no other code can reach."""

import numpy as np

import silad


def test_a_load_after_a_reduction_does_not_get_the_value_stored_before(function):
    f = function(
        "%x: !m",
        """
        %sum = memref.alloca() : memref<f64>
        memref.store %zero, %sum[] : memref<f64>
        linalg.dot ins(%x, %x : !m, !m) outs(%sum : memref<f64>)
        %r = memref.load %sum[] : memref<f64>
        """,
    )
    assert f(np.array([1.0, 2.0, 3.0])) == 14
    value, gradient = silad.value_and_grad(f)(np.array([1.0, 2.0, 3.0]))
    assert value == 14
    np.testing.assert_array_equal(gradient, [2, 4, 6])
