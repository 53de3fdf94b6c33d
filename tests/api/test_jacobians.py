from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.optimize import rosen_hess

import silad

MODES = (silad.jacfwd, silad.jacrev)


@pytest.mark.parametrize("jacobian", MODES)
def test_a_block_for_each_argument(functions, jacobian):
    x = np.linspace(1, 2, 11)
    by_x, by_k = jacobian(functions["products"], (0, 1))(x, 0.5)
    assert_allclose(by_x, np.tril(0.5 * np.outer(np.cumprod(x), 1 / x)))
    assert_allclose(by_k, np.cumprod(x))


@pytest.mark.parametrize("jacobian", MODES)
def test_the_results_extents_come_first(functions, jacobian):
    v = np.array([1.0, 2.0, 3.0])
    got = jacobian(functions["matvec"])(np.ones((2, 3)), v)
    assert_allclose(got, np.einsum("ij,k->ijk", np.eye(2), v))


@pytest.mark.parametrize(("outer", "inner"), list(product(MODES, MODES)))
def test_hessians_in_every_order(rosenbrock, outer, inner):
    x = np.array([0.5, -1.0, 2.0])
    assert_allclose(outer(inner(rosenbrock))(x), rosen_hess(x))


def test_hessian_of_several_arguments(functions):
    assert silad.hessian(functions["power"], (0, 2))(2.0, 3, 5.0) == ((60, 12), (12, 0))


def test_hessian_of_an_array(functions):
    got = silad.hessian(functions["products"])([2.0, 3.0], 0.5)
    assert_allclose(got, [[[0, 0], [0, 0]], [[0, 0.5], [0.5, 0]]])


def test_no_numbers(functions):
    assert silad.jacrev(functions["products"], (0, 1))([], 0.5)[0].shape == (0, 0)


def test_misuse_is_named(functions):
    with pytest.raises(silad.NotDifferentiableError, match="it is an integer"):
        silad.hessian(functions["power"], 1)(2.0, 3, 5.0)
    with pytest.raises(TypeError, match=r"expected 3 arguments \(x, n, y\), got 1"):
        silad.jacfwd(functions["power"])(2.0)


def test_a_jacobian_is_differentiated_further(functions):
    assert silad.grad(silad.jacfwd(functions["power"]))(2.0, 3, 5.0) == 60


@pytest.mark.parametrize("jacobian", MODES)
def test_several_results_lose_their_integers(functions, jacobian):
    assert jacobian(functions["several"], (1, 0))(2.0, 3.0) == ((2, 3), (0, np.cos(2.0)))


@pytest.mark.parametrize("jacobian", MODES)
def test_an_argument_that_is_written_and_returned(functions, jacobian):
    x = np.arange(3.0, 9.0)
    assert_equal(jacobian(functions["square_first"])(x), np.diag([6, 1, 1, 1, 1, 1]))
    assert x[0] == 3


@pytest.mark.parametrize("jacobian", MODES)
def test_structs_on_both_sides(shapes, jacobian):
    layer = {"weights": [1.0, 2.0], "bias": 0.5, "gain": 3.0, "repeats": 2}
    expected = {
        "weights": {"weights": 10 * np.eye(2), "bias": [0, 0]},
        "bias": {"weights": [0, 0], "bias": 1},
    }
    assert_equal(jacobian(shapes["scaled"])(layer, 10.0), expected)


def test_a_hessian_by_an_array_of_structs(shapes):
    points = [{"x": 2, "visible": True, "y": 3}, {"x": 4, "visible": False, "y": 5}]
    hessian = silad.hessian(shapes["area(of: [Point])"])(points)
    zero = {"x": 0, "y": 0}
    assert hessian[0] == {"x": [{"x": 0, "y": 1}, zero], "y": [{"x": 1, "y": 0}, zero]}
    assert hessian[1] == {"x": [zero, zero], "y": [zero, zero]}


def test_an_enum_keeps_its_case(shapes):
    hessian = silad.hessian(shapes["area(of: Region)"])
    assert (hessian({"square": 3.0}), hessian("empty")) == ({"square": {"square": 2}}, "empty")


def test_ragged_rows_and_an_optional(shapes):
    jacobian = silad.jacrev(shapes["diagonal"], (0, 1))
    by_rows, by_scale = jacobian([[2.0], [3.0, 4.0]], 0.5)
    assert_equal(by_rows, [[[2], [0, 0]], [[0], [2, 1.5]]])
    assert_equal(by_scale, [4, 12])
    assert jacobian([[2.0]], None)[1] is None


def test_a_jacobian_is_a_function(functions):
    jacobian = silad.jacfwd(functions["matvec"], "v")
    assert repr(jacobian) == (
        "<silad.Function jacfwd(matvec): (m: tensor<2x3xf64>, v: tensor<3xf64>) -> tensor<2x3xf64>>"
    )
    assert "ad.matrix" in jacobian.ir("core")
    assert "ad-batch" in jacobian.pipeline()
    m, dm = np.arange(6.0).reshape(2, 3), np.ones((2, 3))
    assert_equal(silad.jvp(jacobian, (m, np.ones(3)), (dm, None)), (m, dm))
