import _Differentiation

struct Matrix<let rows: Int, let columns: Int> {
  var cells: [rows of [columns of Double]]
  func times(_ v: InlineArray<columns, Double>) -> InlineArray<rows, Double> {
    InlineArray { i in
      var sum = 0.0
      for j in 0..<columns { sum += cells[i][j] * v[j] }
      return sum
    }
  }
}

public func matrixTimesVector(_ x: Double, _ y: Double) -> Double {
  var m = Matrix<2, 3>(cells: [[x, 1, y], [y, x * y, 2]])
  m.cells[Int(x)][2] *= x
  let product = m.times([y, y, x])
  return product[0] * product[1] + Double(Matrix<2, 3>.columns)
}

func scale<let n: Int>(_ a: inout InlineArray<n, Double>, by factor: Double) {
  for i in a.indices { a[i] *= factor + Double(i) }
}

public func longArray(_ x: Double, _ y: Double) -> Double {
  var a = InlineArray<20, Double>(first: x) { $0 * 0.9 + y }
  scale(&a, by: y)
  a.swapAt(3, Int(x * 9))
  var sum = 0.0
  for i in 0..<a.count { sum += a[i] * Double(i) }
  return sum
}

public func countedElements(_ x: Double, _ y: Double) -> Double {
  var rows = InlineArray<3, [Double]>(repeating: [x])
  let before = rows
  rows[Int(x)].append(y)
  rows[2][0] *= y
  let steps: [2 of (Double) -> Double] = [{ $0 * x }, { $0 + y }]
  let many = InlineArray<10, [Double]> { [Double($0) * x] }
  return steps[Int(x)](rows[1].last!) * steps[0](rows[2][0]) + before[2][0] + many[Int(y * 6)][0]
}

struct Padded { var flag: Int8; var value: Double; var tail: Int8 }
final class Holder { var padded = InlineArray<9, Padded>(repeating: Padded(flag: 1, value: 1, tail: 2)) }

public func paddedElements(_ x: Double, _ y: Double) -> Double {
  let holder = Holder(), none: InlineArray<0, Double> = []
  holder.padded[Int(x * 3)].value = x * y
  holder.padded[Int(x * 3)].tail = 5
  var sum = Double(none.count)
  for i in holder.padded.indices { sum += holder.padded[i].value * Double(holder.padded[i].tail) }
  return sum
}

struct Negative: Error {}

public func throwingInitializer(_ x: Double, _ y: Double) -> Double {
  let made = try? InlineArray<3, [Double]> { i throws in
    if Double(i) > x { throw Negative() }
    return [y]
  }
  if let made { return made[0][0] }
  return x * y
}
