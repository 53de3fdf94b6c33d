"""C functions, against the same C compiled by clang."""

import ctypes
import math
import shutil
import subprocess
from pathlib import Path

import pytest

import silad

HERE = Path(__file__).parent
TARGETS = """targets: [
  .target(name: "Kernels", cSettings: [.define("GAIN", to: "3")]),
  .target(name: "M", dependencies: ["Kernels"])]"""

# The body of a function of x, in Swift and in C.
CALLS = {
    "constants": ("grow(x) * SCALE + Double(SEVEN) * GRAVITY", "grow(x) * SCALE + 7 * GRAVITY"),
    "structs": (
        "var z = Vec(); z.x = x; let v = sum(Vec(x: x, y: x * x), z); return v.x * v.y",
        "2 * x * x * x",
    ),
    "arrays": ("dot([x, 2], [x, x], 2)", "x * x + 2 * x"),
    "enums": (
        "polynomial(x, CUBE) + 2 * polynomial(x, LINEAR) + "
        "(SQUARE == CUBE ? 0 : Double(CUBE.rawValue))",
        "polynomial(x, CUBE) + 2 * polynomial(x, LINEAR) + 5",
    ),
    "results": (
        "var s = 0.0, c = 0.0; sine_cosine(x, &s, &c); sine_cosine(s, &s, nil); return s * c",
        "sin(sin(x)) * cos(x)",
    ),
    "fields": (
        "var a = Affine(m: ((x, 1), (2, x)), shift: Vec(x: x, y: 0), count: 3)\n"
        "return determinant(&a)",
        "determinant(&(struct Affine){{{x, 1}, {2, x}}, {x, 0}, 3})",
    ),
    "memory": ("scratch(x, 4)",) * 2,
    "handles": (
        "let s = spring_new(x); let e = spring_energy(s, x); spring_free(s); return e",
        "spring_energy(spring_new(x), x)",
    ),
    "lengths": ("stacked(x, 3)",) * 2,
    "gotos": ("jumps(x)",) * 2,
    "wrapping": ("integers(x, 100, true)",) * 2,
    "callbacks": ("applied({ $0 * $0 * $0 }, x) + y1(x)", "8 * x * x * x + y1(x)"),
    "cold": ("variadic(x)",) * 2,
}  # fmt: skip


@pytest.fixture(scope="module")
def package(write, manifest, tmp_path_factory):
    bodies = {name: swift for name, (swift, _) in CALLS.items()} | {"refused": "punned(x)"}
    lines = (f"func {name}(_ x: Double) -> Double {{ {body} }}" for name, body in bodies.items())
    files = {
        "Package.swift": manifest(TARGETS),
        "Sources/Kernels/include/numeric.h": (HERE / "numeric.h").read_text(),
        "Sources/Kernels/numeric.c": (HERE / "numeric.c").read_text(),
        "Sources/M/M.swift": "\n".join(("import Kernels", *lines)),
    }
    return write(tmp_path_factory.mktemp("c") / "ç c", files)


@pytest.fixture(scope="module")
def module(package):
    return silad.load(package)


@pytest.fixture(scope="module")
def compiled(write, tmp_path_factory):
    if not (compiler := shutil.which("clang") or shutil.which("cc")):
        pytest.skip("needs a C compiler")
    lines = (f"double {name}(double x) {{ return {c}; }}" for name, (_, c) in CALLS.items())
    text = "\n".join((f'#include "{HERE / "numeric.c"}"', *lines))
    folder = write(tmp_path_factory.mktemp("oracle"), {"all.c": text})
    flags = ["-w", "-fPIC", "-shared", "-DGAIN=3", "-fno-builtin", "-Wl,-Bsymbolic"]
    subprocess.run([compiler, *flags, "all.c", "-lm", "-o", "all.so"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "all.so"))
    return lambda name: ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)((name, library))


@pytest.mark.parametrize("name", CALLS)
def test_values_and_slopes(module, compiled, name):
    f, x, step = compiled(name), 0.7, 1e-6
    value, slope = silad.value_and_grad(module[name])(x)
    assert value == pytest.approx(f(x), rel=1e-14)
    assert slope == pytest.approx((f(x + step) - f(x - step)) / (2 * step), rel=1e-6)


def test_what_is_not_translated_is_refused_at_its_line(module):
    lines = (HERE / "numeric.c").read_text().split("\n")
    line = lines.index("  return x + *(long *)&x;") + 1
    with pytest.raises(silad.CompileError, match=rf"numeric.c:{line}:.*a cast between .*'punned'"):
        module["refused"](1.0)
    with pytest.raises(silad.TrapError, match="a call of 'printf' is not supported"):
        module["cold"](-1.0)


def test_edits_of_the_same_size(package, module):
    def edit(name, old, new):
        path = package / "Sources/Kernels" / name
        path.write_text(path.read_text().replace(old, new))
        return silad.load(package)["constants"](1.0)

    assert edit("include/numeric.h", "2.5", "3.5") == pytest.approx(math.e * 3.5 + 7 * 9.81)
    assert edit("include/numeric.h", "* 1;", "* 2;") == pytest.approx(math.e * 7 + 7 * 9.81)
    assert edit("numeric.c", "9.81", "1.62") == pytest.approx(math.e * 7 + 7 * 1.62)
