import _Differentiation

struct Stage: Differentiable { var weights: [Double] }
struct Chain: Differentiable { var stages: [Stage] }

func nested(_ chain: Chain, _ rows: [[Double]]) -> Double {
  rows.reduce(0) { total, row in total + chain.stages.reduce(row[0]) { $0 * $1.weights[0] } }
}

func transposed(_ rows: [[Float]]) -> [[Float]] {
  rows[0].indices.map { column in rows.map { $0[column] * $0[column] } }
}

enum Shape {
  case point
  case circle(radius: Double)
  case box(Double, Double)
  case named(String, [Double])
}

indirect enum Expression {
  case x, number(Double), product(Expression, Expression)
}

struct Guarded: Differentiable {
  private struct Secret { let flag: Bool, scale: Float }
  private var hidden: Double
  var bias: Double?
  @noDerivative let count: Int8
  @noDerivative private let secret = Secret(flag: true, scale: 3)
  @noDerivative let label: String
  @noDerivative var range = 1..<3
  @noDerivative var log: (String) -> Void = { print($0) }

  init(hidden: Double, bias: Double?) {
    (self.hidden, self.bias, count, label) = (hidden, bias, 2, "é and more than fifteen bytes")
  }

  func size() -> Double {
    let factor = secret.flag && label.hasPrefix("é") ? Double(secret.scale) : 0
    return factor * Double(count) * hidden * hidden + Double(range.count) * (bias ?? 0)
  }
}

func area(_ scale: Double, of shapes: [Shape], extra: (Int, offset: Double)?) -> Double {
  shapes.reduce(extra.map { Double($0.0) * $0.offset * scale } ?? 0) { total, shape in
    switch shape {
    case .point: total
    case .circle(let radius): total + scale * radius
    case .box(let width, let height): total + scale * width * height
    case .named(let name, let sides): total + scale * Double(name.count) * sides[1]
    }
  }
}

func evaluate(_ expression: Expression, at x: Double) -> Double {
  switch expression {
  case .x: x
  case .number(let number): number
  case .product(let left, let right): evaluate(left, at: x) * evaluate(right, at: x)
  }
}

func pair(_ factors: (Double, Int), _ x: Double) -> Double {
  factors.0 * x + Double(factors.1) * x * x
}

func scale(_ values: inout [Double], by factor: Double) {
  for index in values.indices { values[index] *= factor }
}

struct Body: Differentiable {
  var position: SIMD3<Double>
  @noDerivative var shape = Shape.point
  @noDerivative var tags: Set<String> = ["a"]
  @noDerivative var history: [Int: Expression] = [:]

  init(along x: Double) { position = SIMD3(x, 2 * x, 3 * x) }

  var energy: Double { (position * position).sum() }

  subscript(axis axis: Int) -> Double { position[axis] * position[axis] }

  mutating func push(_ first: Double, _ second: Double, _ third: Double) {
    position += SIMD3(first, 10 * second, 100 * third)
    shape = .named("moved", [1, 2])
    tags.insert("b")
    history[7] = .product(.x, .number(4))
  }

  static func `default`(`in` x: Double) -> Double { x * x * x }
  static func <*> (body: Body, factor: Double) -> Double { body.position.x * factor }
}
infix operator <*>

enum `Mode` { case `default`, `the other`(Double) }
struct Größen { var `in`: [String: Double], `func`: Mode }

func `größe of "it"`(_ π: Double, `the names` names: Größen) -> Double {
  guard case .`the other`(let factor) = names.`func` else { return 0 }
  return factor * π * π * names.in["k"]!
}

enum Failure: Error, Equatable { case negative(Double) }

func root(_ x: Double) throws -> Double {
  if x < 0 { throw Failure.negative(x) }
  return x.squareRoot()
}

final class Neuron: Differentiable {
  var weights: [Double] = [2, 3]
  @noDerivative private(set) var calls = 0

  func fire(_ input: [Double]) -> Double {
    calls += 1
    return zip(weights, input).reduce(0) { $0 + $1.0 * $1.1 * $1.0 }
  }
}

class Curve { func at(_ x: Double) -> Double { x } }
class Parabola: Curve {
  let height = 5.0
  override func at(_ x: Double) -> Double { height * x * x }
}

protocol Activation { func apply(_ x: Double) -> Double }
struct Gain: Activation {
  var gains: [Double]
  func apply(_ x: Double) -> Double { gains[0] * x }
}

func dispatched(_ x: Double, _ curve: Curve, _ activation: any Activation) -> Double {
  activation.apply(curve.at(x))
}

func cube<T: FloatingPoint>(_ x: T) -> T { [x, x, x].reduce(1, *) }

struct Vector<Scalar: BinaryFloatingPoint> { var items: [Scalar] }
extension Vector: Differentiable where Scalar: Differentiable {}
extension Vector {
  func norm() -> Scalar { items.map { $0 * $0 }.reduce(0, +) }
}
extension Vector where Scalar == Double {
  func first() -> Double { 3 * items[0] }
}

func normOfFloats() -> Float { Vector<Float>(items: [1]).norm() }

nonisolated(unsafe) var counter = 0

func counted(_ x: Double) -> Double {
  counter += 1
  return x * x
}

func noisy(_ x: Double) -> Double {
  print("ran")
  return x * x
}

func element(_ values: [Double], _ index: Int) -> Double {
  values[index]
}

/// A point on a circle, whose tangent is an angle.
struct Heading: Differentiable {
  typealias TangentVector = Double
  var east: Double, north: Double
  mutating func move(by turn: Double) { (east, north) = (east - north * turn, north + east * turn) }
}

func northward(_ heading: Heading) -> Double { heading.north }

@derivative(of: northward)
func northwardRule(_ heading: Heading) -> (value: Double, pullback: (Double) -> Double) {
  (heading.north, { $0 * heading.east })
}

func steered(_ heading: Heading) -> Double { 4 * northward(heading) }
