import _Differentiation

protocol Scale {
  init(metres: Double)
  init(feet: Double)
  func convert(_ x: Double) -> Double
  func convert(from x: Double) -> Double
  subscript(near i: Int) -> Double { get set }
  subscript(far i: Int) -> Double { get set }
}
struct Ruler: Scale {
  var marks: [Double]
  init(metres: Double) { marks = [metres, 1] }
  init(feet: Double) { marks = [0.3 * feet, 2] }
  func convert(_ x: Double) -> Double { x * marks[0] }
  func convert(from x: Double) -> Double { x / marks[0] }
  subscript(near i: Int) -> Double { get { marks[i] } set { marks[i] = newValue } }
  subscript(far i: Int) -> Double { get { marks[1 - i] } set { marks[1 - i] = newValue } }
}
class Tape: Scale {
  var length: Double, slack = 1.5
  required init(metres: Double) { length = metres }
  required init(feet: Double) { length = 0.3 * feet }
  func convert(_ x: Double) -> Double { x * length }
  func convert(from x: Double) -> Double { x + length }
  subscript(near i: Int) -> Double { get { length } set { length = newValue } }
  subscript(far i: Int) -> Double { get { slack } set { slack = newValue } }
}
class Stretched: Tape {
  override func convert(from x: Double) -> Double { super.convert(x) * convert(x) }
}

func measure<T: Scale>(_: T.Type, _ x: Double, _ y: Double) -> Double {
  var a = T(metres: x), b = T.init(feet: y)
  a[near: 0] *= b[far: 0]
  b[far: 0] = a[near: 0]
  let back = b.convert(from:)
  return a.convert(a.convert(from: y) + back(x)) * b[far: 0]
}

public func requirementsByLabel(_ x: Double, _ y: Double) -> Double {
  measure(Ruler.self, x, y) + measure(Stretched.self, y, x)
}

public func methodsByLabel(_ x: Double, _ y: Double) -> Double {
  let tape: Tape = x > y ? Stretched(feet: x) : Tape(metres: x)
  tape[far: 0] += tape[near: 0]
  let scale: any Scale = tape
  return tape.convert(from: y) * Stretched(metres: y).convert(from: x)
    + scale.convert(scale[far: 0])
}

protocol Source {
  func value() -> Double
  func value() -> Float
  func mix<T: BinaryInteger>(_ x: T) -> Double
  func mix<T: BinaryFloatingPoint>(_ x: T) -> Double
  var level: Double { get }
  static var level: Double { get }
  func apply(first: (Double) -> Double) -> Double
  func apply(twice: (Double) -> Double) -> Double
}
extension Source { func apply(twice f: (Double) -> Double) -> Double { f(f(level)) } }
struct Well: Source {
  var level: Double
  static var level: Double { 7 }
  func value() -> Double { level }
  func value() -> Float { 2 }
  func mix<T: BinaryInteger>(_ x: T) -> Double { level * Double(x) }
  func mix<T: BinaryFloatingPoint>(_ x: T) -> Double { level + Double(x) }
  func apply(first f: (Double) -> Double) -> Double { f(level) }
}
func draw<S: Source>(_ s: S, _ y: Double) -> Double {
  let narrow: Float = s.value()
  return s.value() * Double(narrow) * s.mix(3) * s.mix(y) + S.level * s.level
    + s.apply(first: { $0 * y }) * s.apply(twice: { $0 * y })
}

public func byResultAndConstraint(_ x: Double, _ y: Double) -> Double { draw(Well(level: x), y) }

protocol Curve {
  @differentiable(reverse, wrt: t) func at(time t: Double) -> Double
  @differentiable(reverse, wrt: t) func at(distance t: Double) -> Double
}
struct Parabola: Curve {
  @differentiable(reverse, wrt: t) func at(time t: Double) -> Double { t * t }
  @differentiable(reverse, wrt: t) func at(distance t: Double) -> Double { t * t * t }
}
func both<C: Curve>(_ c: C, _ x: Double, _ y: Double) -> Double { c.at(time: x) * c.at(distance: y) }

public func differentiableRequirements(_ x: Double, _ y: Double) -> Double { both(Parabola(), x, y) }

func narrowed<T: FixedWidthInteger>(_: T.Type, _ n: Int) -> Double {
  Double(T(truncatingIfNeeded: n)) + 2 * Double(T(clamping: n)) + Double(T(n / 10))
}

public func libraryInitializers(_ x: Double, _ y: Double) -> Double { x * y * narrowed(UInt8.self, 300) }
