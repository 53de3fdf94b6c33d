"""Object files that a C program links against."""

import shutil
import subprocess

import pytest

from silad.lowering.llvm.emit.options import Options
from silad.lowering.llvm.target.machine import Machine
from silad.lowering.native.compile import CEntry, emit

SOURCE = """
func.func private @fall(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %zero : i64
  cf.cond_br %done, ^stop, ^deeper
^deeper:
  %less = arith.subi %n, %one : i64
  %r = func.call @fall(%less) : (i64) -> i64
  %more = arith.addi %r, %one : i64
  return %more : i64
^stop:
  return %zero : i64
}
func.func @f(%x: memref<?xf64>, %array: !rt.ref, %depth: i64, %ok: i1)
    -> (memref<?xf64>, i64, !rt.ref) {
  rt.check %ok, "refused"
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i0 = arith.constant 0 : i64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %y = memref.alloc(%n) : memref<?xf64>
  %scale = rt.load %array[%i0] : f64
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %x[%i] : memref<?xf64>
    %e = math.exp2 %v : f64
    %s = arith.mulf %e, %scale : f64
    memref.store %s, %y[%i] : memref<?xf64>
  }
  %text = rt.format %scale : f64
  rt.print %text
  %reached = func.call @fall(%depth) : (i64) -> i64
  rt.retain %array
  return %y, %reached, %array : memref<?xf64>, i64, !rt.ref
}
"""

DRIVER = r"""
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
int32_t f(const double *x, int64_t, const double *array, int64_t, int64_t depth, bool ok,
          double *y, int64_t, int64_t *reached, double *same, int64_t);
int main(void) {
  double x[] = {1, 2, 3}, scale = 0.5, y[3] = {0}, same = 0;
  int64_t reached = 0;
  int statuses[5];
  statuses[0] = f(x, 3, &scale, 1, 20000, true, y, 3, &reached, &same, 1);
  statuses[1] = f(x, 3, &scale, 1, 0, false, y, 3, &reached, &same, 1);
  statuses[2] = f(x, 3, &scale, 1, -1, true, y, 3, &reached, &same, 1);
  statuses[3] = f(x, 3, &scale, 1, 0, true, y, 2, &reached, &same, 1);
  statuses[4] = f(x, 3, &scale, 1, 0, true, NULL, 0, NULL, NULL, 0);
  for (int i = 0; i < 5; i++) printf(" %d", statuses[i]);
  printf(" %g %g %g %d %g\n", y[0], y[1], y[2], (int)reached, same);
}
"""


def compiled(backend, triple, form):
    module = backend.parse(SOURCE)
    entries = {"f": CEntry("f", backend.signature(module.ops.last))}
    return emit(module, entries, Options(), Machine(triple), form)


@pytest.mark.parametrize(
    ("triple", "compiler", "runner"),
    [
        (None, ["cc"], []),
        ("aarch64-linux-gnu", ["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]),
    ],
)
def test_a_c_program_calls_an_object(backend, tmp_path, triple, compiler, runner):
    if not all(map(shutil.which, [compiler[0], *runner])):
        pytest.skip(f"needs {compiler[0]}")
    (tmp_path / "f.o").write_bytes(compiled(backend, triple, "obj"))
    (tmp_path / "main.c").write_text(DRIVER)
    subprocess.run([*compiler, "main.c", "f.o", "-lm", "-o", "main"], cwd=tmp_path, check=True)
    output = subprocess.check_output([*runner, tmp_path / "main"], text=True)
    assert output == "0.5" * 4 + " 0 1 3 5 0 1 2 4 20000 0.5\n"


def test_macos_gets_its_own_c_library(backend):
    assembly = compiled(backend, "arm64-apple-macos13", "asm").decode()
    assert "_pthread_get_stackaddr_np" in assembly
    assert "pthread_getattr_np" not in assembly
