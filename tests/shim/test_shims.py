"""Shims, built into an app by swiftc. The app itself compares each result with a closed form."""

import re
import subprocess
from pathlib import Path

import pytest

from silad.cli import main
from silad.driver.catalog import Catalog
from silad.driver.origin import Origin
from silad.driver.shims import ShimRequest, compile_part, shim_source
from silad.frontends.sources import BuildOptions
from silad.frontends.table import source_of_files
from silad.lowering.llvm.target.machine import HOST
from silad.lowering.native.header import shim_header
from silad.plans.settings import Settings
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

HERE = Path(__file__).parent
MODEL = HERE / "model.swift"

FUNCTIONS = """
    nested transposed Guarded.size area evaluate pair scale Body.init(along:) Body.energy
    Body.subscript(axis:) Body.push Body.default Body.<*> größeof"it" root Neuron.fire dispatched
    cube Vector.norm Vector.first counted noisy element steered
""".split()


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """One shim for all the functions, since swiftc takes seconds for each."""
    folder = tmp_path_factory.mktemp("app")
    source = source_of_files([str(MODEL)], BuildOptions())
    catalog = Catalog(Origin(source, Settings().with_environment()))

    def compiled(name):
        request = ShimRequest(catalog.recipe(name).target)
        return catalog.origin.with_unit(lambda unit: compile_part(unit, request, HOST))

    parts = list(map(compiled, FUNCTIONS))
    (folder / "shim.swift").write_text(shim_source(parts), "utf-8")
    (folder / "shim.h").write_text("".join(shim_header(part.symbol) for part in parts))
    for part in parts:
        (folder / f"{part.symbol}.o").write_bytes(part.code)
    sources = [HERE / "main.swift", MODEL, "shim.swift", *(f"{part.symbol}.o" for part in parts)]
    flags = ["-swift-version", "6", "-warnings-as-errors", "-import-objc-header", "shim.h"]
    subprocess.run(["swiftc", *sources, *flags, "-o", "app"], cwd=folder, check=True)
    return folder / "app"


def test_every_kind_of_value_crosses_and_the_function_runs_once(app):
    assert subprocess.check_output([app], text=True) == "before\nran\n6.0 12.0\n"


def test_a_trap_is_a_fatal_error_at_its_line(app):
    quiet = {"SWIFT_BACKTRACE": "enable=no"}
    done = subprocess.run([app, "trap"], capture_output=True, text=True, env=quiet)
    line = MODEL.read_text("utf-8").split("\n").index("  values[index]") + 1
    assert done.returncode < 0
    assert f"model.swift:{line}: Fatal error: Index out of range" in done.stderr


REFUSED = """\
import _Differentiation
private func hidden(_ x: Double) -> Double { x }
func applied(_ x: Double, _ f: (Double) -> Double) -> Double { f(x) }
struct Layer: Differentiable {
  var weight: Double
  @noDerivative var activation: (Double) -> Double
  func output() -> Double { activation(weight) }
}
struct State: Differentiable {
  var x: Double
  mutating func step(_ a: Double, _ b: Float) { x += a * Double(b) }
}
struct Plain { var x: Double }
func plain(_ p: Plain) -> Double { p.x }
func count(_ x: Double) -> Int { Int(x) }
func total<C: Collection>(_ items: C) -> Double where C.Element == Double { items.reduce(0, +) }
final class Cell: Differentiable { var x = 0.0 }
func cell(_ x: Double) -> Cell { let made = Cell(); made.x = x; return made }
func both(_ x: Double) -> (Double, Double) { (x, x) }
class Open { func half(_ x: Double) -> Double { x / 2 } }
"""


@pytest.mark.parametrize(
    ("name", "line", "reason"),
    [
        ("hidden", 2, "it is private"),
        ("applied", 3, "takes or gives a closure"),
        ("output", 7, "cannot pass a closure, in 'Layer.activation'"),
        ("step", 11, "swiftc confuses the gradients"),
        ("plain", 14, "no parameter of 'plain.*' is Differentiable"),
        ("count", 15, "its result 'Int'"),
        ("total", 16, "add 'where C == Double'"),
        ("total where C == Int", 16, "no instance where C == Int"),
        ("total where D == Int", 16, "expected 'where C == Double'"),
        ("cell", 18, "an instance of 'Cell' that the function makes"),
        ("both", 19, "only part of a tuple result"),
        ("half", 20, "a method that can be overridden"),
    ],
)
def test_what_no_shim_can_do_is_refused_at_its_line(name, line, reason, refused, capsys):
    shim = refused.with_name("shim.swift")
    assert main(["compile", str(refused), "--grad", name, "-o", str(shim)]) == 1
    assert re.search(rf"refused.swift:{line}:\d+: error: .*{reason}", capsys.readouterr().err)
    assert not shim.exists()


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    path = tmp_path_factory.mktemp("refused") / "refused.swift"
    path.write_text(REFUSED)
    return path
