// What the maps of `maps.py` are written with. Each takes `x` and `y`, and captures `c` and `table`.

import Builtin
import _Differentiation

struct V: Differentiable, AdditiveArithmetic {
  var x: Double
  var y: Double

  static func * (c: Double, v: V) -> V { V(x: c * v.x, y: c * v.y) }
  func turned(_ c: Double) -> V { V(x: -c * y, y: x) }
  mutating func add(_ other: V, times c: Double) { self = self + c * other }
}

typealias Map = @differentiable(_linear) (Double, Double) -> V

func transposed(_ f: Map, _ seed: V) -> (Double, Double) { Builtin.applyTranspose_arity2(f, seed) }
func linearly(_ f: @escaping Map) -> Map { f }

func axpy(_ y: inout Double, _ a: Double, _ x: Double) { y += a * x }
func both(_ x: Double, _ y: Double) -> (Double, Double) { (x + y, x - 2 * y) }
func choose<T: Differentiable>(_ first: Bool, _ a: T, _ b: T) -> T { first ? a : b }
func repeated(_ x: Double, _ n: Int) -> Double { n == 0 ? 0 : x + repeated(x, n - 1) }

// Its transpose is not its registered pullback.
func reversed(_ x: Double) -> Double { x }
@derivative(of: reversed)
func reversedVJP(_ x: Double) -> (value: Double, pullback: (Double) -> Double) { (x, { -$0 }) }

extension V {
  func scaling(_ p: Double, _ q: Double) -> V { V(x: reversed(x * p), y: y * q) }
}

func square(_ x: Double) -> Double { x * x }
@derivative(of: square)
func squareVJP(_ x: Double) -> (value: Double, pullback: (Double) -> Double) {
  (x * x, { 2 * x * $0 })
}

func isPositive(_ x: inout Double) -> Bool { x > 0 }
func one(_ x: Double) -> Double { 1 }
enum Misnamed { static var zero: Double { 1 } }
