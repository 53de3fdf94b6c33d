import _Differentiation

struct Layer: Differentiable {
  var weights: [Double]
  var bias: Float
  @noDerivative var gain: Double
  @noDerivative var repeats: Int

  func output(for inputs: [Double]) -> Double {
    var total = Double(bias)
    for _ in 0..<repeats {
      for i in 0..<inputs.count { total += gain * weights[i] * inputs[i] }
    }
    return total
  }

  static func scaled(_ layer: Layer, by k: Double) -> Layer {
    var result = layer
    for i in 0..<result.weights.count { result.weights[i] *= k }
    return result
  }
}

struct Point { var x: Float, visible: Bool, y: Double }

enum Region { case empty, square(Double) }

func area(of points: [Point]) -> Double {
  var total = 0.0
  for point in points where point.visible { total += Double(point.x) * point.y }
  return total
}

func area(of region: Region) -> Double {
  guard case .square(let side) = region else { return 0 }
  return side * side
}

func diagonal(_ rows: [[Double]], _ scale: Double?) -> [Double] {
  var result: [Double] = []
  for i in 0..<rows.count { result.append(rows[i][i] * rows[i][0] * (scale ?? 1)) }
  return result
}

func twice(_ xs: [Double], _ ys: [Double]) -> ([Double], [Double], Double) { (xs, xs, xs[0] * ys[1]) }

func triple(_ x: inout Double) { x *= 3 }
