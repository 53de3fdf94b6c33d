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


SHIFT = """
func.func @shift(%a: memref<4xf64>, %b: memref<4xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %c3 step %c1 {
    %next = arith.addi %i, %c1 : index
    %v = memref.load %a[%i] : memref<4xf64>
    %square = arith.mulf %v, %v : f64
    memref.store %square, %b[%next] : memref<4xf64>
  }
  %r = memref.load %b[%c3] : memref<4xf64>
  return %r : f64
}
func.func @main(%m: memref<4xf64>, %shadow: memref<4xf64>) -> f64 {
  %one = arith.constant 1.0 : f64
  %v = ad.vjp @shift(%m, %m) wrt [0, 1] of [0]
    shadows(%shadow, %shadow : memref<4xf64>, memref<4xf64>) seeds(%one : f64)
    : (memref<4xf64>, memref<4xf64>) -> (f64)
  return %v : f64
}
"""


def test_overlapping_arguments_with_shadows_can_make_a_loop_a_recurrence():
    shadow = np.zeros(4)
    assert silad.loads(SHIFT, "mlir")["main"](np.array([2.0, 0, 0, 0]), shadow) == 2**8
    assert shadow.tolist() == [8 * 2**7, 0, 0, 0]


GLOBAL = """
"memref.global"() <{sym_name = "g", type = memref<f64>, initial_value = dense<3.0> : tensor<f64>,
  sym_visibility = "private"}> : () -> ()
func.func @f(%a: memref<f64>) -> f64 {
  %g = memref.get_global @g : memref<f64>
  %five = arith.constant 5.0 : f64
  memref.store %five, %g[] : memref<f64>
  %r = memref.load %a[] : memref<f64>
  return %r : f64
}
func.func @main(%other: memref<f64>, %shares: i1) -> f64 {
  %g = memref.get_global @g : memref<f64>
  %a = arith.select %shares, %g, %other : memref<f64>
  %v, %d = ad.gradient @f(%a) wrt [0] : (memref<f64>) -> (f64, memref<f64>)
  %r = memref.load %d[] : memref<f64>
  memref.dealloc %d : memref<f64>
  return %r : f64
}
"""


def test_an_argument_that_is_a_global_which_the_function_writes_traps():
    main = silad.loads(GLOBAL, "mlir")["main"]
    assert main(np.array(1.0), False) == 1
    with pytest.raises(silad.TrapError, match="argument 0 and @g overlap"):
        main(np.array(1.0), True)
