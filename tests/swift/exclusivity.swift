// swiftc's binary stops in each `conflict…` with "Simultaneous accesses", and runs each `apart…`.
// swiftc refuses each `overlap…`, at the line that is marked.

func clobber(_ x: inout Double, _ meanwhile: () -> Void) { meanwhile(); x = 100 }
func lend(_ x: inout Double, escaping meanwhile: @escaping () -> Void) { meanwhile(); x = 100 }
func grow(_ x: inout Double, _ a: inout [Double]) { a.append(0); x = 5 }

class Open { var values = [1.0, 2.0]; var other = 0.0 }
final class Heir: Open {}
struct Pair { var a = 1.0, b = 2.0 }
enum Shared { nonisolated(unsafe) static var values = [1.0] }
@inline(never) func empty(_ box: Open) { box.values = [] }
struct Failure: Error {}
func fail(_ x: inout Double, _ box: Open) throws { x += box.values[0]; throw Failure() }

func conflictInClass(_ x: Double) -> Double {
  let box = Heir()
  clobber(&box.values[0]) { empty(box) }
  return x
}
func conflictByReading(_ x: Double) -> Double {
  let box = Open()
  var seen = 0.0
  clobber(&box.other) { seen = box.other }
  return seen
}
func conflictOfAliases(_ x: Double) -> Double {
  let boxes = [Open](repeating: Open(), count: 2)
  grow(&boxes[0].values[0], &boxes[1].values)
  return x
}
func conflictInStatic(_ x: Double) -> Double {
  Shared.values = [x]
  clobber(&Shared.values[0]) { Shared.values = [] }
  return x
}
func conflictInCapture(_ x: Double) -> Double {
  var values = [x]
  let reset = { values = [] }
  lend(&values[0], escaping: reset)
  return x
}
func conflictInNestedCapture(_ x: Double) -> Double {
  var values = [x]
  let reset = { values = [] }
  [0].forEach { lend(&values[$0], escaping: reset) }
  return x
}
func conflictByKeyPath(_ x: Double) -> Double {
  let box = Open()
  let path = \Open.values
  clobber(&box.values[0]) { box[keyPath: path] = [] }
  return x
}
func conflictByKeyPathLoan(_ x: Double) -> Double {
  let box = Open()
  clobber(&box[keyPath: \.values][0]) { box.values = [] }
  return x
}
protocol Holder { var held: [Double] { get set } }
class Stored: Holder { var held = [1.0] }
class Observed: Stored { override var held: [Double] { didSet {} } }
struct Copied: Holder { var held = [1.0] }
func conflictInExistential(_ x: Double) -> Double {
  let box = Stored()
  var holder: any Holder = box
  clobber(&holder.held[0]) { box.held = [] }
  return x
}
func conflictInOverridden(_ x: Double) -> Double {
  let box = x > 0 ? Stored() : Observed()
  clobber(&box.held[0]) { box.held = [] }
  return x
}

func apartExistentials(_ x: Double) -> Double {
  var first: any Holder = Copied()
  var second = first
  clobber(&first.held[0]) { second.held[0] = 2 * x * x * x }
  return first.held[0] + second.held[0]
}
func twice(_ f: (Double) -> Double) -> Double { withoutActuallyEscaping(f) { $0(1) + $0(1) } }
func apartLent(_ x: Double) -> Double {
  var cube = x
  cube *= x * x
  return 100 + twice { $0 * cube }
}
func keepsLentClosure(_ x: Double) -> Double {
  var kept: () -> Double = { 0 }
  func keep(_ f: () -> Double) { withoutActuallyEscaping(f) { kept = $0 } }
  do { var values = [x]; values.append(x); keep { values[0] } }
  return kept()
}
func apartInstances(_ x: Double) -> Double {
  let first = Open(), second = Open()
  for _ in 0..<3 {
    clobber(&first.values[0]) { second.values[1] *= x }
  }
  return first.values[0] + second.values[1]
}
func apartFields(_ x: Double) -> Double {
  var pair = Pair()
  swap(&pair.a, &pair.b)
  clobber(&pair.b) { pair.a *= x * x * x }
  let read = { pair.a + pair.b }
  return read()
}
func apartAfterError(_ x: Double) -> Double {
  let first = Open(), second = Open()
  for _ in 0..<2 { try? fail(&first.values[0], second) }
  return 97 + first.values[0] + 2 * x * x * x
}
func accumulate(_ x: Double, _ count: Int) -> Double {
  let box = Open()
  for i in 0..<count { box.values[i % 2] += x * box.other }
  return box.values[0]
}

func overlapOfArguments(_ x: Double) -> Double {
  var values = [x]
  grow(&values[0], &values)  // overlapOfArguments
  return values[0]
}
func overlapInClosure(_ x: Double) -> Double {
  var values = [x]
  clobber(&values[0]) { [0].forEach { _ in values = [] } }  // overlapInClosure
  return x
}
func overlapOfElements(_ x: Double) -> Double {
  var values = [x, x]
  swap(&values[0], &values[1])  // overlapOfElements
  return x
}
func leak(_ x: inout Double) -> () -> Double { { x } }  // overlapByEscaping
func overlapByEscaping(_ x: Double) -> Double {
  var y = x
  return leak(&y)()
}
