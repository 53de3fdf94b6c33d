"""Control flow and memrefs, against NumPy."""

import numpy as np
import pytest

import silad
from ad_dialect.errors import TrapError
from silad.passes.memory.check_bounds import CheckBoundsPass

ANY = "memref<?x?xf64, strided<[?, ?], offset: ?>>"

SOURCE = f"""
"memref.global"() <{{sym_name = "table", sym_visibility = "private", type = memref<3xi32>,
    initial_value = dense<[5, 6, 200]> : tensor<3xi32>, constant}}> : () -> ()
"memref.global"() <{{sym_name = "state", sym_visibility = "private", type = memref<2xf64>,
    initial_value = dense<1.5> : tensor<2xf64>}}> : () -> ()

func.func @globals(%x: f64) -> (memref<3xi32>, f64, memref<2xf64>) {{
  %c0 = arith.constant 0 : index
  %table = memref.get_global @table : memref<3xi32>
  %state = memref.get_global @state : memref<2xf64>
  %old = memref.load %state[%c0] : memref<2xf64>
  %copy = memref.alloc() : memref<2xf64>
  memref.copy %state, %copy : memref<2xf64> to memref<2xf64>
  memref.store %x, %copy[%c0] : memref<2xf64>
  return %table, %old, %copy : memref<3xi32>, f64, memref<2xf64>
}}
func.func @window(%m: memref<?x?xf64>, %row: index, %rows: index, %step: index) -> {ANY} {{
  %view = memref.subview %m[%row, 1] [%rows, 2] [%step, 2]
      : memref<?x?xf64> to memref<?x2xf64, strided<[?, 2], offset: ?>>
  %any = memref.cast %view : memref<?x2xf64, strided<[?, 2], offset: ?>> to {ANY}
  return %any : {ANY}
}}
func.func @column(%m: memref<3x4xf64>) -> memref<3xf64, strided<[4], offset: 2>> {{
  %view = memref.subview %m[0, 2] [3, 1] [1, 1]
      : memref<3x4xf64> to memref<3xf64, strided<[4], offset: 2>>
  return %view : memref<3xf64, strided<[4], offset: 2>>
}}
func.func @reshaped(%m: memref<3x4xf64>) -> (memref<2x6xf64>, memref<4x3xf64, strided<[1, 4]>>) {{
  %flat = memref.collapse_shape %m [[0, 1]] : memref<3x4xf64> into memref<12xf64>
  %wide = memref.expand_shape %flat [[0, 1]] output_shape [2, 6]
      : memref<12xf64> into memref<2x6xf64>
  %turned = memref.reinterpret_cast %m to offset: [0], sizes: [4, 3], strides: [1, 4]
      : memref<3x4xf64> to memref<4x3xf64, strided<[1, 4]>>
  return %wide, %turned : memref<2x6xf64>, memref<4x3xf64, strided<[1, 4]>>
}}
func.func @narrowed(%m: memref<?xf64>) -> memref<2xf64> {{
  %fixed = memref.cast %m : memref<?xf64> to memref<2xf64>
  return %fixed : memref<2xf64>
}}
func.func @gapped(%m: memref<3xf64, strided<[5], offset: 2>> {{test.written}}, %i: index) -> f64 {{
  %x = memref.load %m[%i] : memref<3xf64, strided<[5], offset: 2>>
  %y = arith.negf %x : f64
  memref.store %y, %m[%i] : memref<3xf64, strided<[5], offset: 2>>
  return %x : f64
}}
func.func @chosen(%a: memref<?xf64>, %b: memref<?xf64>, %which: i32) -> memref<?xf64> {{
  %zero = arith.constant 0 : i32
  %negative = arith.cmpi slt, %which, %zero : i32
  %either = arith.select %negative, %a, %b : memref<?xf64>
  cf.switch %which : i32, [
    default: ^done(%either : memref<?xf64>),
    1: ^done(%a : memref<?xf64>),
    -2: ^done(%b : memref<?xf64>)
  ]
^done(%m: memref<?xf64>):
  return %m : memref<?xf64>
}}
func.func @previous(%n: index) -> index {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.alloca() : memref<index>
  memref.store %c0, %first[] : memref<index>
  cf.br ^loop(%c1, %first : index, memref<index>)
^loop(%i: index, %last: memref<index>):
  %scratch = memref.alloca(%n) : memref<?xindex>
  memref.store %i, %scratch[%c0] : memref<?xindex>
  %cell = memref.alloca() : memref<index>
  %same = memref.load %scratch[%c0] : memref<?xindex>
  memref.store %same, %cell[] : memref<index>
  %next = arith.addi %i, %c1 : index
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^loop(%next, %cell : index, memref<index>), ^done
^done:
  %r = memref.load %last[] : memref<index>
  return %r : index
}}
func.func @steps(%from: i8, %to: i8, %step: i8) -> i32 {{
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %from to %to step %step iter_args(%sum = %zero) -> (i32) : i8 {{
    %wide = arith.extsi %i : i8 to i32
    %more = arith.addi %sum, %wide : i32
    scf.yield %more : i32
  }}
  return %r : i32
}}
func.func @long_steps(%from: index, %to: index, %step: index) -> index {{
  %zero = arith.constant 0 : index
  %r = scf.for %i = %from to %to step %step iter_args(%sum = %zero) -> (index) {{
    %more = arith.addi %sum, %i : index
    scf.yield %more : index
  }}
  return %r : index
}}
func.func @bytes(%m: memref<?xf64>) -> (f64, f64, i64) {{
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %bytes = memref.alloc() : memref<64xi8>
  %slot = memref.view %bytes[%c8][] : memref<64xi8> to memref<memref<?xf64>>
  memref.store %m, %slot[] : memref<memref<?xf64>>
  %same = memref.load %slot[] : memref<memref<?xf64>>
  %x = memref.load %same[%c0] : memref<?xf64>
  %real = memref.view %bytes[%c0][] : memref<64xi8> to memref<f64>
  %bits = memref.view %bytes[%c0][] : memref<64xi8> to memref<i64>
  memref.store %x, %real[] : memref<f64>
  %old = "memref.atomic_rmw"(%x, %real) <{{kind = 0 : i64}}> : (f64, memref<f64>) -> f64
  %pattern = memref.load %bits[] : memref<i64>
  memref.dealloc %bytes : memref<64xi8>
  return %x, %old, %pattern : f64, f64, i64
}}
func.func @switched(%i: index) -> i32 {{
  %r = scf.index_switch %i -> i32
  case 4 {{
    %a = arith.constant 40 : i32
    scf.yield %a : i32
  }}
  default {{
    %b = scf.execute_region -> (i32) {{
      %c = arith.constant 7 : i32
      cf.br ^next(%c : i32)
    ^next(%d: i32):
      scf.yield %d : i32
    }}
    scf.yield %b : i32
  }}
  return %r : i32
}}
"""

