"""Values and gradients of vectorized loops against the same loops run by Python."""

from functools import cache

import numpy as np
import pytest

import silad
from benchmarks.kernels import KERNELS
from benchmarks.loops import Vector, definition, exp, log, parameters, sin, sqrt, tanh, zeros
from benchmarks.to_mlir import to_mlir

# Empty, less than a register, around one block of lanes, and more than one strip.
SIZES = [(0, 3), (3, 0), (1, 1), (5, 2), (8, 8), (16, 5), (17, 13), (37, 11), (11, 37), (263, 2)]
PROGRAMS = {}


def program(loops):
    PROGRAMS[loops.__name__] = loops
    return loops


@program
def horner(a: Vector, b: Vector, n: int, m: int):
    total = 0.0
    for i in range(n):
        p = 0.0
        for j in range(m):
            p = p * a[i] + b[j]
        total -= p * p
    return total


@program
def rows_used_many_times(a: Vector, b: Vector, n: int, m: int):
    scratch = zeros(m)
    total = 0.0
    for i in range(n):
        for r in range(m):
            s = 0.0
            for j in range(m):
                s += b[r * m + j] * a[i * m + j]
            scratch[r] = tanh(s)
        for r in range(m):
            for j in range(r):
                total += scratch[r] * scratch[j]
    return total


@program
def branches(a: Vector, b: Vector, n: int, m: int):
    total = 0.0
    for i in range(n):
        s = 0.0
        for j in range(m):
            if i >= j:
                s += a[i - j] * b[j]
        if s > 0.0:
            total += sqrt(s) * b[m - 1]
        else:
            total += sin(s)
    return total


@program
def stencil(a: Vector, b: Vector, n: int, m: int):
    u = zeros(n)
    change = zeros(n)
    for _ in range(m):
        for i in range(2, n - 1):
            change[i] = b[i] * (u[i - 2] - 0.5 * u[i] + u[i + 1]) + a[i]
        for i in range(2, n - 1):
            u[i] += 0.3 * change[i]
    total = 0.0
    for i in range(n):
        total += u[i] * a[i]
    return total


