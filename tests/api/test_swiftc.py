import subprocess
from pathlib import Path

import pytest

import silad
from silad.cli import main
from tests.marks import needs_swiftc

CALLER = """
import _Differentiation

let layer = Layer(weights: [1, 2], bias: 0.5, gain: 3, repeats: 2)
let (g, h) = gradient(at: layer, [4, 5]) { $0.output(for: $1) }
print(g.weights, g.bias, h)
print(gradient(at: 10.0) { Layer.scaled(layer, by: $0).weights[1] })
"""


def test_a_missing_swiftc_is_said_plainly(root, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(silad.CompileError, match="needs swiftc, which is not on PATH"):
        silad.load(root / "examples/projectile.swift")


@needs_swiftc
def test_errors_are_passed_through():
    with pytest.raises(silad.CompileError, match="swift:2:22: error: cannot find 'y' in scope"):
        silad.loads("\nfunc f() -> Double { y }", "swift")


@needs_swiftc
def test_several_files_with_awkward_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = ['-größe "1".swift', "@b.swift"]
    Path(files[0]).write_bytes(
        "\ufefflet rate = 3.0\r\nfunc größe(_ x: Double) -> Double {\r\n"
        "  Double(bitPattern: x.bitPattern ^ 1)\r\n}\r\n".encode()
    )
    Path(files[1]).write_text("func f(_ x: Double) -> Double { rate * x * x }")
    module = silad.load(files)
    assert silad.grad(module["f"])(2.0) == 12
    with pytest.raises(silad.NotDifferentiableError, match=r'^[^:]*/-größe "1".swift:3:'):
        silad.grad(module["größe"])(2.0)


@needs_swiftc
def test_a_script_has_functions_and_top_level_code(tmp_path, capfd):
    script = tmp_path / "script.swift"
    script.write_text("let k = 3.0\nfunc f(_ x: Double) -> Double { k * x }\nprint(f(2))\n")
    assert main(["run", str(script)]) == 0
    assert capfd.readouterr().out == "6.0\n"
    assert silad.grad(silad.load(script)["f"])(1.0) == 3


@needs_swiftc
def test_shims_for_methods(tmp_path):
    here, files = Path(__file__).parent, []
    for name, wrt in (("output", "0,1"), ("scaled", "1")):
        output = tmp_path / f"{name}.swift"
        words = ["--vjp", name, "--wrt", wrt, "-o", str(output)]
        assert main(["compile", str(here / "shapes.sil"), *words]) == 0
        files += [output, output.with_suffix(".o")]
    (tmp_path / "both.h").write_text('#include "output.h"\n#include "scaled.h"\n')
    (tmp_path / "main.swift").write_text(CALLER)
    command = [
        "swiftc",
        "main.swift",
        here / "shapes.swift",
        *files,
        "-import-objc-header",
        "both.h",
    ]
    subprocess.run([*command, "-o", "main"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "main"], text=True)
    assert printed == "[24.0, 30.0] 1.0 [6.0, 12.0]\n2.0\n"


@needs_swiftc
def test_a_tangent_is_in_the_case_of_its_value():
    source = """
    enum Side { case left(Double), right(Double), neither }
    func size(_ side: Side?) -> Double {
      switch side {
      case .left(let x)?: return x * x
      case .right(let y)?: return 3 * y
      default: return 0
      }
    }
    """
    size = silad.loads(source, "swift")["size"]

    def slope(value, tangent):
        return silad.jvp(size, (value,), (tangent,))[1]

    assert (slope({"left": 2}, {"left": 1}), slope({"right": 2}, {"right": 1})) == (4, 3)
    assert slope({"right": 2}, {"left": 0}) == slope({"right": 2}, "neither") == 0
    assert slope("neither", {"left": 1}) == slope(None, {"right": 1}) == 0
    with pytest.raises(silad.TrapError, match="in the case of its value"):
        slope({"left": 2}, {"right": 1})


@needs_swiftc
def test_a_module_may_have_many_files(tmp_path):
    paths = [tmp_path / f"part{number}.swift" for number in range(4)]
    for number, path in enumerate(paths):
        inner = f"f{number - 1}(x)" if number else "x"
        path.write_text(f"public func f{number}(_ x: Double) -> Double {{ 2 * {inner} }}")
    assert silad.load(paths)["f3"](1.5) == 24
