"""A network written with `map`, in which each mask and maximum lets the reverse sweep skip work."""

import numpy as np
import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

NETWORK = """
import Foundation
func apply(_ rows: [[Double]], _ x: [Double]) -> [Double] {
  rows.map { zip($0, x).map(*).reduce(0, +) }
}
func standardized(_ z: [Double]) -> [Double] {
  let mean = z.reduce(0, +) / Double(z.count)
  let centred = z.map { $0 - mean }
  let spread = sqrt(centred.map { $0 * $0 }.reduce(1e-5, +))
  return centred.map { $0 / spread }
}
public func loss(_ weights: [[Double]], _ samples: [[Double]]) -> Double {
  let layers = (0..<3).map { layer in weights.map { $0.map { $0 + Double(layer) / 8 } } }
  return samples.enumerated().map { (i: Int, x: [Double]) -> Double in
    let z = layers.reduce(standardized(x)) { standardized(apply($1, $0)).map { max($0, 0) } }
    let top = z.max()!
    let powers = z.map { exp($0 - top) }
    let sum = powers.reduce(0, +)
    return -log(powers.map { $0 / sum }[i % z.count])
  }.reduce(0, +)
}
"""


def loss(weights, samples):
    def standardized(z):
        centred = z - z.mean(1, keepdims=True)
        return centred / np.sqrt(1e-5 + (centred * centred).sum(1, keepdims=True))

    z = standardized(samples)
    for layer in range(3):
        z = standardized(z @ (weights + layer / 8).T)
        z = np.where(z.real > 0, z, 0)
    rows = np.arange(len(z))
    return np.sum(np.log(np.exp(z).sum(1)) - z[rows, rows % z.shape[1]])


def test_slope_by_the_complex_step(monkeypatch):
    monkeypatch.setenv("SILAD_VERIFY", "1")
    random = np.random.default_rng(0)
    (weights, direction), samples = random.normal(size=(2, 9, 9)), random.normal(size=(21, 9))
    value, gradient = silad.value_and_grad(silad.loads(NETWORK, "swift")["loss"])(weights, samples)
    want = loss(weights + 1e-30j * direction, samples)
    assert value == pytest.approx(want.real, rel=1e-12)
    assert np.vdot(gradient, direction) == pytest.approx(want.imag * 1e30, rel=1e-10)
