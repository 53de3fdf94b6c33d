"""Forks and Ctrl-C. A process that does not stop fails by its timeout."""

import os
import signal
import subprocess
import sys
import time

import pytest

ENDLESS = """
func.func @repeat(%x: memref<?xf64>, %n: index, %stride: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %k = arith.muli %i, %stride : index
    %v = memref.load %x[%k] : memref<?xf64>
    %next = arith.addf %sum, %v : f64
    %sine = math.sin %next : f64
    scf.yield %sine : f64
  }
  return %r : f64
}
func.func @uneven(%out: memref<?xf64>, %counts: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %n = memref.dim %out, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %count = memref.load %counts[%i] : memref<?xindex>
    %r = scf.for %j = %c0 to %count step %c1 iter_args(%x = %one) -> f64 {
      %sine = math.sin %x : f64
      scf.yield %sine : f64
    }
    memref.store %r, %out[%i] : memref<?xf64>
  }
  return
}
func.func @tree0(%x: f64) -> f64 {
  %y = math.cos %x : f64
  return %y : f64
}
""" + "".join(
    f"""func.func @tree{depth + 1}(%x: f64) -> f64 {{
      %y = func.call @tree{depth}(%x) : (f64) -> f64
      %z = func.call @tree{depth}(%y) : (f64) -> f64
      return %z : f64
    }}
    """
    for depth in range(50)
)

INTERRUPTED = """
import os, signal, sys, threading
import numpy as np
import silad

signal.signal(signal.SIGINT, signal.default_int_handler)
module = silad.loads(sys.stdin.read(), "mlir", threads=2, check_bounds=False)
counts = np.zeros(1 << 16, np.int64)
counts[-1] = 10**15
calls = {"repeat": ([1.0], 10**15, 0), "uneven": (np.zeros(1 << 16), counts), "tree50": (1.0,)}
for name, arguments in calls.items():
    try:
        module[name]()
    except TypeError:
        pass
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        module[name](*arguments)
    except KeyboardInterrupt:
        print(name)
print(module["repeat"]([0.0], 3, 0))
"""

FORKING = """
import os, signal, threading, time
import silad

def gradient(length):
    steps = "".join(f"%v{k + 1} = arith.addf %v{k}, %v0 : f64\\n" for k in range(length))
    text = f"func.func @f(%v0: f64) -> f64 {{ {steps} return %v{length} : f64 }}"
    return silad.grad(silad.loads(text, "mlir")["f"])(1.0)

thread = threading.Thread(target=lambda: [gradient(length) for length in (300, 301)])
thread.start()
for _ in range(3):
    time.sleep(0.02)
    if (child := os.fork()) == 0:
        signal.alarm(100)
        os._exit(int(gradient(4)))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def python(script, **options):
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, text=True, timeout=200, **options).split()


def test_ctrl_c_stops_loops_workers_and_trees_of_calls():
    assert python(INTERRUPTED, input=ENDLESS) == ["repeat", "uneven", "tree50", "0.0"]


def test_a_child_forked_beside_a_compiling_thread_can_compile():
    assert python(FORKING) == ["5"] * 3


@pytest.mark.parametrize("delay", [0.0, 0.3, 1.5])
def test_ctrl_c_ends_the_command_quietly(tmp_path, delay):
    os.mkfifo(source := tmp_path / "endless.mlir")
    process = subprocess.Popen(
        [sys.executable, "-m", "silad", "run", source, "repeat", "[1]", str(10**15), "0"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    source.write_text(ENDLESS)
    time.sleep(delay)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=100)[1] == b""
    # Python ends by the signal if that came during an `exec`. A shell reports both as 130.
    assert process.returncode in (130, -signal.SIGINT)
