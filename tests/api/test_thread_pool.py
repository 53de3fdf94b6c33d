"""The threads that `threads=n` keeps. Each test counts them in a process of its own."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux")

SINES = """
func.func @sines(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %v = memref.load %x[%i] : memref<?xf64>
    %sine = math.sin %v : f64
    %next = arith.addf %sum, %sine : f64
    scf.yield %next : f64
  }
  return %r : f64
}
"""

SCRIPT = f"""
import ctypes, gc, os, threading, time
import numpy as np
import silad

x = np.linspace(0, 3, 100_000)
load = lambda: silad.loads({SINES!r}, "mlir", threads=3)["sines"]
before = set(os.listdir("/proc/self/task"))

def workers(count):
    # A thread that has been joined may be listed a moment longer.
    for _ in range(1000):
        if len(found := set(os.listdir("/proc/self/task")) - before) == count:
            return found
        time.sleep(0.01)
    raise AssertionError(found)

def check(f):
    assert abs(f(x) - np.sin(x).sum()) < 1e-6

def in_child(fork, f):
    if not (child := fork()):
        check(f)
        os._exit(len(os.listdir("/proc/self/task")))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

f = load()
check(f)
first = workers(2)
assert len({{f(x) for _ in range(50)}}) == 1
del f
gc.collect()
time.sleep(0.1)
f = load()
check(f)
assert workers(2) == first, "the threads outlive the function that started them"

assert in_child(ctypes.PyDLL(None).fork, f) == 3, "a fork that Python does not hear of"
assert in_child(os.fork, f) == 3
check(f)

thread = threading.Thread(target=check, args=(f,))
thread.start()
thread.join()
del thread
workers(2)

pullbacks = [silad.vjp(f, x)[1] for _ in range(5)]
np.testing.assert_allclose(pullbacks[0](1.0)[0], np.cos(x), atol=1e-14)
workers(2)
check(f)
"""


def test_threads_are_kept_between_calls_and_survive_forks():
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, timeout=200
    )
    assert (run.returncode, run.stderr) == (0, "")
