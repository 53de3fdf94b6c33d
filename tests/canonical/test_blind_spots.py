"""After `-O`, whether swiftc's VJP or the body gives the derivative. Each is the cube of 3."""

import pytest

import silad
from tests.canonical.test_from_swiftc import REGISTERED, SQUARE, beside_its_source, cube
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import canonical_sil

pytestmark = needs_swiftc

DIFFERENTIABLE = "@differentiable(reverse)"

# swiftc's VJP gives 9.
OVERLOOKED = {
    "global": (
        "var kept = 0.0\nfunc keep(_ x: Double) { kept = x }",
        "keep(x * x); return kept * x",
    ),
    "capture": ("", "var kept = 1.0; (0..<2).forEach { _ in kept *= x }; return kept * x"),
    "box": (
        """func cell() -> ((Double) -> Void, () -> Double) {
          var kept = 0.0
          return ({ kept = $0 }, { kept })
        }""",
        "let (keep, kept) = cell(); keep(x * x); return kept() * x",
    ),
    "pointer": (
        "private func keep(_ x: Double, in place: UnsafeMutablePointer<Double>) { place[0] = x }",
        "var kept = 0.0; keep(x * x, in: &kept); return kept * x",
    ),
    "local class": (
        "",
        """final class Cell { var kept = 0.0; func keep(_ x: Double) { kept = x } }
        let cell = Cell(); cell.keep(x * x); return cell.kept * x""",
    ),
}


def check(source, slope, order="late"):
    function = silad.loads(canonical_sil(source, "-O"), "sil", order=order)["cube"]
    assert silad.value_and_grad(function)(3.0) == (27, slope)
    assert silad.jvp(function, (3.0,), (2.0,)) == (27, 2 * slope)


@pytest.mark.parametrize("kind", OVERLOOKED)
def test_the_body_is_differentiated_where_swiftc_overlooks_a_change(kind):
    check(cube(*OVERLOOKED[kind], DIFFERENTIABLE), 27)


def test_so_is_that_of_a_callee_in_the_early_order():
    _, body = OVERLOOKED["capture"]
    callee = f"@inline(never) {DIFFERENTIABLE} func inner(_ x: Double) -> Double {{ {body} }}"
    check(cube(callee, "inner(x)"), 27, "early")


@pytest.mark.parametrize(
    ("declarations", "square", "slope"),
    [("", "withoutDerivative(at: x * x)", 9), (REGISTERED, "square(x)", 39)],
)
def test_what_other_functions_change_puts_no_doubt_on_a_vjp(declarations, square, slope):
    others = """
    public var gain = 1.0, total = 1.0
    public func amplify(_ x: Double) { (0..<2).forEach { _ in total *= x } }
    @inline(never) func scale(_ value: inout Double, by x: Double) { value *= x }"""
    body = f"var value = gain * {square}; scale(&value, by: x); return value"
    check(cube(declarations + others, body, DIFFERENTIABLE), slope)


def test_a_property_without_floats_stops_nothing():
    declarations = """public enum Mode { case fast, exact(Int) }
    public struct Model: Differentiable { var weight: Double; @noDerivative var mode: Mode? }"""
    check(cube(declarations, "x * x * x"), 27)


TANK = """struct Tank: Differentiable {
  var level: Double
  mutating func grow(_ x: Double) { (0..<2).forEach { _ in level *= x } }
}"""
GROWING = "var tank = Tank(level: x); tank.grow(x); return tank.level"


def test_a_captured_self_is_followed():
    check(cube(TANK, GROWING, DIFFERENTIABLE), 27)


def test_it_is_refused_if_the_body_is_in_doubt_too():
    source = cube(f"{TANK}\n{REGISTERED}", GROWING, DIFFERENTIABLE)
    with pytest.raises(silad.NotDifferentiableError, match="swiftc may have inlined"):
        silad.grad(silad.loads(canonical_sil(source, "-O"), "sil")["cube"])(3.0)


@pytest.mark.parametrize("attribute", ["", "@_transparent"])
def test_a_local_function_stops_or_is_refused_without_optimization(tmp_path, attribute):
    local = f"@noDerivative {attribute} func held(_ v: Double) -> Double {{ v * v }}"
    source = cube("", f"{local}; return held(x) * x")
    slope = silad.grad(beside_its_source(tmp_path, source, "-Onone")["cube"])
    if attribute:
        with pytest.raises(silad.NotDifferentiableError, match="'held', which stops"):
            slope(3.0)
    else:
        assert slope(3.0) == 9


def test_a_local_stop_is_found_in_the_source(tmp_path):
    body = """struct Pair: Differentiable { var free: Double; @noDerivative var held: Double }
    let pair = Pair(free: x, held: x * x); return pair.free * pair.held"""
    with pytest.raises(silad.NotDifferentiableError, match="'held', which stops derivatives"):
        silad.grad(beside_its_source(tmp_path, cube("", body))["cube"])(3.0)


def test_the_source_is_found_from_a_folder_of_outputs(tmp_path):
    source = cube(f"{DIFFERENTIABLE} {SQUARE}", "withoutDerivative(at: x * x) * x")
    beside_its_source(tmp_path, source)
    (tmp_path / "build").mkdir()
    moved = (tmp_path / "m.sil").rename(tmp_path / "build" / "m.sil")
    with pytest.raises(silad.NotDifferentiableError, match="'withoutDerivative"):
        silad.grad(silad.load(moved)["cube"])(3.0)
