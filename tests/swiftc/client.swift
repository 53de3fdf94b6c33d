// Compiled by swiftc alone.

import Physics

func work<F: Force>(_ force: F, _ x: Double) -> Double { force.pull(x) }
final class Stronger: Field {
  @differentiable(reverse, wrt: x) override func strength(_ x: Double) -> Double { x * x * x }
}

let slope = gradient(at: Body(mass: 2, speeds: [3, 4]), of: energy)
if slope.mass != 12.5 || slope.speeds.base != [6, 8] { print("energy gives", slope) }
if differential(at: Body(mass: 2, speeds: [3, 4]), of: energy)(slope) != 256.25 { print("JVP") }

let loaded = gradient(at: Body(mass: 2, speeds: [3]), 5) { (body: Body, x: Double) -> Double in
  var copy = body
  copy.load(x)
  return copy.momentum * body.mass
}
if loaded.0.mass != 60 || loaded.0.speeds.base != [20] || loaded.1 != 12 { print(loaded) }

check("inlinable", forward: false) { x, y in damped(x, y) + damped(2, x) * bent(y) }
let chosen = gradient(at: 1.0, 2.0) { pick(false, $0, $1) }
if chosen != (0, 1) { print("generic") }
check("protocol", forward: false) { x, y in work(Spring(stiffness: x), y) }
check("class", forward: false) { x, y in (y > 0 ? Stronger() : Field()).strength(x * y) }
