"""Blocked products and convolutions, and their adjoints, against NumPy."""

import numpy as np
import pytest

import silad
from tests.contractions.sums import DTYPES, Sum, count_contractions, function_of, whole_numbers

MATRICES = [
    Sum("i,k | k,j | i,j", i=37, j=53, k=29),
    Sum("k,i | k,j | i,j", i=13, j=141, k=19),
    Sum("i,k | j,k | j,i", i=35, j=7, k=263),
    Sum("i,b,k | j,b,k | b,i,j", b=3, i=17, j=33, k=22),
    Sum("l,i,k,m | j,k,n,l | m,j,i,n", i=3, j=5, k=7, l=6, m=4, n=17),
    Sum("i,k,b | k,j,b | i,j,b", i=18, j=19, b=5, k=21),
]
CONVOLUTIONS = [
    Sum("n,h+p,w+q,c | p,q,c,f | n,h,w,f", n=2, h=5, w=7, f=18, p=3, q=2, c=17),
    Sum("n,c,h*2+p*3,w+q | f,c,p,q | n,f,h,w", n=2, f=9, h=3, w=21, c=5, p=2, q=3),
    Sum("n,w+p,g*9+c | p,c,g,f | n,w,g,f", n=2, w=23, g=3, f=11, p=3, c=9),
    Sum("d+o,h+2-p,w+q,c | o,p,q,c,f | d,h,w,f", d=3, h=4, w=9, f=10, o=2, p=3, q=2, c=3),
]
SEVERAL_BLOCKS = [
    Sum("k,i | k,j | i,j", i=1550, j=70, k=5),
    Sum("i,k | j,k | i,j", i=5, j=270, k=515),
]


def shapes_of(sums):
    return [shape for each in sums for shape in each.shapes]


def in_threes(arrays):
    return zip(arrays[::3], arrays[1::3], arrays[2::3])


@pytest.mark.parametrize(("element", "from_zero", "threads"), [("f32", True, 1), ("f64", False, 3)])
def test_strict_sums_are_the_same_to_the_last_bit(element, from_zero, threads):
    sums = [*MATRICES, *CONVOLUTIONS, *SEVERAL_BLOCKS]
    function = silad.loads(function_of(sums, element, from_zero), "mlir", threads=threads)["f"]
    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape).astype(DTYPES[element]) for shape in shapes_of(sums)]
    for each, (x, y, start), result in zip(sums, in_threes(arrays), function(*arrays), strict=True):
        np.testing.assert_array_equal(result, each.added(start * (not from_zero), x, y))
    assert count_contractions(function) == len(sums)


@pytest.mark.parametrize(("element", "sums"), [("f64", MATRICES), ("f32", CONVOLUTIONS)])
def test_both_adjoints(element, sums):
    function = silad.loads(function_of(sums, element), "mlir", fastmath=True)["f"]
    arrays = whole_numbers(shapes_of(sums), element)
    seeds = whole_numbers(shapes_of(sums)[2::3], element, seed=1)
    results, pullback = silad.vjp(function, *arrays)
    adjoints = in_threes(pullback(tuple(seeds)))
    for each, (x, y, start), result, seed, (dx, dy, _) in zip(
        sums, in_threes(arrays), results, seeds, adjoints, strict=True
    ):
        np.testing.assert_array_equal(result, each.added(start, x, y))
        np.testing.assert_array_equal(dx, each.added(0 * x, y, seed, (1, 2, 0)))
        np.testing.assert_array_equal(dy, each.added(0 * y, x, seed, (0, 2, 1)))


def test_sizes_that_only_a_run_tells():
    source = function_of(MATRICES[:1], "f64", from_zero=True, is_static=False)
    function = silad.loads(source, "mlir", threads=2)["f"]
    for i, j, k in [(0, 9, 9), (64, 64, 0), (1, 90, 70), (3, 2, 5), (33, 31, 40), (5, 7000, 9)]:
        x, y, start = whole_numbers([(i, k), (k, j), (i, j)], "f64")
        np.testing.assert_array_equal(function(x, y, start), x @ y)
    with pytest.raises(silad.TrapError, match="do not agree"):
        function(*whole_numbers([(40, 40), (39, 40), (40, 40)], "f64"))
    assert count_contractions(function) == 1


def test_a_discarded_row_adds_nothing_even_if_it_is_not_finite():
    function = silad.loads(function_of(MATRICES[:1], "f64"), "mlir")["f"]
    x, y, start = whole_numbers(MATRICES[0].shapes, "f64")
    (seed,) = whole_numbers([start.shape], "f64", seed=1)
    seed[3], seed[:, 20] = 0, 0
    expected = seed @ y.T, x.T @ seed
    x[3], y[:, 20] = np.inf, np.nan
    adjoints = silad.vjp(function, x, y, start)[1](seed)
    np.testing.assert_array_equal(adjoints[0], expected[0])
    np.testing.assert_array_equal(adjoints[1], expected[1])


def test_the_two_products_of_a_tangent():
    function = silad.loads(function_of(MATRICES[:1], "f32"), "mlir")["f"]
    x, y, start, dx, dy, dstart = whole_numbers(2 * MATRICES[0].shapes, "f32")
    _, tangent = silad.jvp(function, (x, y, start), (dx, dy, dstart))
    np.testing.assert_array_equal(tangent, dstart + dx @ y + x @ dy)
