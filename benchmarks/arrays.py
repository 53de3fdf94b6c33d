"""The kernels as a user of JAX would write them: on whole arrays, with `scan` for recurrences."""

import jax
import jax.numpy as jnp
from jax import lax


def classifier(w, b, v, x):
    score = jax.nn.relu(x @ w.T + b) @ v.T
    rows = jnp.arange(len(x))
    return jnp.sum(jnp.log(jnp.exp(score).sum(1)) - score[rows, rows % len(v)])


def attention(q, k, v):
    return jnp.sum((jax.nn.softmax(q @ k.T) @ v) ** 2)


def convolution(image, taps):
    return jnp.sum(jnp.tanh(jax.scipy.signal.correlate2d(image, taps, mode="valid")))


def product(a, b):
    return jnp.sum((a @ b) ** 2)


def recurrent(w, u, signal):
    def step(state, sample):
        state = jnp.tanh(0.3 * (w @ state) + u * sample)
        return state, state[0]

    _, predicted = lax.scan(step, jnp.zeros(len(w)), signal[:-1])
    return jnp.sum((predicted - signal[1:]) ** 2)


def wave(start, speed, steps):
    def step(state, _):
        u, v = state
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        v += (0.2 + 0.1 * speed[1:-1, 1:-1]) * (around - 4 * u[1:-1, 1:-1])
        return (u + jnp.pad(v, 1), v), None

    (u, _), _ = lax.scan(step, (start, jnp.zeros_like(start[1:-1, 1:-1])), length=steps)
    return jnp.sum(u**2)


def cluster(position):
    squares = sum((axis[:, None] - axis) ** 2 for axis in position.T)
    sixth = (squares + 0.8) ** -3
    return jnp.sum(jnp.triu(sixth * (sixth - 1), 1))


def cholesky(a):
    symmetric = jnp.tril(a) + jnp.tril(a, -1).T + len(a) * jnp.eye(len(a))
    return 2 * jnp.sum(jnp.log(jnp.diag(jnp.linalg.cholesky(symmetric))))


def lu(a):
    return jnp.linalg.slogdet(a + len(a) * jnp.eye(len(a)))[1]


def spectrum(amplitude, frequency, time, sample):
    miss = jnp.sin(jnp.outer(time, 50 * frequency)) @ amplitude - sample
    return jnp.sum(jnp.sqrt(1 + miss**2))


def volatility(floor, shock, memory, change):
    squares = change**2
    _, variance = lax.scan(lambda v, square: (floor + shock * square + memory * v, v), 1.0, squares)
    return jnp.sum(jnp.log(variance) + squares / variance)


def oscillator(start, damping, drive, steps):
    def step(state, force):
        x, v = state
        v += 0.001 * (x - x**3 - damping * v + force)
        return (x + 0.001 * v, v), None

    (x, v), _ = lax.scan(step, (start, 0.0), drive * jnp.cos(0.0012 * jnp.arange(steps)))
    return x**2 + v**2
