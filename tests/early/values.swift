import _Differentiation

// Synthesized arithmetic

struct Point: AdditiveArithmetic, Differentiable { var x, y: Double }
struct Segment: AdditiveArithmetic, Differentiable { var start, end: Point }
struct Model: Differentiable { var weight: Double; var point: Point }
struct Tagged<T: AdditiveArithmetic & Differentiable>: AdditiveArithmetic, Differentiable {
  var value: Double
}

func sums(_ x: Double, _ y: Double) -> Double {
  let a = Point(x: x, y: x * y), b = Point(x: y * y, y: x)
  var total = (a + b) - Point(x: x, y: 1) + .zero
  total += a
  total -= b
  return total.x * total.y
}
func nestedSums(_ x: Double, _ y: Double) -> Double {
  let a = Segment(start: Point(x: x, y: y), end: Point(x: x * y, y: 2))
  let total = a + a - Segment(start: a.end, end: a.start)
  return total.start.x * total.end.x
}
func genericSums(_ x: Double, _ y: Double) -> Double {
  (Tagged<Float>(value: x * y) + Tagged<Float>(value: x)).value
}
func tangentSums(_ x: Double, _ y: Double) -> Double {
  let step = Model.TangentVector(weight: x * y, point: Point(x: y, y: x))
  let total = step + step
  return total.weight * total.point.x
}

func vectorSums(_ x: Double, _ y: Double) -> Double {
  let a = SIMD2<Double>(1, 2) * x, b = SIMD2<Double>(3, 5) * y
  return ((a + b) * (a - b)).sum()
}

// A conformance whose conditions the function does not state

struct Own<T> { var value: T }
extension Own: Differentiable where T: Differentiable, T == T.TangentVector {}
func second<T>(_ a: Own<T>, _ b: Own<T>) -> Own<T> { b }
func implied(_ x: Double, _ y: Double) -> Double { second(Own(value: x), Own(value: x * y)).value }

// Tuples in memory

func nestedTuples(_ x: Double, _ y: Double) -> Double {
  var all = ((x, y), 1, (y, (x, 2.0)))
  let pair = (x * y, y * y)
  all = (pair, 2, (all.2.0 * x, (all.0.0, all.2.1.1)))
  all.0.1 *= x
  return all.0.0 * all.0.1 + all.2.0 * all.2.1.0
}

// Optionals that change in place

func chained(_ x: Double, _ y: Double) -> Double {
  var some: Double? = x, none: Double? = nil
  for _ in 0..<2 { some? *= y; none? += y }
  some! += x
  return some! * (none ?? 2)
}
struct Slot: Differentiable { var inner: Double?; var other: Double }
func deeplyChained(_ x: Double, _ y: Double) -> Double {
  var slot: Slot? = Slot(inner: x, other: y), list: [Double]? = [x, y]
  slot?.inner? *= y
  slot?.other = x * x
  list?[0] *= y
  list?.append(x)
  return slot!.inner! * slot!.other * list![0] * list![2]
}

// What is not reached is not blamed

var log = 0.0
final class Meter { var reading = 0.0 }
func unrelated(_ values: [Double], _ meter: Meter) -> [Double] {
  var sum = 0.0
  values.forEach { sum += $0 }
  let path: ReferenceWritableKeyPath<Meter, Double> = \.reading
  meter[keyPath: path] = sum
  let record: (Double) -> Double = { log = $0; return $0 }
  return values.map(record)
}
func check(_ x: Double, _ test: (Double) -> Bool) -> Bool { test(x) }
func predicate(_ x: Double, _ y: Double) -> Double { check(x) { $0 > 0 } ? x * y : y }
struct Rule { var holds: (Double) -> Bool }
func storedPredicate(_ x: Double, _ y: Double) -> Double {
  Rule(holds: { $0 > 0 }).holds(x) ? x * y : y
}
func twice(_ x: Double, _ f: @differentiable(reverse) (Double) -> Double = { $0 * $0 }) -> Double {
  f(f(x))
}
func bundles(_ x: Double, _ y: Double) -> Double { twice(x) * twice(y) { $0 * 3 } }
func keyPath(_ x: Double, _ y: Double) -> Double {
  var scratch = Point(x: 0, y: 0)
  scratch[keyPath: \.x] = x
  return scratch.x > 0 ? x * y : y
}
@inlinable public func bent(_ x: Double, by f: @differentiable(reverse) (Double) -> Double = { $0 * $0 }) -> Double {
  f(x)
}
func defaultClosure(_ x: Double, _ y: Double) -> Double { bent(x * y) }

