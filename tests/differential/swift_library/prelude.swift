// What the probes share.

import Foundation
import _Differentiation

public struct Input {
  let i, j, n, m, k, w: Int
  let x, y, z: Double
  let a, b: [Double]
  let p, q: [Int]
  let s, t: String
}

@inline(never) func write(_ text: String) { print(text, terminator: " ") }
@inline(never) func see<T>(_ value: T) -> T { write("\(value)"); return value }

func odd(_ value: Int) -> Bool { see(value) & 1 == 1 }
func small(_ value: Int) -> Bool { see(value) < 3 }
func triple(_ value: Int) -> Int { see(value) &* 3 }
func before<T: Comparable>(_ left: T, _ right: T) -> Bool { see(left) < see(right) }
func failing(_ value: Int) throws -> Int { if see(value) == 2 { throw Failure.two }; return value }

func typedFailing(_ value: Int) throws(Failure) -> Int { if value == 2 { throw .two }; return value }

/// The first few elements, by the sequence's iterator.
func head<S: Sequence>(_ sequence: S) -> [S.Element] {
  var found: [S.Element] = []
  for element in sequence {
    found.append(element)
    if found.count == 12 { break }
  }
  return found
}

func layout(_ slice: ArraySlice<Int>) -> String { "\(slice) \(slice.indices)" }
func layout(_ array: [Int]) -> String { "\(array)" }
func listed(_ table: [Int: Int]) -> [[Int]] { table.keys.sorted().map { [$0, table[$0]!] } }
func table(_ keys: [Int]) -> [Int: Int] { Dictionary(zip(keys, 0...), uniquingKeysWith: +) }
func cast<T, U>(_ value: T, _: U.Type) -> U? { value as? U }

enum Failure: Error { case two }
enum Drink: String { case coffee = "caf\u{E9}", kelvin = "K", other = "e\u{301}" }
enum Level: Int { case low, high }
class Animal { init(legs: Int) {} }
final class Node { var weight = 0 }
class Bird: Animal { init() { super.init(legs: 2) } }

struct Generator: RandomNumberGenerator {
  var state: Int
  mutating func next() -> UInt64 {
    defer { state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407 }
    return UInt64(truncatingIfNeeded: see(state))
  }
}

struct Flags: OptionSet { let rawValue: Int }

struct Loud: Comparable {
  let value: Int
  init(_ value: Int) { self.value = value }
  static func == (left: Loud, right: Loud) -> Bool { see(left.value) == see(right.value) }
  static func < (left: Loud, right: Loud) -> Bool { write("<"); return left.value < right.value }
}

struct Day: Strideable {
  let number: Int
  init(_ number: Int) { self.number = number }
  func distance(to other: Day) -> Int { other.number - number }
  func advanced(by days: Int) -> Day { Day(number + days) }
}

struct Money: SignedNumeric, Comparable {
  var cents: Int
  init(integerLiteral cents: Int) { self.cents = cents }
  init?<T: BinaryInteger>(exactly source: T) { nil }
  var magnitude: Int { cents }
  static func + (left: Money, right: Money) -> Money { .init(integerLiteral: left.cents + right.cents) }
  static func - (left: Money, right: Money) -> Money { .init(integerLiteral: left.cents - right.cents) }
  static func * (left: Money, right: Money) -> Money { .init(integerLiteral: left.cents * right.cents) }
  static func *= (left: inout Money, right: Money) { left = left * right }
  static func < (left: Money, right: Money) -> Bool { left.cents < right.cents }
}

/// Has its own `negate` and `magnitude`, which the library must use.
struct Signed: SignedNumeric, Comparable {
  var value: Double
  init<T: BinaryFloatingPoint>(_ value: T) { self.value = Double(value) }
  init(integerLiteral value: Int) { self.value = Double(value) }
  init?<T: BinaryInteger>(exactly source: T) { nil }
  var magnitude: Signed { Signed(value.magnitude) }
  mutating func negate() { value.negate() }
  static func + (left: Signed, right: Signed) -> Signed { Signed(left.value + right.value) }
  static func - (left: Signed, right: Signed) -> Signed { Signed(left.value - right.value) }
  static func * (left: Signed, right: Signed) -> Signed { Signed(left.value * right.value) }
  static func *= (left: inout Signed, right: Signed) { left = left * right }
  static func < (left: Signed, right: Signed) -> Bool { left.value < right.value }
}

