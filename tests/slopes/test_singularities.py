"""Where zeros meet infinities, a slope is right or NaN, and what is discarded adds nothing."""

import math

import numpy as np
import pytest

import silad

# Each step is `op operand...`, and an operand is `x`, a number, or `#n` for the result of step n.
UNKNOWN = {
    "cosine of a root": (["sqrt x", "cos #0"], -0.5),
    "square of a root": (["sqrt x", "mulf #0 #0"], 1),
    "terms that cancel": (["sqrt x", "exp #0", "subf #1 #0"], 0.5),
    "cube of a cube root": (["cbrt x", "powf #0 3"], 1),
    "cube root of a cube": (["mulf x x", "mulf #0 x", "cbrt #1"], 1),
    "fourth power of a fourth root": (["powf x 0.25", "powf #0 4"], 1),
    "squared arc cosine": (["subf 1 x", "acos #0", "mulf #1 #1"], 2),
    "squared area cosine": (["addf 1 x", "acosh #0", "mulf #1 #1"], 2),
    "exponential of a logarithm": (["log x", "exp #0"], 1),
    "reciprocal of a reciprocal": (["divf 1 x", "divf 1 #0"], 1),
    "softplus that overflows": (["addf x 1000", "exp #0", "log1p #1"], 1),
    "a root beside a norm": (["powf x 3", "sqrt #0", "mulf #1 #1", "cbrt #0", "addf #2 #3"], 1),
}
KNOWN = {
    "squared norm": (["mulf x x", "addf #0 #0", "sqrt #1", "mulf #2 #2", "addf #3 x"], 1),
    "masked root": (["sqrt x", "mulf #0 0", "addf #1 x"], 1),
    "root of a masked number": (["mulf x 0", "sqrt #0", "addf #1 x"], 1),
    "power of one and a half": (["sqrt x", "mulf x #0"], 0),
    "discarded root": (["sqrt x", "negf #0", "mulf #1 3", "subf #2 1", "maximumf #3 x"], 1),
    "logistic": (["subf 1000 x", "exp #0", "addf 1 #1", "divf 1 #2", "addf #3 x"], 1),
    "double exponential": (["addf 1000 x", "exp #0", "negf #1", "exp #2"], 0),
    "squashed overflow": (["addf 1000 x", "exp #0", "tanh #1", "atan #1", "addf #2 #3"], 0),
    "log loss": (["subf 60 x", "exp #0", "addf 1 #1", "divf 1 #2", "log #3"], 1),
    "logarithm of a subnormal": (["subf x 88.5", "exp #0", "log #1", "mulf #2 0.5"], 0.5),
    "tiny over tiny": (["addf x 1", "mulf #0 1e-25", "divf 1 #1", "mulf #2 1e-25"], -1),
}


def _body(steps, type):
    lines = []
    for number, step in enumerate(steps):
        op, *words = step.split()
        operands = []
        for place, word in enumerate(words):
            if word == "x" or word.startswith("#"):
                operands.append("%" + word.replace("#", "v"))
            else:
                operands.append(f"%k{number}_{place}")
                lines.append(f"{operands[-1]} = arith.constant {float(word):.9e} : {type}")
        dialect = "arith" if op.endswith("f") and op != "powf" else "math"
        lines.append(f"%v{number} = {dialect}.{op} {', '.join(operands)} : {type}")
    return "\n".join(lines), f"%v{len(steps) - 1}"


def _summed(cases, type):
    """A function with an argument and a result for each case: the sum of it over a tensor."""
    arguments = ", ".join(f"%in{i}: tensor<?x{type}>" for i in range(len(cases)))
    text = ""
    for i, (steps, _) in enumerate(cases.values()):
        body, result = _body(steps, type)
        text += f"""%out{i} = linalg.generic {{
            indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
            iterator_types = ["reduction"]
          }} ins(%in{i} : tensor<?x{type}>) outs(%zero : tensor<{type}>) {{
          ^bb0(%x: {type}, %sum: {type}):
            {body}
            %next = arith.addf %sum, {result} : {type}
            linalg.yield %next : {type}
          }} -> tensor<{type}>
          %r{i} = tensor.extract %out{i}[] : tensor<{type}>
        """
    results, types = (", ".join(f"%r{i}" for i in range(len(cases))), [type] * len(cases))
    return f"""func.func @f({arguments}) -> ({", ".join(types)}) {{
      %zero = arith.constant dense<0.0> : tensor<{type}>
      {text} func.return {results} : {", ".join(types)}
    }}"""


