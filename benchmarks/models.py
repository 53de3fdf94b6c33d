"""Array programs as users of JAX write them, with the shapes of their arguments."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax


class Model(NamedTuple):
    function: Callable
    shapes: tuple[tuple[int, ...], ...]
    dtype: str
    derivative: str
    wrt: int | tuple[int, ...]


MODELS: dict[str, Model] = {}


def model(*shapes, wrt, dtype="float32", derivative="value_and_grad"):
    def register(function: Callable) -> Callable:
        MODELS[function.__name__] = Model(function, shapes, dtype, derivative, wrt)
        return function

    return register


@model((600, 784), (600,), (300, 600), (10, 300), (250, 784), wrt=(0, 1, 2, 3))
def dense(w, b, u, v, x):
    """Weights as PyTorch lays them out, and sizes that no block divides."""
    scores = jnp.tanh(jax.nn.relu(0.1 * x @ w.T + b) @ u.T * 0.1) @ v.T
    return -jnp.mean(jax.nn.log_softmax(scores)[:, 0])


@model((32, 16, 3, 3), (48, 32, 3, 3), (16, 16, 28, 28), wrt=(0, 1))
def images(first, second, x):
    """Two padded convolutions with channels first, the second with a stride."""
    hidden = jax.nn.relu(lax.conv(x, first, (1, 1), "SAME"))
    return jnp.mean(lax.conv(hidden, second, (2, 2), "SAME") ** 2)


@model((4, 3, 96, 96), (4, 96, 384), (4, 384, 96), (160, 96), wrt=(0, 1, 2))
def decoder(projections, widen, narrow, x):
    """Four blocks of causal attention with three heads."""

    def normal(x):
        return x * lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-5)

    past = jnp.tri(len(x), dtype=bool)
    for p, up, down in zip(projections, widen, narrow):
        q, k, v = ((0.2 * normal(x) @ w).reshape(-1, 3, 32).swapaxes(0, 1) for w in p)
        weights = jax.nn.softmax(jnp.where(past, q @ k.mT / 6, -1e9))
        x = x + (weights @ v).swapaxes(0, 1).reshape(x.shape)
        x = x + 0.1 * jax.nn.silu(0.2 * normal(x) @ up) @ down
    return jnp.mean(jnp.sin(x))


@model((3, 64, 64), (3, 64, 16), (200, 32, 16), wrt=(0, 1))
def gated(w, u, inputs):
    """A gated recurrent unit along 200 steps, on a batch of 32."""

    def step(h, x):
        keep, reset = (jax.nn.sigmoid(0.2 * h @ w[k].T + x @ u[k].T) for k in (0, 1))
        return keep * h + (1 - keep) * jnp.tanh(0.2 * (reset * h) @ w[2].T + x @ u[2].T), None

    return jnp.sum(lax.scan(step, jnp.zeros((32, 64), inputs.dtype), inputs)[0] ** 2)


@model((120,), (300, 120), wrt=0, dtype="float64", derivative="jacfwd")
def residuals(p, design):
    return jnp.exp(0.1 * design @ p) - jnp.sin(design @ p**2)


@model((400,), (256, 400), (40, 256), wrt=0, dtype="float64", derivative="jacrev")
def saliency(x, w, v):
    return jax.nn.softmax(v @ jnp.tanh(0.2 * w @ x))


@model((150,), (800, 150), wrt=0, dtype="float64", derivative="hessian")
def poisson(w, x):
    return jnp.sum(jnp.exp(0.3 * x @ w) - x @ w) + jnp.sum(jnp.diff(w) ** 2)
