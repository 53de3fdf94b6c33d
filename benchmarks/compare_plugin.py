"""The example package's gradient through the build plugin, beside swiftc's of the same source."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import table

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples" / "training"

MANIFEST = """\
// swift-tools-version: 6.0
import PackageDescription

let package = Package(
  name: "compare",
  dependencies: [.package(name: "silad", path: "{root}")],
  targets: [
    .target(name: "Ours", plugins: [.plugin(name: "Silad", package: "silad")]),
    .target(name: "Theirs"),
    .executableTarget(name: "compare", dependencies: ["Ours", "Theirs"]),
  ]
)
"""

# In each module, so that swiftc sees the whole model where it differentiates it.
CALLS = """\
import _Differentiation

public func calls(on rows: [[Double]]) -> (value: () -> Double, gradient: () -> () -> [Double]) {
  let samples = rows.map(Sample.init)
  let network = Network(features: rows[0].count - 1, width: 12, blocks: 2)
  func numbers(_ slopes: Network.TangentVector) -> [Double] {
    let layers = [slopes.stem, slopes.head] + slopes.blocks.base.flatMap(\\.layers.base)
    return layers.flatMap { $0.weights.base.flatMap(\\.base) + $0.biases.base }
  }
  return ({ loss(network, on: samples) }, {
    let slopes = gradient(at: network) { loss($0, on: samples) }
    return { numbers(slopes) }
  })
}
"""

MAIN = """\
import Foundation
import Ours
import Theirs

/// The least CPU time of a call in a second of them.
@_optimize(none) func fastest<T>(_ call: () -> T) -> Double {
  func now() -> Double {
    var time = timespec()
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time)
    return Double(time.tv_sec) + Double(time.tv_nsec) / 1e9
  }
  var least = Double.infinity
  let deadline = now() + 1
  repeat {
    let start = now()
    _ = call()
    least = min(least, now() - start)
  } while now() < deadline
  return least
}

let text = try String(contentsOfFile: CommandLine.arguments[1], encoding: .utf8)
let rows = text.split(separator: "\\n").dropFirst().map {
  $0.split(separator: ",").map { Double($0)! }
}
let (ours, theirs) = (Ours.calls(on: rows), Theirs.calls(on: rows))
print(fastest(theirs.value), fastest(theirs.gradient), fastest(ours.gradient))
for side in [theirs, ours] { print(side.gradient()().map { "\\($0)" }.joined(separator: " ")) }
"""


def write_package(folder: Path) -> None:
    (folder / "Package.swift").write_text(MANIFEST.format(root=ROOT))
    for name in ("Ours", "Theirs"):
        sources = folder / "Sources" / name
        shutil.copytree(EXAMPLE / "Sources" / "Network", sources, dirs_exist_ok=True)
        (sources / "Calls.swift").write_text(CALLS)
    (folder / "Sources" / "compare").mkdir(exist_ok=True)
    (folder / "Sources" / "compare" / "main.swift").write_text(MAIN)


def measure(folder: Path) -> tuple[float, float, float]:
    """Seconds for the function, for swiftc's gradient and for silad's, which must agree."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command = ["swift", "run", "--quiet", "-c", "release", "compare", EXAMPLE / "waves.csv"]
    printed = subprocess.check_output(command, cwd=folder, env=os.environ | {"PATH": path})
    times, theirs, ours = (np.array(line.split(), float) for line in printed.splitlines()[-3:])
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-8 * np.abs(theirs).max())
    return tuple(times)


def report() -> str:
    with tempfile.TemporaryDirectory() as folder:
        write_package(Path(folder))
        alone, theirs, ours = measure(Path(folder))
    header = ["function alone µs", "swiftc µs", "plugin µs", "plugin / alone", "swiftc / plugin"]
    row = [*(f"{x * 1e6:.0f}" for x in (alone, theirs, ours)), f"{ours / alone:.2f}"]
    return table(["program", *header], [["`training`", *row, f"{theirs / ours:.0f}"]])
