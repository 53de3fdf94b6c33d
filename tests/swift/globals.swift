import Glibc
import _Differentiation

// In Swift, what a `stale…` gives depends on the calls before it. A `fresh…` always gives x * x + 6.

var step = 0.0
func staleCounter(_ x: Double) -> Double { step += 1; return step * x }

var total = 0.0
func staleAssignment(_ x: Double) -> Double { total = total + x; return total }

enum Settings { static var gain = 1.0; static var offset = 6.0 }
func setGain(_ x: Double) { Settings.gain = x }
func staleByAnother(_ x: Double) -> Double { Settings.gain * x }
func freshUnchanged(_ x: Double) -> Double { x * x + Settings.offset }
func freshAssigned(_ x: Double) -> Double { setGain(x); return staleByAnother(x) + 6 }
func freshInLoop(_ x: Double) -> Double {
  for _ in 0..<Int(x) { setGain(x) }
  return Settings.gain * x + 6
}

let snapshot = Settings.gain * 2
func staleInitializer(_ x: Double) -> Double { Settings.gain = x; return snapshot }

struct Pair { var changed = 0.0, kept = 6.0 }
var pair = Pair()
func freshField(_ x: Double) -> Double { pair.changed = x; return pair.changed * x + pair.kept }
func staleField(_ x: Double) -> Double { pair.changed }

class Counter { var count = 0.0; func bump() { count += 1 }; static let shared = Counter() }
func staleSingleton(_ x: Double) -> Double { Counter.shared.bump(); return Counter.shared.count }

final class Table { var entry = 6.0 }
let table = Table()
func changeAnother() -> Double { let own = Table(); own.entry = 1; return own.entry }
func freshSingleton(_ x: Double) -> Double { x * x + table.entry }

let next: () -> Double = { var count = 0.0; return { count += 1; return count } }()
func staleClosure(_ x: Double) -> Double { next() }
let square: (Double) -> Double = { $0 * $0 }
func freshClosure(_ x: Double) -> Double { square(x) + 6 }

var buffer = [Double](repeating: 0, count: 3)
func freshElements(_ x: Double) -> Double {
  for i in buffer.indices.reversed() { buffer[i] = Double(i) }
  buffer[0] = x
  buffer[0] *= x
  buffer[buffer.count - 1] += 3
  return buffer.reduce(0, +)
}
func freshElement(_ x: Double) -> Double { buffer[1] = x; return buffer[1] * x + 6 }
func staleElement(_ x: Double) -> Double { buffer[0] = x; return buffer[1] }
func staleCopy(_ x: Double) -> Double { let old = buffer; buffer[0] = x; return old[0] }

var list: [Double] = []
func freshList(_ x: Double) -> Double {
  list.removeAll(keepingCapacity: true)
  list.append(x)
  return list[0] * x + 6
}
func staleList(_ x: Double) -> Double { list.append(x); return Double(list.count) }

let noise = drand48()
func staleDraw(_ x: Double) -> Double { noise }

func differentialOfChanged(_ x: Double) -> Double {
  Settings.gain = 2
  let slope = differential(at: x) { $0 * Settings.gain }
  Settings.gain = 5
  return slope(1)
}
func differentialOfUnchanged(_ x: Double) -> Double {
  differential(at: x) { $0 * Settings.offset }(1)
}

var calls = 0, history: [Double] = []
func freshCounted(_ x: Double) -> Double { calls += 1; history.append(x); return x * x + 6 }
func staleCount(_ x: Double) -> Double { Double(calls) }

var both = (0.0, 0.0), output = 0.0
func freshTuple(_ x: Double) -> Double { both = (x, 6); return both.0 * x + both.1 }
func put(_ to: inout Double, _ x: Double) { to = x }
func add(_ to: inout Double, _ x: Double) { to = to + x }
func freshOutput(_ x: Double) -> Double { put(&output, x); return output * x + 6 }
func staleOutput(_ x: Double) -> Double { add(&output, x); return output }

var (moving, still) = (0.0, 6.0)
func freshSibling(_ x: Double) -> Double { moving = x; return moving * x + still }