/// Can be read once.
final class Once: Sequence, IteratorProtocol {
  var rest: ArraySlice<Int>
  init(_ items: [Int]) { rest = items[0...] }
  func next() -> Int? { see(rest.popFirst()) }
}

struct Forward: Collection {
  let items: [Int]
  init(_ items: [Int]) { self.items = items }
  var startIndex: Int { 0 }
  var endIndex: Int { 2 * items.count }
  func index(after index: Int) -> Int { write("+"); return index + 2 }
  subscript(index: Int) -> Int { see(items[index / 2]) }
}

struct TwoWay: BidirectionalCollection {
  let items: [Int]
  init(_ items: [Int]) { self.items = items }
  var startIndex: Int { 0 }
  var endIndex: Int { 2 * items.count }
  func index(after index: Int) -> Int { write("+"); return index + 2 }
  func index(before index: Int) -> Int { write("-"); return index - 2 }
  subscript(index: Int) -> Int { see(items[index / 2]) }
}

struct Direct: RandomAccessCollection {
  let items: [Int]
  init(_ items: [Int]) { self.items = items }
  var startIndex: Int { 1 }
  var endIndex: Int { items.count + 1 }
  subscript(index: Int) -> Int { see(items[index - 1]) }
}

func literals<T: BinaryFloatingPoint>(_: T) -> [T] { [3, 0.1, T(7 as Int)] }
func readFirst<C: Collection>(_ items: C, _ index: C.Index) -> C.Element { items[index] }
func setFirst<C: MutableCollection>(_ items: inout C, _ index: C.Index, _ value: C.Element) {
  items[index] = value
}
func bump<T: Numeric>(_ value: inout T) { value += 1 }
func readThrough<T, U>(_ root: T, _ path: KeyPath<T, U>) -> U { root[keyPath: path] }

// swiftc derives no differentials, so these have theirs written out.
func square(_ x: Double) -> Double { x * x }
func product(_ x: Double, _ y: Double) -> Double { x * y }
func fused(_ x: Double, _ y: Double, _ z: Double) -> Double { x * y + z }

@derivative(of: square)
func squareSlope(_ x: Double) -> (value: Double, differential: (Double) -> Double) {
  (square(x), { 2 * x * $0 })
}
@derivative(of: product)
func productSlope(_ x: Double, _ y: Double)
  -> (value: Double, differential: (Double, Double) -> Double)
{
  (product(x, y), { $0 * y + x * $1 })
}
@derivative(of: fused)
func fusedSlope(_ x: Double, _ y: Double, _ z: Double)
  -> (value: Double, differential: (Double, Double, Double) -> Double)
{
  (fused(x, y, z), { $0 * y + x * $1 + $2 })
}

// Some accessors are called only as the witnesses of a protocol.
protocol Lanes { var x: Int { get set }; var y: Int { get set }; var z: Int { get set }; var w: Int { get set } }
protocol HasBase { var base: [Double] { get set } }
protocol HasValue { var value: Double? { get set } }
extension SIMD4: Lanes where Scalar == Int {}
extension Array.DifferentiableView: HasBase where Element == Double {}
extension Optional.TangentVector: HasValue where Wrapped == Double {}

func bumpLanes<V: Lanes>(_ v: inout V) { v.x += 1; v.y += 2; v.z += 3; v.w += 4 }
func bumpLane<V: SIMD>(_ v: inout V, _ lane: Int) where V.Scalar == Int { v[lane] += 1 }
func setBase<V: HasBase>(_ v: inout V, _ base: [Double]) { v.base = base }
func setValue<V: HasValue>(_ v: inout V, _ value: Double?) { v.value = value ?? v.value; v.value? += 1 }

protocol HasDefaults { subscript(key: Int, default value: @autoclosure () -> Int) -> Int { get set } }
extension Dictionary: HasDefaults where Key == Int, Value == Int {}
func setEntry<T: HasDefaults>(_ table: inout T, _ key: Int) { table[key, default: see(7)] = 1 }

struct Lent<Root> {
  let root: Root
  subscript<T>(path: KeyPath<Root, T>) -> T { _read { yield root[keyPath: path] } }
}

// Glibc declares these only with _GNU_SOURCE.
typealias Out<T> = UnsafeMutablePointer<T>
@_silgen_name("sincos") func sincos(_ x: Double, _ sine: Out<Double>, _ cosine: Out<Double>)
@_silgen_name("sincosf") func sincosf(_ x: Float, _ sine: Out<Float>, _ cosine: Out<Float>)
