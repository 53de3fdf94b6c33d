import numpy as np
import pytest

import silad

SOURCE = """
!part = memref<?xf64, strided<[1], offset: ?>>
func.func @f(%x: f64, %a: !part, %b: !part) -> f64 {
  %c0 = arith.constant 0 : index
  %old = memref.load %a[%c0] : !part
  %new = arith.mulf %old, %x : f64
  memref.store %new, %a[%c0] : !part
  %other = memref.load %b[%c0] : !part
  %r = arith.mulf %new, %other : f64
  %s = arith.mulf %r, %x : f64
  return %s : f64
}
func.func private @slope(%x: f64, %a: !part, %b: !part) -> f64 attributes {no_inline} {
  %v, %d = ad.gradient @f(%x, %a, %b) wrt [0] : (f64, !part, !part) -> (f64, f64)
  return %d : f64
}
func.func @main(%x: f64, %m: memref<?xf64>, %at: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %a = memref.subview %m[%c0] [%c2] [1] : memref<?xf64> to !part
  %b = memref.subview %m[%at] [%c2] [1] : memref<?xf64> to !part
  %d = func.call @slope(%x, %a, %b) : (f64, !part, !part) -> f64
  return %d : f64
}
"""


def test_arguments_that_a_caller_makes_overlap_trap_and_others_do_not():
    main, numbers = silad.loads(SOURCE, "mlir")["main"], np.array([2.0, 3.0, 5.0, 7.0])
    assert main(1.5, numbers, 2) == 2 * 1.5 * 2 * 5
    assert silad.grad(main)(1.5, numbers, 2) == 2 * 2 * 5
    for start in (0, 1):
        with pytest.raises(silad.TrapError, match=r":14:\d+: error: arguments 1 and 2 overlap"):
            main(1.5, numbers, start)
