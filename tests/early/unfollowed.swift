// What a tangent in Swift's convention cannot follow.

import _Differentiation

@propertyWrapper struct Echoed {
  var now = 0.0, before = 0.0
  var wrappedValue: Double { get { now } set { (now, before) = (newValue + before, newValue) } }
}
@propertyWrapper struct Summed {
  var half = 0.0
  var wrappedValue: Double { get { 2 * half } set { half += newValue } }
}
var gain = 1.0
@propertyWrapper struct Amplified {
  var kept = 0.0
  var wrappedValue: Double { get { kept * gain } set { kept = newValue } }
}
struct Panel: Differentiable {
  @Echoed var echoed: Double
  @Summed var summed: Double
  @Amplified var amplified: Double
}
func echoed(_ x: Double, _ y: Double) -> Double {
  var panel = Panel()
  (panel.echoed, panel.echoed) = (x, y)
  return panel.echoed
}
func summed(_ x: Double, _ y: Double) -> Double {
  var panel = Panel()
  (panel.summed, panel.summed) = (x, y)
  return panel.summed
}
func amplified(_ x: Double, _ y: Double) -> Double {
  var panel = Panel()
  panel.amplified = x * y
  gain = 2
  return panel.amplified
}

@propertyWrapper struct Crossed {
  var pair = (0.0, 0.0)
  var wrappedValue: Double { get { pair.0 } set { pair.1 = newValue } }
}
struct Board: Differentiable { @Crossed var crossed: Double }
func crossed(_ x: Double, _ y: Double) -> Double {
  var board = Board()
  board.crossed = x
  return board.crossed * y
}

var note = 0.0
func write(_ value: Double) { note = value }
func read() -> Double { note }
func readBack(_ x: Double, _ y: Double) -> Double { write(x); return read() * y }

func readByClosure(_ x: Double, _ y: Double) -> Double {
  var last = 0.0
  let values = [x, y].differentiableMap { last = $0; return $0 }
  return values[0] * last
}
