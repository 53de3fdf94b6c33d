from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import silad

modes = pytest.mark.parametrize("jacobian", [silad.jacfwd, silad.jacrev])


@pytest.fixture(scope="module")
def programs():
    return silad.load(Path(__file__).with_name("programs.mlir"))


def numbers(*shape):
    return np.random.default_rng(0).uniform(0.1, 0.3, shape)


@modes
def test_any_number_of_directions(programs, jacobian):
    for rows, columns in ((70, 45), (2, 1), (0, 3), (3, 0)):
        x, m = numbers(columns), numbers(rows, columns)
        slopes = 1 - np.tanh(m @ x) ** 2
        by_x, by_m = jacobian(programs["layer"], (0, 1))(x, m)
        assert_allclose(by_x, slopes[:, None] * m, strict=True)
        assert_allclose(by_m, np.einsum("ij,k->ijk", np.diag(slopes), x), strict=True)
    with pytest.raises(silad.TrapError, match="shapes"):
        jacobian(programs["layer"], (0, 1))(numbers(4), numbers(2, 3))


@modes
def test_a_band(programs, jacobian):
    for size in (2, 3, 50):
        x = numbers(size)
        expected = np.eye(size - 2, size) * x[2:, None] + np.eye(size - 2, size, 2) * x[:-2, None]
        assert_equal(jacobian(programs["stencil"])(x), expected)


@modes
def test_a_pole_spoils_no_other_entry(programs, jacobian):
    x = np.full((9, 3), 4.0)
    x[2, 1] = 0
    expected = np.einsum("ij,k->ijk", np.eye(9), [0.25] * 3)
    expected[2, 2, 1] = np.inf
    assert_equal(jacobian(programs["roots"])(x), expected)


def test_a_hessian_through_a_loop(programs):
    x = numbers(9)
    assert_allclose(silad.hessian(programs["squared"])(x, 2), np.diag(12 * x**2))


def test_items_that_loop_for_different_times(programs):
    x, n = numbers(3, 9), np.array([2, 0, 1])
    powers = 2.0 ** n[:, None]
    value, gradient = silad.vmap(silad.value_and_grad(programs["squared"]))(x, n)
    assert_allclose(value, np.sum(x**powers, 1))
    assert_allclose(gradient, powers * x ** (powers - 1))


def test_each_items_index_is_checked(programs):
    slopes = silad.vmap(silad.grad(programs["chosen"]), (None, 0))
    assert_equal(slopes([1, 2, 3], [2, 0]), [[0, 0, 6], [2, 0, 0]])
    with pytest.raises(silad.TrapError, match="programs.mlir"):
        slopes([1, 2, 3], [2, 3])


def test_a_registered_derivative_outlasts_batching(programs):
    assert_equal(silad.jacrev(programs["through"])(numbers(3)), 3 * np.eye(3))
    got = silad.jacrev(silad.vmap(programs["through"]))(numbers(2, 3))
    assert_equal(got.reshape(6, 6), 3 * np.eye(6))


@modes
def test_tensors_that_pass_through_memory(programs, jacobian):
    assert_equal(jacobian(programs["stored"])([1, 2]), [[2, 0], [0, 4]])
    assert jacobian(programs["stored"])([]).shape == (0, 0)


def test_vectors(programs):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    got = silad.vmap(silad.jacfwd(programs["lanes"]))([x])
    assert_allclose(got.reshape(6, 6), np.diag(2 * x.ravel()), strict=True)


def test_complex_numbers_are_batched_but_have_no_jacobian(programs):
    assert_equal(silad.vmap(programs["turned"])([1j, 1 + 1j]), [-1, 2j])
    with pytest.raises(silad.NotDifferentiableError, match="programs.mlir.*use jvp or vjp"):
        silad.jacfwd(programs["turned"])(1j)


def test_what_an_item_forgets_to_free_does_not_pile_up(monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    forgetful = silad.load(Path(__file__).with_name("programs.mlir"))["forgetful"]
    assert_equal(silad.vmap(silad.jacfwd(forgetful), (0, None))([1, 2, 3], 100), [2, 4, 6])
