"""What LLVM makes of the lowered code."""

import re

import pytest

from silad.lowering.llvm.emit.options import Options
from silad.lowering.llvm.target.machine import Machine
from silad.lowering.native.compile import CEntry, emit

REVERSE_SWEEP = """
func.func @f(%x: memref<?xf64> {llvm.noalias}, %dx: memref<?xf64> {llvm.noalias}) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %tape = ad.tape
  %at = ad.reserve %tape, %n
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %x[%i] : memref<?xf64>
    %root = math.sqrt %v : f64
    ad.write %root, %tape[%at + %i] : f64
  }
  %last = arith.subi %n, %c1 : index
  %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %i = arith.subi %last, %k : index
    %root = ad.read %tape[%at + %i] : f64
    %old = memref.load %dx[%i] : memref<?xf64>
    %new = ad.scale %old by %root : f64
    memref.store %new, %dx[%i] : memref<?xf64>
    %more = ad.add %sum, %new : f64
    scf.yield %more : f64
  }
  ad.free_tape %tape
  return %total : f64
}
"""


def optimized(backend, source, machine):
    module = backend.parse(source)
    entries = {"f": CEntry("f", backend.signature(module.ops.first))}
    return emit(module, entries, Options(), machine, "llvm").decode()


@pytest.mark.parametrize(
    ("machine", "lanes"),
    [(Machine("x86_64-linux-gnu", "haswell"), 4), (Machine("aarch64-linux-gnu"), 2)],
)
def test_both_sweeps_vectorize_without_alias_checks(backend, machine, lanes):
    code = optimized(backend, REVERSE_SWEEP, machine)
    assert f"@llvm.sqrt.v{lanes}f64" in code
    assert re.search(rf"fadd [a-z ]*<{lanes} x double>", code)
    assert "memcheck" not in code


def test_only_the_runtime_that_is_used_is_there(backend):
    source = "func.func @f(%x: f64) -> f64 { return %x : f64 }"
    code = optimized(backend, source, Machine())
    assert re.findall(r"declare .* @(?!llvm)(\w+)", code) == ["_setjmp"]


def test_a_long_chain_of_calls_compiles(backend):
    count, zero = 1050, "arith.constant 0 : i64"
    source = "".join(
        f"""func.func {"private" * bool(i)} @f{i}(%x: i64) -> i64 {{
          %y = {f"func.call @f{i + 1}(%x) : (i64) -> i64" if i < count else zero}
          %z = arith.addi %x, %y : i64
          return %z : i64
        }}"""
        for i in range(count + 1)
    )
    assert backend.compile(source).f0(2) == 2 * (count + 1)
