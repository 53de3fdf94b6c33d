import _Differentiation

// Initializers

final class Pair: Differentiable {
  var first: Double
  var second = 2.0
  @noDerivative var note = 0.0
  init(_ a: Double, _ b: Double) {
    first = a * b
    if a > b { second *= first } else { second = b }
    for _ in 0..<2 { first += second * a }
  }
  convenience init(both a: Double) { self.init(a, a * a); second *= a }
  init?(positive a: Double) { guard a > 0 else { return nil }; first = a * a }
  init(checked a: Double) throws { first = a; if a < 0 { throw Failure() }; grow(by: a) }
  func grow(by k: Double) { first *= k; second += first }
  func product() -> Double { first * second }
}
struct Failure: Error {}

func designated(_ x: Double, _ y: Double) -> Double { Pair(x, y).product() + Pair(y, x).first }
func convenient(_ x: Double, _ y: Double) -> Double { Pair(both: x * y).product() }
func failable(_ x: Double, _ y: Double) -> Double { Pair(positive: x * y * y)!.product() }
func throwing(_ x: Double, _ y: Double) -> Double { try! Pair(checked: x * y * y).product() }

class Base: Differentiable {
  var level: Double
  init(_ v: Double) { level = v * v }
  func raise(_ v: Double) { level = level * v + v }
}
class Derived: Base {
  init(_ v: Double, _ w: Double) { super.init(v * w); level *= w }
}
func inherited(_ x: Double, _ y: Double) -> Double { Derived(x, y).level }

class Plain { var count = 0 }
final class OnPlain: Plain, Differentiable {
  var value: Double
  init(_ v: Double) { value = v * v; super.init(); value *= v }
}
func onPlain(_ x: Double, _ y: Double) -> Double { OnPlain(x).value * y }

final class Holder<T: Differentiable>: Differentiable {
  var item: T
  init(_ item: T) { self.item = item }
}
func holders(_ x: Double, _ y: Double) -> Double {
  let list = Holder([x, y])
  list.item[0] *= y
  return list.item[0] * Holder(Pair(x, y)).item.first
}

// Changes

func assigned(_ x: Double, _ y: Double) -> Double {
  let pair = Pair(1, 2), same = pair
  pair.first = x
  let before = same.product()
  same.first *= y
  pair.second = 3
  return before * pair.product()
}
func overwritten(_ x: Double, _ y: Double) -> Double {
  let pair = Pair(x, y)
  pair.first = 5
  return pair.product()
}
func made(_ x: Double) -> Base { let base = Base(x); base.raise(x); return base }
func methods(_ x: Double, _ y: Double) -> Double {
  var base = made(x)
  for _ in 0..<3 { base.raise(y) }
  base.level += x
  base.level = base.level * y
  return base.level
}
func eachRound(_ x: Double, _ y: Double) -> Double {
  var last = Pair(1, 1)
  for _ in 0..<3 {
    let next = Pair(0.5, 0.25)
    next.first += last.first * x
    next.grow(by: y)
    last = next
  }
  return last.product()
}
func viaHelper(_ x: Double, _ y: Double) -> Double { methods(y, x) * assigned(x, x) }

@propertyWrapper struct Counted<V> {
  private var kept: V
  var changes = 0
  init(wrappedValue: V) { kept = wrappedValue }
  var wrappedValue: V { get { kept } set { kept = newValue; changes += 1 } }
}
class Tank: Differentiable {
  @Counted var volume = 1.0
  @Counted @Counted var depth = 2.0
  @Counted var width: Double
  init(_ v: Double) { width = 4; volume = v }
}
func wrapped(_ x: Double, _ y: Double) -> Double {
  let tank = Tank(x * y)
  tank.depth = tank.volume * x
  tank.volume *= y
  return tank.volume * tank.depth + tank.width
}

struct Crate<T> { @Counted @Counted var content: T }
extension Crate: Differentiable where T: Differentiable {}
func refilled<T: Differentiable>(_ crate: Crate<T>, _ value: T) -> T {
  var crate = crate
  crate.content = value
  return crate.content
}
func conditional(_ x: Double, _ y: Double) -> Double { refilled(Crate(content: 1), x * y) }

func local(_ x: Double, _ y: Double) -> Double {
  final class Box<T: Differentiable>: Differentiable {
    @differentiable(reverse) var content: T
    @differentiable(reverse) init(_ content: T) { self.content = content }
  }
  return Box(x).content * y
}

// Casts

func level<B: Base>(_ base: B) -> Double { base.level }
func upcast(_ x: Double, _ y: Double) -> Double { level(Derived(x, y)) * (Derived(y, x) as Base).level }
func inArray(_ x: Double, _ y: Double) -> Double { [Base(x), Derived(x, y)][1].level }
func twice(_ x: Double, _ y: Double) -> Double {
  let pair = Pair(x, y), list = [pair, pair] + [Pair](repeating: pair, count: 2)
  return list[0].first * list[1].second * list[3].first
}
func downcast(_ x: Double, _ y: Double) -> Double {
  let base: Base = Derived(x, y)
  if let derived = base as? Derived { return derived.level * (base as! Derived).level }
  return base.level
}
func number<T: Differentiable>(_ value: T) -> Double {
  if let double = value as? Double { return double * double }
  return Double(value as! Float)
}
func back<T: Differentiable>(_ value: Double, like: T) -> T { value as! T }
func tested(_ x: Double, _ y: Double) -> Double { number(x * y) * back(y, like: x) }

// Changes that another reference could see

func stored(_ x: Double, _ y: Double) -> Double {
  let pair = Pair(y, y), list = [pair]
  pair.first = x
  return list[0].first
}
func cleared(_ pair: Pair) -> Double { pair.first = 1; return pair.second }
func clearedParameter(_ x: Double, _ y: Double) -> Double {
  let list = [Pair(x, y)]
  return cleared(list[0]) * list[0].first
}
func clearedElement(_ x: Double, _ y: Double) -> Double {
  let list = [Pair(x, y)]
  list[0].first = 1
  return list[0].first
}
func either(_ x: Double, _ y: Double) -> Double {
  let a = Pair(1, 2), b = Pair(2, 1)
  var chosen = a
  if x > 0 { chosen = b }
  chosen.first = y
  return b.first
}
func itself(_ pair: Pair) -> Pair { pair }
func returned(_ x: Double, _ y: Double) -> Double {
  let pair = Pair(y, y), other = itself(pair)
  pair.first = x
  return other.first
}
var newest: Listed?
var trace = 0.0
final class Listed: Differentiable {
  var value = 0.0
  init() { newest = self }
}
func listed(_ x: Double, _ y: Double) -> Double {
  let object = Listed()
  object.value = x
  return newest!.value * y
}
final class Traced: Differentiable {
  var value = 0.0
  deinit { trace = value }
}
func leave(_ x: Double) { let object = Traced(); object.value = x }
func dying(_ x: Double, _ y: Double) -> Double { leave(x); return trace * y }
