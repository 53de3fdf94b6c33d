// A module whose derivatives `client.swift` calls.

import Glibc
import _Differentiation

public struct Body: Differentiable {
  public var mass: Double
  public var speeds: [Double]
  public init(mass: Double, speeds: [Double]) {
    self.mass = mass
    self.speeds = speeds
  }
  @differentiable(reverse) public var momentum: Double { mass * speeds[0] }
  @differentiable(reverse) public mutating func load(_ factor: Double) { mass *= factor }
}

@differentiable(reverse)
public func energy(_ body: Body) -> Double {
  var total = 0.0
  for i in 0..<withoutDerivative(at: body.speeds.count) {
    total += body.mass * body.speeds[i] * body.speeds[i] / 2
  }
  return total
}

@inlinable @differentiable(reverse)
public func damped(_ x: Double, _ rate: Double) -> Double {
  var y = x
  for _ in 0..<2 { y *= exp(-2 * rate) }
  return y
}

@inlinable @differentiable(reverse)
public func bent(_ x: Double) -> Double {
  [x, 3][0] * x
}

@differentiable(reverse)
public func pick<T: Differentiable>(_ first: Bool, _ a: T, _ b: T) -> T { first ? a : b }

public protocol Force: Differentiable {
  @differentiable(reverse) func pull(_ x: Double) -> Double
}
public struct Spring: Force {
  public var stiffness: Double
  @differentiable(reverse) public init(stiffness: Double) { self.stiffness = stiffness }
  @differentiable(reverse) public func pull(_ x: Double) -> Double { stiffness * x * x }
}

open class Field {
  public init() {}
  @differentiable(reverse, wrt: x) open func strength(_ x: Double) -> Double { 1 / x }
}
