// The loss of a network that should give back its input, with layers as arrays of rows.
import Foundation

struct Layer {
  let rows: [[Double]]

  init(_ weights: ArraySlice<Double>, inputs: Int) {
    rows = stride(from: weights.startIndex, to: weights.endIndex, by: inputs).map {
      Array(weights[$0..<$0 + inputs])
    }
  }

  func callAsFunction(_ x: [Double]) -> [Double] {
    rows.map { zip($0, x).map(*).reduce(0, +) }.map { $0 / (1 + abs($0)) }
  }
}

public func kernel(_ weights: [Double], _ samples: [Double], _ width: Int) -> Double {
  let half = weights.count / 2
  let encode = Layer(weights[..<half], inputs: width)
  let decode = Layer(weights[half...], inputs: half / width)
  return stride(from: 0, to: samples.count, by: width).reduce(0) { loss, start in
    let x = Array(samples[start..<start + width])
    return loss + zip(decode(encode(x)), x).map { ($0 - $1) * ($0 - $1) }.reduce(0, +)
  }
}
