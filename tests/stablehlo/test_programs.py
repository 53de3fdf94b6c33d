"""StableHLO against NumPy and closed forms."""

import math
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest
from numpy.testing import assert_allclose

import silad

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def programs():
    return silad.load(Path(__file__).with_name("programs.mlir"))


def test_reverse_mode_through_a_loop_that_runs_until_it_converges(programs):
    assert_allclose(silad.value_and_grad(programs["root"])(2.0), (2**0.5, 0.5 / 2**0.5))


def test_a_loop_that_updates_in_a_branch_tapes_no_tensor(programs):
    def chain(x):
        y = x.copy()
        for i in range(1, len(x)):
            y[i] *= y[i - 1] if x[i - 1].real > 1 else 1
        return y

    x = RANDOM.uniform(0.8, 1.3, 40)
    value, pullback = silad.vjp(programs["chain"], x)
    assert_allclose(value, chain(x))
    slopes = [chain(x + 1e-30j * unit).imag.sum() / 1e-30 for unit in np.eye(40)]
    assert_allclose(pullback(np.ones(40))[0], slopes)
    text = silad.grad(programs["chain_total"]).ir("differentiated")
    writes = [line for line in text.splitlines() if "ad.write" in line]
    assert writes
    assert not any("tensor<40xf64>" in line for line in writes)


def test_batched_product(programs):
    a, b, seed = (RANDOM.normal(size=shape) for shape in ((2, 3, 4), (4, 2, 5), (2, 3, 5)))
    value, pullback = silad.vjp(programs["product"], a, b)
    by_a, by_b = pullback(seed)
    assert_allclose(value, np.einsum("nik,knj->nij", a, b))
    assert_allclose(by_a, np.einsum("nij,knj->nik", seed, b))
    assert_allclose(by_b, np.einsum("nik,nij->knj", a, seed))


def test_convolution_with_a_reversed_window(programs):
    x, w, dw = (RANDOM.normal(size=(1, 1, n)) for n in (12, 3, 3))
    for found, kernel in zip(silad.jvp(programs["filter"], (x, w), (None, dw)), (w, dw)):
        assert_allclose(found.ravel(), np.convolve(x.ravel(), kernel.ravel())[::2])


def test_sort_is_stable_and_windows_accumulate(programs):
    x = np.array([3.0, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5])
    value, pullback = silad.vjp(programs["sorted_sums"], x)
    assert_allclose(value, np.sort(x).cumsum())
    assert_allclose(pullback(np.ones(11))[0], 11 - np.argsort(np.argsort(x, stable=True)))


def test_a_scatter_drops_what_is_out_of_range(programs):
    x, indices = RANDOM.normal(size=10), np.array([0, 9, 9, -1, 10, 4, 4, 4, 99], np.int32)
    factors = 1 + np.bincount([0, 9, 9, 4, 4, 4])
    value, pullback = silad.vjp(programs["gather_scatter"], x, indices)
    assert_allclose(value, factors * x)
    assert_allclose(pullback(np.ones(10))[0], factors)


def test_integer_results_that_c_leaves_undefined(programs):
    x, y = np.array([7, -128, -7], np.int8), np.array([0, -1, 2], np.int8)
    results = programs["integers"](x, y, np.array([-3, 2.9, 1e9, np.nan], np.float32))
    expected = [[-1, -128, -3], [7, 0, -1], [7, -1, -2], [0, 2, 255, 0]]
    assert [result.tolist() for result in results] == expected


def test_second_derivative_of_erf_inv(programs):
    curvature = silad.value_and_grad(silad.grad(programs["erf_inv"]))
    for x in (1e-9, -0.4, 0.9, 1 - 2.0**-40):
        y = x * math.pi**0.5 / 2 if x == 1e-9 else -NormalDist().inv_cdf((1 - x) / 2) / 2**0.5
        slope = math.pi**0.5 / 2 * math.exp(y * y)
        assert_allclose(curvature(x), (slope, 2 * y * slope**2), rtol=1e-12)


def test_digamma_on_both_sides_of_zero(programs):
    digamma, at_half = silad.value_and_grad(programs["digamma"]), -np.euler_gamma - math.log(4)
    assert_allclose(digamma(1.0), (-np.euler_gamma, math.pi**2 / 6), rtol=1e-14)
    assert_allclose(digamma(-0.5), (at_half + 2, math.pi**2 / 2 + 4), rtol=1e-13)


def test_logaddexp_is_smooth_at_a_tie(programs):
    curvature = silad.value_and_grad(silad.grad(programs["logaddexp"]))
    for a in (-1.0, 0.0, 2.0):
        share = 1 / (1 + math.exp(-a))
        assert_allclose(curvature(a, 0.0), (share, share * (1 - share)))


def test_a_squared_size_is_smooth_at_zero(programs):
    curvature = silad.value_and_grad(silad.grad(programs["squared_sizes"]))
    assert [curvature(x) for x in (0.0, -2.0)] == [(0, 6), (-12, 6)]
