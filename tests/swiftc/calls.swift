// Conversions of throwing functions, default operators and arguments, logs and casts.

struct Failure: Error {}
func cube(_ x: Double) throws -> Double { if x > 1 { throw Failure() }; return x * x * x }
@differentiable(reverse) func weighed(_ x: Double, _ y: Double) throws -> Double { try cube(x) * y }
func relayed<T: Differentiable>(_ values: T) throws -> T { values }
func attempt(_ f: @differentiable(reverse) (Double) throws -> Double, _ x: Double) -> Double {
  do { return try f(x) } catch { return 3 * x }
}
check("a generic function that throws") { x, y in attempt(relayed, x) * y }
check("fewer parameters of a function that throws") { x, y in
  let f: @differentiable(reverse) (Double, @noDerivative Double) throws -> Double = weighed
  do { return try f(x, 2) * y } catch { return x * y }
}
check("a function that is tried but cannot throw") { x, y in
  let f: (Double) throws -> Double = sin
  return try! f(x) * y
}

struct Point: Differentiable, AdditiveArithmetic { var u: Double, v: Double }
check("default += and -=") { x, y in
  var point = Point(u: x, v: y)
  point += point
  point -= Point(u: x * y, v: 1)
  return point.u * point.v
}

class Level: Differentiable {
  @differentiable(reverse) var height: Double
  init(_ height: Double) { self.height = height }
}
class Tide: Level {}
func squared<L: Level>(_ level: L) -> Double { level.height * level.height }
check("a parameter that is bound to a class") { x, y in squared(Tide(x)) * y }

public func bent(_ x: Double, by f: @differentiable(reverse) (Double) -> Double = cos) -> Double { f(x) }
check("a C function as a default argument") { x, y in bent(x) * y }

extension Double { @noDerivative var signBit: Double { Double(bitPattern >> 63) } }
check("bits in a constant") { x, y in y.signBit * x }

var losses: [Double] = []
enum Statistics { static var total = 0.0 }
func record(_ loss: Double) -> Double {
  losses.append(loss)
  Statistics.total += loss
  return loss
}
check("global logs") { x, y in record(x * y) * x }
if losses.reduce(0, +) != Statistics.total { print("global logs differ") }

func descend() -> [Double] {
  var history: [Double] = [], weight = 4.0
  for _ in 0..<2 { weight -= gradient(at: weight) { history.append($0 * $0); return $0 * $0 } / 4 }
  return history
}
if descend() != [16, 4] { print("a captured log") }

func cast<T: Differentiable, U: Differentiable>(_ value: T, to _: U.Type) -> U { value as! U }
check("casts into and out of an Optional") { x, y in
  let wrapped: Double? = cast(x * y, to: Double?.self)
  let unwrapped: Double = cast(wrapped, to: Double.self), same: Double = cast(x, to: Double.self)
  return unwrapped * same
}

struct Missing: Error {}
func nonNegative(_ x: Double) throws -> Double { if x < 0 { throw Missing() } else { return x } }
func present<T: Differentiable>(_ first: T?, _ second: T?, _ last: T) -> T { first ?? second ?? last }
check("a right operand of ?? that varies") { x, y in
  let large = x > 1 ? x : nil, list = [x, y]
  var total = present(large, y > 5 ? y : nil, x * y)
  for index in 0..<2 { total = total * (large ?? total + list[index]) }
  do { return try total * (large ?? nonNegative(y)) } catch { return total }
}
