import Foundation
import Network
import _Differentiation

let path = CommandLine.arguments.dropFirst().first ?? "waves.csv"
let lines = try String(contentsOfFile: path, encoding: .utf8).split(whereSeparator: \.isNewline)
let samples = lines.dropFirst().map { Sample(row: $0.split(separator: ",").map { Double($0)! }) }

var network = Network(features: samples[0].features.count, width: 12, blocks: 2)
for step in 0...600 {
  // The pullback of minus the learning rate is the step itself.
  let (error, pullback) = valueWithPullback(at: network) { [samples] in loss($0, on: samples) }
  if step % 200 == 0 { print("step \(step): loss", String(format: "%.3f", error)) }
  network.move(by: pullback(-0.03))
}
