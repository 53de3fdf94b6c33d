import _Differentiation

struct Line: Differentiable {
  var slope: Double
  var intercept: Double

  func predict(_ x: Double) -> Double { slope * x + intercept }
}

/// The mean squared error of a line through the points (`xs`, `ys`).
func loss(_ line: Line, _ xs: [Double], _ ys: [Double]) -> Double {
  var total = 0.0
  for (x, y) in zip(xs, ys) {
    let error = line.predict(x) - y
    total += error * error
  }
  return total / Double(xs.count)
}
