// Misfit and roughness of a piecewise-linear curve through equally spaced knots.
import _Differentiation

@_silgen_name("kernel")
@differentiable(reverse, wrt: knots)
public func kernel(_ knots: [Double], _ samples: [Double]) -> Double {
  let count = withoutDerivative(at: knots.count)
  let perKnot = samples.count / (count - 1)
  var total = 0.0
  for k in 0..<count - 1 {
    for j in 0..<perKnot {
      let share = Double(j) / Double(perKnot)
      let miss = (1 - share) * knots[k] + share * knots[k + 1] - samples[k * perKnot + j]
      total += miss * miss
    }
  }
  for k in 1..<count - 1 {
    let bend = knots[k - 1] - 2 * knots[k] + knots[k + 1]
    total += bend * bend
  }
  return total
}
