"""A large tensor reaches Python without a copy, and stays what it was whatever is called later."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import silad

SIZE = 50_000
SOURCE = """
func.func @f(%x: tensor<?xf64>) -> (tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) {
  %square = arith.mulf %x, %x : tensor<?xf64>
  return %square, %square, %x : tensor<?xf64>, tensor<?xf64>, tensor<?xf64>
}
"""


@pytest.fixture(scope="module")
def f():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CHECK_LEAKS", "1")
        yield silad.loads(SOURCE, "mlir")["f"]


def test_results_are_apart_and_outlive_later_calls(f):
    kept = [(x, f(x)) for x in np.arange(1.0, 4.0)[:, None] * np.ones(SIZE)]
    part = f(np.full(SIZE, 7.0))[0][10:20]
    for size in (SIZE, 3, 4 * SIZE, SIZE):
        f(np.zeros(size))
    for x, (first, second, same) in kept:
        first += 1
        np.testing.assert_array_equal([first, second, same], [x * x + 1, x * x, x])
        assert not np.shares_memory(same, x)
    assert part.tolist() == [49.0] * 10


def test_the_memory_of_a_dead_result_is_used_again(f):
    x = np.ones(SIZE)
    assert len({result.ctypes.data for _ in range(20) for result in f(x)}) < 20


def test_a_result_outlives_its_thread_and_its_function():
    f = silad.loads(SOURCE, "mlir")["f"]
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(f, (np.full(SIZE, float(k)) for k in range(8))))
    del results[::2]
    assert f(np.full(SIZE, 9.0))[0][-1] == 81
    del f
    gc.collect()
    assert [first.sum() for first, _, _ in results] == [k * k * SIZE for k in (1, 3, 5, 7)]
