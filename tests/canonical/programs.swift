// Functions of two numbers. `arrays` is refused once it is optimized.
import Glibc
import _Differentiation

struct Pair: Differentiable {
  var first: Double
  var second: Double
  static var gain = 0.5
}
var calls = 0
var notes: [Double] = []
let phase = sin(0.3)

class Lever {
  var arm: Double
  init(_ arm: Double) { self.arm = arm }
  func lift(_ load: Double) -> Double { arm * load }
}
final class Tackle: Lever {
  let inner: Lever
  init(_ arm: Double, _ inner: Lever) { self.inner = inner; super.init(arm) }
  override func lift(_ load: Double) -> Double { inner.lift(load) * arm + load }
}
@inline(never) func machine(_ x: Double) -> Lever { x > 1 ? Lever(x) : Tackle(x, Lever(x * x)) }

final class Ledger { var total = 0.0 }
private final class Receipt {
  let ledger: Ledger
  let amount: Double
  @inline(never) init(_ ledger: Ledger, _ amount: Double) { (self.ledger, self.amount) = (ledger, amount) }
  deinit { ledger.total += amount * amount }
}
@inline(never) private func keep(_ receipt: Receipt) { withExtendedLifetime(receipt) {} }

@inline(never) func power<T: FloatingPoint>(_ x: T, _ n: Int) -> T { n == 0 ? 1 : x * power(x, n - 1) }
@inline(never) func twice(_ f: (Double) -> Double, _ x: Double) -> Double { f(f(x)) }

public func ranges(_ x: Double, _ y: Double) -> Double {
  precondition(x > 0, "x is not positive")
  calls += 1
  var total = x.squareRoot() + phase * Pair.gain
  for i in 1...3 { total = total * y + Double(i) }
  return total + abs(x - y) * max(x, y) + x.truncatingRemainder(dividingBy: y)
}

public func objects(_ x: Double, _ y: Double) -> Double {
  let lever = machine(x), ledger = Ledger()
  keep(Receipt(ledger, x * y))
  return twice({ lever.lift($0) * y }, x) + ledger.total + power(y, 3)
}

final class Overload: Error, Sendable {
  let excess: Double
  init(_ excess: Double) { self.excess = excess }
}

public func errors(_ x: Double, _ y: Double) -> Double {
  do {
    if x > y { throw Overload(x * y) }
    return x
  } catch { return (error as? Overload)?.excess ?? 0 }
}

public func localTypes(_ x: Double, _ y: Double) -> Double {
  struct Reading { var raw: Double; var scaled: Double { didSet {} } }
  let reading = Reading(raw: x, scaled: y)
  return reading.raw * reading.raw * reading[keyPath: \.scaled]
}

final class Weight {
  let value: Double
  let ledger: Ledger
  @inline(never) init(_ value: Double, _ ledger: Ledger) { (self.value, self.ledger) = (value, ledger) }
  deinit { ledger.total += 1 }
}
@inline(never) func slope(_ f: @differentiable(reverse) (Double) -> Double, _ x: Double) -> Double {
  gradient(at: x, of: f)
}
@inline(never) func positive(_ x: Double) throws -> Double {
  if x < 0 { throw Overload(x) }
  return x
}
class Crane {
  var weight: Weight
  var reach: Double
  @inline(never) init(_ weight: Weight, _ reach: Double) throws {
    self.weight = weight
    self.reach = try positive(reach)
  }
}

/// The ledger shows whether the weight has been released once too often.
public func counts(_ x: Double, _ y: Double) -> Double {
  let ledger = Ledger(), weight = Weight(y, ledger)
  let found = slope({ $0 * $0 * weight.value }, x) + ((try? Crane(weight, -x))?.reach ?? x)
  return withExtendedLifetime(weight) { found + ledger.total }
}

protocol Load {
  var mass: Double { get }
  mutating func scale(by factor: Double)
}
struct Crate: Load {
  var lever: Lever
  var mass: Double { lever.arm }
  mutating func scale(by factor: Double) { lever = Lever(lever.arm * factor) }
}
@inline(never) @_optimize(none) func opaque(_ load: any Load) -> any Load { load }

public func existentials(_ x: Double, _ y: Double) -> Double {
  var load: any Load = Crate(lever: Lever(x))
  let before = opaque(load)
  load.scale(by: y)
  return opaque(load).mass * before.mass
}

public func vectors(_ x: Double, _ y: Double) -> Double {
  (SIMD3(x, y, 1) * SIMD3(y, 2, x) + x).sum()
}

@differentiable(reverse)
public func iterate(_ x: Double, _ y: Double) -> Double {
  var pair = Pair(first: x, second: y)
  for i in 0..<4 {
    if i % 2 == 0 { pair.first *= pair.second } else { pair.second = sin(pair.first) + x }
  }
  return pair.first * pair.second
}

public func pullbacks(_ x: Double, _ y: Double) -> Double {
  let back = pullback(at: x, y, of: iterate)
  return back(1).0 + back(y).1
}

func double(_ first: UnsafeMutablePointer<Double>) { first.pointee *= 2 }

public func arrays(_ x: Double, _ y: Double) -> Double {
  var numbers = [x, y, x * y]
  let before = numbers
  numbers[0] *= y
  numbers.append(x)
  let slopes = gradient(at: numbers) { $0[0] * $0[1] * $0[3] }
  var doubled = before
  double(&doubled)
  notes = [y * doubled[0]]
  return notes[0] * before[0] * numbers[0] + slopes[1]
}
