import Foundation

extension Dense {
  /// Weights that look random, but are the same in every run.
  init(inputs: Int, outputs: Int, seed: Int) {
    weights = (0..<outputs).map { row in
      (0..<inputs).map { column in
        let position = Double(seed * 101 + row * inputs + column)
        return sin(position * position) / Double(inputs).squareRoot()
      }
    }
    biases = Array(repeating: 0, count: outputs)
  }
}

extension Network {
  public init(features: Int, width: Int, blocks count: Int) {
    stem = Dense(inputs: features, outputs: width, seed: 0)
    blocks = (1...count).map { block in
      Residual(layers: (0..<2).map { Dense(inputs: width, outputs: width, seed: 2 * block + $0) })
    }
    head = Dense(inputs: width, outputs: 1, seed: 1)
  }
}
