"""Ties, empty and mismatched shapes, special numbers, and the ops that the programs leave out."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import silad

MODULE = """
func.func @largest(%x: tensor<?xf64>) -> f64 {
  %low = arith.constant dense<0xFFF0000000000000> : tensor<f64>
  %top = linalg.reduce { arith.maximumf } ins(%x : tensor<?xf64>) outs(%low : tensor<f64>)
    dimensions = [0]
  %r = tensor.extract %top[] : tensor<f64>
  return %r : f64
}

func.func @guarded_roots(%x: tensor<?xf64>, %floor: tensor<?xf64>) -> tensor<?xf64> {
  %roots = math.sqrt %x : tensor<?xf64>
  %above = arith.cmpf ogt, %x, %floor : tensor<?xf64>
  %r = arith.select %above, %roots, %floor : tensor<?xi1>, tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @guarded_lanes(%x: vector<2x2xf64>, %floor: vector<2x2xf64>) -> vector<2x2xf64> {
  %roots = math.sqrt %x : vector<2x2xf64>
  %above = arith.cmpf ogt, %x, %floor : vector<2x2xf64>
  %r = arith.select %above, %roots, %floor : vector<2x2xi1>, vector<2x2xf64>
  return %r : vector<2x2xf64>
}

func.func @half_constant(%x: tensor<?xf64>) -> tensor<?xf64> {
  %constant = ad.stop_gradient %x : tensor<?xf64>
  %r = arith.mulf %x, %constant : tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @masked_transfer(%x: memref<2x3xf64>, %mask: vector<2x3xi1>) -> vector<3x2xf64> {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9.0 : f64
  %r = vector.transfer_read %x[%c0, %c0], %nine, %mask
    {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<2x3xf64>, vector<3x2xf64>
  return %r : vector<3x2xf64>
}

func.func @special(%z: complex<f64>, %w: complex<f64>) -> (f64, complex<f64>, complex<f64>) {
  %size = complex.abs %z : complex<f64>
  %ratio = complex.div %z, %w : complex<f64>
  %root = complex.sqrt %z : complex<f64>
  return %size, %ratio, %root : f64, complex<f64>, complex<f64>
}

func.func @power(%z: complex<f64>, %w: complex<f64>) -> complex<f64> {
  %r = complex.pow %z, %w : complex<f64>
  return %r : complex<f64>
}

func.func @bits(%z: complex<f32>) -> (i64, complex<f32>) {
  %bits = complex.bitcast %z : complex<f32> to i64
  %again = complex.bitcast %bits : i64 to complex<f32>
  return %bits, %again : i64, complex<f32>
}

func.func @quantized(%a: tensor<1x2xi8>, %b: tensor<2x1xi8>, %zero: i32) -> tensor<1x1xi32> {
  %c = arith.constant dense<0> : tensor<1x1xi32>
  %r = linalg.quantized_matmul
    ins(%a, %b, %zero, %zero : tensor<1x2xi8>, tensor<2x1xi8>, i32, i32)
    outs(%c : tensor<1x1xi32>) -> tensor<1x1xi32>
  return %r : tensor<1x1xi32>
}

func.func @transposed_product(%a: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %r = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (k, i)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
    ins(%a, %a : tensor<2x2xf64>, tensor<2x2xf64>) outs(%a : tensor<2x2xf64>) -> tensor<2x2xf64>
  return %r : tensor<2x2xf64>
}

func.func @strided(%x: tensor<1x4xf64>, %step: index) -> (tensor<2xf64>, tensor<1x4xf64>) {
  %part = tensor.extract_slice %x[0, 1] [1, 2] [1, %step] : tensor<1x4xf64> to tensor<2xf64>
  %start = tensor.extract_slice %x[0, 0] [1, 2] [1, 1] : tensor<1x4xf64> to tensor<2xf64>
  %r = tensor.insert_slice %start into %x[0, 1] [1, 2] [1, %step]
    : tensor<2xf64> into tensor<1x4xf64>
  return %part, %r : tensor<2xf64>, tensor<1x4xf64>
}

func.func @broadcast_transfer(%x: tensor<?xf64>, %padding: f64) -> vector<2x3xf64> {
  %c1 = arith.constant 1 : index
  %r = vector.transfer_read %x[%c1], %padding
    {permutation_map = affine_map<(i) -> (0, i)>, in_bounds = [true, false]}
    : tensor<?xf64>, vector<2x3xf64>
  return %r : vector<2x3xf64>
}

func.func @padded(%x: tensor<?xf64>, %low: index, %padding: f64) -> tensor<?xf64> {
  %r = tensor.pad %x low[%low] high[1] {
  ^bb0(%i: index):
    tensor.yield %padding : f64
  } : tensor<?xf64> to tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @stored(%x: tensor<?xf64>, %target: memref<?xf64>) {
  bufferization.materialize_in_destination %x in writable %target
    : (tensor<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @without_axes(%x: tensor<1x1xf64>) -> tensor<f64> {
  %r = tensor.collapse_shape %x [] : tensor<1x1xf64> into tensor<f64>
  return %r : tensor<f64>
}

func.func @real_power(%x: f64, %y: f64) -> f64 {
  %r = math.powf %x, %y : f64
  return %r : f64
}
"""


@pytest.fixture(scope="module")
def module():
    return silad.loads(MODULE, "mlir")


def test_tied_maxima_share_the_derivative_in_both_modes(module):
    x = np.array([1.0, 3.0, 3.0, 2.0])
    gradient = silad.grad(module["largest"])(x)
    assert gradient.tolist() == [0, 0.5, 0.5, 0]
    assert silad.jvp(module["largest"], [x], [np.arange(4.0)])[1] == gradient @ np.arange(4.0)


def test_a_reduction_of_nothing(module):
    value, gradient = silad.value_and_grad(module["largest"])(np.zeros(0))
    assert (value, gradient.shape) == (-np.inf, (0,))


@pytest.mark.parametrize(("name", "shape"), [("guarded_roots", 4), ("guarded_lanes", (2, 2))])
def test_a_discarded_element_adds_nothing(module, name, shape):
    x, floor = np.reshape([4.0, 0.0, -1.0, 16.0], shape), np.full(shape, 0.5)
    value, pullback = silad.vjp(module[name], x, floor)
    assert_array_equal(value.flat, [2, 0.5, 0.5, 4])
    assert_array_equal(np.ravel(pullback(np.ones(shape))), [0.25, 0, 0, 0.125, 0, 1, 1, 0])


def test_extents_that_disagree_trap(module):
    with pytest.raises(silad.TrapError, match="shapes of the operands do not agree"):
        module["guarded_roots"](np.ones(3), np.ones(2))


def test_writes_past_the_end_trap(module):
    with pytest.raises(silad.TrapError, match="padding is negative"):
        module["padded"](np.ones(3), -1, 0.0)
    with pytest.raises(silad.TrapError, match="shapes of the operands do not agree"):
        module["stored"](np.ones(3), np.ones(2))


def test_pullback_of_a_collapse_to_no_axes_verifies(monkeypatch):
    monkeypatch.setenv("SILAD_VERIFY", "1")
    pullback = silad.vjp(silad.loads(MODULE, "mlir")["without_axes"], [[2.0]])[1]
    assert_array_equal(pullback(3.0), [[[3]]])


def test_stop_gradient_of_a_tensor(module):
    x = np.array([2.0, 3.0])
    assert_array_equal(silad.jvp(module["half_constant"], [x], [np.ones(2)]), [x * x, x])


def test_a_mask_follows_the_axes_of_the_buffer(module):
    x, mask = np.arange(6.0).reshape(2, 3), np.array([[True, False, True], [False, False, True]])
    assert_array_equal(module["masked_transfer"](x, mask), np.where(mask, x, 9).T)


@pytest.mark.parametrize("z", [3e300 - 4e300j, -3e-300 + 4e-300j, -4 + 0j, 0j, 2j])
@pytest.mark.parametrize("w", [1e300 + 2e300j, 3j])
def test_complex_numbers_near_the_limits(module, z, w):
    assert_allclose(module["special"](z, w), (abs(z), z / w, np.sqrt(z)), rtol=1e-14)


@pytest.mark.parametrize(("w", "value", "slope"), [(0, 1, 0), (1, 0, 1), (2, 0, 0)])
def test_complex_powers_of_zero(module, w, value, slope):
    assert silad.jvp(module["power"], [0j, w + 0j], [1 + 0j, None]) == (value, slope)


def test_complex_bits(module):
    z = np.complex64(1 - 2j)
    assert module["bits"](z) == (z.view(np.int64), z)


def test_real_power_of_zero_has_no_slope_by_its_exponent(module):
    assert silad.grad(module["real_power"], argnums=(0, 1))(0.0, -1.0) == (-np.inf, 0)


def test_product_with_maps_of_its_own(module):
    a = np.array([[1.0, 2.0], [3.0, 5.0]])
    assert_array_equal(module["transposed_product"](a), a + a.T @ a)


@pytest.mark.parametrize(("step", "want"), [(0, [10, 23, 30, 40]), (2, [30, 41, 30, 2])])
def test_strides_known_at_run_time(module, step, want):
    pullback = silad.vjp(module["strided"], np.ones((1, 4)), step)[1]
    assert_array_equal(pullback(([1.0, 2.0], [[10.0, 20.0, 30.0, 40.0]]))[0], [want])


def test_transfer_into_more_axes_than_the_array_has(module):
    value, pullback = silad.vjp(module["broadcast_transfer"], np.array([1.0, 2.0, 3.0]), 9.0)
    assert_array_equal(value, [[2, 3, 9]] * 2)
    np.testing.assert_equal(pullback(np.arange(6.0).reshape(2, 3)), ([0, 3, 5], 7))


def test_quantized_matmul(module):
    assert module["quantized"]([[-100, 7]], [[100], [3]], 2) == [[-102 * 98 + 5 * 1]]


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("nhwc_hwcf", "nhwf"),
        ("nhwc_fhwc", "nhwf"),
        ("ngchw_fgchw", "ngfhw"),
        ("ngchw_gfchw", "ngfhw"),
        ("nhwgc_gfhwc", "nhwgf"),
    ],
)
def test_convolution_layouts(name, result):
    image, kernel = name.split("_")
    sizes = {"n": 1, "g": 2, "c": 3, "f": 4, "h": 2, "w": 2}
    shapes = [[sizes[axis] + (axis in "hw") for axis in image]]
    shapes += ([sizes[axis] for axis in axes] for axes in (kernel, result))
    a, b, c = (f"tensor<{'x'.join(map(str, shape))}xf64>" for shape in shapes)
    text = f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.conv_2d_{name} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""
    x, w, start = map(np.random.default_rng(0).random, shapes)
    patches = sliding_window_view(x, (2, 2), axis=(image.index("h"), image.index("w")))
    kernel = kernel.replace("h", "i").replace("w", "j")
    want = start + np.einsum(f"{image}ij,{kernel}->{result}", patches, w)
    assert_allclose(silad.loads(text, "mlir")["f"](x, w, start), want)
