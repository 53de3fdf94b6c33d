// How far a satellite under drag and constant thrust ends from a circular orbit.
import _Differentiation

struct Pair: Differentiable {
  var x: Double
  var y: Double

  @differentiable(reverse)
  func moved(along other: Pair, by amount: Double) -> Pair {
    Pair(x: x + amount * other.x, y: y + amount * other.y)
  }

  @differentiable(reverse)
  var squared: Double { x * x + y * y }
}

@_silgen_name("kernel")
@differentiable(reverse, wrt: (speed, drag))
public func kernel(_ speed: Double, _ drag: Double, _ steps: Int) -> Double {
  var position = Pair(x: 1, y: 0)
  var velocity = Pair(x: 0, y: speed)
  for _ in 0..<steps {
    let distance = position.squared.squareRoot()
    velocity = velocity.moved(along: position, by: -0.001 / (distance * position.squared))
    velocity = velocity.moved(along: velocity, by: 0.00001 - 0.001 * drag)
    position = position.moved(along: velocity, by: 0.001)
  }
  return (position.squared - 1) * (position.squared - 1)
}
