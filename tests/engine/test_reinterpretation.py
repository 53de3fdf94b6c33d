"""Views that see a buffer's layout or its bytes."""

import numpy as np
import pytest

import silad

STRIDED = """
!any = memref<?xf64, strided<[?], offset: ?>>
func.func @f(%a: !any) -> f64 {
  %c1 = arith.constant 1 : index
  %base, %offset, %n, %stride = memref.extract_strided_metadata %a
    : !any -> memref<f64>, index, index, index
  %b = memref.reinterpret_cast %base to offset: [%offset], sizes: [%n], strides: [%stride]
    : memref<f64> to !any
  %v = memref.load %b[%c1] : !any
  %y = arith.mulf %v, %v : f64
  return %y : f64
}
func.func @main(%m: memref<16xf64>, %dm: memref<16xf64>, %start: index, %step: index) -> f64 {
  %c2 = arith.constant 2 : index
  %a = memref.subview %m[%c2] [%c2] [%c2] : memref<16xf64> to !any
  %da = memref.subview %dm[%start] [%c2] [%step] : memref<16xf64> to !any
  %y, %dy = ad.jvp @f(%a) wrt [0] of [0] tangents(%da : !any) : (!any) -> (f64, f64)
  return %dy : f64
}
"""


def test_a_reinterpreted_buffer_needs_a_shadow_of_its_layout():
    main, numbers = silad.loads(STRIDED, "mlir")["main"], np.arange(16.0)
    assert main(numbers, 10 * numbers, 2, 2) == 2 * 4 * 40
    for start, step in ((0, 2), (2, 1)):
        with pytest.raises(silad.TrapError, match=r":5:\d+: .* the same offset and strides"):
            main(numbers, 10 * numbers, start, step)


def test_python_gives_a_strided_array_a_shadow_of_its_layout():
    f, numbers = silad.loads(STRIDED, "mlir")["f"], np.arange(8.0)[2::2]
    assert silad.grad(f)(numbers).tolist() == [0, 8, 0]
    assert silad.vjp(f, numbers)[1](1.0)[0].tolist() == [0, 8, 0]
    assert silad.jvp(f, (numbers,), (np.array([1.0, 3.0, 5.0]),)) == (16, 24)


def through_bytes(other, shift, *lines):
    text = f"""func.func @f(%x: f64) -> f64 {{
      %bytes = memref.alloca() : memref<16xi8>
      %c0 = arith.constant 0 : index
      %shift = arith.constant {shift} : index
      %real = memref.view %bytes[%c0][] : memref<16xi8> to memref<f64>
      %other = memref.view %bytes[%shift][] : memref<16xi8> to memref<{other}>
      {chr(10).join(lines)}
      return %y : f64
    }}"""
    return silad.loads(text, "mlir")["f"]


STORE = "memref.store %x, %real[] : memref<f64>"
LOAD_BITS = "%i = memref.load %other[] : memref<i64>"
STORE_THREE = "%three = arith.constant 3 : i64\nmemref.store %three, %other[] : memref<i64>"
PRODUCT = "%k = arith.sitofp %i : i64 to f64\n%y = arith.mulf %v, %k : f64"
LOAD = "%v = memref.load %real[] : memref<f64>"


@pytest.mark.parametrize(
    ("other", "shift", "lines"),
    [
        ("i64", 0, (LOAD_BITS, "%y = arith.bitcast %i : i64 to f64")),
        ("f32", 4, ("%h = memref.load %other[] : memref<f32>", "%y = arith.extf %h : f32 to f64")),
    ],
)
def test_a_number_read_as_another_type_is_refused(other, shift, lines):
    with pytest.raises(silad.NotDifferentiableError, match=r":8:\d+: .* read as another type"):
        silad.grad(through_bytes(other, shift, STORE, *lines))(2.0)


@pytest.mark.parametrize(
    ("shift", "lines"),
    [(8, (STORE_THREE, STORE, LOAD_BITS, LOAD)), (0, (STORE, LOAD, STORE_THREE, LOAD_BITS))],
)
def test_bytes_may_be_shared_out_and_reused(shift, lines):
    assert silad.grad(through_bytes("i64", shift, *lines, PRODUCT))(2.0) == 3