MATRIX = np.arange(20.0).reshape(4, 5)


@pytest.fixture(scope="module", params=["plain", "checked"])
def f(backend, request):
    module = backend.parse(SOURCE)
    if request.param == "checked":
        CheckBoundsPass().apply(backend.context(), module)
    return backend.compile(module)


def test_globals_have_their_initial_value(f):
    for _ in range(2):
        table, old, state = f.globals(9.0)
        assert (list(table), old, list(state)) == ([5, 6, 200], 1.5, [9.0, 1.5])


def test_views(f):
    np.testing.assert_array_equal(f.window(MATRIX, 1, 2, 2), MATRIX[1::2, 1:4:2])
    np.testing.assert_array_equal(f.window(MATRIX, 3, 4, -1), MATRIX[::-1, 1:4:2])
    assert f.window(MATRIX, 4, 0, 1).shape == (0, 2)
    small = MATRIX[:3, :4]
    np.testing.assert_array_equal(f.column(small), small[:, 2])
    wide, turned = f.reshaped(small)
    np.testing.assert_array_equal(wide, small.reshape(2, 6))
    np.testing.assert_array_equal(turned, small.T)


def test_a_cast_checks_what_it_claims(f):
    assert list(f.narrowed([1, 2])) == [1, 2]
    with pytest.raises(TrapError, match="extents of its type"):
        f.narrowed([1])


def test_an_argument_is_given_the_layout_of_its_type(f):
    cells = np.array([1.0, 2.0, 3.0])
    assert f.gapped(cells, 2) == 3.0
    assert list(cells) == [1, 2, -3]


def test_buffers_pass_through_branches(f):
    lengths = [len(f.chosen([1], [1, 2], which)) for which in (-2, -1, 0, 1)]
    assert lengths == [2, 1, 2, 1]


def test_a_stack_buffer_may_outlive_its_iteration(f):
    assert f.previous(3000) == 2999


