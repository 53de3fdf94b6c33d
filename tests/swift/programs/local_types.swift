import _Differentiation

protocol Gain { func gain() -> Double }
func gain<T: Gain>(of source: T) -> Double { source.gain() }

// All of these are printed as `Mode`, `Unit`, `Node` and `Point`.
enum Mode: Gain { case on; func gain() -> Double { 7 } }
struct Unit: Gain { func gain() -> Double { 11 } }
class Node { func gain() -> Double { 13 } }
struct Point { var x, y: Double }

public func declaredOutside(_ x: Double, _ y: Double) -> Double {
  x * gain(of: Mode.on) + y * gain(of: Unit()) * Node().gain() + Point(x: x, y: y).x
}

public func withoutFields(_ x: Double, _ y: Double) -> Double {
  enum Mode: Gain { case on; func gain() -> Double { 2 } }
  struct Unit: Gain { func gain() -> Double { 3 } }
  class Node { func gain() -> Double { 5 } }
  let inClosure = { gain(of: Mode.on) }
  return x * inClosure() + y * gain(of: Unit()) * Node().gain()
}

// The mangled name of this `Point` refers back to a word of the function's.
public func makePoint(_ x: Double, _ y: Double) -> Double {
  struct Point { var y, x: Double }
  func first<T>(_ point: Point, _: T) -> Double { point.y }
  let length = Double("\(Point(y: 1, x: 2))".count)
  return first(Point(y: x, x: y), 0) * Point(y: x, x: y)[keyPath: \.x] * length
}

func anyLevel() -> Any { enum Level { case low }; return Level.low }
public func orderAndIdentity(_ x: Double, _ y: Double) -> Double {
  enum Level: Comparable { case high, low }
  return ([Level.high, .low].max() == .low ? x : y) * (anyLevel() is Level ? x : y)
}

public func withoutSymbols(_ x: Double, _ y: Double) -> Double {
  enum Mode { case off(Double), on(Double) }
  switch x > y ? Mode.on(x) : Mode.off(y) {
  case .on(let z): return z * y
  case .off(let z): return z * z * x
  }
}

struct Members {
  var value: Double
  init(_ x: Double) {
    enum Mode: Gain { case on; func gain() -> Double { 2 } }
    value = x * gain(of: Mode.on)
  }
  static func scale(_ x: Double) -> Double {
    enum Mode: Gain { case on; func gain() -> Double { 3 } }
    return x * gain(of: Mode.on)
  }
  var scaled: Double {
    enum Mode: Gain { case on; func gain() -> Double { 5 } }
    return value * gain(of: Mode.on)
  }
}
public func insideMembers(_ x: Double, _ y: Double) -> Double { Members(x).scaled + Members.scale(y) }

protocol Sample { associatedtype Number = Double; var number: Number { get } }
func isWide<S: Sample>(_: S) -> Bool { S.Number.self == Double.self }
public func inferredAssociatedType(_ x: Double, _ y: Double) -> Double {
  struct Narrow: Sample { var number: Float }
  return isWide(Narrow(number: 1)) ? x : x * y
}

protocol Layer: Differentiable {}
public func tangentOfLocal(_ x: Double, _ y: Double) -> Double {
  struct Dense: Layer { var weight: Double; @noDerivative var rate: Double }
  return gradient(at: Dense(weight: x, rate: 2)) { $0.weight * $0.weight * $0.rate }.weight * y
}

public func gettersOutOfOrder(_ x: Double, _ y: Double) -> Double {
  struct Triple { var first: Double; var second: Double { willSet {} }; var third: Double { didSet {} } }
  var triple = Triple(first: x, second: y, third: 5)
  triple.second *= 3
  return triple.first * triple.second * triple.second + triple[keyPath: \.third]
}

@propertyWrapper struct Boxed { var wrappedValue: Double }
public func kindsOfProperty(_ x: Double, _ y: Double) -> Double {
  final class Link { weak var next: Link? }
  struct State {
    enum Phase { case idle, busy(Double) }
    @Boxed var doubled = 0.0
    var level = 0.0 { didSet { doubled = 2 * level } }
    var point = Point(x: 1, y: 3)
    var y: Double { point.y }
    var phase: Phase
  }
  let link = Link()
  do { let gone = Link(); link.next = gone }
  var state = State(phase: .busy(y))
  state.level = x
  switch state.phase {
  case .idle: return 0
  case .busy(let z): return link.next == nil ? z * state.doubled * state.y : z
  }
}
