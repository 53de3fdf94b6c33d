// The oracle's `Real`. It computes each value with the same operations as `Double` does.
import Foundation

protocol Differentiable {}

struct Real: ExpressibleByFloatLiteral, ExpressibleByIntegerLiteral, Comparable {
  var value: Double
  var slope: Double
  nonisolated(unsafe) static var largest = 1.0

  init(_ value: Double, _ slope: Double) {
    (self.value, self.slope) = (value, slope)
    Real.largest = Swift.max(Real.largest, Swift.abs(value), Swift.abs(slope))
  }
  init(_ count: Int) { self.init(Double(count), 0) }
  init(floatLiteral value: Double) { self.init(value, 0) }
  init(integerLiteral value: Int) { self.init(value) }

  static func == (a: Real, b: Real) -> Bool { a.value == b.value }
  static func < (a: Real, b: Real) -> Bool { a.value < b.value }
  static func + (a: Real, b: Real) -> Real { Real(a.value + b.value, a.slope + b.slope) }
  static func - (a: Real, b: Real) -> Real { Real(a.value - b.value, a.slope - b.slope) }
  static func * (a: Real, b: Real) -> Real {
    Real(a.value * b.value, a.slope * b.value + a.value * b.slope)
  }
  static func / (a: Real, b: Real) -> Real {
    Real(a.value / b.value, (a.slope - a.value / b.value * b.slope) / b.value)
  }
  static func += (a: inout Real, b: Real) { a = a + b }
  static func *= (a: inout Real, b: Real) { a = a * b }
}

func sin(_ x: Real) -> Real { Real(sin(x.value), cos(x.value) * x.slope) }
func cos(_ x: Real) -> Real { Real(cos(x.value), -sin(x.value) * x.slope) }
func tanh(_ x: Real) -> Real { Real(tanh(x.value), x.slope / pow(cosh(x.value), 2)) }

/// Tied numbers share the slope equally.
func shared(_ best: Real, among all: [Real]) -> Real {
  let slopes = all.filter { $0 == best }.map { $0.slope }
  return Real(best.value, slopes.reduce(0, +) / Double(slopes.count))
}
func max(_ x: Real, _ y: Real) -> Real { shared(Swift.max(x, y), among: [x, y]) }
func min(_ x: Real, _ y: Real) -> Real { shared(Swift.min(x, y), among: [x, y]) }
extension Array where Element == Real {
  func max() -> Real? { self.max(by: <).map { shared($0, among: self) } }
  func min() -> Real? { self.min(by: <).map { shared($0, among: self) } }
}

/// Prints the value, the largest magnitude seen, and the gradient, as one line.
func report(_ f: (Real, Real, [Real]) -> Real, at point: [Double]) {
  Real.largest = 1
  let runs = point.indices.map { (i: Int) -> Real in
    let inputs = point.indices.map { Real(point[$0], $0 == i ? 1 : 0) }
    return f(inputs[0], inputs[1], Array(inputs[2...]))
  }
  print([runs[0].value, Real.largest] + runs.map { $0.slope })
}
