"""Large models, whose like functions are compiled once."""

import math

import numpy as np
import pytest

import silad

UNITS = 24
PADDING = 60

# Unit `k` reads cell `k` through `pick`, and through `walk`, which has a loop.
UNIT = """
func.func private @pick{k}(%a: memref<?xf64>) -> f64 {{
  %k = arith.constant {k} : index
  %v = memref.load %a[%k] : memref<?xf64>  // pick {k}
  return %v : f64
}}
func.func private @walk{k}(%x: f64, %b: memref<?xf64>, %n: index) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.constant {k} : index
  %rate = arith.constant {k}.5 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s0 = %x) -> f64 {{
    %v = memref.load %b[%k] : memref<?xf64>  // walk {k}
    {sums}
    %next = arith.mulf %s{last}, %rate : f64
    %sine = {function} %next : f64
    scf.yield %sine : f64
  }}
  return %r : f64
}}
func.func private @unit{k}(%a: memref<?xf64>, %b: memref<?xf64>, %n: index) -> f64 {{
  %x = func.call @pick{k}(%a) : (memref<?xf64>) -> f64
  %y = func.call @walk{k}(%x, %b, %n) : (f64, memref<?xf64>, index) -> f64
  %z = func.call @walk{k}(%y, %b, %n) : (f64, memref<?xf64>, index) -> f64
  %w = func.call @pick{k}(%b) : (memref<?xf64>) -> f64
  %r = arith.addf %z, %w : f64
  return %r : f64
}}
"""
TYPE = "(memref<?xf64>, memref<?xf64>, index) -> f64"


def source(function="math.sin", constant_units=0):
    """The first `constant_units` get `%c` for both arrays."""
    sums = "\n".join(f"%s{i + 1} = arith.addf %s{i}, %v : f64" for i in range(PADDING))
    units = [UNIT.format(k=k, sums=sums, last=PADDING, function=function) for k in range(UNITS)]
    calls = [
        f"%u{k} = func.call @unit{k}({'%c, %c' if k < constant_units else '%a, %b'}, %n) : {TYPE}\n"
        f"%t{k + 1} = arith.addf %t{k}, %u{k} : f64\n"
        for k in range(UNITS)
    ]
    return f"""{"".join(units)}
func.func private @unknown(f64) -> f64
func.func @model(%a: memref<?xf64>, %b: memref<?xf64>, %c: memref<?xf64>, %n: index) -> f64 {{
  %t0 = arith.constant 0.0 : f64
  {"".join(calls)}
  return %t{UNITS} : f64
}}"""


def line_of(text, marker):
    return next(n for n, line in enumerate(text.split("\n"), 1) if line.endswith(marker))


@pytest.fixture(scope="module")
def gradient():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CACHE", "off")
        yield silad.value_and_grad(silad.loads(source(), "mlir")["model"], (0, 1))


def test_each_unit_keeps_its_constants(gradient):
    a, b = np.random.default_rng(0).uniform(0, 0.01, (2, UNITS))
    value, (by_a, by_b) = gradient(a, b, a, 1)
    expected = 0.0
    for k in range(UNITS):
        rate = k + 0.5
        first = (a[k] + PADDING * b[k]) * rate
        second = (math.sin(first) + PADDING * b[k]) * rate
        expected += math.sin(second) + b[k]
        outer, inner = math.cos(second) * rate, math.cos(first) * rate
        assert by_a[k] == pytest.approx(outer * inner)
        assert by_b[k] == pytest.approx(outer * (inner + 1) * PADDING + 1)
    assert value == pytest.approx(expected)
    assert gradient.ir("simplified").count("math.sin") == 1


@pytest.mark.parametrize("k", [0, 1, 13, UNITS - 1])
def test_a_trap_names_the_line_of_its_own_unit(gradient, k):
    whole, short = np.zeros(UNITS), np.zeros(k)
    for a, b, n, marker in [
        (short, whole, 1, "pick"),
        (whole, short, 1, "walk"),
        (whole, short, 0, "pick"),
    ]:
        with pytest.raises(silad.TrapError, match=f":{line_of(source(), f'{marker} {k}')}:"):
            gradient(a, b, whole, n)


def test_a_refusal_names_the_line_of_a_unit_that_varies():
    text = source("func.call @unknown(%next) : (f64) -> f64 //", constant_units=UNITS - 1)
    line = line_of(text, f"walk {UNITS - 1}") + PADDING + 2
    with pytest.raises(silad.NotDifferentiableError, match=f"^<string>:{line}:"):
        silad.grad(silad.loads(text, "mlir")["model"]).ir("differentiated")