def test_counted_loops(f):
    for bounds in ((0, 10, 3), (5, 5, 1), (5, 0, 1), (-128, 127, 1), (100, 127, 20)):
        assert f.steps(*bounds) == sum(range(*bounds))
    for bounds in ((-5, 200_000, 1), (0, 1 << 17, 7), (0, 1 << 40, 1 << 37)):
        assert f.long_steps(*bounds) == sum(range(*bounds))
    most = (1 << 63) - 1
    for bounds in ((0, most, 1 << 62), (most - 3, most, 4), (-most - 1, -most, 5)):
        assert f.long_steps(*bounds) == sum(range(*bounds))
    with pytest.raises(TrapError, match="must be positive"):
        f.steps(0, 1, 0)


def test_bytes_may_be_seen_at_any_type(f):
    assert f.bytes([1.5]) == (1.5, 1.5, np.float64(3.0).view(np.int64))


def test_regions(f):
    assert [f.switched(4), f.switched(5)] == [40, 7]


def test_checked_accesses_trap(backend):
    module = backend.parse(SOURCE)
    CheckBoundsPass().apply(backend.context(), module)
    f = backend.compile(module)
    for index in (-1, 3):
        with pytest.raises(TrapError, match=r"test.mlir:\d+:\d+: error: index out of range"):
            f.gapped([1, 2, 3], index)
    for window in ((3, 2, 1), (0, 2, -1), (1, -1, 1)):
        with pytest.raises(TrapError, match="index out of range"):
            f.window(MATRIX, *window)


STRUCTURED = """
func.func @shifted(%m: memref<?xf64>, %i: index) -> f64 {
  %x = affine.load %m[%i + 1] : memref<?xf64>
  return %x : f64
}
func.func @lanes(%m: memref<?xf64>, %i: index) -> f64 {
  %v = affine.vector_load %m[%i] : memref<?xf64>, vector<2xf64>
  %x = vector.extract %v[1] : f64 from vector<2xf64>
  return %x : f64
}
func.func @column(%m: memref<3x1xf64>, %i: index) -> f64 {
  %c0 = arith.constant 0 : index
  %v = vector.load %m[%i, %c0] : memref<3x1xf64>, vector<2x1xf64>
  %x = vector.extract %v[1, 0] : f64 from vector<2x1xf64>
  return %x : f64
}
func.func @sliced(%t: tensor<?xf64>, %i: index) -> f64 {
  %c1 = arith.constant 1 : index
  %pair = tensor.extract_slice %t[%i] [2] [1] : tensor<?xf64> to tensor<2xf64>
  %x = tensor.extract %pair[%c1] : tensor<2xf64>
  return %x : f64
}
func.func @gathered(%t: tensor<?xf64>, %i: index) -> f64 {
  %c1 = arith.constant 1 : index
  %zero = arith.constant dense<0.0> : tensor<2xf64>
  %pair = linalg.generic {indexing_maps = [affine_map<(k) -> (k)>], iterator_types = ["parallel"]}
      outs(%zero : tensor<2xf64>) {
  ^body(%old: f64):
    %k = linalg.index 0 : index
    %at = arith.addi %i, %k : index
    %x = tensor.extract %t[%at] : tensor<?xf64>
    linalg.yield %x : f64
  } -> tensor<2xf64>
  %r = tensor.extract %pair[%c1] : tensor<2xf64>
  return %r : f64
}
"""


@pytest.mark.parametrize("name", ["shifted", "lanes", "column", "sliced", "gathered"])
def test_affine_and_tensor_accesses_are_checked(name):
    gradient = silad.grad(silad.loads(STRUCTURED, "mlir")[name])
    ones = np.ones((3, 1) if name == "column" else 3)
    assert list(gradient(ones, 1).flat) == [0, 0, 1]
    with pytest.raises(TrapError, match="out of range"):
        gradient(ones, 2)


def test_a_stack_buffer_may_be_kept_in_another(backend):
    f = backend.compile("""
    func.func @first() -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %all = memref.alloca() : memref<2xmemref<index>>
      scf.for %i = %c0 to %c2 step %c1 {
        %one = memref.alloca() : memref<index>
        memref.store %i, %one[] : memref<index>
        memref.store %one, %all[%i] : memref<2xmemref<index>>
      }
      %kept = memref.load %all[%c0] : memref<2xmemref<index>>
      %r = memref.load %kept[] : memref<index>
      return %r : index
    }""")
    assert f.first() == 0
