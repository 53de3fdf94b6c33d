func show<S: Sequence>(_ s: S) { print(Array(s)) }

func slices() {
  var a = [3.0, 1.0, 4.0, 1.5, 9.0, 2.0]
  print(a.first!, a.last!, a.isEmpty, a.indices, [Int]().first as Any, a.max()!, a.min()!)
  show(a[1..<3]); show(a[2...]); show(a[..<2]); show(a[...2]); show(a[1...2]); show(a[...])
  show(a.prefix(2)); show(a.suffix(9)); show(a.dropFirst()); show(a.dropLast(2))
  show(a.prefix(while: { $0 < 4 })); show(a.drop(while: { $0 < 4 })); show(a.suffix(from: 4))
  var s = a[2..<5]
  print(s.startIndex, s.endIndex, s[3], s.count, s.dropFirst().startIndex, s.firstIndex(of: 9)!)
  s[2] = 7; s[3] += 1; s.append(8); s.removeFirst()
  print(s, a, s.startIndex, s.popFirst()!, s.reduce(0, +))
  a[1..<3] = [0, 0, 0]; a[0...3].reverse(); a[4...].sort()
  print(a, a + a.prefix(1), a.prefix(1) + a.suffix(1), a == a, a[1...] == a[2...])
}

func edits() {
  var a = [[1], [2, 3]]
  let before = a
  a.append([4]); a[0].append(5); a.insert([], at: 1); a += [[6], [7]]; a.swapAt(0, 2)
  print(a.remove(at: 1), a.removeLast(), a.removeFirst(), a.popLast()!, a, before)
  a.append(contentsOf: a); a.removeLast(1); a.reverse(); a.reserveCapacity(20)
  a.removeAll(where: { $0.count == 1 }); print(a, Array(before.joined()), before.flatMap { $0 })
  var b = Array(0..<8)
  b.removeSubrange(1...2); b.replaceSubrange(0..<1, with: [9, 9]); b.insert(contentsOf: 1...2, at: 3)
  b.removeFirst(2); print(b); b.sort(by: >); print(b); b.removeAll(); print(b, b.popLast() as Any)
}

func algorithms() {
  let a = [5, 3, 8, 1, 9, 2, 8]
  print(a.sorted(), a.sorted(by: { $0 % 3 < $1 % 3 }), a.filter { $0 > 4 }, a.map { $0 * 2 })
  print(a.contains(8), a.contains { $0 > 9 }, a.allSatisfy { $0 > 0 }, a.first { $0 > 5 }!)
  print(a.lastIndex(of: 8)!, a.firstIndex { $0 < 3 }!, a.last { $0 < 3 }!, a.count { $0 > 4 })
  print(a.compactMap { $0 % 2 == 0 ? $0 / 2 : nil }, a.reduce(into: [0]) { $0.append($0.last! + $1) })
  print(a.enumerated().max { $0.element < $1.element }!.offset, a.indices.min { a[$0] < a[$1] }!)
  print(zip(a, a.dropFirst()).map { $1 - $0 }, zip(a, a).map(*), max(1, 7, 3), min(4, 2, 3, 1))
  a.prefix(2).forEach { print($0) }
  for (i, (x, y)) in zip(a, 10...).enumerated().reversed() where i < 2 { print(i, x, y) }
  show((1...4).reversed()); show((0..<5).dropFirst(2)); show((1...5).dropLast().reversed())
  show(stride(from: 9, to: 0, by: -4).reversed()); show(stride(from: 0.0, through: 1, by: 0.5))
  show(stride(from: 0.0, to: 9, by: 1.5).dropFirst(2).prefix(2)); show(repeatElement(0.5, count: 2))
  for (i, x) in stride(from: 0.0, to: 1, by: 0.5).enumerated() { print(i, x) }
  print(a.lazy.map { $0 * $0 }.reduce(0, +), Array(a.lazy.filter { $0 > 4 }.map { $0 + 1 }))
  print((0..<3).map(Double.init), (1...4).reduce(1, *), (2..<5).count, (1...3).contains(2))
  var iterator = a.makeIterator()
  print(iterator.next()!, iterator.next()!, a.reversed().first!, a.elementsEqual(a))
  switch a[0] { case ..<3: print("low"); case 3...: print("high"); default: break }
}

