"""`f16` and `bf16`: each op rounds as NumPy's `float16` does, and both cross as `f32`."""

import numpy as np
import pytest

import silad

HALVES = pytest.mark.parametrize("half", ["f16", "bf16"])


def rounded(x, half):
    """To the nearest even, from the exact value, as an array of `float64`."""
    x = np.asarray(x, np.float64)
    if half == "f16":
        return x.astype(np.float16).astype(np.float64)
    unit = np.ldexp(1.0, np.maximum(np.frexp(x)[1], -125) - 8)
    return (np.rint(x / unit) * unit).astype(np.float32).astype(np.float64)


def every_number(half):
    bits = np.arange(1 << 16, dtype=np.uint32)
    if half == "f16":
        return bits.astype(np.uint16).view(np.float16).astype(np.float32)
    return (bits << 16).view(np.float32)


def assert_same(got, wanted):
    np.testing.assert_array_equal(got, wanted)
    assert (np.signbit(got) == np.signbit(wanted))[~np.isnan(wanted)].all()


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


@HALVES
def test_conversions_round_once(half):
    f = silad.loads(
        f"""func.func @f(%x: tensor<?xf64>) -> tensor<?xf64> {{
          %narrow = arith.truncf %x : tensor<?xf64> to tensor<?x{half}>
          %y = arith.extf %narrow : tensor<?x{half}> to tensor<?xf64>
          return %y : tensor<?xf64>
        }}""",
        "mlir",
    )["f"]
    exact = np.sort(every_number(half).astype(np.float64))
    ties = (exact[1:] + exact[:-1]) / 2
    x = np.r_[exact, ties, ties * (1 + 1e-12), ties * (1 - 1e-12), 65519.9, 65520, 1e300, -1e-300]
    assert_same(f(x), rounded(x, half))


@HALVES
def test_each_op_rounds(half):
    type = f"tensor<?x{half}>"
    f = silad.loads(
        f"""func.func @f(%x: {type}, %y: {type}) -> {type} {{
          %product = arith.mulf %x, %y : {type}
          %sum = arith.addf %product, %x : {type}
          %quotient = arith.divf %sum, %y : {type}
          %root = math.sqrt %x : {type}
          %less = arith.cmpf olt, %root, %quotient : {type}
          %z = arith.select %less, %root, %quotient : tensor<?xi1>, {type}
          return %z : {type}
        }}""",
        "mlir",
    )["f"]
    x = every_number(half).astype(np.float64)
    y = np.random.default_rng(0).permutation(x)
    quotient = rounded(rounded(rounded(x * y, half) + x, half) / y, half)
    root = rounded(np.sqrt(x), half)
    got = f(x, y)
    assert got.dtype == np.float32
    assert_same(got, np.where(root < quotient, root, quotient))


@HALVES
def test_slopes_stay_in_range(half):
    """The square of the argument is past the largest `f16`."""
    f = silad.loads(
        f"""func.func @f(%x: {half}) -> {half} {{
          %scale = arith.constant 3.0 : {half}
          %y = math.asinh %x : {half}
          %z = arith.mulf %y, %scale : {half}
          return %z : {half}
        }}""",
        "mlir",
    )["f"]
    assert f(512.0) == rounded(3 * rounded(np.arcsinh(512), half), half)
    assert silad.grad(f)(512.0) == silad.jvp(f, (512.0,), (1.0,))[1] == 3 / 512


@HALVES
def test_an_adjoint_is_summed_in_single_precision(half):
    type = f"tensor<4096x{half}>"
    f = silad.loads(
        f"""func.func @f(%x: {half}) -> {type} {{
          %empty = tensor.empty() : {type}
          %all = linalg.fill ins(%x : {half}) outs(%empty : {type}) -> {type}
          return %all : {type}
        }}""",
        "mlir",
    )["f"]
    assert silad.vjp(f, 1.0)[1](np.ones(4096)) == (4096,)


def test_buffers_globals_and_vectors():
    f = silad.loads(
        """memref.global "private" constant @k : memref<2xf16> = dense<[0.1, -3.0]>
        func.func @f(%m: memref<?xf16>) -> f16 {
          %zero = arith.constant 0 : index
          %k = memref.get_global @k : memref<2xf16>
          %u = vector.load %k[%zero] : memref<2xf16>, vector<2xf16>
          %v = vector.load %m[%zero] : memref<?xf16>, vector<2xf16>
          %two = arith.constant dense<2.0> : vector<2xf16>
          %w = vector.fma %u, %v, %two : vector<2xf16>
          %sum = vector.reduction <add>, %w : vector<2xf16> into f16
          %old = memref.atomic_rmw addf %sum, %m[%zero] : (f16, memref<?xf16>) -> f16
          return %sum : f16
        }""",
        "mlir",
    )["f"]
    m, tenth = np.array([7, 0.5], np.float16), np.float16(0.1)
    assert list(silad.grad(f)(m)) == [tenth, -3]
    wanted = np.float16(7 * float(tenth) + 2) + np.float16(0.5)
    assert f(m) == wanted
    assert list(m) == [7 + wanted, 0.5]
