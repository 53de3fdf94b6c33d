// Members, closures and control flow.

struct Spring: Differentiable {
  var stiffness: Double
  @noDerivative var name = "spring"
  var history: [Double] = []
  var doubled: Double {
    get { 2 * stiffness }
    set { stiffness = newValue / 2 }
  }
  subscript(x: Double) -> Double { stiffness * x }
  mutating func stretch(_ x: Double, _ y: Double) { stiffness *= x + y * y }
}
check("members") { x, y in
  var spring = Spring(stiffness: x)
  spring.doubled *= y
  spring.stretch(x, y)
  spring.history.append(spring[y])
  return spring.history[0] * spring.stiffness
}

struct Labelled: Differentiable {
  var value: Double
  @noDerivative var label: String
}
func read(_ x: Labelled) -> Double { x.value * x.value }
func make(_ x: Double) -> Labelled { Labelled(value: x, label: "x") }
check("a trivial tangent of a counted value") { x, y in read(make(x * y)) }

class Gain {
  @differentiable(reverse, wrt: x) func apply(_ x: Double) -> Double { x * x }
}
final class Louder: Gain {
  @differentiable(reverse, wrt: x) override func apply(_ x: Double) -> Double { x * super.apply(x) }
}
check("classes") { x, y in (y > 0 ? Louder() : Gain()).apply(x * y) }

enum Failure: Error { case negative }
func root(_ x: Double) throws -> Double {
  if x < 0 { throw Failure.negative }
  return x.squareRoot()
}
check("errors") { x, y in
  do { return try root(x * y) * y } catch { return x * x }
}

func unused(_ x: Double, _ y: Double) -> (Double, Int, Double) { (x * y, 2, sin(x)) }
check("tuples") { x, y in
  var (a, n, _) = unused(x, y)
  defer { a = 0 }
  while n > 0 {
    a *= unused(a, y).2
    n -= 1
  }
  return a
}

func fused(_ a: Double, _ b: Double, _ c: Double) -> Double { a * b + c }
@derivative(of: fused)
func fusedVJP(_ a: Double, _ b: Double, _ c: Double)
  -> (value: Double, pullback: (Double) -> (Double, Double, Double))
{
  (a * b + c, { ($0 * b, $0 * a, $0) })
}
check("a JVP from a registered VJP") { x, y in fused(x, 2, y) * fused(x, y, 1) }
check("a library function as a value") { x, y in
  let f: @differentiable(reverse) (Double) -> Double = sin
  let g: @differentiable(reverse) (Double, @noDerivative Double) -> Double = pow
  let h: @differentiable(reverse) (Double, Double) -> Double = max
  let k: @differentiable(reverse) (Double, Double) -> Double = (*)
  return f(y) * g(x, 3) + h(x, y) * k(x, y)
}

@propertyWrapper struct Stored<Value> { var wrappedValue: Value }
struct Model: Differentiable { @Stored var weight: Double }
func weigh(_ model: Model, _ x: Double) -> Double {
  var copy = model
  copy.weight *= x
  return copy.weight * model.weight
}
if gradient(at: Model(weight: 3), 2, of: weigh).0.weight != 12 { print("wrappers") }

indirect enum List<Element> { case end, item(Element, List) }
func length<T>(_ list: List<T>) -> Int {
  if case .item(_, let rest) = list { return 1 + length(rest) }
  return 0
}
check("boxes") { x, y in x * y * Double(length(.item("a", .item("b", .end)))) }

private struct Hidden: Differentiable { var level: Double }
private func level(_ h: Hidden) -> Double { h.level * h.level }
check("private types") { x, y in level(Hidden(level: x * y)) }

check("iterators") { x, y in
  var count = 0
  for (key, value) in ["a": 1, "bc": 2] {
    for _ in key { count += value }
  }
  for member in Set([1, 2]) { count += member }
  return x * y * Double(count)
}

let (value, back) = valueWithPullback(at: 3.0) { $0 * $0 }
if back(1) + back(2) != 2 * value { print("a pullback in a global") }

enum Constants {
  static let scale = 2.0
  static var offset = 1.0
}
extension Double { static let third = 1.0 / 3 }
struct Cache {
  lazy var level = Constants.scale * Constants.offset
  var seen = 0 { didSet { Constants.offset = 1 } }
}
struct Sizes: ExpressibleByArrayLiteral {
  let count: Int
  init(arrayLiteral items: Int...) { count = items.count }
}
func two<T: ExpressibleByArrayLiteral>() -> T where T.ArrayLiteralElement == Int { [1, 2] }
class Scheduler {
  func run(_ work: @escaping () -> Int, _ other: @autoclosure @escaping () -> Int, _ more: Int...)
    -> Int
  {
    work() + other() + more.count
  }
}
check("declarations") { x, y in
  var cache = Cache()
  cache.seen = Scheduler().run({ 1 }, 2, 3, 4) + (two() as Sizes).count
  return x * y * cache.level * Double(cache.seen) * .third
}
