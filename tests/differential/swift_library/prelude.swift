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
