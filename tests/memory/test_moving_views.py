"""Different indices of a view that moves along its buffer name one cell in different iterations."""

import numpy as np
import pytest

import silad

WINDOW = "memref<2xf64, strided<[1], offset: ?>>"
SOURCE = """
func.func @shift_squares(%x: memref<6xf64>) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %a = memref.alloc() : memref<6xf64>
  memref.copy %x, %a : memref<6xf64> to memref<6xf64>
  %first = memref.subview %a[%c0] [2] [1] : memref<6xf64> to {type}
  %last = scf.for %i = %c0 to %c5 step %c1 iter_args(%carried = %first) -> {type} {{
    %made = memref.subview %a[%i] [2] [1] : memref<6xf64> to {type}
    %v = memref.load {view}[%c1] : {type}
    %square = arith.mulf %v, %v : f64
    memref.store %square, {view}[%c0] : {type}
    scf.yield %made : {type}
  }}
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %c5 step %c1 iter_args(%total = %zero) -> f64 {{
    %v = memref.load %a[%i] : memref<6xf64>
    %next = arith.addf %total, %v : f64
    scf.yield %next : f64
  }}
  memref.dealloc %a : memref<6xf64>
  return %sum : f64
}}
"""


@pytest.mark.parametrize(
    ("view", "slopes"), [("%made", [0, 4, 6, 8, 10, 12]), ("%carried", [0, 4, 6, 8, 11, 0])]
)
def test_the_reverse_sweep_sees_what_a_window_held(view, slopes):
    f = silad.loads(SOURCE.format(type=WINDOW, view=view), "mlir")["shift_squares"]
    assert silad.grad(f)(np.arange(1.0, 7.0)).tolist() == slopes
