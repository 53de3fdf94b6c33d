import Foundation
import _Differentiation

struct Triple {
  var a, b, c: Double
  subscript(i: Int) -> Double {
    get { withUnsafePointer(to: self) { $0.withMemoryRebound(to: Double.self, capacity: 3) { $0[i] } } }
    set { withUnsafeMutableBytes(of: &self) { $0.bindMemory(to: Double.self)[i] = newValue } }
  }
}
func axpy(_ n: Int, _ k: Double, _ x: UnsafePointer<Double>, _ y: UnsafeMutablePointer<Double>) {
  for i in 0..<n { y[i] += k * x[i] }
}

public func toVariablesAndArrays(_ x: Double, _ y: Double) -> Double {
  var t = Triple(a: x, b: y, c: x * y), sum = y, a = [x, y]
  let before = a
  t[1] *= t[2]
  axpy(2, x, [y, 2], &a)
  axpy(1, y, a, &sum)
  axpy(1, sum, &a[1], &t.c)
  return t[0] * t[1] * t[2] + before[0] + modf(sum * x, &a[0]) * a[0]
}

class Body { var mass = 2.0, spare: Double? = 1 }
final class Heavy: Body { override var mass: Double { didSet { spare = mass } } }

public func toProperties(_ x: Double, _ y: Double) -> Double {
  let body: Body = x > y ? Heavy() : Body()
  var fixed: InlineArray<2, Double> = [x, y]
  axpy(1, x, [y], &body.mass)
  axpy(1, x, &body.spare!, &fixed[1])
  withUnsafeMutablePointer(to: &fixed) { UnsafeMutableRawPointer($0).assumingMemoryBound(to: Double.self)[0] *= y }
  return body.mass * fixed[0] * fixed[1]
}

public func throughBytes(_ x: Double, _ y: Double) -> Double {
  var tuple = (x, y, x * y, 2.0), points = [Triple(a: x, b: y, c: 1), Triple(a: y, b: 2, c: x)]
  let second = withUnsafeBytes(of: tuple) { $0.load(fromByteOffset: MemoryLayout<Double>.stride, as: Double.self) }
  withUnsafeMutableBytes(of: &tuple) { $0.storeBytes(of: second * x, toByteOffset: 24, as: Double.self) }
  let flat = points.withUnsafeBytes { Array($0.bindMemory(to: Double.self)) }
  points.withUnsafeMutableBytes { to in withUnsafeBytes(of: tuple) { to.copyMemory(from: $0) } }
  var copy = [0.0, 0, 0]
  memcpy(&copy, flat, 2 * MemoryLayout<Double>.size)
  memset(&points, 0, 8)
  let last = points.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: 40, as: Double.self) }
  return flat[3] * points[1].a + copy[0] * copy[1] + points[0].a + last * Double(MemoryLayout<Triple>.size)
}

public func allocations(_ x: Double, _ y: Double) -> Double {
  let p = UnsafeMutablePointer<Double>.allocate(capacity: 4)
  defer { p.deallocate() }
  p.initialize(from: [x, y, x * y], count: 3)
  (p + 3).initialize(to: 1)
  (p + 1).update(from: p, count: 2)
  var sum = 0.0, q = p
  while q < p + 4 { sum += q.pointee * Double(q - p); q += 1 }
  let buffer = UnsafeMutableBufferPointer<Double>.allocate(capacity: 3)
  buffer.initialize(repeating: x)
  buffer[1] = y
  buffer.swapAt(0, 1)
  sum *= UnsafeBufferPointer(rebasing: buffer[..<2]).reduce(1, *)
  buffer.deallocate()
  let raw = UnsafeMutableRawPointer.allocate(byteCount: 16, alignment: 8)
  let typed = raw.initializeMemory(as: Double.self, repeating: y, count: 2)
  typed[1] *= x
  sum += (raw + 8).load(as: Double.self)
  raw.deallocate()
  return sum
}

public func countedPointees(_ x: Double, _ y: Double) -> Double {
  let p = UnsafeMutablePointer<[Double]>.allocate(capacity: 3)
  p.initialize(repeating: [x], count: 2)
  p[1].append(y)
  (p + 2).moveInitialize(from: p + 1, count: 1)
  let moved = (p + 2).move(), first = p.pointee
  p.deinitialize(count: 1).deallocate()
  let rows = [[Double]](unsafeUninitializedCapacity: 3) { buffer, count in
    for i in 0..<2 { buffer.initializeElement(at: i, to: moved.map { $0 * Double(i + 1) }) }
    count = 2
  }
  return rows[1][1] * rows[0][0] * first[0]
}

public func temporaryAllocation(_ x: Double, _ y: Double) -> Double {
  withUnsafeTemporaryAllocation(of: Double.self, capacity: Int(x) + 2) { scratch in
    for i in scratch.indices { scratch[i] = x + Double(i) * y }
    return scratch.reduce(1, *)
  }
}

func dot(_ a: Span<Double>, _ b: Span<Double>) -> Double {
  var sum = 0.0
  for i in a.indices { sum += a[i] * b[i] }
  return sum
}
func scale(_ a: inout MutableSpan<Double>, by k: Double) { for i in a.indices { a[i] *= k } }

public func spans(_ x: Double, _ y: Double) -> Double {
  var a = [x, y, x * y], fixed: InlineArray<2, Double> = [y, x]
  let before = a, constant: InlineArray<2, Double> = [x, 3]
  do { var span = a.mutableSpan; scale(&span, by: y); span.swapAt(0, 2) }
  do { var span = fixed.mutableSpan; scale(&span, by: x) }
  let tail = before[1...]
  return dot(a.span.extracting(first: 2), fixed.span) * dot(tail.span, constant.span)
}

public func outputSpans(_ x: Double, _ y: Double) -> Double {
  let fixed = InlineArray<3, Double>(initializingWith: { for i in 0..<3 { $0.append(x + Double(i) * y) } })
  return fixed[1] * fixed[2]
}

public func secondResults(_ x: Double, _ y: Double) -> Double {
  var whole = 0.0, exponent: Int32 = 0, sign: Int32 = 0, quotient: Int32 = 0, narrow: Float = 0
  let parts = modf(-4.5 * x, &whole) * frexp(-9 * y, &exponent) * lgamma_r(y - 2, &sign)
  let rest = remquo(11 * x, -y, &quotient) + Double(modff(2.5, &narrow))
  return parts * rest + whole * Double(exponent * sign * quotient) * x + Double(narrow)
}

struct Node { var value: Double; var next: UnsafeMutablePointer<Node>? }

public func linkedByPointers(_ x: Double, _ y: Double) -> Double {
  let nodes = UnsafeMutablePointer<Node>.allocate(capacity: 2)
  nodes.initialize(to: Node(value: x, next: nodes + 1))
  (nodes + 1).initialize(to: Node(value: y, next: nil))
  let field = withUnsafeMutablePointer(to: &nodes[1].value) { $0 }
  unsafeBitCast(OpaquePointer(field), to: UnsafeMutablePointer<Double>?.self)!.pointee *= x
  var product = 1.0, at: UnsafeMutablePointer<Node>? = nodes
  while let node = at { product *= node.pointee.value; at = node.pointee.next }
  nodes.deallocate()
  return product
}