enum Axis: Int, CaseIterable { case x, y }
enum Side { case left, right }
struct Cell: Hashable { var row: Int; var side: Side }

func tables() {
  var d = ["a": 1.0, "b": 2.0]
  let before = d
  d["c"] = 3; d["a"]! += 1; d["z", default: 4] *= 2; d["b"] = nil
  print(d.keys.sorted(), d.values.sorted(), d.count, d["b"] == nil, d["q", default: 7], before.count)
  print(d.updateValue(5, forKey: "c")!, d.removeValue(forKey: "a")!, d == before, d == d)
  for (k, v) in d.mapValues({ $0 * 2 }).sorted(by: { $0.key < $1.key }) { print(k, v) }
  var squares = [Int: Int]()
  for i in 0..<100 { squares[i * 16] = i * i }
  for i in 0..<100 where i % 3 != 0 { squares[i * 16] = nil }
  print(squares.count, squares.values.reduce(0, +), squares[48]!, squares.filter { $0.key < 99 }.count)
  var groups = Dictionary(grouping: 0..<7, by: { $0 % 2 })
  groups[0]?.append(8); groups[2, default: []].append(1)
  print(groups[0]!, groups[1]!, groups[2]!, Dictionary(uniqueKeysWithValues: zip(1...2, [0.5, 0.25]))[2]!)
  var seen: Set<Cell> = [Cell(row: 1, side: .left)]
  print(seen.insert(Cell(row: 1, side: .left)).inserted, seen.insert(Cell(row: 1, side: .right)).inserted)
  let u = Set([1, 2, 3, 2])
  print(u.union([4]).sorted(), u.intersection([2, 9]).sorted(), u.subtracting([1]).sorted(), u.contains(3))
  print([Axis.x: 1, Axis.y: 2][.y]!, [0.0: 1][-0.0]!, Axis.allCases.map(\.rawValue), Axis.x == .y)
}

struct Countdown: Sequence, IteratorProtocol {
  var left: Int
  mutating func next() -> Int? { left -= 1; return left < 0 ? nil : left }
}

struct Squares: RandomAccessCollection {
  var startIndex: Int { 0 }
  var endIndex: Int { 4 }
  subscript(i: Int) -> Int { i * i }
}

func others() {
  let x: Double? = 2, none: Double? = nil
  print(x.map { $0 * 2 }!, none.flatMap { $0 } ?? 1, x == 2, x != nil, none == x, nil == none)
  print((1, 2.0) == (1, 2.0), (1, 2) < (1, 3), (2, 0) <= (1, 5), (0..<2) == (0..<2))
  print(Countdown(left: 3).map { $0 }, zip(Countdown(left: 2), 5...).map(+), Countdown(left: 4).max()!)
  print(Squares().reduce(0, +), Squares().count, Squares().last!, Array(Squares().reversed()))
}

struct Even: Strideable {
  var n: Int
  func advanced(by steps: Int) -> Even { Even(n: n + 2 * steps) }
  func distance(to other: Even) -> Int { (other.n - n) / 2 }
}
final class Source: Sequence, IteratorProtocol {
  var n = 0
  func next() -> Int? { n += 1; return n < 5 ? n : nil }
}
func corners() {
  print((Even(n: -4)..<Even(n: 4)).map { $0.n }, (Even(n: 0)...Even(n: 6)).map { $0.n })
  print((0.0..<1).isEmpty, (1.0..<1).isEmpty, (1.0...1).isEmpty)
  let mapped = Source(), compared = Source()
  print(mapped.map { $0 + 10 * mapped.n }, compared.elementsEqual([1, 5]), compared.n)
  print(Source().elementsEqual(1...4), Source().elementsEqual(1...3))
  var slice = [0, 1, 2][1...]
  slice.removeAll()
  print(slice.startIndex, (0...Int.max).last!)
}

slices(); edits(); algorithms(); tables(); others(); corners()
