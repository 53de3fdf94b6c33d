// Library functions, with derivatives that `_Differentiation` exports or that we supply.

check("subsets of exported witnesses") { x, y in 2 * x + pow(x, 3) + pow(2, y) + fma(x, 2, y) }
check("generic witnesses") { x, y in x.squareRoot() * Double.maximum(x, y).addingProduct(x, y) }
check("kinks") { x, y in abs(y) * max(x, y) + min(x * y, 0.5) + y.magnitude + fabs(x * y) }
check("angles") { x, y in atan2(y, x) * hypot(x, y) + cbrt(y) }
check("rounding") { x, y in x.rounded() * y + y.rounded(.up) * x + floor(x) * x }
check("single precision", step: 1e-2, tolerance: 1e-3) { x, y in
  let a = Float(x), b = Float(y)
  return Double(sin(a) * sqrt(a) + atan2(b, a) + hypot(a, b) * cbrt(a) + b.magnitude)
}
check("in place") { x, y in
  var a = x * y, b = x, c = 3.0
  a.negate()
  swap(&a, &b)
  swap(&b, &c)
  return a * b + c * c
}
check("an array that is not used") { x, y in
  var a = [x, y]
  a.append(x)
  a[0] = y
  let first = a[1]
  a += [x]
  a = a + a
  a = [2]
  return first * a[0] * x
}
check("constants before active elements") { x, y in
  var a = [1.0, 2.0]
  a.append(x * y)
  var b = [3.0] + a
  b += [4, 5]
  b[0] = y
  b[4] *= x
  return b[0] * b[3] + b[4] * b[1]
}
check("nested arrays") { x, y in
  var rows = [[Double]](repeating: [Double](repeating: x, count: 2), count: 2)
  rows[1][0] = y * rows[0][1]
  rows.append([y])
  return rows[1][0] * rows[2][0]
}
check("higher order") { x, y in
  [x, y].differentiableMap { $0 * $0 }.differentiableReduce(x) { $0 * sin($1) }
}
check("vectors") { x, y in
  var v = SIMD4<Double>(repeating: x)
  v[1] = y
  let w = -(v * v + y) / (v * v + 2) * (3 * v)
  return w.sum() + w[1] * (v - y)[0]
}

struct Score: Differentiable, Comparable {
  var points: Double
  static func < (a: Score, b: Score) -> Bool { a.points < b.points }
}
check("any comparable") { x, y in
  max(Score(points: x), Score(points: y)).points * sin(min(Score(points: x), Score(points: y)).points)
}

// A tie shares the slope.
if gradient(at: 1.0, 1.0, of: { max($0, $1) }) != (0.5, 0.5) { print("tie") }
if gradient(at: 0.0, of: { abs($0) }) != 0 { print("kink") }

func positive(_ x: Double) -> Double? { x > 0 ? x : nil }
check("defaults") { x, y in (positive(x * y) ?? 2) * x }

struct Tagged: Differentiable {
  var tag: AnyDifferentiable
  var size: Double
}
check("an erased value that is not used") { x, y in Tagged(tag: .init(x), size: x * y).size }
if pullback(at: 2.0, of: { AnyDerivative($0) + AnyDerivative($0) })(AnyDerivative(1.0)) != 2 {
  print("erased")
}
check("a reduction of constants") { x, y in
  var a = [1.5, 2.0]
  if x > 5 { a[0] = x }
  return a.differentiableMap { $0 * $0 }.differentiableReduce(y) { $0 * $1 } * x
}
