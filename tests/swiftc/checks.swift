// Put before each program. A check prints its name only if the derivatives are wrong.

import Glibc
import _Differentiation

func near(_ a: Double, _ b: Double, _ tolerance: Double) -> Bool {
  abs(a - b) <= tolerance * (1 + abs(b))
}

/// Compares both modes with central differences.
func check(
  _ name: String, step h: Double = 1e-5, tolerance: Double = 1e-7, forward: Bool = true,
  _ f: @differentiable(reverse) (Double, Double) -> Double
) {
  for (x, y) in [(0.7, -1.3), (1.9, 0.4)] {
    let byX = (f(x + h, y) - f(x - h, y)) / (2 * h), byY = (f(x, y + h) - f(x, y - h)) / (2 * h)
    let (value, (dx, dy)) = valueWithGradient(at: x, y, of: f)
    let along = forward ? differential(at: x, y, of: f)(2, 3) : 2 * byX + 3 * byY
    if value != f(x, y) || !near(dx, byX, tolerance) || !near(dy, byY, tolerance)
      || !near(along, 2 * byX + 3 * byY, 5 * tolerance)
    {
      print(name, "gives", dx, dy, along, "for", byX, byY)
    }
  }
}
