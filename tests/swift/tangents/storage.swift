// Tangents that hold the numbers of their values somewhere else.
import _Differentiation

extension Dictionary: @retroactive AdditiveArithmetic where Value: AdditiveArithmetic {
  public static var zero: Self { [:] }
  public static func + (a: Self, b: Self) -> Self { a.merging(b, uniquingKeysWith: +) }
  public static func - (a: Self, b: Self) -> Self { a + b.mapValues { .zero - $0 } }
}

extension Dictionary: @retroactive Differentiable where Value: Differentiable {
  public typealias TangentVector = [Key: Value.TangentVector]
  public mutating func move(by step: TangentVector) {
    for (key, delta) in step { self[key]?.move(by: delta) }
  }
}

func lookUp(_ table: [String: Double], _ key: String) -> Double { table[key]! }
func pair(_ x: Double, _ y: Double) -> [String: Double] { ["x": x, "y": y] }

@derivative(of: lookUp)
func lookUpRule(_ table: [String: Double], _ key: String) -> (value: Double, pullback: (Double) -> [String: Double]) {
  (table[key]!, { [key: $0] })
}

@derivative(of: pair)
func pairRule(_ x: Double, _ y: Double) -> (value: [String: Double], pullback: ([String: Double]) -> (Double, Double)) {
  (pair(x, y), { ($0["x"] ?? 0, $0["y"] ?? 0) })
}

public func throughTable(_ x: Double, _ y: Double) -> Double {
  let table = pair(x * y, y)
  return lookUp(table, "x") * lookUp(table, "y")
}

public func touchedKeys(_ x: Double, _ y: Double) -> Double {
  let g = gradient(at: ["a": x, "b": y, "c": 1]) { lookUp($0, "a") * lookUp($0, "b") }
  return g["a"]! + Double(g.count)
}

public func byTables(_ x: Double, _ y: Double) -> Double {
  let g = gradient(at: [pair(x, y), pair(y, 2)]) { lookUp($0[0], "x") * lookUp($0[1], "x") }.base
  return g[0]["x"]! + 3 * g[1]["x"]!
}

/// Copies share their buffer.
struct Signal: Differentiable, AdditiveArithmetic {
  typealias TangentVector = Signal
  final class Buffer { let samples: [Double]; init(_ s: [Double]) { samples = s } }
  let buffer: Buffer
  init(_ samples: [Double]) { buffer = Buffer(samples) }
  static var zero: Signal { Signal([0, 0]) }
  static func == (a: Signal, b: Signal) -> Bool { a.buffer.samples == b.buffer.samples }
  static func + (a: Signal, b: Signal) -> Signal { Signal(zip(a.buffer.samples, b.buffer.samples).map(+)) }
  static func - (a: Signal, b: Signal) -> Signal { Signal(zip(a.buffer.samples, b.buffer.samples).map(-)) }
  var first: Double { buffer.samples[0] }
  @derivative(of: first) func firstRule() -> (value: Double, pullback: (Double) -> Signal) { (first, { Signal([$0, 0]) }) }
}

public func bySharedBuffers(_ x: Double, _ y: Double) -> Double {
  let s = Signal([x, 1])
  let g = gradient(at: [s, s]) { $0[0].first * $0[1].first * $0[1].first * s.first }.base
  return g[0].first + y * g[1].first
}

struct Grid: Differentiable {
  struct TangentVector: Differentiable, AdditiveArithmetic { var slopes: [Double].TangentVector }
  private var cells: [Double]
  init(_ c: [Double]) { cells = c }
  mutating func move(by d: TangentVector) { cells.move(by: d.slopes) }
  var corners: Double { cells[0] * cells[2] }
  @derivative(of: corners) func rule() -> (value: Double, pullback: (Double) -> TangentVector) {
    (corners, { .init(slopes: [$0 * cells[2], 0, $0 * cells[0]]) })
  }
}

public func byRenamedArray(_ x: Double, _ y: Double) -> Double {
  gradient(at: Grid([x, 1, y])) { $0.corners * $0.corners }.slopes.base[2]
}

@propertyWrapper enum Source {
  case guessed(Double), measured(Double)
  init(wrappedValue: Double) { self = .guessed(wrappedValue) }
  var wrappedValue: Double {
    get { switch self { case .guessed(let v), .measured(let v): return v } }
    set { self = .measured(newValue) }
  }
}
struct Rod: Differentiable { @Source var length: Double = 0; var mass: Double }
func inertia(_ rod: Rod) -> Double { rod.mass * rod.length * rod.length }

public func byWrapped(_ x: Double, _ y: Double) -> Double {
  var rods = [Rod(length: x, mass: y), Rod(mass: 2)]
  rods[1].length = y
  let g = gradient(at: rods) { inertia($0[0]) * inertia($0[1]) }.base
  return g[0].length + 2 * g[1].length + g[0].mass
}

final class Cell: Differentiable { var weights: [Double]; init(_ w: [Double]) { weights = w } }

public func byInstances(_ x: Double, _ y: Double) -> Double {
  let g = gradient(at: [Cell([x, y]), Cell([y])]) { $0[0].weights[0] * $0[1].weights[0] }.base
  return g[0].weights.base[0] + 2 * g[1].weights.base[0]
}

func sameInstanceTwice(_ x: Double) -> Double {
  let cell = Cell([x])
  return gradient(at: [cell, cell]) { $0[0].weights[0] * $0[1].weights[0] }.base[0].weights.base[0]
}

