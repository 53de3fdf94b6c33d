// What random programs build on. `Real` is `Double` for silad, and a dual number for the oracle.

struct Point: Differentiable {
  var u: Real
  var v: Real
  var product: Real {
    get { u * v }
    set { u = newValue; v = sin(v) }
  }
  mutating func turn(by t: Real) { (u, v) = (u * cos(t) - v, sin(u * t) + v) }
}

struct Segment: Differentiable {
  var start: Point
  var weights: [Real]
}

class Cell {
  var level: Real
  init(_ level: Real) { self.level = level }
  func add(_ amount: Real) { level = sin(level) + amount }
}

final class DampedCell: Cell {
  override func add(_ amount: Real) { level = tanh(level * amount) }
}

indirect enum Tree {
  case empty
  case leaf(Real)
  case node(Tree, Real)
  var total: Real {
    switch self {
    case .empty: return 0.5
    case .leaf(let x): return x
    case .node(let rest, let weight): return sin(rest.total * weight) + weight
    }
  }
}

protocol Layer {
  func apply(_ x: Real) -> Real
  mutating func nudge(_ x: Real)
}

struct Gain: Layer {
  var factor: Real
  func apply(_ x: Real) -> Real { sin(factor * x) }
  mutating func nudge(_ x: Real) { factor = tanh(factor + x) }
}

struct Mix: Layer {
  var weights: [Real]
  func apply(_ x: Real) -> Real { weights[0] * x + weights[1] }
  mutating func nudge(_ x: Real) { weights[1] *= sin(x) }
}

struct TooSmall: Error { let value: Real }

func checked(_ x: Real, above floor: Real) throws -> Real {
  if x < floor { throw TooSmall(value: x * floor) }
  return x - floor
}

func positive(_ x: Real) -> Real? { x < 0 ? nil : x * x }
func choose<T>(_ first: Bool, _ a: T, _ b: T) -> T { first ? a : b }
func twice(_ f: (Real) -> Real, _ x: Real) -> Real { f(f(x)) }
func blend(_ target: inout Real, _ x: Real) {
  if x < target { return }
  target = sin(target) * x
}
func shift(_ values: inout [Real], by x: Real) {
  for i in 1..<values.count { values[i] = tanh(values[i - 1] * x) }
}
func chain(_ x: Real, _ y: Real, _ depth: Int) -> Real {
  depth == 0 ? x : sin(chain(y, x * y, depth - 1)) + x
}

struct Vector {
  var values: [Real]
  static func + (a: Vector, b: Vector) -> Vector {
    Vector(values: zip(a.values, b.values).map { $0 + $1 })
  }
  static func * (s: Real, a: Vector) -> Vector { Vector(values: a.values.map { s * $0 }) }
}

final class Body {
  var state: [Real]
  init(_ state: [Real]) { self.state = state }
  func advance(by t: Real) { state = state.map { sin($0 + t) } }
}

func ramp(_ seeds: [Real], _ count: Int) -> [Real] {
  (0..<count).map { (i: Int) -> Real in sin(seeds[i % seeds.count] + Real(i)) / 2 }
}
/// At least one row. The last may be short, or empty.
func table(_ flat: [Real], width: Int) -> [[Real]] {
  stride(from: 0, through: flat.count, by: width).map {
    Array(flat[$0..<Swift.min($0 + width, flat.count)])
  }
}
func dot(_ a: [Real], _ b: [Real]) -> Real { zip(a, b).map(*).reduce(0, +) }
func distance(_ a: [Real], _ b: [Real]) -> Real {
  zip(a, b).reduce(0) { (sum: Real, pair: (Real, Real)) -> Real in
    sum + (pair.0 - pair.1) * (pair.0 - pair.1)
  }
}
func midpoint(from start: Vector, steps: Int, slope: (Vector) -> Vector) -> Vector {
  var y = start
  for _ in 0..<steps { y = y + 0.02 * slope(y + 0.01 * slope(y)) }
  return y
}
func fold(_ values: [Real], _ x: Real) -> Real {
  guard let first = values.first else { return x }
  let rest = Array(values.dropFirst())
  return sin(first * fold(rest, x) + fold(rest.map { $0 * x }, first))
}
