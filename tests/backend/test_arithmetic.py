"""Each op of `arith`, `math` and `vector`, against Python and NumPy."""

import itertools
import math

import numpy as np
import pytest

from ad_dialect.errors import TrapError


def truncated(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


SIGNED = {
    "arith.addi": lambda x, y: x + y,
    "arith.subi": lambda x, y: x - y,
    "arith.muli": lambda x, y: x * y,
    "arith.andi": lambda x, y: x & y,
    "arith.ori": lambda x, y: x | y,
    "arith.xori": lambda x, y: x ^ y,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.divsi": truncated,
    "arith.remsi": lambda x, y: x - y * truncated(x, y),
    "arith.floordivsi": lambda x, y: x // y,
    "arith.ceildivsi": lambda x, y: -(-x // y),
    "math.ipowi": lambda x, y: x**y if y >= 0 or abs(x) == 1 else 0,
}
UNSIGNED = {
    "arith.divui": lambda x, y: x // y,
    "arith.remui": lambda x, y: x % y,
    "arith.ceildivui": lambda x, y: -(-x // y),
    "arith.minui": min,
    "arith.maxui": max,
}
UNARY = {
    **{
        name: getattr(math, name)
        for name in "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp exp2 expm1 log log2 "
        "log10 log1p sqrt cbrt erf ceil floor trunc".split()
    },
    "absf": abs,
    "roundeven": round,
    "round": lambda x: math.floor(x + 0.5),
    "rsqrt": lambda x: x**-0.5,
}
BINARY = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.minimumf": np.minimum,
    "arith.maximumf": np.maximum,
    "arith.minnumf": np.fmin,
    "arith.maxnumf": np.fmax,
    "math.atan2": np.arctan2,
    "math.powf": np.power,
    "math.copysign": np.copysign,
}


def all_of(names, type, arity=2):
    """A function that returns the result of each op on its arguments."""
    operands = ", ".join(["%x", "%y"][:arity])
    parameters = ", ".join(f"{name}: {type}" for name in ["%x", "%y"][:arity])
    types = ", ".join([type] * len(names))
    body = "\n".join(f"%r{i} = {name} {operands} : {type}" for i, name in enumerate(names))
    results = ", ".join(f"%r{i}" for i in range(len(names)))
    return f"func.func @f({parameters}) -> ({types}) {{\n{body}\nreturn {results} : {types}\n}}"


def wrapped(x, width):
    return (int(x) + (1 << width - 1)) % (1 << width) - (1 << width - 1)


@pytest.mark.parametrize("width", [8, 64])
def test_integers(backend, width):
    f = backend.compile(all_of(SIGNED | UNSIGNED, f"i{width}")).f
    for x, y in itertools.product((-128, -7, -6, -1, 1, 6, 7, 127), (-3, -2, 1, 2, 3, 127)):
        expected = [rule(x, y) for rule in SIGNED.values()]
        expected += [rule(x % (1 << width), y % (1 << width)) for rule in UNSIGNED.values()]
        assert list(f(x, y)) == [wrapped(value, width) for value in expected]
    with pytest.raises(TrapError, match="division by zero"):
        f(1, 0)
    with pytest.raises(TrapError, match="division overflows"):
        f(-(1 << width - 1), -1)


@pytest.mark.parametrize(("type", "tolerance"), [("f64", 1e-14), ("vector<2xf32>", 1e-6)])
def test_floats(backend, type, tolerance):
    def spread(x):
        return x if type == "f64" else [x, x]

    f = backend.compile(all_of([f"math.{name}" for name in UNARY], type, 1)).f
    expected = [spread(rule(0.5)) for rule in UNARY.values()]
    np.testing.assert_allclose(f(spread(0.5)), expected, rtol=tolerance)
    g = backend.compile(all_of(BINARY, type)).f
    for x, y in ((1.5, -2.25), (math.nan, 2.0), (2.0, math.nan)):
        expected = [spread(rule(x, y)) for rule in BINARY.values()]
        np.testing.assert_allclose(g(spread(x), spread(y)), expected, rtol=tolerance)


def test_float_comparisons(backend):
    ordered = {"eq": "__eq__", "ne": "__ne__", "lt": "__lt__", "le": "__le__", "gt": "__gt__"}
    names = [f"{side}{name}" for name in ordered for side in "ou"] + ["ord", "uno", "true", "false"]
    source = all_of([f"arith.cmpf {name}," for name in names], "f64")
    f = backend.compile(source.replace(", ".join(["f64"] * 14), ", ".join(["i1"] * 14))).f
    for x, y in ((1.0, 2.0), (2.0, 2.0), (3.0, 2.0)):
        expected = [getattr(x, method)(y) for method in ordered.values() for _ in "ou"]
        assert list(f(x, y)) == [*expected, True, False, True, False]
    assert list(f(math.nan, 1.0)) == [False, True] * 6 + [True, False]


SOURCE = """
func.func private @hypot(f64, f64) -> f64
func.func private @sin(%x: f64) -> f64 {
  %s = math.sin %x : f64
  %r = arith.addf %s, %s : f64
  return %r : f64
}
func.func @library(%x: f64, %y: f64) -> (f64, f64, f64) {
  %h = func.call @hypot(%x, %y) : (f64, f64) -> f64
  %s = func.call @sin(%x) : (f64) -> f64
  %a = math.acosh %x : f64
  return %h, %s, %a : f64, f64, f64
}
func.func @casts(%i: i8, %x: f64) -> (i32, i32, f64, f32, i64, i8, i64, index) {
  %a = arith.extsi %i : i8 to i32
  %b = arith.extui %i : i8 to i32
  %c = arith.sitofp %i : i8 to f64
  %d = arith.uitofp %i : i8 to f32
  %e = arith.fptosi %x : f64 to i64
  %f = arith.fptoui %x : f64 to i8
  %g = arith.bitcast %x : f64 to i64
  %h = arith.index_cast %i : i8 to index
  return %a, %b, %c, %d, %e, %f, %g, %h : i32, i32, f64, f32, i64, i8, i64, index
}
func.func @wide(%x: i64, %y: i64) -> (i64, i64, i1, i64, i64, i64, i64) {
  %a:2 = arith.mulsi_extended %x, %y : i64
  %b:2 = arith.mului_extended %x, %y : i64
  %c:2 = arith.addui_extended %x, %y : i64, i1
  %d = arith.remsi %x, %y : i64
  %e = math.ctlz %x : i64
  %f = math.cttz %x : i64
  %g = math.ctpop %y : i64
  return %a#1, %b#1, %c#1, %d, %e, %f, %g : i64, i64, i1, i64, i64, i64, i64
}
func.func @powers(%x: f32, %n: i32) -> (f32, f32) {
  %three = arith.constant 3 : i32
  %a = math.fpowi %x, %n : f32, i32
  %b = math.fpowi %x, %three : f32, i32
  return %a, %b : f32, f32
}
func.func @lanes(%v: vector<3xf64>, %i: index) -> (f64, f64, vector<4xf64>, vector<3xf64>) {
  %w = arith.constant dense<[10.0, 20.0]> : vector<2xf64>
  %x = vector.extract %v[%i] : f64 from vector<3xf64>
  %sum = vector.reduction <add>, %v, %x : vector<3xf64> into f64
  %most = vector.reduction <maxnumf>, %v : vector<3xf64> into f64
  %mixed = vector.shuffle %w, %v [4, 0, 2, 1] : vector<2xf64>, vector<3xf64>
  %all = vector.broadcast %x : f64 to vector<3xf64>
  %below = arith.cmpf olt, %v, %all : vector<3xf64>
  %product = vector.fma %v, %all, %v : vector<3xf64>
  %chosen = arith.select %below, %product, %v : vector<3xi1>, vector<3xf64>
  %last = vector.insert %sum, %chosen[2] : f64 into vector<3xf64>
  return %sum, %most, %mixed, %last : f64, f64, vector<4xf64>, vector<3xf64>
}
func.func @masked(%m: memref<?xf64> {test.written}, %n: index) -> vector<4xf64> {
  %c0 = arith.constant 0 : index
  %fill = arith.constant dense<-1.0> : vector<4xf64>
  %mask = vector.create_mask %n : vector<4xi1>
  %v = "vector.maskedload"(%m, %c0, %mask, %fill)
      : (memref<?xf64>, index, vector<4xi1>, vector<4xf64>) -> vector<4xf64>
  "vector.maskedstore"(%m, %c0, %mask, %fill)
      : (memref<?xf64>, index, vector<4xi1>, vector<4xf64>) -> ()
  return %v : vector<4xf64>
}
"""


@pytest.fixture(scope="module")
def f(backend):
    return backend.compile(SOURCE)


def test_c_functions_and_functions_that_share_their_names(f):
    assert f.library(3.0, 4.0) == (5.0, 2 * math.sin(3.0), math.acosh(3.0))


def test_casts(f):
    assert f.casts(-2, 200.5) == (-2, 254, -2.0, 254.0, 200, -56, 0x4069100000000000, -2)


def test_wide_results_and_bits(f):
    assert f.wide(-(1 << 63), -1) == (0, (1 << 63) - 1, True, 0, 0, 63, 64)


def test_integer_powers(f):
    assert f.powers(-2.0, -3) == (-0.125, -8.0)
    assert f.powers(-1.0, (1 << 30) + 1)[0] == -1.0


def test_vectors(f):
    total, most, mixed, last = f.lanes([1, 2, 3], 1)
    assert (total, most, list(mixed), list(last)) == (8, 3, [3, 10, 1, 20], [3, 2, 8])
    with pytest.raises(TrapError, match="out of range"):
        f.lanes([1, 2, 3], 3)
    cells = np.array([1.0, 2.0, 3.0])
    assert list(f.masked(cells, 2)) == [1, 2, -1, -1]
    assert list(cells) == [-1, -1, 3]


EDGES = """
func.func @power(%x: f64, %n: i32) -> f64 {
  %exponent = arith.sitofp %n : i32 to f64
  %y = math.powf %x, %exponent : f64
  return %y : f64
}
func.func @long_shift(%x: i64) -> i64 {
  %k = arith.constant 65 : i64
  %y = arith.shli %x, %k : i64
  return %y : i64
}
func.func @past_the_end(%v: vector<2xf64>) -> f64 {
  %x = "vector.extract"(%v) <{static_position = array<i64: 2>}> : (vector<2xf64>) -> f64
  return %x : f64
}
"""


def test_nothing_is_poison_or_needs_the_compilers_library(backend):
    f = backend.compile(EDGES, fastmath=True)
    assert (f.power(2, -3), f.long_shift(3)) == (0.125, 6)
    with pytest.raises(TrapError, match="out of range"):
        f.past_the_end([1, 2])
