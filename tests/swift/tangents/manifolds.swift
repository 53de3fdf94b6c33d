// Types with fewer ways to move than stored numbers.
import Foundation
import _Differentiation

struct Spin: Differentiable, AdditiveArithmetic { var a, b, c: Double }

/// A rotation. Its `move(by:)` ignores a zero step, and calls a function that has a pullback.
struct Quaternion: Differentiable {
  typealias TangentVector = Spin
  var w, i, j, k: Double
  var inverse: Quaternion { Quaternion(w: w, i: -i, j: -j, k: -k) }

  mutating func move(by step: Spin) {
    let angle = (step.a * step.a + step.b * step.b + step.c * step.c).squareRoot()
    if angle < 1e-9 { return }
    let s = sin(angle / 2) / angle
    self = compose(self, Quaternion(w: cos(angle / 2), i: s * step.a, j: s * step.b, k: s * step.c))
  }
}

func compose(_ p: Quaternion, _ q: Quaternion) -> Quaternion {
  let w: Double = p.w * q.w - p.i * q.i - p.j * q.j - p.k * q.k
  let i: Double = p.w * q.i + p.i * q.w + p.j * q.k - p.k * q.j
  let j: Double = p.w * q.j - p.i * q.k + p.j * q.w + p.k * q.i
  let k: Double = p.w * q.k + p.i * q.j - p.j * q.i + p.k * q.w
  return Quaternion(w: w, i: i, j: j, k: k)
}

func cross(_ u: Spin, _ v: Spin) -> Spin {
  Spin(a: u.b * v.c - u.c * v.b, b: u.c * v.a - u.a * v.c, c: u.a * v.b - u.b * v.a)
}

func rotate(_ q: Quaternion, _ v: Spin) -> Spin {
  let axis = Spin(a: q.i, b: q.j, c: q.k), t = cross(axis, v + v)
  return v + Spin(a: q.w * t.a, b: q.w * t.b, c: q.w * t.c) + cross(axis, t)
}

func turn(_ angle: Double) -> Quaternion {
  let s = sin(angle / 2)
  return Quaternion(w: cos(angle / 2), i: 0.6 * s, j: 0, k: 0.8 * s)
}

@derivative(of: compose)
func composeRule(_ p: Quaternion, _ q: Quaternion) -> (value: Quaternion, pullback: (Spin) -> (Spin, Spin)) {
  (compose(p, q), { (rotate(q, $0), $0) })
}

@derivative(of: rotate)
func rotateRule(_ q: Quaternion, _ v: Spin) -> (value: Spin, pullback: (Spin) -> (Spin, Spin)) {
  (rotate(q, v), { let back = rotate(q.inverse, $0); return (cross(v, back), back) })
}

@derivative(of: turn)
func turnRule(_ angle: Double) -> (value: Quaternion, pullback: (Spin) -> Double) {
  (turn(angle), { 0.6 * $0.a + 0.8 * $0.c })
}

let tilt = Quaternion(w: 0.5, i: -0.5, j: 0.5, k: 0.5)
func height(_ q: Quaternion) -> Double { rotate(q, Spin(a: 1, b: 2, c: 3)).b }
func weigh(_ s: Spin) -> Double { s.a + 10 * s.b + 100 * s.c }

struct Joint: Differentiable { var rotation: Quaternion, length: Double }
struct Arm: Differentiable { var joints: [Joint], wrist: Quaternion? }

func reach(_ arm: Arm) -> Double {
  var total = 0.0, rotation = tilt
  for n in 0..<withoutDerivative(at: arm.joints.count) {
    rotation = compose(rotation, arm.joints[n].rotation)
    total += height(rotation) * arm.joints[n].length
  }
  if let wrist = arm.wrist { total *= height(wrist) }
  return total
}

/// A pose in the plane. Its tangent is in its own frame, and shares two names with it.
struct Pose: Differentiable {
  struct TangentVector: Differentiable, AdditiveArithmetic { var x, y, turn: Float }
  var x, y, c, s: Float

  mutating func move(by d: TangentVector) {
    (x, y) = (x + c * d.x - s * d.y, y + s * d.x + c * d.y)
    (c, s) = (c * cos(d.turn) - s * sin(d.turn), s * cos(d.turn) + c * sin(d.turn))
  }
}

func nose(_ p: Pose) -> Float { p.x + 2 * p.c }

@derivative(of: nose)
func noseRule(_ p: Pose) -> (value: Float, pullback: (Float) -> Pose.TangentVector) {
  (nose(p), { .init(x: $0 * p.c, y: -$0 * p.s, turn: -2 * $0 * p.s) })
}

public func chain(_ x: Double, _ y: Double) -> Double {
  height(compose(compose(turn(x), tilt), turn(x * y))) * y
}

public func offTheSphere(_ x: Double, _ y: Double) -> Double {
  var q = Quaternion(w: x, i: 0.5, j: 0.5, k: 0.5)
  q.j *= y
  return height(q)
}

public func byArm(_ x: Double, _ y: Double) -> Double {
  let joints = [Joint(rotation: turn(x), length: y), Joint(rotation: compose(tilt, turn(y)), length: 2)]
  let g = gradient(at: Arm(joints: joints, wrist: turn(x + y)), of: reach)
  let steps = g.joints.base
  return weigh(steps[0].rotation) + 2 * weigh(steps[1].rotation) + steps[0].length + weigh(g.wrist.value!)
}

public func fromRotation(_ x: Double, _ y: Double) -> Double {
  pullback(at: x) { compose(turn($0 * $0), tilt) }(Spin(a: y, b: 1, c: -2))
}

public func byPoses(_ x: Double, _ y: Double) -> Double {
  let poses = [Pose(x: 1, y: 2, c: 0.6, s: 0.8), Pose(x: 3, y: 4, c: 0, s: 1)]
  let g = gradient(at: poses) { nose($0[0]) * nose($0[1]) + $0[0].y }.base
  return x * Double(g[0].x + 2 * g[0].y) + y * Double(g[0].turn + g[1].y)
}

// What follows is called from Python.

func stepped(_ arm: Arm, _ step: Arm.TangentVector) -> Arm {
  var moved = arm
  moved.move(by: step)
  return moved
}

func swiftGradient(_ arm: Arm) -> Arm.TangentVector { gradient(at: arm, of: reach) }
func tilted(_ q: Quaternion, _ angle: Double) -> (Quaternion, Int) { (compose(q, turn(angle)), 1) }
func realPart(_ q: Quaternion) -> Double { q.w }
