"""Loops and copies whose iterations meet in memory. The oracle is the same code in NumPy."""

import ctypes
import shutil

import numpy as np
import pytest

import silad
from silad.cli import main

ANY = "memref<?xf64, strided<[?], offset: ?>>"
SQUARES = """%r = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
  %cell = memref.load %m[%k] : !m
  %twice = arith.addf %sum, %sum : f64
  %new = math.fma %cell, %cell, %twice : f64
  scf.yield %new : f64
}"""


def check(function, body, update):
    def expected(m):
        update(m)
        return np.polyval(m * m, 2)

    prelude = "%n = memref.dim %m, %c0 : !m\n %less = arith.subi %n, %c1 : index\n"
    f, m = function("%m: !m", f"{prelude} {body}\n {SQUARES}"), np.arange(1.0, 7)
    slopes = [expected(m + 1e-30j * step).imag * 1e30 for step in np.eye(6)]
    assert f(m.copy()) == pytest.approx(expected(m.copy()))
    assert silad.grad(f)(m) == pytest.approx(slopes)
    assert silad.jvp(f, (m,), (m,))[1] == pytest.approx(m @ slopes)


def test_a_loop_that_reads_its_next_cell_in_a_vector(function):
    def update(m):
        m[:-1] = m[:-1] + m[1:]

    body = """scf.for %i = %c0 to %less step %c1 {
      %v = vector.load %m[%i] : !m, vector<2xf64>
      %s = vector.reduction <add>, %v : vector<2xf64> into f64
      memref.store %s, %m[%i] : !m
    }"""
    check(function, body, update)


def test_an_index_that_wraps_in_two_bits(function):
    def update(m):
        for i, cell in enumerate(m.copy()):
            m[(i + 2) % 4] = cell

    body = """%old = bufferization.clone %m : !m to !m
    scf.for %i = %c0 to %n step %c1 {
      %bits = arith.index_cast %i : index to i2
      %wrapped = arith.index_cast %bits : i2 to index
      %at = arith.addi %wrapped, %c2 : index
      %x = memref.load %old[%i] : !m
      memref.store %x, %m[%at] : !m
    }
    memref.dealloc %old : !m"""
    check(function, body, update)


@pytest.mark.parametrize(
    ("source", "target"), [((1, 1), (0, 1)), ((0, 1), (1, 1)), ((5, -1), (0, 1)), ((0, 1), (2, 0))]
)
def test_a_copy_reads_all_before_it_writes(function, source, target):
    def update(m):
        for i, cell in enumerate([m[source[0] + i * source[1]] for i in range(5)]):
            m[target[0] + i * target[1]] = cell

    def part(name, start, step):
        return f"""{name}0 = arith.constant {start} : index
        {name}1 = arith.constant {step} : index
        {name} = memref.subview %m[{name}0] [%less] [{name}1] : !m to {ANY}\n"""

    copy = f"memref.copy %from, %to : {ANY} to {ANY}"
    check(function, part("%from", *source) + part("%to", *target) + copy, update)


def test_a_request_keeps_the_gaps_that_its_function_reaches(function):
    even = "memref<2xf64, strided<[2]>>"
    helpers = f"""func.func private @g(%even: {even}) -> f64 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %all = memref.reinterpret_cast %even to offset: [0], sizes: [3], strides: [1]
        : {even} to memref<3xf64>
      %x = memref.load %all[%c0] : memref<3xf64>
      %gap = memref.load %all[%c1] : memref<3xf64>
      %y = arith.mulf %x, %gap : f64
      memref.store %y, %all[%c1] : memref<3xf64>
      return %y : f64
    }}"""
    body = f"""%even = memref.subview %m[0] [2] [2] : !m to {even}
    %y, %slopes = ad.gradient @g(%even) wrt [0] : ({even}) -> (f64, {even})
    %r = memref.load %slopes[%c0] : {even}
    memref.dealloc %slopes : {even}"""
    assert function("%m: !m", body, helpers)(np.array([2.0, 7.0, 3.0])) == 7


def test_shadows_overlap_as_their_arguments_do(function):
    helpers = """func.func private @g(%a: !m, %b: !m) -> f64 {
      %c0 = arith.constant 0 : index
      %x = memref.load %a[%c0] : !m
      %square = arith.mulf %x, %x : f64
      memref.store %square, %a[%c0] : !m
      %y = memref.load %b[%c0] : !m
      return %y : f64
    }"""
    body = """%second = arith.select %alike, %da, %db : !m
    %y, %r = ad.jvp @g(%a, %a) wrt [0, 1] of [0] tangents(%da, %second : !m, !m)
      : (!m, !m) -> (f64, f64)"""
    f = function("%a: !m, %da: !m, %db: !m, %alike: i1", body, helpers)
    assert f(np.array([3.0]), np.ones(1), np.ones(1), True) == 6
    with pytest.raises(silad.TrapError, match="do not overlap in the same way"):
        f(np.array([3.0]), np.ones(1), np.ones(1), False)


@pytest.mark.skipif(shutil.which("cc") is None, reason="needs cc")
def test_c_refuses_a_written_buffer_that_overlaps_another(tmp_path):
    source, library = tmp_path / "f.mlir", tmp_path / "f.so"
    source.write_text("""func.func @f(%a: memref<2xf64>, %b: memref<2xf64>) {
      memref.copy %a, %b : memref<2xf64> to memref<2xf64>
      return
    }""")
    assert main(["compile", str(source), "--value", "f", "-o", str(library)]) == 0
    memory = np.arange(4.0)
    cells = [ctypes.c_void_p(memory[i:].ctypes.data) for i in range(3)]
    f = ctypes.CDLL(library).f_value
    assert (f(cells[0], cells[1]), memory.tolist()) == (1, [0, 1, 2, 3])
    assert (f(cells[0], cells[2]), memory.tolist()) == (0, [0, 1, 0, 1])
