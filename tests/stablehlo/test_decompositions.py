"""`qr`, `eigh`, `svd` and tridiagonal solves, against JAX, in forms that no sign can change."""

import numpy as np
import pytest

import silad
from tests.long_runs import IS_LONG

jax = pytest.importorskip("jax")
jnp = jax.numpy


def numbers(*shape):
    return np.random.default_rng(0).normal(size=shape)


def with_imaginary(a):
    return a + 1j * jnp.cos(3 * a)


def through_eigh(a):
    values, vectors = jnp.linalg.eigh(a)
    return (vectors * jnp.sin(values)) @ vectors.conj().T


def through_svd(a):
    u, values, vh = jnp.linalg.svd(a, full_matrices=False)
    return (u * jnp.cos(values)) @ vh


def through_qr(a):
    return jnp.concatenate([factor.ravel() for factor in jnp.linalg.qr(a)])


def tridiagonal(a):
    below, above = a[:, 0].at[0].set(0), a[:, 2].at[-1].set(0)
    return jax.lax.linalg.tridiagonal_solve(below, a[:, 1], above, a[:, :2] ** 2)


CASES = {
    "eigh": (through_eigh, numbers(4, 4)),
    "svd": (through_svd, numbers(4, 3)),
    "qr of a triangle": (through_qr, np.triu(numbers(4, 3))),
    "tridiagonal": (tridiagonal, numbers(6, 3)),
}
if IS_LONG:
    CASES |= {
        "a stack of eigenvalues": (jnp.linalg.eigvalsh, numbers(2, 3, 3)),
        "equal eigenvalues": (jnp.linalg.eigvalsh, np.eye(3)),
        "tiny entries": (lambda a: through_eigh(a * 1e-200) * 1e200, numbers(40, 40)),
        "singular values": (lambda a: jnp.linalg.svd(a, compute_uv=False), numbers(3, 5)),
        "complex eigh": (lambda a: through_eigh(with_imaginary(a)), numbers(3, 3)),
        "complex svd": (lambda a: through_svd(with_imaginary(a)), numbers(2, 3)),
        "complex qr": (lambda a: through_qr(with_imaginary(a)), numbers(3, 4)),
        "complex tridiagonal": (lambda a: tridiagonal(with_imaginary(a)), numbers(5, 3)),
    }


def exported(function, a):
    return silad.loads(jax.jit(function).lower(a).as_text(), "mlir")["main"]


@pytest.mark.parametrize(("function", "a"), CASES.values(), ids=CASES)
def test_value_and_both_modes(function, a):
    def loss(a):
        return jnp.sin((function(a) * (1 + 2j)).real / 3 + 1).sum()

    with jax.enable_x64():
        f, (value, gradient) = exported(loss, a), jax.value_and_grad(loss)(a)
    got_value, got_gradient = silad.value_and_grad(f)(a)
    direction = np.cos(np.arange(a.size)).reshape(a.shape)
    assert got_value == pytest.approx(float(value), 1e-12)
    np.testing.assert_allclose(got_gradient, gradient, atol=1e-11)
    assert silad.jvp(f, [a], [direction])[1] == pytest.approx(np.vdot(gradient, direction), 1e-10)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (jnp.linalg.svd, "needs `full_matrices=False`"),
        (lambda a: jnp.linalg.qr(a, "complete"), "part of a reduced QR"),
        (lambda a: jnp.linalg.qr(a, "raw"), "part of a reduced QR"),
    ],
)
def test_bases_that_have_no_derivative_are_refused(function, reason):
    a = numbers(4, 3).astype(np.float32)
    with pytest.raises(silad.CompileError, match=rf":\d+:\d+: error: .*{reason}"):
        exported(function, a)(a)
