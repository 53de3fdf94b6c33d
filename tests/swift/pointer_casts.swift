struct Padded { var first: Int8; var inner: Inner }
struct Inner { var narrow: Int8; var wide: Double }

public func bitsOfANumber(_ x: Double) -> Double {
  withUnsafePointer(to: x) { $0.withMemoryRebound(to: Int64.self, capacity: 1) { Double($0.pointee) } }
}

public func halvesOfANumber(_ x: Double) -> Double {
  [x].withUnsafeBytes { Double($0.load(as: Float.self)) }
}

public func reusedAllocation(_ x: Double) -> Double {
  let raw = UnsafeMutableRawPointer.allocate(byteCount: 8, alignment: 8)
  defer { raw.deallocate() }
  raw.storeBytes(of: x, as: Double.self)
  return Double(raw.load(as: Int.self))
}

public func pastTheEnd(_ x: Double) -> Double {
  withUnsafePointer(to: (x, x)) { UnsafeRawPointer($0).load(fromByteOffset: 800, as: Double.self) }
}

public func betweenNumbers(_ x: Double) -> Double {
  [x, x].withUnsafeBytes { $0.loadUnaligned(fromByteOffset: 4, as: Double.self) }
}

public func sizeOfAnOptional(_ x: Double) -> Double { x * Double(MemoryLayout<Double?>.size) }

public func otherPadding(_ x: Double) -> Double {
  let padded = Padded(first: 1, inner: Inner(narrow: 2, wide: x))
  return withUnsafeBytes(of: padded) { $0.load(fromByteOffset: 16, as: Double.self) }
}

public func address(_ x: Double) -> Double {
  [x].withUnsafeBufferPointer { Double(Int(bitPattern: $0.baseAddress)) }
}
