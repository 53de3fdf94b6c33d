// Generic code, whose types swiftc compares exactly.

protocol Real: Differentiable, FloatingPoint where Self == TangentVector {
  @differentiable(reverse) func times(_ other: Self) -> Self
}
extension Double: Real {
  @differentiable(reverse) func times(_ other: Double) -> Double { self * other }
}
func power<T: Real>(_ x: T, _ n: Int) -> T {
  var result = x
  for _ in 1..<n { result = result.times(x) }
  return abs(result)
}
check("own tangent") { x, y in power(x * y, 3) }

func twice<T: AdditiveArithmetic>(_ x: T) -> T { x + x }
@derivative(of: twice)
func twiceVJP<T: AdditiveArithmetic & Differentiable>(_ x: T)
  -> (value: T, pullback: (T.TangentVector) -> T.TangentVector)
{
  (x + x, { $0 + $0 })
}
check("registered", forward: false) { x, y in twice(x) * y }

func rotated<T: Differentiable>(_ values: [T], _ extra: T) -> [T] {
  var result = [extra]
  for i in 0..<withoutDerivative(at: values.count) { result.append(values[i]) }
  result[1] = values[1]
  return result
}
func last<T: Differentiable>(_ values: [T], _ extra: T) -> T { rotated(values, extra)[2] }
check("arrays") { x, y in last([x, x * y], y) * rotated([x, y], x * x)[0] }

struct Pair<A: Differentiable, B: Differentiable>: Differentiable {
  var first: A
  var second: B
  func flipped() -> Pair<B, A> { Pair<B, A>(first: second, second: first) }
  func with<C: Differentiable>(_ other: C) -> Pair<A, C> { Pair<A, C>(first: first, second: other) }
}
check("structs") { x, y in
  let pair = Pair(first: x, second: [y * x]).flipped().with(y)
  return pair.first[0] * pair.second
}

func compose<T: Differentiable>(
  _ x: T, _ f: @differentiable(reverse) (T) -> T, _ g: @differentiable(reverse) (T, T) -> T
) -> T {
  g(f(x), x)
}
func viaClosure<T: Differentiable>(_ x: T, _ g: @differentiable(reverse) (T, T) -> T) -> T {
  compose(x, { $0 }, g)
}
check("closures") { x, y in viaClosure(x * y) { sin($0) * $1 } }

func slope<T: Real>(_ x: T) -> T { gradient(at: x) { $0.times($0).times(x) } }
if slope(3.0) != 18 { print("a gradient in generic code") }

func either<T: Differentiable>(_ x: T?, _ other: T) -> T {
  if let x { return x }
  return other
}
check("optionals") { x, y in either(y > 0 ? x * y : nil, x * x) }

protocol Layer: Differentiable {
  associatedtype Input: Differentiable
  associatedtype Output: Differentiable
  @differentiable(reverse) func callAsFunction(_ input: Input) -> Output
}
struct Scale: Layer {
  var factor: Double
  @differentiable(reverse) func callAsFunction(_ input: Double) -> Double { sin(factor * input) }
}
struct Chain<A: Layer, B: Layer>: Layer where A.Output == B.Input {
  var a: A
  var b: B
  @differentiable(reverse) func callAsFunction(_ input: A.Input) -> B.Output { b(a(input)) }
}
func scalar<L: Layer>(_ layer: L, _ x: Double) -> Double where L.Input == Double, L.Output == Double {
  layer(x) * x
}
check("associated types") { x, y in scalar(Chain(a: Scale(factor: x), b: Scale(factor: y)), y) }

@inlinable @differentiable(reverse)
public func second<T: Differentiable>(_ values: [T]) -> T { values[1] }
@inlinable @differentiable(reverse)
public func product(_ x: Double, _ y: Double) -> Double { x * y }
@inlinable public func byFirst(_ x: Double) -> Double {
  let f: @differentiable(reverse) (Double, @noDerivative Double) -> Double = product
  return f(x, 2)
}
check("thunks in inlinable code") { x, y in second([x, x * y]) * byFirst(y) }

@inlinable public func cube(_ x: Double) -> Double { x * x * x }
@inlinable @derivative(of: cube)
public func cubeVJP(_ x: Double) -> (value: Double, pullback: (Double) -> Double) {
  (cube(x), { 3 * x * x * $0 })
}
check("an inlinable registered derivative") { x, y in cube(x * y) }
