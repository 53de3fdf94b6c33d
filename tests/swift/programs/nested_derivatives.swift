// Derivatives inside a function, around state that is shared or changes afterwards. The expected
// values come from swiftc's binary, so each closure here is one that swiftc differentiates rightly.
import _Differentiation

public func pullbackUsedThrice(_ x: Double, _ y: Double) -> Double {
  let back = pullback(at: [x, y]) { $0[0] * $0[0] * $0[1] * x }
  return back(x).base[0] * back(2).base[1] + back(y * y).base[1]
}

public func capturesChangeLater(_ x: Double, _ y: Double) -> Double {
  var weights = [x, y]
  let back = pullback(at: x) { [weights] t in t * t * weights[1] }
  weights[1] = 50
  return back(weights[0])
}

public func oneArrayInThreeRoles(_ x: Double, _ y: Double) -> Double {
  let a = [x, y]
  let (first, second) = gradient(at: a, a) { p, q in p[0] * q[1] * a[0] }
  return first.base[0] + 10 * second.base[1]
}
