// Reconstruction error of a tied-weight autoencoder, with a new array for each code.
import Foundation
import _Differentiation

@differentiable(reverse, wrt: weights)
func encode(_ weights: [Double], _ data: [Double], at start: Int, width: Int) -> [Double] {
  var code: [Double] = []
  for unit in 0..<withoutDerivative(at: weights.count) / width {
    var sum = 0.0
    for j in 0..<width {
      sum += weights[unit * width + j] * data[start + j]
    }
    code.append(tanh(sum))
  }
  return code
}

@_silgen_name("kernel")
@differentiable(reverse, wrt: weights)
public func kernel(_ weights: [Double], _ data: [Double], _ width: Int) -> Double {
  var total = 0.0
  for row in 0..<data.count / width {
    let code = encode(weights, data, at: row * width, width: width)
    for j in 0..<width {
      var miss = -data[row * width + j]
      for unit in 0..<withoutDerivative(at: code.count) {
        miss += weights[unit * width + j] * code[unit]
      }
      total += miss * miss
    }
  }
  return total
}
