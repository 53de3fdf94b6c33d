"""swiftc prints ill-typed derivatives for these programs. The values are closed forms."""

import pytest

import silad
from sil_dialect.text.module_printer import print_sil
from sil_dialect.text.reader import read_sil
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import canonical_sil

pytestmark = needs_swiftc

# The product is not that of `T`, so it shows if `Box<Float>` is taken for `T`.
WITNESS = """
import _Differentiation
struct Box<T: Differentiable & Numeric>: Differentiable, Numeric where T.TangentVector == T {
  typealias TangentVector = Self
  var v: T
  STORAGE
  init(_ v: T) { self.v = v }
  init(integerLiteral x: Int) { v = T(exactly: x)! }
  init?<U: BinaryInteger>(exactly x: U) { nil }
  var magnitude: T.Magnitude { v.magnitude }
  static var zero: Self { Box(.zero) }
  static func + (a: Self, b: Self) -> Self { Box(a.v + b.v) }
  static func - (a: Self, b: Self) -> Self { Box(a.v - b.v) }
  static func * (a: Self, b: Self) -> Self { Box(a.v * b.v + a.v * b.v) }
  static func *= (a: inout Self, b: Self) { a = a * b }
  @derivative(of: *)
  static func back(a: Self, b: Self) -> (value: Self, pullback: (Self) -> (Self, Self)) {
    (a * b, { ($0 * b, $0 * a) })
  }
}
@differentiable(reverse) func scaled(_ x: Box<Float>) -> Box<Float> { 5 * x }
public func slope(_ x: Float) -> Float { pullback(at: Box(x), of: scaled)(Box(1)).v }
"""

MUTATING = """
import _Differentiation
struct Tank: Differentiable {
  var level: Double
  mutating func mix(_ a: Double, _ b: Float) { level = level * a + Double(b) }
  @derivative(of: mix) mutating func back(_ a: Double, _ b: Float)
    -> (value: Void, pullback: (inout TangentVector) -> (Double, Float)) {
    let before = level
    mix(a, b)
    return ((), { t in defer { t.level *= a }; return (t.level * before, Float(t.level)) })
  }
}
public func mixed(_ a: Double, _ b: Float) -> Double {
  var tank = Tank(level: 5)
  tank.mix(a, b)
  return tank.level
}
"""


def reprinted(sil: str) -> str:
    module = read_sil(sil, lazy=False)
    module.verify()
    return print_sil(module)


@pytest.mark.parametrize("level", ["-Onone", "-O"])
def test_derivative_of_a_generic_witness(level: str):
    sil = canonical_sil(WITNESS.replace("STORAGE", ""), level)
    assert "Box<Box<Float>>" in sil
    for text in (sil, reprinted(sil)):
        assert silad.loads(text, "sil")["slope"](3.0) == 10


def test_mistaken_type_of_another_layout_does_not_run():
    sil = reprinted(canonical_sil(WITNESS.replace("STORAGE", "var spare = T.zero"), "-O"))
    with pytest.raises(silad.CompileError, match="Box<Box<Float>>"):
        silad.loads(sil, "sil")["slope"](3.0)


def test_pullback_of_a_mutating_method():
    sil = reprinted(canonical_sil(MUTATING, "-Onone"))
    assert silad.grad(silad.loads(sil, "sil")["mixed"], argnums=(0, 1))(2.0, 3.0) == (5, 1)
