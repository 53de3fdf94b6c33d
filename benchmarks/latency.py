"""Times a call from Python to a scalar gradient, and a cached load in a new process."""

import os
import subprocess
import sys
import tempfile
import timeit

import silad

SOURCE = """
func.func @f(%x: f64, %y: f64) -> f64 {
  %sine = math.sin %x : f64
  %product = arith.mulf %sine, %y : f64
  return %product : f64
}
"""

FIRST_GRADIENT = f"""
import time, numpy, llvmlite.binding
start = time.perf_counter()
import silad
silad.grad(silad.loads({SOURCE!r}, "mlir")["f"])(1.0, 2.0)
print(time.perf_counter() - start)
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SILAD_CACHE"] = folder
        command = [sys.executable, "-c", FIRST_GRADIENT]
        cold, *cached = (float(subprocess.check_output(command)) for _ in range(6))
        print(f"first gradient, beyond importing NumPy and llvmlite: {cold:.2f} s")
        print(f"the same from the cache: {min(cached):.3f} s")
        f = silad.loads(SOURCE, "mlir")["f"]
        for derivative in (silad.grad(f), silad.value_and_grad(f, (0, 1))):
            times = timeit.repeat(
                "d(1.0, 2.0)", globals={"d": derivative}, number=10_000, repeat=30
            )
            print(f"a call of {derivative.__name__}: {min(times) * 100:.2f} us")


if __name__ == "__main__":
    main()
