// What the uses share.

import Foundation
import _Differentiation

/// Depends on each element, and on their order.
func mix<S: Sequence>(_ items: S) -> Double where S.Element == Double {
  var (total, weight) = (0.0, 1.0)
  for item in items { total += weight * item * item + item; weight += 0.5 }
  return total
}
func mix(_ items: Double...) -> Double { mix(items) }
func ints<S: Sequence>(_ items: S) -> Double where S.Element: BinaryInteger { mix(items.map { Double($0) }) }
func ints(_ items: Int...) -> Double { ints(items) }
func reals<T: BinaryFloatingPoint>(_ items: T...) -> Double { mix(items.map { Double($0) }) }
func flags(_ items: Bool...) -> Double { mix(items.map { $0 ? 2 : 1 }) }
func lanes<V: SIMD>(_ v: V) -> Double where V.Scalar == Double { mix(v.indices.map { v[$0] }) }
func lanes<V: SIMD>(_ v: V) -> Double where V.Scalar == Float { mix(v.indices.map { Double(v[$0]) }) }
func lanes<V: SIMD>(_ v: V) -> Double where V.Scalar: BinaryInteger { ints(v.indices.map { v[$0] }) }
func lanes<V: SIMD>(_ v: V) -> Double where V.Scalar == Bool { mix(v.indices.map { v[$0] ? 2 : 1 }) }

enum Failure: Error { case small, large }
func root(_ x: Double) throws -> Double { if x < 0 { throw Failure.small }; return x.squareRoot() }

struct Generator: RandomNumberGenerator {
  var state: UInt64 = 7
  mutating func next() -> UInt64 { state = state &* 6_364_136_223_846_793_005 &+ 1; return state }
}

struct Countdown: Sequence, IteratorProtocol {
  var value: Double, left: Int
  mutating func next() -> Double? { left -= 1; value *= 1.25; return left < 0 ? nil : value }
}

struct Chain: Collection {
  struct Index: Comparable {
    let at: Int
    static func < (left: Index, right: Index) -> Bool { left.at < right.at }
  }
  let cells: [Double]
  init(_ cells: [Double]) { self.cells = cells }
  var startIndex: Index { Index(at: 0) }
  var endIndex: Index { Index(at: cells.count) }
  func index(after index: Index) -> Index { Index(at: index.at + 1) }
  subscript(index: Index) -> Double { cells[index.at] }
}

struct Column: RandomAccessCollection, MutableCollection {
  var cells: [Double]
  init(_ cells: [Double]) { self.cells = cells }
  var startIndex: Int { 1 }
  var endIndex: Int { cells.count + 1 }
  subscript(index: Int) -> Double { get { cells[index - 1] } set { cells[index - 1] = newValue } }
}

struct Row: RangeReplaceableCollection, RandomAccessCollection, MutableCollection {
  var cells: [Double] = []
  var startIndex: Int { 0 }
  var endIndex: Int { cells.count }
  subscript(index: Int) -> Double { get { cells[index] } set { cells[index] = newValue } }
  mutating func replaceSubrange<C: Collection<Double>>(_ range: Range<Int>, with new: C) {
    cells.replaceSubrange(range, with: new)
  }
}

struct Metres: Strideable {
  let value: Double
  func distance(to other: Metres) -> Double { other.value - value }
  func advanced(by step: Double) -> Metres { Metres(value: value + step) }
}
