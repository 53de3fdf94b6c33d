"""The SwiftPM plugin, in real builds. These tests run in order, and share a package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.long_runs import long

pytestmark = pytest.mark.skipif(not shutil.which("swift"), reason="needs swift")

ROOT = Path(__file__).resolve().parent.parent.parent
RUNS_SILAD = "Compiling the derivatives of App with silad"

FILES = {
    "Package.swift": f"""\
// swift-tools-version: 6.0
import PackageDescription
let package = Package(
  name: "app",
  dependencies: [.package(name: "silad", path: "{ROOT}")],
  targets: [
    .target(name: "Base", swiftSettings: [.define("STIFF")]),
    .executableTarget(
      name: "App", dependencies: ["Base"], plugins: [.plugin(name: "Silad", package: "silad")]),
  ])
""",
    "Sources/Base/Spring.swift": """\
import _Differentiation
public struct Spring: Differentiable {
  var lengths: [Double]
  public init(lengths: [Double]) { self.lengths = lengths }
  #if STIFF && DEBUG
  public func energy() -> Double { lengths.map { 3 * $0 * $0 }.reduce(0, +) }
  #elseif STIFF
  public func energy() -> Double { lengths.map { 5 * $0 * $0 }.reduce(0, +) }
  #endif
}
""",
    "Sources/App/Cost.swift": """\
import Base
import _Differentiation

// silad: differentiable(wrt: spring)
func cost(_ spring: Spring, weight: Double) -> Double { weight * spring.energy() }

func unreached() async -> Double { await Task { 1.0 }.value }
""",
    "Sources/App/main.swift": """\
import Base
import _Differentiation
let (value, slopes) = valueWithGradient(at: Spring(lengths: [1, 2])) { cost($0, weight: 10) }
print(value, slopes)
""",
}


def swift(folder, *words, **variables):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return subprocess.run(
        ["swift", *words],
        cwd=folder,
        env=os.environ | {"PATH": path} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a package")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_it_says_when_silad_is_not_installed(package):
    done = swift(package, "build", SILAD=str(package / "nowhere"))
    assert done.returncode
    assert "error: silad is not installed" in done.stdout


def test_it_runs_again_when_a_source_changes_and_not_otherwise(package):
    first = swift(package, "run").stdout
    assert RUNS_SILAD in first
    assert first.endswith("150.0 TangentVector(lengths: [60.0, 120.0])\n")
    assert RUNS_SILAD not in swift(package, "build").stdout
    edit(package / "Sources/Base/Spring.swift", "3 * $0", "4 * $0")
    assert swift(package, "run").stdout.endswith("200.0 TangentVector(lengths: [80.0, 160.0])\n")


@long
def test_a_release_build_has_its_own_conditions(package):
    printed = swift(package, "run", "-c", "release").stdout
    assert printed.endswith("250.0 TangentVector(lengths: [100.0, 200.0])\n")


def test_all_errors_are_shown_at_their_lines(package):
    with open(package / "Sources/App/Cost.swift", "a") as file:
        file.write(
            "// silad: differentiable\n"
            "func punned(_ x: Double) -> Double { Double(bitPattern: x.bitPattern + 1) }\n"
            "// silad: differentiable(wrt: y)\n"
            "func misnamed(_ x: Double) -> Double { x }\n"
        )
    done = swift(package, "build")
    assert done.returncode
    assert re.search(r"Sources/App/Cost.swift:9:\d+: error: ", done.stdout)
    assert re.search(
        r"Cost.swift:11:\d+: error: 'misnamed\(_:\)' has no parameter 'y'", done.stdout
    )


@long
def test_the_example_learns_and_passes_its_test(tmp_path):
    example, scratch = ROOT / "examples" / "training", ("--scratch-path", tmp_path)
    losses = re.findall(r"step \d+: loss (\S+)", swift(example, "run", *scratch).stdout)
    assert float(losses[-1]) < float(losses[0]) / 10
    done = swift(example, "test", *scratch)
    assert done.returncode == 0, done.stdout
