from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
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
