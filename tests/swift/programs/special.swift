import Foundation

public func gammas(_ x: Double, _ y: Double) -> Double {
  tgamma(x) * tgamma(-y) + lgamma(x * y * 40).0 + lgamma(-x).0
}

public func remainders(_ x: Double, _ y: Double) -> Double {
  fmod(7.3 * x, y) * (5 * y).remainder(dividingBy: x) + x.truncatingRemainder(dividingBy: .infinity)
}

public func pointed(_ x: Double, _ y: Double) -> Double {
  let cells = UnsafeMutablePointer<Double>.allocate(capacity: 2)
  defer { cells.deallocate() }
  cells.initialize(repeating: x, count: 2)
  cells[1] *= y
  return cells[0] * cells[1] + (5 * x).significand * modf(y).1 + Double(CGFloat(x) * 2)
}

public func others(_ x: Double, _ y: Double) -> Double {
  hypot(x, y) * erfc(x - y) + fmax(x, y) * fdim(x, y) + scalbn(x, 3) * y.nextUp + Double.minimum(x, y)
}
