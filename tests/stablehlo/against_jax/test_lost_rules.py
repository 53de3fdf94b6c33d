"""Functions whose own derivative JAX leaves out of the file."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import silad

jax = pytest.importorskip("jax")
mpmath = pytest.importorskip("mpmath")

KEY = np.array([0, 3], np.uint32)


@pytest.fixture(autouse=True)
def in_double_precision():
    with jax.enable_x64(True):
        yield


def exported(function, *arguments):
    text = jax.jit(function).lower(*arguments).as_text(debug_info=True)
    return silad.loads(text, "mlir")["main"]


def test_gamma_samples_move_with_their_quantile():
    def total(a, key):
        return jax.random.gamma(key, a, (2, *a.shape)).sum()

    a = np.array([1e-4, 0.2, 1.0, 2.0, 7.5, 400.0])
    assert_allclose(silad.grad(exported(total, a, KEY))(a, KEY), jax.grad(total)(a, KEY), 1e-10)


def test_incomplete_gamma_function_by_a_whole_shape():
    def total(a, x):
        return jax.scipy.special.gammaincc(a, x).sum()

    a, x = np.array([1.0, 2.0, 3.0, 2.5, 4.0]), np.array([1.5, 5.0, 3.5, 4.0, 1.0])
    assert_allclose(silad.grad(exported(total, a, x))(a, x), jax.grad(total)(a, x), 1e-11)


def test_incomplete_beta_function_by_whole_shapes():
    gradient = silad.grad(exported(jax.scipy.special.betainc, 1.0, 1.0, 0.5), (0, 1, 2))
    for point in ((2.0, 1.0, 0.4), (2.0, 3.0, 0.7), (0.5, 30.0, 0.01)):
        slopes = [
            mpmath.diff(lambda a, b, x: mpmath.betainc(a, b, 0, x, regularized=True), point, order)
            for order in ((1, 0, 0), (0, 1, 0), (0, 0, 1))
        ]
        assert_allclose(gradient(*point), np.array(slopes, float), 1e-10)


def test_conjugate_gradients_that_converge_before_their_derivative():
    def probe(k, b):
        def product(u):
            return (2 + k) * u - np.eye(6, k=1) @ u - np.eye(6, k=-1) @ u

        return jax.scipy.sparse.linalg.cg(product, b, tol=1e-12)[0][0]

    k, b = np.ones(6), np.ones(6)
    f, by_both = exported(probe, k, b), (0, 1)
    for right_side in (b, 0 * b):
        expected = jax.jit(jax.grad(probe, by_both))(k, right_side)
        assert_allclose(silad.grad(f, by_both)(k, right_side), expected, 1e-9, 1e-14)


def test_an_equation_at_its_equilibrium():
    from jax.experimental.ode import odeint

    def last(start, force, end):
        times = jax.numpy.stack([0.0, 1.0, end])
        return odeint(lambda y, t: force * t - y, start, times)[-1]

    f, decay = exported(last, 0.0, 0.0, 5.0), np.exp(-5)
    gradient = silad.grad(f, (0, 1, 2))
    assert_allclose(gradient(0.0, 0.0, 5.0), (decay, 4 + decay, 0), atol=1e-7)
    assert_allclose(gradient(2.0, 1.0, 5.0), (decay, 4 + decay, 1 - 3 * decay), atol=1e-7)


def test_an_equation_that_cannot_be_found_is_refused():
    from jax.experimental.ode import odeint

    def total(start, times):
        return jax.vmap(lambda t: odeint(lambda y, _: -y, start, t))(times).sum()

    times = np.arange(6.0).reshape(2, 3)
    with pytest.raises(silad.NotDifferentiableError, match="equation of this odeint"):
        silad.grad(exported(total, 1.0, times))(1.0, times)


def test_a_logarithm_times_zero():
    def total(x, y):
        return (jax.scipy.special.xlogy(x, y) + jax.scipy.special.xlog1py(x, y)).sum()

    x, y = np.array([0.0, 2.0, 0.0]), np.array([3.0, 3.0, 0.0])
    value, slopes = silad.value_and_grad(exported(total, x, y))(x, y)
    assert_allclose(value, 2 * np.log(12))
    assert_allclose(slopes, [np.log(12), np.log(12), 0])


@pytest.mark.parametrize(("solver", "unit"), [("gmres", 1), ("bicgstab", 1), ("cg", 1j)])
def test_other_solvers_have_a_value_and_no_derivative(solver, unit):
    def total(k, scale):
        solve = getattr(jax.scipy.sparse.linalg, solver)
        return scale * abs(solve(lambda u: k * u, np.ones(2) * unit, tol=1e-12)[0].sum())

    k = np.array([2.0, 4.0])
    f = exported(total, k, 1.0)
    assert_allclose(silad.grad(f, 1)(k, 1.0), 0.75)
    with pytest.raises(silad.NotDifferentiableError, match="before their derivative has converged"):
        silad.grad(f)(k, 1.0)
