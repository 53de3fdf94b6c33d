protocol Term { var value: Double { get } }
extension Double: Term { var value: Double { self } }
extension Float: Term { var value: Double { Double(self) } }
struct Sq: Term { var x: [Double]; var value: Double { x[0] * x[0] } }
func total<each T: Term>(_ terms: repeat each T) -> Double {
  var sum = 0.0
  for term in repeat each terms { sum = sum * 2 + term.value }
  return sum
}
public func iteration(_ x: Double, _ y: Double) -> Double { total(x, Float(2), Sq(x: [y])) + total() }
func values<each T: Term>(_ terms: repeat each T) -> (repeat (each T, Double)) { (repeat (each terms, (each terms).value)) }
public func tuples(_ x: Double, _ y: Double) -> Double { let (a, b) = values(x, Sq(x: [y])); return a.0 * b.1 }
struct Chain<each T: Term>: Term {
  var terms: (repeat each T)
  init(_ terms: repeat each T) { self.terms = (repeat each terms) }
  var value: Double { total(repeat each terms) }
}
public func stored(_ x: Double, _ y: Double) -> Double { Chain(x, Chain(y, Sq(x: [x]))).value }

struct TooLarge: Error {}
func firstAbove<each T: Term>(_ limit: Double, _ terms: repeat each T) throws -> Double {
  var product = 1.0
  for term in repeat each terms {
    if term.value < 0 { continue }
    if term.value > 10 { throw TooLarge() }
    if term.value > limit { return product * term.value }
    if term.value == 0 { break }
    for _ in 0..<2 { product *= term.value }
  }
  return product
}
public func earlyExits(_ x: Double, _ y: Double) -> Double {
  let found = try! firstAbove(1, y, -x, Sq(x: [x]), y) * firstAbove(9, x, Float(0), y)
  return found + ((try? firstAbove(99, x, 20 * y)) ?? y)
}

func apply<each T, R>(_ f: (repeat each T) -> R, _ arguments: repeat each T) -> R { f(repeat each arguments) }
func firsts<each C: Collection>(_ all: repeat each C) -> (repeat (each C).Element) { (repeat (each all).first!) }
func framed<each T: Term>(_ x: Double, _ terms: repeat each T) -> Double { total(x, repeat each terms, x) }
func crossed<each A: Term, each B: Term>(a: repeat each A, b: repeat each B) -> Double {
  var sum = 0.0
  for first in repeat each a { for second in repeat each b { sum = sum / 2 + first.value * second.value } }
  return sum
}
public func forwarded(_ x: Double, _ y: Double) -> Double {
  let (a, n) = firsts([x, y], 3...4)
  return apply({ (u: Double, v: [Double]) in u * v[0] }, a, [y]) * Double(n) + firsts([y])
    + framed(x, y, Sq(x: [y])) + crossed(a: x, Sq(x: [y]), b: y, Float(2), x) + Chain(x).value
}