@pytest.mark.parametrize(("type", "options"), [("f32", {"fastmath": True}), ("f64", {})])
def test_slopes_at_zero_in_both_modes(type, options):
    cases, count = UNKNOWN | KNOWN, 37
    f = silad.loads(_summed(cases, type), "mlir", **options)["f"]
    zeros = (np.zeros(count, np.float32 if type == "f32" else np.float64),) * len(cases)
    reverse = silad.vjp(f, *zeros)[1]((1.0,) * len(cases))
    forward = silad.jvp(f, zeros, tuple(x + 1 for x in zeros))[1]
    for (name, (_, want)), adjoint, tangent in zip(cases.items(), reverse, forward, strict=True):
        for got in (*adjoint, tangent / count):
            is_honest = name in UNKNOWN and math.isnan(got)
            assert is_honest or got == pytest.approx(want, abs=1e-5), name


ACROSS_A_LOOP = """
func.func @f(%x: f64, %rates: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %count = memref.dim %rates, %c0 : memref<?xf64>
  %root = math.sqrt %x : f64
  %sum = scf.for %i = %c0 to %count step %c1 iter_args(%total = %x) -> f64 {
    %rate = memref.load %rates[%i] : memref<?xf64>
    %angle = arith.mulf %rate, %root : f64
    %wave = math.cos %angle : f64
    %counts = arith.cmpf ogt, %rate, %zero : f64
    %term = arith.select %counts, %wave, %zero : f64
    %next = arith.addf %total, %term : f64
    scf.yield %next : f64
  }
  func.return %sum : f64
}
"""


@pytest.mark.parametrize("fastmath", [True, False])
def test_a_sum_of_adjoints_keeps_computed_zeros_apart_from_discarded_ones(fastmath):
    slope, rates = (
        silad.grad(silad.loads(ACROSS_A_LOOP, "mlir", fastmath=fastmath)["f"]),
        -np.ones(77),
    )
    assert slope(0.0, rates) == 1
    rates[40] = 2
    assert math.isnan(slope(0.0, rates))


SECOND_ORDER = """
func.func @root(%x: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  %r = math.sqrt %square : f64
  %y = arith.mulf %r, %r : f64
  func.return %y : f64
}
func.func @absolute(%x: f64) -> f64 {
  %r = math.absf %x : f64
  %y = arith.mulf %r, %r : f64
  func.return %y : f64
}
func.func @modulus(%x: f64) -> f64 {
  %z = complex.create %x, %x : complex<f64>
  %r = complex.abs %z : complex<f64>
  %y = arith.mulf %r, %r : f64
  func.return %y : f64
}
func.func @softplus(%x: f32) -> f32 {
  %e = math.exp %x : f32
  %y = math.log1p %e : f32
  func.return %y : f32
}
"""


@pytest.mark.parametrize("name", ["root", "absolute", "modulus"])
def test_a_squared_distance_is_flat_at_the_origin_but_has_no_false_curvature(name):
    slope = silad.grad(silad.loads(SECOND_ORDER, "mlir")[name])
    assert slope(0.0) == 0
    assert math.isnan(silad.grad(slope)(0.0))
    assert math.isnan(silad.jvp(slope, (0.0,), (1.0,))[1])


def test_the_curvature_of_a_logarithm_does_not_underflow():
    slope = silad.grad(silad.loads(SECOND_ORDER, "mlir")["softplus"])
    for x in (50.0, 80.0):
        assert silad.grad(slope)(x) == pytest.approx(0, abs=1e-6)
        assert silad.jvp(slope, (x,), (1.0,))[1] == pytest.approx(0, abs=1e-6)
