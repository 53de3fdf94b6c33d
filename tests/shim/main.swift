// Each expected value is a closed form.
import Dispatch
import _Differentiation

func expect<T: Equatable>(_ found: T, _ expected: T, line: Int = #line) {
  if found != expected { print("line \(line): \(found), not \(expected)") }
}

func arrays() {
  let chain = Chain(stages: [Stage(weights: [2]), Stage(weights: [5, 7])])
  let (value, back) = valueWithPullback(at: chain) { nested($0, [[1], [3]]) }
  expect(value, 40)
  DispatchQueue.concurrentPerform(iterations: 200) { [back = Unchecked(value: back)] index in
    let seed = Double(index)
    expect(back.value(seed).stages.base.map(\.weights.base), [[20 * seed], [8 * seed, 0]])
    expect(gradient(at: chain) { nested($0, [[seed]]) }.stages.base[0].weights.base, [5 * seed])
  }
  let (columns, pull) = valueWithPullback(at: [[1, 2], [3, 4]] as [[Float]], of: transposed)
  expect(columns, [[1, 9], [4, 16]])
  expect(pull([[1, 10], [100, 1000]]).base.map(\.base), [[2, 400], [60, 8000]])
  expect(pull(.zero).base.map(\.base), [[0, 0], [0, 0]])
}

struct Unchecked<Value>: @unchecked Sendable { let value: Value }

func fields() {
  let (value, slopes) = valueWithGradient(at: Guarded(hidden: 2, bias: 1)) { $0.size() }
  expect(value, 26)
  expect(slopes.bias.value, 2)
  expect(Mirror(reflecting: slopes).descendant("hidden") as? Double, 24)
  expect(valueWithGradient(at: Guarded(hidden: 2, bias: nil)) { $0.size() }.value, 24)
  expect(gradient(at: Heading(east: 0.5, north: 0.75)) { steered($0) }, 2)
}

func enumsAndTuples() {
  let shapes: [Shape] = [.point, .circle(radius: 1), .box(2, 5), .named("abcd", [0, 25])]
  expect(gradient(at: 1.0) { area($0, of: shapes, extra: nil) }, 111)
  expect(gradient(at: 1.0) { area($0, of: [], extra: (3, offset: 0.5)) }, 1.5)
  let tree = Expression.product(.x, .product(.number(4), .x))
  expect(gradient(at: 3.0) { evaluate(tree, at: $0) }, 24)
  expect(gradient(at: 3.0) { pair((2, 5), $0) }, 32)
}

func mutation() {
  let (slopes, slope) = gradient(at: [1.0, 2], 3.0) { values, factor in
    var values = values
    scale(&values, by: factor)
    return values[1]
  }
  expect(slopes.base + [slope], [0, 3, 2])
  let (body, back) = valueWithPullback(at: 1.0, 2.0, 3.0) { first, second, third in
    var body = Body(along: 0)
    body.push(first, second, third)
    return body
  }
  expect(body.position, SIMD3(1, 20, 300))
  expect("\(body.shape)", "\(Shape.named("moved", [1, 2]))")
  expect(body.tags, ["a", "b"])
  expect(evaluate(body.history[7]!, at: 2), 8)
  let found = back(.init(position: SIMD3(1, 1, 1)))
  expect([found.0, found.1, found.2], [1, 10, 100])
}

func members() {
  expect(gradient(at: 1.0) { Body(along: $0).energy }, 28)
  expect(gradient(at: Body(along: 1)) { $0[axis: 2] }.position, SIMD3(0, 0, 6))
  expect(gradient(at: 2.0) { Body.default(in: $0) }, 12)
  expect(gradient(at: 2.0) { Body(along: 7) <*> $0 }, 7)
  let names = Größen(in: ["j": 1, "k": 5], func: .`the other`(3))
  expect(gradient(at: 2.0) { `größe of "it"`($0, `the names`: names) }, 60)
}

func errors() {
  var caught: Failure?
  let note = { (error: any Error) in caught = error as? Failure }
  let slope = gradient(at: -2.0) { x in
    do { return try root(x) } catch {
      note(error)
      return 7 * x
    }
  }
  expect(slope, 7)
  expect(caught, .negative(-2))
  expect(gradient(at: 4.0) { try! root($0) }, 0.25)
}

func classes() {
  let neuron = Neuron()
  let (value, back) = valueWithPullback(at: neuron) { $0.fire([1, 10]) }
  neuron.weights[0] = 100
  expect([value, Double(neuron.calls)], [94, 1])
  expect(back(1).weights.base, [4, 60])
  expect(gradient(at: 2.0) { dispatched($0, Parabola(), Gain(gains: [3])) }, 60)
  expect(gradient(at: 2.0) { dispatched($0, Curve(), Gain(gains: [3])) }, 3)
}

func generics() {
  expect(gradient(at: 2.0) { cube($0) }, 12)
  expect(gradient(at: Float(3)) { cube($0) }, 27)
  expect(gradient(at: Vector<Float>(items: [1, 2])) { $0.norm() }.items.base, [2, 4])
  expect(gradient(at: Vector(items: [1.0, 2])) { $0.first() }.items.base, [3, 0])
}

func effects() {
  let (_, back) = valueWithPullback(at: 3.0) { counted($0) }
  expect([back(1), back(2), Double(counter)], [6, 12, 1])
  print("before")
  let (_, again) = valueWithPullback(at: 3.0) { noisy($0) }
  print(again(1), again(2))
}

if CommandLine.arguments.count > 1 {
  _ = gradient(at: [1.0]) { element($0, 1) }
}
let checks = [arrays, fields, enumsAndTuples, mutation, members, errors, classes, generics, effects]
for check in checks { check() }
