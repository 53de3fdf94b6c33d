import ctypes
import shutil
import subprocess

import pytest

from silad.cli import main

DRIVER = r"""
#include <stdio.h>
#include "products.h"
#include "positive.h"
#include "positive.h"

int main(void) {
    const double x[] = {2, 3, 4}, cotangent[] = {0, 1, 1};
    double dx[3], dk, slope = 0;
    int ok = products_vjp(x, 3, 0.5, cotangent, 3, dx, 3, &dk) == SILAD_OK;
    ok &= products_vjp(x, 3, 0.5, cotangent, 3, dx, 2, &dk) == SILAD_WRONG_SHAPE;
    ok &= positive_grad(-1, NULL, &slope) == SILAD_TRAP && slope == 0;
    ok &= positive_grad(4, NULL, &slope) == SILAD_OK;
    printf("%d %g %g %g %g %g", ok, dx[0], dx[1], dx[2], dk, slope);
    return 0;
}
"""

SQUARE = """
func.func @"a */ \\22b"(%int: f64, %NULL: memref<?xf64>, %NULL_length: i1) -> f64 {
  %y = arith.mulf %int, %int : f64
  return %y : f64
}
"""


def needs(*tools):
    return pytest.mark.skipif(not all(map(shutil.which, tools)), reason=f"needs {tools}")


def compile_(source, *words):
    return main(["compile", str(source), *map(str, words)])


@pytest.mark.parametrize(
    ("target", "compiler", "runner"),
    [
        pytest.param([], ["cc", "-std=c99"], [], marks=needs("cc"), id="c"),
        pytest.param(["--cpu", "native"], ["c++"], [], marks=needs("c++"), id="c++"),
        pytest.param(
            ["--target", "aarch64-unknown-linux-gnu"],
            ["aarch64-linux-gnu-gcc", "-static"],
            ["qemu-aarch64"],
            marks=needs("aarch64-linux-gnu-gcc", "qemu-aarch64"),
            id="aarch64",
        ),
    ],
)
def test_a_driver_links_two_objects(functions_path, tmp_path, target, compiler, runner):
    for kind, name in (("--vjp", "products"), ("--grad", "positive")):
        assert compile_(functions_path, kind, name, *target, "-o", tmp_path / f"{name}.o") == 0
    (tmp_path / "driver.c").write_text(DRIVER)
    warnings = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    files = ["driver.c", "products.o", "positive.o", "-lm"]
    subprocess.run([*compiler, *warnings, *files], cwd=tmp_path, check=True)
    printed = subprocess.check_output([*runner, "./a.out"], cwd=tmp_path, text=True)
    assert printed == "1 7.5 5 3 30 0.25"


@needs("cc")
def test_a_shared_library_with_awkward_names(tmp_path):
    source, library = tmp_path / "f.mlir", tmp_path / "lib 'a,b'.so"
    source.write_text(SQUARE)
    assert compile_(source, "--jvp", 'a */ "b', "--wrt", "0", "-o", library) == 0
    subprocess.run(
        ["cc", "-fsyntax-only", "-include", "stddef.h", library.with_suffix(".h")], check=True
    )
    value, tangent = ctypes.c_double(), ctypes.c_double()
    arguments = ctypes.c_double(3), None, ctypes.c_int64(0), False, ctypes.c_double(0.5)
    assert not ctypes.CDLL(library).a_b_jvp(*arguments, ctypes.byref(value), ctypes.byref(tangent))
    assert (value.value, tangent.value) == (9, 3)


@pytest.mark.parametrize(
    ("words", "mark"),
    [
        (["--target", "arm64-apple-macosx11.0"], b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01"),
        (["--target", "x86_64-apple-macosx11.0", "--emit", "asm"], b"_positive_value:"),
        (["--emit", "llvm"], b"i32 @positive_value(double"),
        (["--emit", "mlir"], b"llvm.func @positive_value"),
    ],
)
def test_other_forms(functions_path, tmp_path, words, mark):
    assert compile_(functions_path, "--value", "positive", *words, "-o", tmp_path / "out") == 0
    assert mark in (tmp_path / "out").read_bytes()


def test_a_failure_leaves_the_outputs_whole(functions_path, tmp_path):
    output = tmp_path / "k.o"
    output.write_text("before")
    assert compile_(functions_path, "--grad", "rounded", "-o", output) == 1
    (tmp_path / "k.h").mkdir()
    assert compile_(functions_path, "--grad", "positive", "-o", output) == 1
    assert output.read_text() == "before"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["k.h", "k.o"]


def test_an_input_is_never_overwritten(tmp_path):
    source = tmp_path / "f.mlir"
    source.write_text(SQUARE)
    assert compile_(source, "--grad", 'a */ "b', "-o", source) == 1
    assert source.read_text() == SQUARE


@pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")
def test_a_name_cannot_break_out_of_assembly(tmp_path):
    source, name = tmp_path / "f.mlir", r'@"a\22b\\ @plt\0A; é"'
    source.write_text(f"""
    func.func @f(%x: f64) -> f64 {{
      %y = func.call {name}(%x) : (f64) -> f64
      return %y : f64
    }}
    func.func {name}(%x: f64) -> f64 attributes {{no_inline}} {{
      %y = math.sin %x : f64
      return %y : f64
    }}""")
    assert compile_(source, "--value", "f", "-o", tmp_path / "f.s") == 0
    assert "silad.function.a%22b" in (tmp_path / "f.s").read_text()
    subprocess.run(["cc", "-c", "f.s"], cwd=tmp_path, check=True)


def test_a_target_with_narrow_pointers_is_refused(functions_path, tmp_path):
    words = "--value", "positive", "--target", "x86_64-linux-gnux32", "-o", tmp_path / "k.o"
    assert compile_(functions_path, *words) == 1
