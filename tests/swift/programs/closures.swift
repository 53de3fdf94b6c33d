func compose(_ f: @escaping (Double) -> Double, _ g: @escaping (Double) -> Double) -> (Double) -> Double {
  { g(f($0)) }
}
public func composedInLoop(_ x: Double, _ y: Double) -> Double {
  var f: (Double) -> Double = { $0 * y }
  for i in 0..<4 { f = compose(f, i % 2 == 0 ? { $0 + x } : { $0 * $0 / y }) }
  return f(x)
}

func wrapped(_ depth: Int, _ k: Double, _ f: (Double) -> Double) -> Double {
  depth == 0 ? f(k) : wrapped(depth - 1, k * 0.9) { f($0) * k + $0 }
}
public func wrappedByRecursion(_ x: Double, _ y: Double) -> Double { wrapped(6, x) { $0 * y } }

struct Stage { var gain: Double; var apply: (Double) -> Double }
public func stored(_ x: Double, _ y: Double) -> Double {
  var stages = [Stage(gain: x, apply: { $0 * y }), Stage(gain: 2, apply: { -$0 })]
  stages.append(Stage(gain: y, apply: { [x] in $0 * $0 + x }))
  let functions: [(Double) -> Double] = [stages[2].apply, { $0 / x }]
  var value = x
  for stage in stages { value = stage.gain * stage.apply(value) }
  for function in functions { value += function(y) }
  return value
}

func counter(_ step: Double) -> (next: () -> Double, scale: (Double) -> Void) {
  var history = [step]
  return ({ history.append(history[history.count - 1] + step); return history[history.count - 1] },
          { history[history.count - 1] *= $0 })
}
public func sharedState(_ x: Double, _ y: Double) -> Double {
  let (next, scale) = counter(x)
  let first = next()
  scale(y)
  return first * next()
}

public func nestedFunctions(_ x: Double, _ y: Double) -> Double {
  var total = x
  func add(_ n: Int) {
    if n == 0 { return }
    defer { total *= y }
    total += Double(n) * x
    add(n - 1)
  }
  add(3)
  return total
}

func update(_ value: inout Double, by change: (inout Double) -> Void) { change(&value); change(&value) }
public func inoutClosures(_ x: Double, _ y: Double) -> Double {
  var pair = (count: Int8(1), value: x)
  let changes: [(inout Double) -> Void] = [{ $0 *= y }, { $0 += x * $0 }]
  for change in changes { update(&pair.value, by: change) }
  return pair.value
}

func either(_ x: Double, _ f: ((Double) -> Double)? = nil, or fallback: @autoclosure () -> Double) -> Double {
  f?(x) ?? fallback()
}
public func optionalFunctions(_ x: Double, _ y: Double) -> Double {
  var hook: ((Double) -> Double)?
  if x > 1 { hook = { $0 * y } }
  return either(x, or: y * y) + either(x, hook, or: x / y)
}

struct Scale { var factor: Double; func times(_ x: Double) -> Double { factor * x } }
func identity<T>(_ value: T) -> T { value }
public func reabstracted(_ x: Double, _ y: Double) -> Double {
  let method = identity(Scale.times)
  let operation: (Double, Double) -> Double = x > 1 ? (*) : (-)
  let onPair = identity({ (p: (Double, Double)) in p.0 / p.1 })
  return method(Scale(factor: x))(y) + operation(x, y) + onPair((x, y))
}
