import array
import copy

import numpy as np
import pytest

import silad

SOURCE = """
func.func @set_f32(%m: memref<?xf32>, %i: index, %v: f32) {
  memref.store %v, %m[%i] : memref<?xf32>
  return
}
func.func @set(%m: memref<?xf64>, %i: index, %v: f64) {
  memref.store %v, %m[%i] : memref<?xf64>
  return
}
func.func @set_i64(%m: memref<?xi64>, %i: index, %v: i64) {
  memref.store %v, %m[%i] : memref<?xi64>
  return
}
func.func @set_corner(%m: memref<?x?xf64>, %v: f64) {
  %c0 = arith.constant 0 : index
  memref.store %v, %m[%c0, %c0] : memref<?x?xf64>
  return
}
func.func @set_cells(%a: memref<f64>, %b: memref<f64>, %c: memref<f64>, %v: f64) {
  memref.store %v, %a[] : memref<f64>
  memref.store %v, %b[] : memref<f64>
  memref.store %v, %c[] : memref<f64>
  return
}
"""


@pytest.fixture(scope="module")
def module():
    return silad.loads(SOURCE, "mlir")


class Copying:
    """Gives NumPy a copy of its numbers, as a data frame of mixed columns does."""

    def __array__(self, dtype=None, copy=None):
        return np.zeros(2)


def read_only():
    return np.frombuffer(bytes(16))


@pytest.mark.parametrize(
    ("argument", "written"),
    [
        ([1.0, 2.0], 0.1),
        (np.array([1, 2]), 7.0),
        (np.array([1.0, 2.0], ">f8"), 0.1),
        (np.array([1.0, 9.0, 2.0])[::2], 0.1),
        (array.array("d", [1, 2]), 0.1),
        (array.array("f", [1, 2]), 0.5),
        (memoryview(np.array([1.0, 9.0, 2.0]))[::2], 0.1),
    ],
)
def test_a_write_arrives(module, argument, written):
    module["set"](argument, 0, written)
    assert list(argument) == [written, 2]


def test_cells_that_are_not_written_keep_their_digits(module):
    values, numbers = np.array([0.1, 0.2, 1e-60]), [0.1, 0.2, 2**40 + 1]
    module["set_f32"](values, 1, 7.0)
    module["set_f32"](numbers, 1, 7.0)
    assert (values.tolist(), numbers) == ([0.1, 7.0, 1e-60], [0.1, 7.0, 2**40 + 1])


def test_nested_lists_and_rows(module):
    nested, rows = [[1.0, 2.0], [3.0, 4.0]], (np.ones(2), np.ones(2))
    module["set_corner"](nested, -0.5)
    module["set_corner"](rows, -0.5)
    assert (nested, rows[0].tolist()) == ([[-0.5, 2], [3, 4]], [-0.5, 1])


@pytest.mark.parametrize(
    ("name", "argument", "rest", "reason"),
    [
        ("set", (1.0, 2.0), (0, 0.5), "tuple"),
        ("set", np.array([1, 2]), (0, 0.5), "int64 cannot hold"),
        ("set", np.array([1, 2]), (0, float("nan")), "int64 cannot hold"),
        ("set", np.ones(2, np.float32), (0, 0.1), "float32 cannot hold"),
        ("set_i64", np.ones(2, np.int32), (0, 2**32 + 7), "int32 cannot hold"),
        ("set_i64", np.ones(2, np.uint64), (0, -1), "uint64 cannot hold"),
        ("set_corner", [[1.0, 2.0]] * 2, (0.5,), "shared rows"),
    ],
)
def test_a_write_that_would_be_lost_is_refused(module, name, argument, rest, reason):
    before = copy.deepcopy(argument)
    with pytest.raises(ValueError, match=f"argument 'm': .*{reason}"):
        module[name](argument, *rest)
    assert np.array_equal(argument, before)


def test_memory_that_is_not_lent_is_refused_only_if_it_would_change(module):
    repeating = np.lib.stride_tricks.as_strided(np.zeros(1), (2,), (0,))
    for argument in (read_only(), Copying(), repeating):
        module["set"](argument, 0, 0.0)
        with pytest.raises(ValueError, match="pass a writable array of float64"):
            module["set"](argument, 0, 0.5)
        assert not np.asarray(argument).any()


def test_a_refusal_changes_no_argument(module):
    lent, converted = np.array(1.0), np.array(1.0, np.float32)
    with pytest.raises(ValueError, match="argument 'c'"):
        module["set_cells"](lent, converted, 1.0, 0.5)
    assert (lent, converted) == (1, 1)
