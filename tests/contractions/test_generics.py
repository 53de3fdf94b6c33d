"""Blocked products and convolutions, and their adjoints, against NumPy."""

import numpy as np
import pytest

import silad
from tests.contractions.sums import (
    CONVOLUTIONS,
    DTYPES,
    MATRICES,
    SEVERAL_BLOCKS,
    Sum,
    count_contractions,
    function_of,
    in_threes,
    shapes_of,
    whole_numbers,
)
from tests.long_runs import long


@pytest.mark.parametrize(
    ("element", "from_zero", "threads"),
    [("f32", True, 1), pytest.param("f64", False, 3, marks=long)],
)
def test_strict_sums_are_the_same_to_the_last_bit(element, from_zero, threads):
    sums = [*MATRICES, *CONVOLUTIONS, *SEVERAL_BLOCKS]
    function = silad.loads(function_of(sums, element, from_zero), "mlir", threads=threads)["f"]
    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape).astype(DTYPES[element]) for shape in shapes_of(sums)]
    for each, (x, y, start), result in zip(sums, in_threes(arrays), function(*arrays), strict=True):
        np.testing.assert_array_equal(result, each.added(start * (not from_zero), x, y))
    assert count_contractions(function) == len(sums)


@pytest.mark.parametrize(
    ("element", "sums"), [pytest.param("f64", MATRICES, marks=long), ("f32", CONVOLUTIONS)]
)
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
    for i, j, k in [(0, 9, 9), (64, 64, 0), (1, 90, 70), (3, 2, 5), (33, 31, 40), (11, 7000, 9)]:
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


@long
def test_the_two_products_of_a_tangent():
    function = silad.loads(function_of(MATRICES[:1], "f32"), "mlir")["f"]
    x, y, start, dx, dy, dstart = whole_numbers(2 * MATRICES[0].shapes, "f32")
    _, tangent = silad.jvp(function, (x, y, start), (dx, dy, dstart))
    np.testing.assert_array_equal(tangent, dstart + dx @ y + x @ dy)


ROOTS = """
func.func @f(%x: tensor<40x30xf64>, %y: tensor<30x40xf64>, %start: tensor<40x40xf64>)
    -> tensor<40x40xf64> {
  %roots = math.sqrt %x : tensor<40x30xf64>
  %sums = linalg.matmul ins(%roots, %y : tensor<40x30xf64>, tensor<30x40xf64>)
    outs(%start : tensor<40x40xf64>) -> tensor<40x40xf64>
  return %sums : tensor<40x40xf64>
}
"""


def test_at_a_pole_a_computed_zero_is_nan_and_a_discarded_one_is_zero():
    x, y, seed = np.ones((40, 30)), np.ones((30, 40)), np.ones((40, 40))
    x[7], x[20] = 0, 0
    seed[7], seed[20, ::2] = 0, -1
    expected = np.full(x.shape, 20.0)
    expected[7], expected[20] = 0, np.nan
    _, pullback = silad.vjp(silad.loads(ROOTS, "mlir")["f"], x, y, seed)
    np.testing.assert_array_equal(pullback(seed)[0], expected)


VIEWS = """
!turned = memref<33x40xf64, strided<[-2, 90], offset: 155>>
!inner = memref<33x33xf64, strided<[50, 1], offset: 102>>
func.func @f(%a: memref<90x90xf64>, %b: memref<40x33xf64>) -> (memref<50x50xf64>, f64) {
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %c = memref.alloc() : memref<50x50xf64>
  linalg.fill ins(%one : f64) outs(%c : memref<50x50xf64>)
  %turned = memref.reinterpret_cast %a to offset: [155], sizes: [33, 40], strides: [-2, 90]
    : memref<90x90xf64> to !turned
  %inner = memref.subview %c[2, 2] [33, 33] [1, 1] : memref<50x50xf64> to !inner
  linalg.fill ins(%zero : f64) outs(%inner : !inner)
  %seen = memref.load %c[%c3, %c3] : memref<50x50xf64>
  linalg.matmul ins(%turned, %b : !turned, memref<40x33xf64>) outs(%inner : !inner)
  return %c, %seen : memref<50x50xf64>, f64
}
"""


def test_views_of_buffers_and_zeros_that_are_seen():
    function = silad.loads(VIEWS, "mlir")["f"]
    a, b = whole_numbers([(90, 90), (40, 33)], "f64")
    expected = np.ones((50, 50))
    expected[2:35, 2:35] = a[1:41, 65:0:-2].T @ b
    c, seen = function(a, b)
    np.testing.assert_array_equal(c, expected)
    assert seen == 0
    assert count_contractions(function) == 1


@long
def test_the_blocked_code_can_be_loaded_again():
    each = Sum("i,30-k | j,k | i,j", i=37, j=53, k=31)
    optimized = silad.loads(function_of([each], "f32"), "mlir")["f"].ir("optimized")
    x, y, start = whole_numbers(each.shapes, "f32")
    result = silad.loads(optimized, "mlir")["silad.entry"](x, y, start)
    np.testing.assert_array_equal(result, each.added(start, x, y))
