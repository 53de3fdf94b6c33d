import _Differentiation

enum Farm {
  class Pump { var head = 2.0; func lift(_ x: Double) -> Double { head * x } }
  class Turbine: Pump { override func lift(_ x: Double) -> Double { super.lift(x) * x } }
}
struct Mine<Ore> {
  class Pump { var ore: Ore; init(_ ore: Ore) { self.ore = ore }; func lift(_ x: Double) -> Double { 3 * x } }
  class Deep: Pump { override func lift(_ x: Double) -> Double { x * x * x } }
}
class Pump { func lift(_ x: Double) -> Double { 5 * x } }

extension Array.DifferentiableView where Element: Differentiable {
  typealias Element = Array.Element
}
extension Array where Element: Numeric {
  struct Range<Extra> { var first: Element; var extra: Extra; var rest: Array }
  class Cursor { var at = 0; func read(_ a: Array) -> Element { a[at] } }
  enum Pick { case one(Element), none }
}

public func nestedClassesOfOneName(_ x: Double, _ y: Double) -> Double {
  let farm: Farm.Pump = x > y ? Farm.Turbine() : Farm.Pump()
  let mine: Mine<Double>.Pump = x > y ? Mine.Pump(y) : Mine.Deep(x)
  farm.head *= y
  return farm.lift(x) + mine.lift(y) * mine.ore + Pump().lift(x)
}

public func nestedInLibraryTypes(_ x: Double, _ y: Double) -> Double {
  let range = [Double].Range(first: x, extra: Float(2), rest: [y, x * y])
  let cursor = [Double].Cursor()
  cursor.at = range.rest.indices.upperBound - 1
  guard case .one(let picked) = [Double].Pick.one(cursor.read(range.rest)) else { return 0 }
  return picked * range.first + gradient(at: [x, y]) { $0[0] * $0[0] * $0[1] }.base[0]
}

struct Outer<T> {
  typealias Pair<U> = (T, U)
  struct Inner { typealias T = Int; var count: T; var value: Outer.Pair<T> }
}
protocol Measured { associatedtype Unit; associatedtype Scale; var scale: Scale { get } }
extension Measured where Unit == Float { typealias Wide = Double }
struct Gauge: Measured { typealias Unit = Float; var scale: Double }
struct Reading { var value: Gauge.Wide; var pair: Outer<Double>.Pair<Gauge.Wide> }

public func aliases(_ x: Double, _ y: Double) -> Double {
  typealias Row<T> = [Outer<T>.Inner]
  let row: Row<Double> = [.init(count: 2, value: (x, 3))]
  let reading = Reading(value: x * y, pair: (y, x))
  return row[0].value.0 * Double(row[0].count) + reading.value * reading.pair.1
}

struct Set<Element> { class Node { var value: Element; init(_ v: Element) { value = v } } }
struct Slice<Base> { var base: Base }

public func namesOfLibraryTypes(_ x: Double, _ y: Double) -> Double {
  Set<Double>.Node(x).value * Slice(base: y).base
}
