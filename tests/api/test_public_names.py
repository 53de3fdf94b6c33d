"""What users catch, print and pickle goes by its name in the manual."""

import pickle
import subprocess
import sys
import traceback

import pytest

import silad

TEXT = """
func.func private @unknown(f64) -> f64
func.func @opaque(%x: f64) -> f64 {
  %y = func.call @unknown(%x) : (f64) -> f64
  return %y : f64
}
func.func @at(%xs: memref<?xf64>, %i: index) -> f64 {
  %x = memref.load %xs[%i] : memref<?xf64>
  return %x : f64
}
"""

FAILURES = [
    ("CompileError", lambda module: silad.loads("func.func @f(", "mlir")),
    ("CompileError", lambda module: silad.loads("sil @f : $(", "sil")),
    ("NotDifferentiableError", lambda module: silad.grad(module["opaque"])(1.0)),
    ("NotDifferentiableError", lambda module: silad.grad(module["at"], 1)([1.0], 0)),
    ("TrapError", lambda module: module["at"]([1.0], 3)),
    ("FunctionNameError", lambda module: module["missing"]),
    ("ArgnumsError", lambda module: silad.grad(module["at"], 5)([1.0], 0)),
]


@pytest.mark.parametrize(("name", "fail"), FAILURES)
def test_an_error_has_its_public_class(name, fail):
    with pytest.raises(silad.SiladError) as caught:
        fail(silad.loads(TEXT, "mlir"))
    error = caught.value
    assert type(error) is getattr(silad, name)
    printed = "".join(traceback.format_exception(error))
    assert f"\nsilad.{name}: " in printed
    assert printed.count("Traceback") == 1
    assert b"ad_dialect" not in pickle.dumps(error)
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy)) == (type(error), str(error))


def test_modules_and_functions_have_their_public_classes():
    module = silad.loads(TEXT, "mlir")
    assert repr(type(module)) == "<class 'silad.Module'>"
    assert repr(type(module["at"])) == "<class 'silad.Function'>"
    assert pickle.loads(pickle.dumps(module["at"]))([2.0], 0) == 2


def test_xdsl_opt_prints_the_diagnostic_alone(tmp_path):
    path = tmp_path / "broken.sil"
    path.write_text("sil @f : $(")
    command = [sys.executable, "-m", "xdsl.tools.xdsl_opt", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{path}:1:")
