"""Sums of products in plain loops, against the same loops run by Python."""

import numpy as np
import pytest

import silad
from benchmarks.loops import Matrix, Vector, tanh, zeros
from benchmarks.to_mlir import to_mlir
from tests.contractions.sums import count_contractions
from tests.long_runs import long


def layer(a: Vector, b: Vector, m: int, n: int, k: int):
    """The sums start from a bias, and nothing stores them."""
    total = 0.0
    for i in range(m):
        for j in range(n):
            s = b[n * k + j]
            for p in range(k):
                s += a[i * k + p] * b[j * k + p]
            total += s * s
    return total


def by_rows(a: Vector, b: Vector, m: int, n: int, k: int):
    """One factor is computed, the other read backwards, and the loops do not start at zero."""
    c = zeros(m * n)
    for i in range(1, m):
        for p in range(2, k):
            x = a[p * m + i] * a[i]
            for j in range(n):
                c[i * n + j] += x * b[(k - 1 - p) * n + j]
    total = 0.0
    for i in range(m * n):
        total += c[i] * c[i]
    return total


def convolution(a: Vector, b: Vector, m: int, n: int, k: int):
    c = zeros(m, n)
    for i in range(m):
        for j in range(n):
            for tap in range(k // 8):
                for p in range(k // 3):
                    c[i, j] += a[(i + tap) * (k // 3) + p] * b[(tap * (k // 3) + p) * n + j]
    total = 0.0
    for i in range(m):
        for j in range(n):
            total += c[i, j] * c[i, j]
    return total


def rectified(a: Vector, b: Vector, m: int, n: int, k: int):
    """The sums are kept in their cells, and many of their adjoints are zero."""
    c = zeros(m, n)
    for i in range(m):
        for j in range(n):
            for p in range(k):
                c[i, j] += a[i * k + p] * b[p * n + j]
    total = 0.0
    for i in range(m):
        for j in range(n):
            if c[i, j] > 0.0:
                total += c[i, j] * c[i, j]
    return total


def gram(a: Vector, b: Vector, m: int, n: int, k: int):
    """Both adjoints go to one buffer, beside that of a term outside the sum."""
    total = 0.0
    for i in range(m):
        for j in range(n):
            s = 0.0
            for p in range(k):
                s += a[i * k + p] * a[j * k + p]
            total += tanh(s * 0.01) * a[i] * b[j]
    return total


def batched(a: Vector, b: Vector, m: int, n: int, k: int):
    total = 0.0
    for item in range(k // 16):
        for i in range(m):
            for j in range(n):
                s = 1.5
                for p in range(k):
                    s += a[item * 7 + i * k + p] * b[item * 9 + p * n + j]
                total += s * s
    return total


def recurrent(a: Vector, b: Vector, m: int, n: int, k: int):
    """Each row is made from the one before, so this is no product of matrices."""
    c = zeros(m + 1, n)
    for j in range(n):
        c[0, j] = a[j]
    for i in range(m):
        for j in range(n):
            for p in range(n):
                c[i + 1, j] += c[i, p] * b[p * n + j]
    return c[m, 0]


def watched(a: Vector, b: Vector, m: int, n: int, k: int):
    """The nest reads its sums before they are whole."""
    c = zeros(m, n)
    total = 0.0
    for p in range(k):
        for i in range(m):
            for j in range(n):
                c[i, j] += a[i * k + p] * b[p * n + j]
        total += c[1, 2]
    return total


def overlapping(a: Vector, b: Vector, m: int, n: int, k: int):
    """Rows of the result share cells, whose sums must keep their order."""
    c = zeros(m + n)
    for p in range(k):
        for i in range(m):
            for j in range(n):
                c[i + j] += a[i * k + p] * b[p * n + j]
    return c[m] * c[n]


def triangular(a: Vector, b: Vector, m: int, n: int, k: int):
    total = 0.0
    for i in range(m):
        for j in range(n):
            s = 0.0
            for p in range(i):
                s += a[i * k + p] * b[p * n + j]
            total += s * s
    return total


def product(a: Matrix, b: Matrix, k: int):
    total = 0.0
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            s = 0.0
            for p in range(k):
                s += a[i, p] * b[p, j]
            total += s * s
    return total


def loaded(loops, **options):
    return silad.loads(to_mlir(loops), "mlir", **options)[loops.__name__]


@pytest.mark.parametrize(
    ("loops", "products"),
    [
        (layer, 3),
        *(
            pytest.param(loops, 3, marks=long)
            for loops in (by_rows, rectified, convolution, gram, batched)
        ),
    ],
)
def test_value_and_gradient(loops, products):
    function = silad.value_and_grad(loaded(loops), (0, 1))
    a, b, da, db = np.random.default_rng(0).uniform(-1, 1, (4, 2400))
    for sizes in [(0, 5, 3), (3, 2, 4), (37, 35, 41)]:
        value, (a_slope, b_slope) = function(a, b, *sizes)
        expected = loops(a + 1e-30j * da, b + 1e-30j * db, *sizes) + 0j
        assert value == pytest.approx(expected.real, rel=0 if loops is not gram else 1e-13, abs=0)
        assert a_slope @ da + b_slope @ db == pytest.approx(expected.imag * 1e30, rel=1e-11)
    assert count_contractions(function) >= products


@pytest.mark.parametrize("loops", [recurrent, watched, overlapping, triangular])
def test_loops_that_only_look_like_a_product_stay(loops):
    assert count_contractions(loaded(loops)) == 0


def test_a_long_nest_runs_in_strips_and_an_index_out_of_range_traps():
    function = loaded(product, threads=2)
    random = np.random.default_rng(0)
    a, b = (random.integers(-3, 4, shape).astype(float) for shape in [(301, 9), (9, 2003)])
    assert function(a, b, 9) == ((a @ b) ** 2).sum()
    with pytest.raises(silad.TrapError, match="out of"):
        function(a, b, 10)
    assert count_contractions(function) == 1