/// Its tangents combine by their maximum.
struct Peak: Differentiable, AdditiveArithmetic {
  typealias TangentVector = Peak
  var level: Double
  static var zero: Peak { Peak(level: 0) }
  static func + (a: Peak, b: Peak) -> Peak { Peak(level: max(a.level, b.level)) }
  static func - (a: Peak, b: Peak) -> Peak { a }
}
func scaled(_ p: Peak, _ k: Double) -> Double { p.level * k }

public func byOwnSum(_ x: Double, _ y: Double) -> Double {
  gradient(at: Peak(level: 1)) { scaled($0, x) + scaled($0, y) }.level
}

/// Nothing says how its tangent moves it.
struct Token: Differentiable {
  typealias TangentVector = Double
  let name: String
  mutating func move(by _: Double) {}
}
func price(_ t: Token) -> Double { Double(t.name.count) }
@derivative(of: price) func priceRule(_ t: Token) -> (value: Double, pullback: (Double) -> Double) { (price(t), { 7 * $0 }) }

public func byToken(_ x: Double, _ y: Double) -> Double {
  gradient(at: Token(name: "abc")) { price($0) * price($0) * x }
}

func mint(_ x: Double) -> Token { Token(name: x > 1 ? "large" : "few") }
@derivative(of: mint) func mintRule(_ x: Double) -> (value: Token, pullback: (Double) -> Double) { (mint(x), { $0 * x }) }

public func byTokens(_ x: Double, _ y: Double) -> Double {
  let g = gradient(at: [mint(3), mint(0)], 2.0) { (given: [Token], z: Double) -> Double in
    var all = given + Array(repeating: mint(z), count: 2)
    all.append(mint(z * z))
    all += given
    return all.differentiableMap(price).differentiableReduce(z) { $0 / 2 + $1 * $1 } * price(all[1])
  }
  return g.0[0] + x * g.0[1] + y * g.1
}

public func erasedSums(_ x: Double, _ y: Double) -> Double {
  var total = AnyDerivative.zero - AnyDerivative(x) + AnyDerivative(x * y)
  total.move(by: AnyDerivative(y))
  var point = AnyDifferentiable([x, y])
  point.move(by: AnyDerivative([Double].TangentVector([1, y])))
  let equal = [total == .zero, total == total, AnyDerivative(0.0) == .zero, AnyDerivative.zero == .zero]
  return (total.base as! Double) * (point.base as! [Double])[1] + equal.reduce(0) { 2 * $0 + ($1 ? 1 : 0) }
}

public func erasedPullbacks(_ x: Double, _ y: Double) -> Double {
  let doubled = pullback(at: AnyDerivative(x)) { $0 + $0 }(AnyDerivative(y))
  return pullback(at: x) { AnyDifferentiable($0 * $0) }(doubled)
}

struct Negative: Error {}
func root(_ x: Double) throws -> Double {
  if x < 0 { throw Negative() }
  return x.squareRoot()
}
@derivative(of: root) func rootRule(_ x: Double) throws -> (value: Double, pullback: (Double) -> Double) {
  let r = try root(x)
  return (r, { $0 / (2 * r) })
}
func stretch(_ v: inout [Double], _ k: Double) throws {
  if k < 0 { throw Negative() }
  v[0] *= k
}
@derivative(of: stretch)
func stretchRule(_ v: inout [Double], _ k: Double) throws -> (value: Void, pullback: (inout [Double].TangentVector) -> Double) {
  let old = v[0]
  try stretch(&v, k)
  return ((), { let d = $0.base[0]; $0.base[0] *= k; return d * old })
}

public func caught(_ x: Double, _ y: Double) -> Double { ((try? root(x - y)) ?? x * x) * y }

public func caughtInPlace(_ x: Double, _ y: Double) -> Double {
  var v = [x * x, y]
  try? stretch(&v, x - y)
  return v[0] * v[1]
}

final class Gain { var factor = 2.5 }

func keptDifferential(_ x: Double) -> Double {
  let gain = Gain()
  let push = differential(at: [x, 3]) { (s: [Double]) -> Double in gain.factor * s[0] * s[0] * s[1] }
  gain.factor = 100
  return push([1, 0]) + push([0, 2])
}

func powers(_ x: Double) -> [Double] { [x, x * x] }
@derivative(of: powers) func powersRule(_ x: Double) -> (value: [Double], pullback: ([Double].TangentVector) -> Double) {
  (powers(x), { $0.base[0] + 2 * x * $0.base[1] })
}

public func fromNumber(_ x: Double, _ y: Double) -> Double { powers(x * y)[1] }

extension ArraySlice: @retroactive Differentiable where Element == Double {
  public typealias TangentVector = [Double].TangentVector
  public mutating func move(by step: TangentVector) {
    for (i, delta) in zip(indices, step.base) { self[i] += delta }
  }
}
func ends(_ s: ArraySlice<Double>) -> Double { s.first! * s.last! }
@derivative(of: ends) func endsRule(_ s: ArraySlice<Double>) -> (value: Double, pullback: (Double) -> [Double].TangentVector) {
  (ends(s), { .init([$0 * s.last!, $0 * s.first!]) })
}

public func bySlice(_ x: Double, _ y: Double) -> Double {
  let g = gradient(at: [9, x, y, 9][1..<3]) { ends($0) * ends($0) }.base
  return g[0] + 2 * g[1] + Double(g.count)
}
