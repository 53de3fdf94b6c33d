"""Each elementary rule against finite differences, and the conventions at kinks and poles."""

import math

import pytest

import silad

UNARY = (
    "absf sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh"
    " tanh asinh atanh erf floor"
).split()
BINARY = [f"math.{name}" for name in ("powf", "atan2", "copysign")] + [
    f"arith.{name}f"
    for name in ("add", "sub", "mul", "div", "maximum", "minimum", "maxnum", "minnum")
]
OPS = [f"math.{name} %x" for name in UNARY] + ["math.acosh %y", *(f"{op} %x, %y" for op in BINARY)]
SINC = """
func.func @sinc(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %six = arith.constant 6.0 : f64
  %tiny = arith.constant 1.0e-8 : f64
  %square = arith.mulf %x, %x : f64
  %term = arith.divf %square, %six : f64
  %series = arith.subf %one, %term : f64
  %sine = math.sin %x : f64
  %ratio = arith.divf %sine, %x : f64
  %small = arith.cmpf olt, %square, %tiny : f64
  %r = arith.select %small, %series, %ratio : f64
  func.return %r : f64
}
func.func @cube(%x: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  %r = arith.mulf %square, %x : f64
  func.return %r : f64
}
"""


@pytest.fixture(scope="module")
def every_op():
    """One function that applies the op with the given number."""
    cases = "".join(
        f"case {i} {{ %r = {op} : f64\n scf.yield %r : f64 }}\n" for i, op in enumerate(OPS)
    )
    text = f"""
    func.func @f(%x: f64, %y: f64, %op: index) -> f64 {{
      %result = scf.index_switch %op -> f64 {cases} default {{ scf.yield %x : f64 }}
      func.return %result : f64
    }}"""
    return silad.loads(text, "mlir")["f"]


def test_slopes_match_finite_differences(every_op):
    gradient, x, y, h = silad.grad(every_op, (0, 1)), 0.6, 1.7, 1e-6
    for number, op in enumerate(OPS):
        want = (
            (every_op(x + h, y, number) - every_op(x - h, y, number)) / (2 * h),
            (every_op(x, y + h, number) - every_op(x, y - h, number)) / (2 * h),
        )
        assert gradient(x, y, number) == pytest.approx(want, rel=1e-7, abs=1e-9), op
        _, tangent = silad.jvp(every_op, (x, y, number), (2.0, 3.0, None))
        assert tangent == pytest.approx(2 * want[0] + 3 * want[1], rel=1e-7, abs=1e-8), op


@pytest.mark.parametrize(
    ("op", "x", "y", "want"),
    [
        ("math.absf %x", 0.0, 0.0, (0, 0)),
        ("arith.maximumf %x, %y", 1.0, 1.0, (0.5, 0.5)),
        ("arith.minimumf %x, %y", 1.0, 1.0, (0.5, 0.5)),
        ("arith.maxnumf %x, %y", 1.0, math.nan, (1, 0)),
        ("math.powf %x, %y", 0.0, 2.0, (0, 0)),
        ("math.powf %x, %y", 0.0, 1.0, (1, 0)),
        ("math.powf %x, %y", 0.0, 0.0, (0, 0)),
        ("math.sqrt %x", 0.0, 0.0, (math.inf, 0)),
        ("math.atan2 %x, %y", 1e-200, 1e-200, (5e199, -5e199)),
    ],
)
def test_kinks_and_poles(every_op, op, x, y, want):
    assert silad.grad(every_op, (0, 1))(x, y, OPS.index(op)) == pytest.approx(want)


def test_a_discarded_nan_adds_nothing_at_any_order():
    slope = silad.grad(silad.loads(SINC, "mlir")["sinc"])
    assert slope(0.0) == 0
    assert silad.grad(slope)(0.0) == pytest.approx(-1 / 3)
    assert silad.jvp(slope, (0.0,), (1.0,))[1] == pytest.approx(-1 / 3)


def test_third_derivative_at_a_stationary_point():
    cube = silad.loads(SINC, "mlir")["cube"]
    assert silad.grad(silad.grad(silad.grad(cube)))(0.0) == 6


@pytest.mark.parametrize("n", [-128, -127, 0, 127])
def test_an_integer_power_at_the_ends_of_its_type(n):
    text = """func.func @f(%x: f64, %n: i8) -> f64 {
      %y = math.fpowi %x, %n : f64, i8
      return %y : f64
    }"""
    slope = silad.grad(silad.loads(text, "mlir")["f"])
    assert slope(1.01, n) == pytest.approx(n * 1.01 ** (n - 1))
    assert silad.grad(slope)(1.01, n) == pytest.approx(n * (n - 1) * 1.01 ** (n - 2))
