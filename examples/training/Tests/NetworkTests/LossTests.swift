import Network
import Testing
import _Differentiation

@Test func theGradientAgreesWithFiniteDifferences() {
  let network = Network(features: 2, width: 3, blocks: 2)
  let samples = [Sample(row: [0.5, -1, 2]), Sample(row: [0.25, 0.75, -1])]
  let slopes = gradient(at: network) { loss($0, on: samples) }

  func nudged(by step: Double) -> Double {
    var network = network
    network.blocks[1].layers[0].weights[2][1] += step
    return loss(network, on: samples)
  }
  let expected = (nudged(by: 1e-6) - nudged(by: -1e-6)) / 2e-6
  #expect(abs(slopes.blocks.base[1].layers.base[0].weights.base[2].base[1] - expected) < 1e-7)
}
