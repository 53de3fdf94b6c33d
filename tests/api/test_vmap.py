import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import silad

X = np.linspace(1, 2, 12).reshape(4, 3)


def test_numbers(functions):
    x, y = np.array([1.5, 2.0, -3.0]), np.array([1.0, 4.0, 0.5])
    batched = silad.vmap(functions["several"])
    assert_allclose(batched(x, y), (x * y, [1, 8, -1], np.sin(x)))
    assert [result.shape for result in batched([], [])] == [(0,)] * 3


@pytest.mark.parametrize("axis", [1, -2])
def test_an_axis_of_a_memref_and_a_shared_number(functions, axis):
    batched = silad.vmap(functions["products"], (axis, None))
    assert_allclose(batched(X.T if axis == 1 else X, k=2.0), 2 * np.cumprod(X, 1))


def test_tensors_in_many_chunks_or_none(functions):
    rng = np.random.default_rng(0)
    m, v = rng.normal(size=(2, 1100, 3)), rng.normal(size=(3, 1100))
    batched = pickle.loads(pickle.dumps(silad.vmap(functions["matvec"], (1, -1))))
    assert_allclose(batched(m, v), np.einsum("ibj,jb->bi", m, v))
    assert batched(m[:, :0], v[:, :0]).shape == (0, 2)


def test_a_batch_of_batches(functions):
    outer = silad.vmap(silad.vmap(functions["matvec"], (None, 0)), (0, None))
    m = np.arange(12.0).reshape(2, 2, 3)
    assert_allclose(outer(m, X), np.einsum("aij,bj->abi", m, X))


def test_writes_reach_the_callers_array(functions):
    to, by = X.copy(), np.array([3.0])
    assert_allclose(silad.vmap(functions["overwrite"], (0, None))(to, by), 9 * X[:, 0])
    assert_allclose(to, X * [3, 1, 1])


def test_a_batch_of_jacobians(functions):
    expected = [np.tril(np.outer(np.cumprod(x), 1 / x)) for x in X]
    assert_allclose(silad.vmap(silad.jacfwd(functions["products"]), (0, None))(X, 1.0), expected)


def test_derivatives_of_a_batch(functions):
    x = np.array([1.0, 2.0, 3.0])
    batched = silad.vmap(functions["power"], (0, None, None))
    by_x, by_y = silad.jacrev(batched, (0, 2))(x, 3, 5.0)
    assert_allclose(by_x, np.diag(15 * x**2))
    assert_allclose(by_y, x**3)
    _, pullback = silad.vjp(silad.vmap(functions["matvec"], (None, 0)), X[:2], X)
    assert_allclose(pullback(X[:, :2])[0], X[:, :2].T @ X)


def test_a_struct_is_mapped_member_by_member(shapes):
    layers = {"weights": X, "bias": [0, 1, 2, 3], "gain": [1, 1, 2, 2], "repeats": [1, 2, 1, 0]}
    slopes = silad.vmap(silad.grad(shapes["output"], 1), (None, 0))([1, 2, 3], layers)
    assert_equal(slopes, {"weights": np.outer([1, 2, 2, 0], [1, 2, 3]), "bias": [1] * 4})
    with pytest.raises(ValueError, match=r"4 for .*\['weights'\], 1 for .*\['bias'\]"):
        silad.vmap(shapes["output"], (None, 0))([1, 2, 3], layers | {"bias": [0]})


def test_other_values_come_in_lists(shapes):
    slopes = silad.vmap(silad.value_and_grad(shapes["area(of: Region)"]))
    assert_equal(slopes([{"square": 3.0}, "empty"]), ([9, 0], [{"square": 6}, "empty"]))
    rows = np.arange(8.0).reshape(2, 2, 2)
    assert_equal(silad.vmap(shapes["diagonal"])(rows, [None, 2.0]), [[0, 6], [32, 84]])


def test_results_of_unequal_shapes_trap():
    text = """
    func.func @zeros(%n: index) -> tensor<?xf64> {
      %zero = arith.constant 0.0 : f64
      %zeros = tensor.splat %zero[%n] : tensor<?xf64>
      return %zeros : tensor<?xf64>
    }"""
    batched = silad.vmap(silad.loads(text, "mlir")["zeros"])
    assert_equal(batched([3, 3]), np.zeros((2, 3)))
    with pytest.raises(silad.TrapError, match="<string>:2:.*differ in shape"):
        batched([3, 2])


def test_sizes_that_disagree_are_named(functions):
    with pytest.raises(ValueError, match=r"3 for argument 0 \('x'\), 2 for argument 1 \('y'\)"):
        silad.vmap(functions["several"])([1, 2, 3], [1, 2])


@pytest.mark.parametrize(
    ("in_axes", "error", "message"),
    [
        (None, ValueError, "maps no argument"),
        ((None, None), ValueError, "maps no argument"),
        ((0,), ValueError, "has 1 items, but matvec takes 2"),
        ((0, 2), ValueError, r"axis 2 of argument 1 \('v'\), but a batch of tensor<3xf64> has 2"),
        (-3, ValueError, "axis -3 of argument 1"),
        ("m", TypeError, "must be an integer, None or a tuple"),
        ((0, 1.0), TypeError, "must be an integer, None or a tuple"),
    ],
)
def test_bad_axes(functions, in_axes, error, message):
    with pytest.raises(error, match=message):
        silad.vmap(functions["matvec"], in_axes)(X, X)
