// swiftc can differentiate this file too, which benchmarks/compare_plugin.py has it do. That is why
// it has loops over indices and `withoutDerivative(at:)`: silad would take `zip` and `map` as well.
import Foundation
import _Differentiation

public struct Dense: Differentiable {
  /// A row for each output.
  public var weights: [[Double]]
  public var biases: [Double]

  func callAsFunction(_ input: [Double]) -> [Double] {
    var output: [Double] = []
    for unit in withoutDerivative(at: biases.indices) {
      let row = weights[unit]
      var sum = biases[unit]
      for index in withoutDerivative(at: input.indices) { sum += row[index] * input[index] }
      output.append(sum)
    }
    return output
  }
}

/// Adds to its input what its layers make of it.
public struct Residual: Differentiable {
  public var layers: [Dense]

  func callAsFunction(_ input: [Double]) -> [Double] {
    var change = input
    for index in withoutDerivative(at: layers.indices) { change = squashed(layers[index](change)) }
    var output: [Double] = []
    for index in withoutDerivative(at: input.indices) {
      output.append(input[index] + change[index])
    }
    return output
  }
}

public struct Network: Differentiable {
  public var stem: Dense
  public var blocks: [Residual]
  public var head: Dense

  public func predict(_ features: [Double]) -> Double {
    var hidden = squashed(stem(features))
    for index in withoutDerivative(at: blocks.indices) { hidden = blocks[index](hidden) }
    return head(hidden)[0]
  }
}

func squashed(_ values: [Double]) -> [Double] { values.differentiableMap { tanh($0) } }

public struct Sample {
  public var features: [Double]
  public var target: Double

  /// The target is in the last column.
  public init(row: [Double]) { (features, target) = (row.dropLast(), row[row.count - 1]) }
}

/// The mean squared error.
// silad: differentiable(wrt: network)
public func loss(_ network: Network, on samples: [Sample]) -> Double {
  var total = 0.0
  for index in samples.indices {
    let error = network.predict(samples[index].features) - samples[index].target
    total += error * error
  }
  return total / Double(samples.count)
}
