import _Differentiation

struct Layer: Differentiable {
  var weights: [Double]
  var bias: Double?
  @noDerivative var passes = 2
}
struct Network: Differentiable {
  var layers: [Layer]
  var gain: Double
  @differentiable(reverse, wrt: self)
  func callAsFunction(_ x: Double) -> Double {
    var value = x
    for i in 0..<withoutDerivative(at: layers.count) {
      value = layers[i].weights[0] * value * value + layers[i].weights[1]
    }
    return value * gain
  }
}
public func modelGradient(_ x: Double, _ y: Double) -> Double {
  let layer = Layer(weights: [x, y], bias: x)
  var network = Network(layers: [layer, layer], gain: y)
  let slope = gradient(at: network) { $0(x) }
  network.move(by: slope + .zero - slope + slope)
  return network.layers[0].weights[0] + network.layers[1].weights[1] * network.gain
}

public func pullbacks(_ x: Double, _ y: Double) -> Double {
  let (value, back) = valueWithPullback(at: [x, y]) { $0.differentiableMap { $0 * $0 * y } }
  _ = pullback(at: x, y) { $0 * $1 }
  return value[0] + back([1, 0]).base[0] * back(.init([x, 2])).base[1]
}

struct Polar: Differentiable {
  var radius: Double
  var angle: Double
  struct TangentVector: Differentiable, AdditiveArithmetic { var angle: Double; var radius: Double }
  mutating func move(by step: TangentVector) { radius += step.radius; angle += step.angle }
}
public func handWrittenTangent(_ x: Double, _ y: Double) -> Double {
  let slope = gradient(at: Polar(radius: x, angle: y)) { $0.radius * $0.radius * $0.angle }
  return slope.radius + 10 * slope.angle
}

public func chosenAtRunTime(_ x: Double, _ y: Double) -> Double {
  let functions: [@differentiable(reverse) (Double) -> Double] = [{ $0 * $0 * y }, { x / $0 }]
  var total = 0.0
  for function in functions { total += gradient(at: x + y, of: function) + gradient(of: function)(y) + function(x) }
  return total
}

func norm(_ v: [Double], _ k: Double) -> [Double] { [k * v[0] * v[1]] }
@derivative(of: norm)
func normDerivative(_ v: [Double], _ k: Double)
  -> (value: [Double], pullback: ([Double].TangentVector) -> ([Double].TangentVector, Double))
{
  (norm(v, k), { t in (.init([t.base[0] * k * v[1], t.base[0] * k * v[0]]), t.base[0] * v[0] * v[1]) })
}
func twice<T: AdditiveArithmetic>(_ x: T) -> T { x + x }
@derivative(of: twice)
func twiceDerivative<T: Differentiable & AdditiveArithmetic>(_ x: T)
  -> (value: T, pullback: (T.TangentVector) -> T.TangentVector)
{
  (x + x, { $0 + $0 })
}
func scale(_ x: inout Double, by k: Double) { x *= k }
@derivative(of: scale)
func scaleDerivative(_ x: inout Double, by k: Double) -> (value: Void, pullback: (inout Double) -> Double) {
  let before = x
  x *= k
  return ((), { t in defer { t *= k }; return t * before })
}
public func registered(_ x: Double, _ y: Double) -> Double {
  var value = x
  for _ in 0..<twice(1) {
    var result = norm([value, y], x)
    result[0] *= y
    value = twice(result[0])
    scale(&value, by: y)
  }
  return value
}