@program
def dependent_cells(a: Vector, b: Vector, n: int, m: int):
    u = zeros(n + 3)
    for i in range(n):
        u[i + 3] = u[i] * b[i] + a[i]
    for i in range(n):
        u[i] = u[i + 1] * u[n // 2] + b[i]
    total = 0.0
    for i in range(n):
        total += u[i] * a[n - 1 - i]
    return total


@program
def overlapping_rows(a: Vector, b: Vector, n: int, m: int):
    u = zeros(n * m + 1)
    for i in range(n):
        for j in range(m + 1):
            u[i * m + j] = exp(-u[i * m + j] * u[i * m + j]) * a[i] + b[j]
    total = 0.0
    for i in range(n * m):
        total += u[i] * u[i]
    return total


@program
def colliding_sums(a: Vector, b: Vector, n: int, m: int):
    bins = zeros(3)
    for i in range(1, n, 2):
        bins[i * i % 3] += exp(a[i]) * b[i // 4]
    return bins[0] * bins[1] + bins[2]


@program
def pairs(a: Vector, b: Vector, n: int, m: int):
    total = 0.0
    for i in range(n // 4):
        for j in range(i):
            total += b[i] * b[j] / (1.5 + a[2 * i] * a[2 * j + 1])
    return total


@program
def extrema(a: Vector, b: Vector, n: int, m: int):
    top = b[0]
    for i in range(n):
        top = max(top, a[i])
    bottom = b[1]
    for i in range(1, m):
        bottom = min(-a[i], bottom)
    mass = 1.0
    for i in range(n):
        mass += exp(a[i] - top)
    return log(mass) * bottom


@program
def recurrence_between_functions(a: Vector, b: Vector, n: int, m: int):
    level = 1.0
    total = 0.0
    for i in range(n):
        level = 0.5 * level + exp(a[i])
        total += log(level) * b[i]
    return total


@program
def repeated_products(a: Vector, b: Vector, n: int, m: int):
    state = zeros(m)
    following = zeros(m)
    for t in range(n):
        for r in range(m):
            s = a[t]
            for j in range(m):
                s += b[r * m + j] * state[j]
            following[r] = tanh(0.4 * s)
        for r in range(m):
            state[r] = following[r]
    total = 0.0
    for r in range(m):
        total += state[r] * float(r)
    return total


@program
def filters(a: Vector, b: Vector, n: int, m: int):
    total = 0.0
    for i in range(n):
        ahead = 0.0
        for k in range(m):
            ahead += b[k] * a[i + k]
        behind = 0.0
        for k in range(m):
            behind += b[k] * a[i + m - k]
        total += ahead * behind
    return total


@program
def boundaries(a: Vector, b: Vector, n: int, m: int):
    total = 0.0
    for i in range(n):
        total += a[(i + 2) % n] * a[(i + n - 1) % n] * b[max(i - 1, 0)] * b[min(i + 1, n - 1)]
        if i > 1:
            total += a[i - 2] * a[i]
        total += b[i] if i != n - 1 else a[0]
    return total


@program
def function_between_products(a: Vector, b: Vector, n: int, m: int):
    total = 0.0
    for i in range(n):
        s = 0.0
        for j in range(m):
            s += b[j] * a[i * m + j]
        total += log(1.0 + exp(s))
    return total


@program
def updates_of_rows(a: Vector, b: Vector, n: int, m: int):
    c = zeros(n * m)
    for i in range(n):
        for k in range(m):
            for j in range(m):
                c[i * m + j] += a[i * m + k] * b[k * m + j]
    total = 0.0
    for i in range(n * m):
        total += c[i] * c[i]
    return total


@program
def rows_that_may_overlap(a: Vector, b: Vector, n: int, m: int):
    u = zeros(n + m)
    for i in range(n + m):
        u[i] = a[i]
    for i in range(n):
        u[i + m] -= u[i] * b[i]
    total = 0.0
    for i in range(n + m):
        total += u[i] * b[i]
    return total


def scalar_recurrence(x: float, rate: float, floor: float, data: Vector, n: int):
    for i in range(n):
        x = x * rate + data[i]
        if x < floor:
            x = sqrt(x * x + floor * floor)
    return x


def discarded_infinity(x: float, y: float, n: int):
    unused = x
    for _ in range(n):
        unused = sqrt(unused * unused)
        y = y * y + (unused if unused > 0.0 else x)
    return y


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loops")

    @cache
    def load(loops, fastmath, real="f64", threads=1):
        path = folder / f"{loops.__name__}_{real}.mlir"
        path.write_text(to_mlir(loops, real))
        return silad.load(path, fastmath=fastmath, threads=threads)[loops.__name__]

    return load


def check(loops, derivative, arguments, wrt, tolerance=1e-10):
    """Compares the value and one random directional derivative with the complex step."""
    random = np.random.default_rng(1)
    directions = {i: random.normal(size=np.shape(arguments[i])) for i in wrt}
    stepped = [x + 1e-30j * directions[i] if i in wrt else x for i, x in enumerate(arguments)]
    expected = complex(loops(*stepped))
    value, gradients = derivative(*arguments)
    slope = sum(np.sum(gradient * directions[i]) for i, gradient in zip(wrt, gradients))
    assert value == pytest.approx(expected.real, rel=tolerance, abs=tolerance)
    assert slope == pytest.approx(expected.imag * 1e30, rel=tolerance, abs=tolerance)


def arrays(n, m, dtype=np.float64):
    return np.random.default_rng(n).uniform(-0.9, 0.9, (2, (n + m + 1) * (m + 2))).astype(dtype)


@pytest.mark.parametrize("name", PROGRAMS)
def test_gradient(compiled, name):
    derivative = silad.value_and_grad(compiled(PROGRAMS[name], True), argnums=(0, 1))
    for n, m in SIZES:
        check(PROGRAMS[name], derivative, [*arrays(n, m), n, m], (0, 1))


@pytest.mark.parametrize("loops", [horner, branches, stencil])
def test_gradient_in_single_precision(compiled, loops):
    derivative = silad.value_and_grad(compiled(loops, True, "f32"), argnums=(0, 1))
    for n, m in SIZES:
        check(loops, derivative, [*arrays(n, m, np.float32), n, m], (0, 1), tolerance=2e-4)


@pytest.mark.parametrize("loops", [horner, stencil, pairs, overlapping_rows])
def test_strict_values_are_exact(compiled, loops):
    derivative = silad.value_and_grad(compiled(loops, False), argnums=(0, 1))
    for n, m in SIZES:
        arguments = [*arrays(n, m), n, m]
        check(loops, derivative, arguments, (0, 1))
        assert derivative(*arguments)[0] == compiled(loops, False)(*arguments)
        if loops is not overlapping_rows:  # NumPy's exp is not the C library's.
            assert derivative(*arguments)[0] == loops(*arguments)


@pytest.mark.parametrize("name", ["classifier", "attention", "convolution", "product", "wave"])
def test_benchmark_kernel(compiled, name):
    kernel = KERNELS[name]
    smaller = {96: 19, 500: 21, 120: 23, 64: 13, 60: 3, 48: 7, 40: 6, 32: 5}
    random = np.random.default_rng(0)
    arguments = [
        smaller[x] if kind == "int" else random.uniform(-1, 1, [smaller.get(k, k) for k in x])
        for x, kind in zip(kernel.inputs, parameters(definition(kernel.loops)).values())
    ]
    derivative = silad.value_and_grad(compiled(kernel.loops, True), argnums=kernel.wrt)
    check(kernel.loops, derivative, arguments, kernel.wrt)


@pytest.mark.parametrize("fastmath", [False, True])
def test_directions_in_lanes(compiled, fastmath):
    derivative = silad.value_and_grad(compiled(scalar_recurrence, fastmath), argnums=(0, 1, 2))
    assert "ad.reserve" not in derivative.ir("optimized")
    for n in (0, 1, 40):
        check(scalar_recurrence, derivative, [0.3, 0.9, -0.2, arrays(n, 0)[0], n], (0, 1, 2))


def test_speculation_falls_back_to_guarded_products(compiled):
    derivative = silad.grad(compiled(discarded_infinity, False), argnums=(0, 1))
    # (y² + x)² + x, while the slope of the square root that is not chosen is infinite.
    assert derivative(0.0, 2.0, 2) == (9.0, 32.0)


@pytest.mark.parametrize(
    ("loops", "fastmath", "threads"),
    [(rows_used_many_times, True, 3), (pairs, True, 2), (horner, False, 2), (extrema, True, 2)],
)
def test_threads(compiled, loops, fastmath, threads):
    derivative = silad.value_and_grad(compiled(loops, fastmath, threads=threads), argnums=(0, 1))
    assert "ad.fork" in derivative.ir("optimized")
    for n, m in [*SIZES, (701, 3)]:
        arguments = [*arrays(n, m), n, m]
        check(loops, derivative, arguments, (0, 1))
    value, gradient = derivative(*arguments)
    for _ in range(10):
        np.testing.assert_equal(derivative(*arguments), (value, gradient))
    if not fastmath:
        assert value == loops(*arguments)


def discarded_in_an_array(x: Vector):
    total = 0.0
    for i in range(x.shape[0]):
        total += sqrt(x[i]) if x[i] > 0.0 else 3.0 * x[i]
    return total


@pytest.mark.parametrize("fastmath", [False, True])
def test_speculation_looks_into_arrays(compiled, fastmath):
    derivative = silad.grad(compiled(discarded_in_an_array, fastmath))
    x = np.full(21, 4.0)
    np.testing.assert_array_equal(derivative(x), [0.25] * 21)
    x[[3, 20]] = 0.0, -1.0
    np.testing.assert_array_equal(derivative(x), np.where(x > 0, 0.25, 3.0))


def gathered(x: Vector, n: int):
    total = 0.0
    for i in range(n):
        total += exp(x[i * i % 23])
    return total


def test_index_out_of_range_in_one_lane(compiled):
    derivative, x = silad.grad(compiled(gathered, True)), np.zeros(10)
    assert "vector.reduction <and>" in derivative.ir("optimized")
    # The idle lanes after the fourth would be out of range.
    np.testing.assert_array_equal(derivative(x, 4), [1, 1, 0, 0, 1, 0, 0, 0, 0, 1])
    with pytest.raises(silad.TrapError):
        derivative(x, 5)


def known_counts(x: Vector):
    total = 0.0
    for i in range(0, 31, 2):
        total += exp(x[i])
    for i in range(3, 16):
        total += sin(x[i])
    return total


def test_range_that_ends_between_two_steps(compiled):
    x = np.linspace(0, 1, 31)
    assert compiled(known_counts, True)(x) == pytest.approx(known_counts(x), rel=1e-14)


def guarded_remainder(x: Vector, m: int):
    total = 0.0
    for i in range(x.shape[0]):
        term = exp(x[i])
        if x[i] > 0.0:
            term = term * float(i % m)
        total += term
    return total


def test_no_lane_divides_by_zero_in_a_branch_that_none_takes(compiled):
    f = compiled(guarded_remainder, True)
    assert "vector<" in f.ir("optimized")
    assert f(-np.ones(40), 0) == pytest.approx(40 / np.e)