@_semantics("autodiff.nonvarying") func constant(_ x: Double, _ work: (Double) -> Double) -> Double { work(x) }
func frozen(_ x: Double, _ y: Double) -> Double { y * constant(x) { $0 * $0 } }
func leaking(_ x: Double, _ y: Double) -> Double { _ = check(x) { log = $0; return true }; return log * y }
func relay(_ x: Double, _ test: @escaping (Double) -> Int) -> Int { { test($0) }(x) }
func leakingByRelay(_ x: Double, _ y: Double) -> Double { _ = relay(x) { log = $0; return 0 }; return log * y }

// Throwing functions

struct Failure: Error {}
func cube(_ x: Double) throws -> Double { if x < 0 { throw Failure() }; return x * x * x }
func attempt(_ x: Double, _ f: @differentiable(reverse) (Double) throws -> Double) -> Double {
  do { return try f(x) } catch { return x }
}
func converted(_ x: Double, _ y: Double) -> Double {
  let plain: @differentiable(reverse) (Double) -> Double = { $0 * $0 }
  return attempt(x, cube) * attempt(-y, cube) * attempt(y, plain)
}
func root(_ x: Double) throws -> Double { if x < 0 { throw Failure() }; return x.squareRoot() }
@derivative(of: root)
func rootVJP(_ x: Double) throws -> (value: Double, pullback: (Double) -> Double) {
  let value = try root(x)
  return (value, { $0 / (2 * value) })
}
func registered(_ x: Double, _ y: Double) -> Double { attempt(x * y, root) * attempt(-x, root) }
func innerGradient(_ x: Double, _ y: Double) -> Double {
  y * (try! gradient(at: x) { (v: Double) throws -> Double in try cube(v) })
}
func descent(_ x: Double, _ y: Double) -> Double {
  var at = x
  for _ in 0..<2 { at -= y * gradient(at: at) { $0 > 0 ? bent($0) : $0 } }
  return at
}
func twoGradients(_ x: Double, _ y: Double) -> Double { innerGradient(x, y) * descent(y, x) }

// Namesakes

protocol Curve { @differentiable(reverse, wrt: x) func height(_ x: Double) -> Double }
struct Parabola: Curve { @differentiable(reverse, wrt: x) func height(_ x: Double) -> Double { x * x } }
class Unrelated { func height(_ x: Double) -> Double { Double(bitPattern: x.bitPattern) } }
func height<C: Curve>(of curve: C, _ x: Double) -> Double { curve.height(x) }
func namesake(_ x: Double, _ y: Double) -> Double { height(of: Parabola(), x) * y }

protocol Judge { func accepts(_ x: Double) -> Bool }
struct Fair: Judge { func accepts(_ x: Double) -> Bool { x > 0 } }
struct Gossip: Judge { func accepts(_ x: Double) -> Bool { log = x; return true } }
protocol Court { associatedtype Member: Judge; static func member() -> Member }
enum Tavern: Court { static func member() -> Gossip { Gossip() } }
func judged<J: Judge>(_ judge: J, _ x: Double) -> Double { judge.accepts(x) ? x * x : x }
func tried<C: Court>(_: C.Type, _ x: Double) -> Double { judged(C.member(), x) }
func otherConformance(_ x: Double, _ y: Double) -> Double { judged(Fair(), x) * y }
func leakingByWitness(_ x: Double, _ y: Double) -> Double { tried(Tavern.self, x) * log * y }

func announce(_ value: Double) { print("read", value) }
@propertyWrapper struct Announced {
  var half = 0.0
  var wrappedValue: Double {
    get { announce(half); return 2 * half }
    set { print("write"); half = newValue / 2 }
  }
}
struct Dial: Differentiable { @Announced var level: Double }
func announced(_ x: Double, _ y: Double) -> Double {
  var dial = Dial()
  dial.level = x
  return dial.level * y
}

/// How many elements the two tangents have.
func seededConcatenation(_ count: Int) -> Int {
  let back = pullback(at: [1.0, 2], [3.0]) { $0 + $1 }
  let (first, second) = back(.init([Double](repeating: 1, count: count)))
  return first.base.count + second.base.count
}
