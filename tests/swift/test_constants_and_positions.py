"""What `@noDerivative` functions and property wrappers do to slopes, and where traps point."""

import re

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = """import _Differentiation
@noDerivative func double(_ y: inout Double, _ x: Double) { y = x * 2 }
@noDerivative func fill(_ y: inout [Double], _ x: Double) { y[0] = x * 2 }
@noDerivative func halve(_ y: inout Double) { y /= 2 }
struct Probe: Differentiable {
  var weight: Double, seen = 0.0
  @noDerivative mutating func record(_ x: Double) { seen = x }
}
func scalar(_ x: Double) -> Double { var y = 0.0; for _ in 0..<2 { double(&y, x) }; return y + x }
func array(_ x: Double) -> Double { var y = [0.0]; fill(&y, x); return y[0] + x }
func untouched(_ x: Double) -> Double {
  var probe = Probe(weight: x)
  probe.record(x * 2)
  return probe.weight + probe.seen
}
func alone(_ x: Double) -> Double { var y = 6 * x; halve(&y); return y }
func mixed(_ x: Double) -> Double { var y = x; double(&y, x); return y }

@propertyWrapper struct Plain { var wrappedValue: Double }
@propertyWrapper struct Capped {
  var stored: Double
  init(wrappedValue: Double) { stored = wrappedValue }
  var wrappedValue: Double { get { stored } set { stored = min(newValue, 1) } }
}
struct Model: Differentiable { @Plain var plain = 0.0; @Capped var capped = 0.0 }
func plain(_ x: Double) -> Double { var model = Model(); model.plain = x; return model.plain }
func capped(_ x: Double) -> Double { var model = Model(); model.capped = x; return model.capped }

struct Layer: Differentiable { var weights: [Double] }
func synthesized(_ x: Double) -> Double {
  var layer = Layer(weights: [x, x, x])
  layer.move(by: .init(weights: [1, 2]))
  return layer.weights[0]
}
func thunk(_ x: Double) -> Double {
  let back = pullback(at: x) { (x: Double) -> [Double] in [x, x, x] }
  return back(.init([1, 2]))
}
"""


@pytest.fixture(scope="module")
def module():
    return silad.loads(SOURCE, "swift")


@pytest.mark.parametrize(
    ("name", "slope"), [("scalar", 1), ("array", 1), ("untouched", 1), ("alone", 3)]
)
def test_writes_of_a_no_derivative_function(module, name, slope):
    assert silad.value_and_grad(module[name])(3.0) == (9.0, slope)


def test_a_no_derivative_function_cannot_mix_into_what_varies(module):
    assert module["mixed"](3.0) == 6.0
    with pytest.raises(silad.NotDifferentiableError, match="@noDerivative double"):
        silad.grad(module["mixed"])(3.0)


def test_both_orders_follow_what_a_wrapper_computes(module):
    early = silad.loads(SOURCE, "swift", order="early")
    assert silad.grad(early["plain(_:)"])(3.0) == 1.0
    for loaded in (module, early):
        slope = silad.grad(loaded["capped(_:)"])
        assert (slope(0.5), slope(3.0)) == (1.0, 0.0)


@pytest.mark.parametrize(("name", "text"), [("synthesized", "Layer|move"), ("thunk", "back")])
def test_a_trap_in_generated_code_names_the_line_that_asked_for_it(module, name, text):
    with pytest.raises(silad.TrapError) as raised:
        module[name](1.0)
    line = int(re.search(r"\.swift:(\d+):", str(raised.value))[1])
    assert re.search(text, SOURCE.splitlines()[line - 1])
