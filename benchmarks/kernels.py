"""The kernels as loops, with their inputs. Each is differentiated with respect to `wrt`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.loops import Matrix, Vector, cos, exp, log, sin, sqrt, tanh, zeros


@dataclass(frozen=True)
class Kernel:
    loops: Callable
    inputs: tuple
    """A tuple stands for a random array of that shape."""
    wrt: tuple[int, ...]

    def arguments(self) -> list:
        random = np.random.default_rng(0)
        return [random.uniform(-0.5, 0.5, x) if isinstance(x, tuple) else x for x in self.inputs]


KERNELS: dict[str, Kernel] = {}


def kernel(*inputs, wrt: tuple[int, ...]):
    def register(loops: Callable) -> Callable:
        KERNELS[loops.__name__] = Kernel(loops, inputs, wrt)
        return loops

    return register


@kernel((48, 40), (48,), (10, 48), (500, 40), wrt=(0, 1, 2))
def classifier(w: Matrix, b: Vector, v: Matrix, x: Matrix):
    """Cross-entropy of a network with one rectified hidden layer."""
    hidden = zeros(w.shape[0])
    score = zeros(v.shape[0])
    loss = 0.0
    for i in range(x.shape[0]):
        for r in range(w.shape[0]):
            s = b[r]
            for j in range(w.shape[1]):
                s += w[r, j] * x[i, j]
            hidden[r] = max(s, 0.0)
        for c in range(v.shape[0]):
            s = 0.0
            for r in range(w.shape[0]):
                s += v[c, r] * hidden[r]
            score[c] = s
        mass = 0.0
        for c in range(v.shape[0]):
            mass += exp(score[c])
        loss += log(mass) - score[i % v.shape[0]]
    return loss


@kernel((96, 32), (96, 32), (96, 32), wrt=(0, 1, 2))
def attention(q: Matrix, k: Matrix, v: Matrix):
    """Squared norm of the output of one attention head."""
    weight = zeros(k.shape[0])
    total = 0.0
    for i in range(q.shape[0]):
        top = -1e300
        for j in range(k.shape[0]):
            s = 0.0
            for a in range(q.shape[1]):
                s += q[i, a] * k[j, a]
            weight[j] = s
            top = max(top, s)
        mass = 0.0
        for j in range(k.shape[0]):
            weight[j] = exp(weight[j] - top)
            mass += weight[j]
        for a in range(v.shape[1]):
            s = 0.0
            for j in range(k.shape[0]):
                s += weight[j] * v[j, a]
            total += s * s / (mass * mass)
    return total


@kernel((120, 120), (5, 5), wrt=(0, 1))
def convolution(image: Matrix, taps: Matrix):
    """Sum of a filtered image after a nonlinearity."""
    total = 0.0
    for y in range(image.shape[0] - taps.shape[0] + 1):
        for x in range(image.shape[1] - taps.shape[1] + 1):
            s = 0.0
            for a in range(taps.shape[0]):
                for b in range(taps.shape[1]):
                    s += taps[a, b] * image[y + a, x + b]
            total += tanh(s)
    return total


@kernel((96, 96), (96, 96), wrt=(0, 1))
def product(a: Matrix, b: Matrix):
    """Squared norm of a matrix product."""
    c = zeros(a.shape[0], b.shape[1])
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    total = 0.0
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total += c[i, j] * c[i, j]
    return total


@kernel((48, 48), (48,), (300,), wrt=(0, 1))
def recurrent(w: Matrix, u: Vector, signal: Vector):
    """Prediction error of an Elman network along one sequence."""
    n = w.shape[0]
    state = zeros(n)
    following = zeros(n)
    loss = 0.0
    for t in range(signal.shape[0] - 1):
        for r in range(n):
            s = 0.0
            for j in range(n):
                s += w[r, j] * state[j]
            following[r] = tanh(0.3 * s + u[r] * signal[t])
        for r in range(n):
            state[r] = following[r]
        miss = state[0] - signal[t + 1]
        loss += miss * miss
    return loss


@kernel((64, 64), (64, 64), 60, wrt=(0, 1))
def wave(start: Matrix, speed: Matrix, steps: int):
    """Energy of a membrane after leapfrog steps of a five-point stencil."""
    n = start.shape[0]
    u = zeros(n, n)
    v = zeros(n, n)
    for y in range(n):
        for x in range(n):
            u[y, x] = start[y, x]
    for _ in range(steps):
        for y in range(1, n - 1):
            for x in range(1, n - 1):
                around = u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1]
                v[y, x] += (0.2 + 0.1 * speed[y, x]) * (around - 4.0 * u[y, x])
        for y in range(1, n - 1):
            for x in range(1, n - 1):
                u[y, x] += v[y, x]
    total = 0.0
    for y in range(n):
        for x in range(n):
            total += u[y, x] * u[y, x]
    return total


@kernel((400, 3), wrt=(0,))
def cluster(position: Matrix):
    """Softened Lennard-Jones energy of all pairs of atoms."""
    energy = 0.0
    for i in range(position.shape[0]):
        for j in range(i + 1, position.shape[0]):
            dx = position[i, 0] - position[j, 0]
            dy = position[i, 1] - position[j, 1]
            dz = position[i, 2] - position[j, 2]
            near = 1.0 / (dx * dx + dy * dy + dz * dz + 0.8)
            sixth = near * near * near
            energy += sixth * (sixth - 1.0)
    return energy


@kernel((128, 128), wrt=(0,))
def cholesky(a: Matrix):
    """Log-determinant of a symmetric matrix with a heavy diagonal, factored row by row."""
    n = a.shape[0]
    factor = zeros(n, n)
    total = 0.0
    for i in range(n):
        for j in range(i):
            s = a[i, j]
            for k in range(j):
                s -= factor[i, k] * factor[j, k]
            factor[i, j] = s / factor[j, j]
        pivot = a[i, i] + float(n)
        for k in range(i):
            pivot -= factor[i, k] * factor[i, k]
        factor[i, i] = sqrt(pivot)
        total += log(pivot)
    return total


@kernel((128, 128), wrt=(0,))
def lu(a: Matrix):
    """Log-determinant of a matrix with a heavy diagonal, by elimination in place."""
    n = a.shape[0]
    u = zeros(n, n)
    for i in range(n):
        for j in range(n):
            u[i, j] = a[i, j]
        u[i, i] += float(n)
    for k in range(n):
        for i in range(k + 1, n):
            u[i, k] /= u[k, k]
            for j in range(k + 1, n):
                u[i, j] -= u[i, k] * u[k, j]
    total = 0.0
    for i in range(n):
        total += log(u[i, i])
    return total


@kernel((24,), (24,), (4000,), (4000,), wrt=(0, 1))
def spectrum(amplitude: Vector, frequency: Vector, time: Vector, sample: Vector):
    """Robust error of a sum of sinusoids."""
    total = 0.0
    for i in range(time.shape[0]):
        miss = -sample[i]
        for k in range(amplitude.shape[0]):
            miss += amplitude[k] * sin(50.0 * frequency[k] * time[i])
        total += sqrt(1.0 + miss * miss)
    return total


@kernel(0.1, 0.15, 0.8, (20000,), wrt=(0, 1, 2))
def volatility(floor: float, shock: float, memory: float, change: Vector):
    """Negative log-likelihood of a GARCH(1, 1) model."""
    variance = 1.0
    total = 0.0
    for t in range(change.shape[0]):
        square = change[t] * change[t]
        total += log(variance) + square / variance
        variance = floor + shock * square + memory * variance
    return total


@kernel(0.3, 0.2, 0.5, 20000, wrt=(0, 1, 2))
def oscillator(start: float, damping: float, drive: float, steps: int):
    """A driven Duffing oscillator under semi-implicit Euler steps."""
    x = start
    v = 0.0
    for t in range(steps):
        v += 0.001 * (x - x * x * x - damping * v + drive * cos(0.0012 * float(t)))
        x += 0.001 * v
    return x * x + v * v
