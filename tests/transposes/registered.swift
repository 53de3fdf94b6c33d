// Functions with one registered derivative, from which the other is made. Their bodies say nothing.

import _Differentiation

struct V: Differentiable, AdditiveArithmetic {
  var x: Double
  var y: Double

  mutating func pull(_ a: Double, _ b: Double) {}
  @derivative(of: pull)
  mutating func pullVJP(_ a: Double, _ b: Double) -> (
    value: (), pullback: (inout V) -> (Double, Double)
  ) {
    ((), { v in
      let adjoints = (2 * v.x, 3 * v.y - v.x)
      v = V(x: v.y, y: .zero)
      return adjoints
    })
  }

  func push(_ a: Double) -> V { self }
  @derivative(of: push)
  func pushJVP(_ a: Double) -> (value: V, differential: (V, Double) -> V) {
    (self, { v, d in V(x: v.y + 2 * d, y: 3 * v.x) })
  }
}

public func pulled(_ x: Double, _ y: Double) -> Double {
  var v = V(x: y, y: x)
  v.pull(x, y)
  return v.x + 10 * v.y
}

public func pushed(_ x: Double, _ y: Double) -> Double {
  let v = V(x: x, y: y).push(x)
  return [v.x, v.y][0] + 10 * v.y
}

func reversed(_ x: Double) -> Double { x }
@derivative(of: reversed)
func reversedVJP(_ x: Double) -> (value: Double, pullback: (Double) -> Double) { (x, { -$0 }) }

func square(_ x: Double) -> Double { x * x }
@derivative(of: square)
func squareVJP(_ x: Double) -> (value: Double, pullback: (Double) -> Double) {
  (x * x, { 2 * x * $0 })
}

public typealias Pulled = (value: Double, pullback: (Double) -> (Double, Double))

public func indirect(_ x: Double, _ y: Double) -> Double { 0 }
@derivative(of: indirect)
public func indirectVJP(_ x: Double, _ y: Double) -> Pulled { (0, { (reversed($0), x * $0) }) }

public func squaring(_ x: Double, _ y: Double) -> Double { 0 }
@derivative(of: squaring)
public func squaringVJP(_ x: Double, _ y: Double) -> Pulled { (0, { (square($0), $0) }) }

public func constant(_ x: Double, _ y: Double) -> Double { 0 }
@derivative(of: constant)
public func constantVJP(_ x: Double, _ y: Double) -> Pulled { (0, { (1, $0) }) }

func scaled(_ x: Double, _ weights: [Double]) -> Double { 0 }
@derivative(of: scaled)
func scaledVJP(_ x: Double, _ weights: [Double]) -> (
  value: Double, pullback: (Double) -> (Double, [Double].TangentVector)
) {
  (0, { (4 * $0, .zero) })
}

public func emptyZero(_ x: Double, _ y: Double) -> Double { scaled(x, [x, y]) }

func clipped(_ x: [Double]) -> [Double] { x }
@derivative(of: clipped)
func clippedVJP(_ x: [Double]) -> (
  value: [Double], pullback: ([Double].TangentVector) -> [Double].TangentVector
) {
  (x, { v in .init(v.base.map { min($0, 1) }) })
}

public func clipping(_ x: Double, _ y: Double) -> Double { 3 * clipped([x, y])[0] }

/// Forward mode is in use, though not for `clipped`.
public func mixed(_ x: Double, _ y: Double) -> Double {
  derivative(at: x) { $0 * $0 } + gradient(at: x) { clipping($0, y) }
}
