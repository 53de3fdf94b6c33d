"""No access leaves its buffer. Each body is run once inside its bounds, and then outside them."""

import numpy as np
import pytest

import silad

SUM = "%r = vector.reduction <add>, %v : vector<4xf64> into f64"
STRIDED = "memref<?xf64, strided<[?], offset: ?>>"
TENSOR = "%t = bufferization.to_tensor %m restrict : !m to tensor<?xf64>"
HALF = "%mask = arith.constant dense<[false, true, true, false]> : vector<4xi1>"
SEVENS = "%sevens = arith.constant dense<7.0> : vector<4xf64>"

# The body, a good `%i` and the result for it, and bad ones. The buffer is 1, 2, ... 6.
CASES = {
    "atomic": ("%r = memref.atomic_rmw addf %zero, %m[%i] : (f64, !m) -> f64", 5, 6, [6, -1]),
    "in_bounds": (
        f"""%v = vector.transfer_read %m[%i], %zero {{in_bounds = [true]}} : !m, vector<4xf64>
        {SUM}""",
        *(2, 18, [3, -1, 2**40]),
    ),
    "padded": (
        f"%v = vector.transfer_read %m[%i], %zero : !m, vector<4xf64>\n{SUM}",
        *(4, 11, [-1, 2**63 - 2]),
    ),
    "masked": (
        f"""{HALF} {SEVENS}
        vector.maskedstore %m[%i], %mask, %sevens : !m, vector<4xi1>, vector<4xf64>
        %r = memref.load %m[%c0] : !m""",
        *(-1, 7, [-2, 5]),
    ),
    "reinterpreted": (
        """%w = memref.reinterpret_cast %m to offset: [1], sizes: [%c3], strides: [%i]
          : !m to memref<?xf64, strided<[?], offset: 1>>
        %r = memref.load %w[%c1] : memref<?xf64, strided<[?], offset: 1>>""",
        *(2, 4, [3, -1, -(2**63)]),
    ),
    "subview": (
        f"""%five = arith.constant 5 : index
        %w = memref.subview %m[%five] [%five] [%i] : !m to {STRIDED}
        %r = memref.load %w[%c1] : {STRIDED}""",
        *(-1, 5, [1, -2, 2**62]),
    ),
    "bytes": (
        """%bytes = memref.alloc() : memref<20xi8>
        %w = memref.view %bytes[%i][%c2] : memref<20xi8> to !m
        %r = memref.load %w[%c1] : !m
        memref.dealloc %bytes : memref<20xi8>""",
        *(0, 0, [8, -8, 2**63 - 8]),
    ),
    "expanded": (
        """%w = memref.expand_shape %m [[0, 1]] output_shape [%i, 2] : !m into memref<?x2xf64>
        %r = memref.load %w[%c2, %c0] : memref<?x2xf64>""",
        *(3, 5, [4, 3 - 2**63]),
    ),
    "an offset that its type denies": (
        """%two = memref.subview %m[%i] [2] [1] : !m to memref<2xf64, strided<[1]>>
        %w = memref.reinterpret_cast %two to offset: [0], sizes: [%i], strides: [1]
          : memref<2xf64, strided<[1]>> to !m
        %r = memref.load %w[%c1] : !m""",
        *(2, 4, [4]),
    ),
    "padded tensor": (
        f"""{TENSOR}
        %p = tensor.pad %t low[%i] high[1] {{ ^bb0(%k: index): tensor.yield %zero : f64 }}
          : tensor<?xf64> to tensor<?xf64>
        %r = tensor.extract %p[%c2] : tensor<?xf64>""",
        *(1, 2, [-1, 2**63 - 1]),
    ),
    "wraps between its ends": (
        """%five = arith.constant 5 : index
        %r = scf.for %k = %c0 to %five step %c1 iter_args(%sum = %zero) -> f64 {
          %at = arith.muli %k, %i overflow<nsw> : index
          %x = memref.load %m[%at] : !m
          %new = arith.addf %sum, %x : f64
          scf.yield %new : f64
        }""",
        *(1, 15, [2, 2**62]),
    ),
    "linalg backwards": (
        """%out = memref.alloca(%i) : !m
        linalg.generic {indexing_maps = [affine_map<(k) -> (8 - k)>, affine_map<(k) -> (k)>],
                        iterator_types = ["parallel"]} ins(%m : !m) outs(%out : !m) {
        ^bb0(%x: f64, %old: f64): linalg.yield %x : f64
        }
        %r = memref.load %m[%c0] : !m""",
        *(0, 1, [6]),
    ),
    "linalg modulo": (
        """%out = memref.alloca(%i) : !m
        linalg.generic {indexing_maps = [affine_map<(k) -> (k mod 7)>, affine_map<(k) -> (k)>],
                        iterator_types = ["parallel"]} ins(%m : !m) outs(%out : !m) {
        ^bb0(%x: f64, %old: f64): linalg.yield %x : f64
        }
        %r = memref.load %out[%c3] : !m""",
        *(6, 4, [8]),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_access_outside_its_buffer_traps(function, case):
    body, good, result, bad = CASES[case]
    f, memory = function("%m: !m, %i: index", body), np.arange(-3.0, 12)
    assert f(memory[4:10], good) == result
    for index in bad:
        with pytest.raises(silad.TrapError, match=r":\d+:\d+: "):
            f(memory[4:10], index)
    assert [*memory[:4], *memory[10:]] == [-3, -2, -1, 0, 7, 8, 9, 10, 11]


def test_an_index_may_wrap_back_into_range(function):
    body = """%r = scf.for %k = %c0 to %c3 step %c1 iter_args(%sum = %zero) -> f64 {
      %far = arith.addi %k, %i : index
      %at = arith.subi %far, %i : index
      %twice = arith.muli %at, %c2 : index
      %x = memref.load %m[%twice] : !m
      %new = arith.addf %sum, %x : f64
      scf.yield %new : f64
    }"""
    assert function("%m: !m, %i: index", body)(np.arange(5.0), 2**63 - 1) == 6


def test_a_cast_stays_under_the_test_that_guards_it(function):
    body = """%n = memref.dim %m, %c0 : !m
    %fits = arith.cmpi eq, %n, %c3 : index
    %r = scf.for %k = %c0 to %n step %c1 iter_args(%last = %zero) -> f64 {
      %x = scf.if %fits -> f64 {
        %three = memref.cast %m : !m to memref<3xf64>
        %y = memref.load %three[%k] : memref<3xf64>
        scf.yield %y : f64
      } else { scf.yield %last : f64 }
      scf.yield %x : f64
    }"""
    f = function("%m: !m", body)
    assert (f(np.arange(3.0)), f(np.arange(4.0))) == (2, 0)


def test_a_reinterpretation_keeps_the_type_of_the_elements(function):
    body = """%w = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [1]
      : !m to memref<2xf32>
    %r = memref.load %m[%c0] : !m"""
    with pytest.raises(silad.CompileError, match="cannot change the type of the elements"):
        function("%m: !m", body)


def test_a_nest_of_loops_cannot_wrap_the_size_of_its_tape(function):
    body = """%r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> f64 {
      %inner = scf.for %j = %c0 to %n step %c1 iter_args(%b = %a) -> f64 {
        %sine = math.sin %b : f64
        scf.yield %sine : f64
      }
      scf.yield %inner : f64
    }"""
    with pytest.raises(silad.TrapError, match="the tape is past its limit"):
        silad.vjp(function("%x: f64, %n: index", body), 1.0, 2**32)
