"""Errors of the inline elementary functions, in units in the last place."""

import math
from functools import cache

import numpy as np
import pytest

import silad

BOUNDS = {"exp": 1.5, "expm1": 2.5, "tanh": 3.5, "log": 1.5, "log1p": 2, "sin": 3.5, "cos": 3.5}
TYPES = {"f64": np.float64, "f32": np.float32}

MAP = """
func.func @{name}_{real}(%x: memref<?x{real}>) -> memref<?x{real}> {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?x{real}>
  %y = memref.alloc(%n) : memref<?x{real}>
  scf.for %i = %c0 to %n step %c1 {{
    %a = memref.load %x[%i] : memref<?x{real}>
    %b = math.{name} %a : {real}
    memref.store %b, %y[%i] : memref<?x{real}>
  }}
  func.return %y : memref<?x{real}>
}}
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    path = tmp_path_factory.mktemp("elementary") / "maps.mlir"
    path.write_text("".join(MAP.format(name=name, real=real) for name in BOUNDS for real in TYPES))
    return silad.load(path, fastmath=True)


@cache
def arguments(dtype):
    """All magnitudes, each range of interest densely, and the hardest points of the reductions."""
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    exponents = np.linspace(limits.minexp - limits.nmant, limits.maxexp - 1e-3, 20_000)
    parts = [
        2.0**exponents,
        *(random.uniform(0, top, 20_000) for top in (0.7, 2, 20, 110, 750, 4e3, 4e6)),
        1 + random.uniform(-1e-3, 1e-3, 5_000),
        np.arange(20_000) * (np.pi / 2),
        np.log(np.float64(limits.max)) + np.linspace(-1e-3, 1e-3, 101),
        [0, 1, limits.smallest_subnormal, limits.smallest_normal, limits.max, np.inf, np.nan],
    ]
    positive = np.concatenate(parts).astype(dtype)
    return np.concatenate([positive, -positive])


@pytest.mark.parametrize("real", TYPES)
@pytest.mark.parametrize("name", BOUNDS)
def test_error(module, name, real):
    x = arguments(TYPES[real])
    if np.finfo(np.longdouble).nmant < np.finfo(x.dtype).nmant + 8:
        pytest.skip("no wider type to compare with")
    got = module[f"{name}_{real}"](x)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.longdouble))
        rounded = exact.astype(x.dtype)
        unit = np.spacing(np.minimum(abs(rounded), np.finfo(x.dtype).max / 2))
    special = ~np.isfinite(rounded) | (exact == 0)
    np.testing.assert_array_equal(got[special], rounded[special])
    np.testing.assert_array_equal(np.signbit(got[exact == 0]), np.signbit(exact[exact == 0]))
    errors = abs(got[~special] - exact[~special]) / unit[~special]
    assert errors.max() <= BOUNDS[name], x[~special][errors.argmax()]


@pytest.mark.parametrize("real", TYPES)
def test_error_of_erf(real):
    """NumPy lacks it. The C library's is within an ulp of a double."""
    f = silad.loads(MAP.format(name="erf", real=real), "mlir", fastmath=True)[f"erf_{real}"]
    x = arguments(TYPES[real])
    got, exact = f(x), np.array([math.erf(each) for each in x.tolist()])
    assert "math.erf" not in f.ir("optimized").replace("ad.math.erf", "")
    np.testing.assert_array_equal(np.isnan(got), np.isnan(x))
    known = ~np.isnan(x)
    np.testing.assert_array_equal(np.signbit(got[known]), np.signbit(x[known]))
    assert np.nanmax(abs(got - exact) / np.spacing(abs(exact).astype(x.dtype))) <= 2.5
