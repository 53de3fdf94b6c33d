protocol Vector: AdditiveArithmetic { static func * (v: Self, k: Double) -> Self; static var unit: Self { get } }
extension Double: Vector { static var unit: Double { 1 } }
struct Pair: Vector {
  var a, b: Double
  static let zero = Pair(a: 0, b: 0), unit = Pair(a: 1, b: 1)
  static func + (l: Pair, r: Pair) -> Pair { Pair(a: l.a + r.a, b: l.b + r.b) }
  static func - (l: Pair, r: Pair) -> Pair { l + r * -1 }
  static func * (v: Pair, k: Double) -> Pair { Pair(a: v.a * k, b: v.b * k) }
}
protocol Integrator<State> { associatedtype State; func step(_ state: State) -> State }
struct Euler<State: Vector>: Integrator {
  var slope: (State) -> State
  func step(_ state: State) -> State { state + slope(state) * 0.1 }
}
struct Hold: Integrator { func step(_ state: Double) -> Double { state * state } }
func run<I: Integrator>(_ integrator: I, from start: I.State) -> I.State {
  var state = start
  for _ in 0..<4 { state = integrator.step(state) }
  return state
}
public func associatedTypes(_ x: Double, _ y: Double) -> Double {
  var pair = run(Euler<Pair> { Pair(a: $0.b * y, b: -$0.a) }, from: .unit * x)
  pair += .unit
  for integrator in [Euler<Double> { -$0 * y }, Hold()] as [any Integrator<Double>] {
    pair.a = integrator.step(pair.a)
  }
  return pair.a * pair.b
}

struct Growth: Sequence, IteratorProtocol {
  var value: Double, left: Int
  mutating func next() -> Double? { if left == 0 { return nil }; left -= 1; value *= 1.1; return value }
}
func curve<T: BinaryFloatingPoint>(_ x: T) -> T { 0.1 * x * x + 3 - T(2) / x + abs(-x) }
public func conformances(_ x: Double, _ y: Double) -> Double {
  var total = Double(curve(Float(3)))
  for value in Growth(value: x, left: 3) { total += curve(value * y) }
  return total
}

struct Unique: ~Copyable {
  var values: [Double]
  consuming func finish() -> Double { values[0] * values[1] }
}
func scaledFirst(_ values: consuming [Double], _ k: borrowing Double) -> Double { values[0] *= k; return values[0] }
public func ownership(_ x: Double, _ y: Double) -> Double {
  var unique = Unique(values: [x, y])
  unique.values[0] *= scaledFirst(unique.values, y)
  return unique.finish()
}
