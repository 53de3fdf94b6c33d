"""The early order on what `swiftc -emit-sil` prints, against closed forms."""

import pytest

import silad
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import canonical_sil

pytestmark = needs_swiftc

CUBES = {
    # swiftc's JVP of the callee only traps.
    "stub": "@differentiable(reverse) func cube(_ x: Double) -> Double { x * x * x }",
    "registered": """
        func cube(_ x: Double) -> Double { 27 }
        @derivative(of: cube)
        func slope(_ x: Double) -> (value: Double, pullback: (Double) -> Double) {
          (cube(x), { 3 * x * x * $0 })
        }""",
    # swiftc's VJP overlooks the change.
    "object": """
        final class Tank: Differentiable { var level: Double; init(_ x: Double) { level = x } }
        @inline(never) @differentiable(reverse) func cube(_ x: Double) -> Double {
          let tank = Tank(x); tank.level *= x; return tank.level * x
        }""",
    "inlined": """
        func cube(_ x: Double) -> Double {
          var product = x.rounded() - Double(Int(x)) + 1
          for _ in 0..<3 { product *= max(abs(x), 1) }
          return product
        }
        @differentiable(reverse) public func other(_ x: Double) -> Double { x }""",
}


@pytest.mark.parametrize(
    ("kind", "level"), [*((kind, "-Onone") for kind in CUBES), ("object", "-O"), ("inlined", "-O")]
)
def test_both_modes(kind: str, level: str):
    caller = "public func twice(_ x: Double) -> Double { 2 * cube(x) }"
    sil = canonical_sil(f"import _Differentiation\n{CUBES[kind]}\n{caller}", level)
    twice = silad.loads(sil, "sil", order="early")["twice"]
    assert silad.value_and_grad(twice)(3.0) == (54, 54)
    assert silad.jvp(twice, (3.0,), (1.0,)) == (54, 54)
