class Body {
  var mass: Double
  var history: [Double] = []
  required init(mass: Double) { self.mass = mass }
  convenience init(volume: Double, density: Double) { self.init(mass: volume * density) }
  class func unit() -> Self { self.init(mass: 1) }
  class var drag: Double { 1 }
  func force(_ speed: Double) -> Double { mass * speed * Self.drag }
}
class Sail: Body {
  var area = 2.0
  override var mass: Double { didSet { area *= mass } }
  override class var drag: Double { 3 }
  override func force(_ speed: Double) -> Double { super.force(speed) * area }
}
public func inheritance(_ x: Double, _ y: Double) -> Double {
  var total = 0.0
  for body in [Body(mass: x), Sail(volume: x, density: y), Sail.unit()] {
    body.mass *= y
    body.history.append(x)
    body.history[0] *= body.mass
    total += body.force(x) + body.history[0] + type(of: body).unit().force(y)
    if let sail = body as? Sail { total *= sail.area }
    if type(of: body) == Body.self && body !== Body.unit() { total *= y }
  }
  return total
}

class Cell<Value> {
  var value: Value
  init(_ value: Value) { self.value = value }
  func mapped<Other>(_ f: (Value) -> Other) -> Cell<Other> { Cell<Other>(f(value)) }
}
final class Doubling: Cell<Double> {
  override func mapped<Other>(_ f: (Double) -> Other) -> Cell<Other> { Cell<Other>(f(2 * value)) }
}
public func genericClasses(_ x: Double, _ y: Double) -> Double {
  let cell: Cell<Double> = x > 1 ? Doubling(x) : Cell(y)
  let pair = cell.mapped { ($0 * y, [$0]) }
  return pair.value.0 * pair.value.1[0]
}

final class Link { var value: Double; var next: Link?; init(_ value: Double, _ next: Link?) { self.value = value; self.next = next } }
public func linkedList(_ x: Double, _ y: Double) -> Double {
  var head: Link?
  for i in 1...4 { head = Link(x / Double(i), head) }
  let second = head!.next!
  second.value *= y
  var total = 0.0
  while let link = head { total = total * y + link.value; head = link.next }
  return total
}

protocol Field { var strength: Double { get set }; func at(_ x: Double) -> Double; func scaled(_ k: Double) -> Self; init(strength: Double) }
extension Field {
  func scaled(_ k: Double) -> Self { Self(strength: strength * k) }
  mutating func fade(_ k: Double) { strength = at(k) }
}
struct Uniform: Field { var strength: Double; func at(_ x: Double) -> Double { strength } }
final class Radial: Field {
  var strength: Double
  init(strength: Double) { self.strength = strength }
  func at(_ x: Double) -> Double { strength / (x * x) }
}
struct Twice<Inner: Field>: Field {
  var inner: Inner
  var strength: Double { get { inner.strength } set { inner.strength = newValue } }
  init(strength: Double) { inner = Inner(strength: strength) }
  func at(_ x: Double) -> Double { inner.at(inner.at(x)) }
}
func sample(_ field: some Field, _ x: Double) -> Double { field.at(x) * field.strength }
func hidden(_ k: Double) -> some Field { Twice<Uniform>(strength: k) }
public func existentials(_ x: Double, _ y: Double) -> Double {
  let kinds: [any Field.Type] = [Uniform.self, Radial.self, Twice<Radial>.self]
  var fields: [any Field] = [hidden(y)]
  for kind in kinds { fields.append(kind.init(strength: x)) }
  let before = fields
  var total = 0.0
  for i in fields.indices {
    fields[i].strength *= y
    fields[i].fade(x)
    let scaled = fields[i].scaled(y)
    total += sample(scaled, x) + before[i].strength
  }
  return total
}

func number<T>(_ value: T) -> Double { (value as? Double) ?? (value as? any Field)?.strength ?? 1 }
public func casts(_ x: Double, _ y: Double) -> Double {
  var total = number(x) * number(3) * number(Uniform(strength: y))
  let widened: [any Field] = [Uniform(strength: x)].map { $0 } as [Uniform]
  total *= (widened as? [Uniform])![0].strength + Double((widened as? [Radial])?.count ?? 0)
  for item in [x, 2, Uniform(strength: y), Radial(strength: x * y), (x, y)] as [Any] {
    switch item {
    case let value as Double: total += value * value
    case let count as Int: total *= Double(count)
    case let field as any Field: total += field.at(x)
    default: total += (item as! (Double, Double)).1
    }
  }
  return total
}

enum Failure: Error { case low(Double), high([Double]) }
final class Fatal: Error { let code: Double; init(_ code: Double) { self.code = code } }
final class Gauge {
  let readings: [Double]
  let limit: Double
  init(_ x: Double) throws { readings = [x, x * x]; limit = try bounded(x) }
}
func bounded(_ x: Double) throws(Failure) -> Double {
  if x < 1 { throw .low(x * x) }
  if x > 2 { throw .high([x, x * x]) }
  return x
}
func drain(_ level: inout [Double], _ step: (Double) throws -> Double) rethrows {
  defer { level[0] *= 2 }
  for i in level.indices { level[i] = try step(level[i]) * level[i] }
}
public func errors(_ x: Double, _ y: Double) -> Double {
  var level = [1.5, x, y, x * y * 4], total = (try? Gauge(y))?.limit ?? x
  do { try drain(&level, bounded) } catch Failure.low(let by) { total += by } catch Failure.high(let all) { total += all[1] } catch {}
  do { total += try [[x], [try bounded(x * 5)]][0][0] } catch { total *= y }
  do { if x > 0 { throw Fatal(x * y) } } catch let fatal as Fatal { total += fatal.code } catch {}
  return total + level[0] * level[1]
}
