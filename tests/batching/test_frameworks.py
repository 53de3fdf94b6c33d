"""Jacobians and batched functions as operations of JAX and PyTorch."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import silad

X = np.array([[0.5, -1.0], [2.0, 1.5], [0.0, 3.0]])


@pytest.fixture(scope="module")
def rosenbrock():
    return silad.load(Path(__file__).parents[2] / "examples/rosenbrock.mlir")["rosenbrock"]


def test_a_hessian_in_jax(rosenbrock):
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        hessian = silad.to_jax(silad.hessian(rosenbrock))
        slope = jax.jit(jax.grad(lambda x: hessian(x)[0, 0]))(X[0])
    assert_allclose(slope, [2400 * X[0, 0], -400])


def test_a_batch_in_torch(rosenbrock):
    torch = pytest.importorskip("torch")
    x = torch.tensor(X, requires_grad=True)
    silad.to_torch(silad.vmap(rosenbrock))(x).sum().backward()
    assert_allclose(x.grad[:, 1], 200 * (X[:, 1] - X[:, 0] ** 2))
