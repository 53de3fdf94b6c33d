struct Flags: OptionSet {
  let rawValue: UInt8
  static let a = Flags(rawValue: 1), b = Flags(rawValue: 2), c = Flags(rawValue: 4)
}

final class Node {}

func options() {
  var flags: Flags = [.a, .c]
  print(flags.contains(.a), flags.contains([.a, .b]), flags.insert(.b).inserted, flags.remove(.a)!.rawValue)
  flags.formIntersection([.b])
  print(flags.rawValue, flags == .b, Flags().isEmpty, flags.union(.c).subtracting(.b).rawValue)
}

func pointers() {
  var xs = [Double](unsafeUninitializedCapacity: 4) { buffer, count in
    for i in 0..<3 { buffer[i] = Double(i) }
    count = 3
  }
  let before = xs
  xs.withUnsafeMutableBufferPointer { $0[1] += 5; ($0.baseAddress! + 2).pointee = 7 }
  let cells = UnsafeMutablePointer<Double>.allocate(capacity: 2)
  defer { cells.deallocate() }
  cells.initialize(repeating: 1, count: 2)
  cells[1] += 2
  print(cells[1], cells.pointee)
  print(before, xs, xs.withUnsafeBufferPointer { $0.reduce(0, +) + Double($0.count) })
}

func others() {
  let pairs: KeyValuePairs = [1: "a", 1: "b"]
  for (key, value) in pairs { print(key, value) }
  let numbers = [0, 1, 0, 0, 2, 3, 0]
  print(numbers.split(separator: 0).map(Array.init), numbers[2...].split { $0 == 2 }.map(\.startIndex))
  print(numbers.split(separator: 0, maxSplits: 2, omittingEmptySubsequences: false).map(Array.init))
  let node = Node(), nothing: Node? = nil
  print(node === node, node !== Node(), nothing === nil, withExtendedLifetime(node) { 3 })
  print(SIMD3(1.0, 2, 3)[SIMD2(2, 4)])
}

options()
pointers()
others()
