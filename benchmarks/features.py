"""Checkpointing, threads, the cost of a call, the compile cache, and how time grows with size."""

import ctypes
import os
import re
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

import silad
from benchmarks.kernels import KERNELS, Kernel
from benchmarks.loops import Vector
from benchmarks.timing import fastest, isolated, table
from benchmarks.to_mlir import to_mlir
from benchmarks.tools import with_silad

STEPS = 10**7


def epidemic(rates: Vector, steps: int):
    susceptible = 0.99
    infected = 0.01
    burden = 0.0
    for _ in range(steps):
        cases = 1e-6 * rates[0] * susceptible * infected
        susceptible += 1e-6 * rates[2] * (1.0 - susceptible) - cases
        infected += cases - 1e-6 * rates[1] * infected
        burden += infected * infected
    return burden


def square(x: float):
    return x * x


def neighbours(x: Vector):
    total = 0.0
    for i in range(1, x.shape[0]):
        total = 0.5 * total + x[i] * x[i - 1]
    return total


def _peak_megabytes(reset: bool = False) -> float:
    """Of resident memory, on Linux. A reset first gives back what the compiler has freed."""
    if sys.platform != "linux":
        return float("nan")
    if reset:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024e-6


def long_run(checkpoint: bool) -> tuple[float, float, np.ndarray]:
    """Seconds, the growth of the process's peak memory over a short run, and the gradient."""
    function = silad.loads(to_mlir(epidemic), "mlir", checkpoint=checkpoint)["epidemic"]
    derivative, rates = silad.grad(function), np.array([3.0, 1.0, 0.2])
    derivative(rates, 10)
    before = _peak_megabytes(reset=True)
    seconds = fastest(lambda: derivative(rates, STEPS))
    return seconds, _peak_megabytes() - before, derivative(rates, STEPS)


def checkpointing() -> list[list[str]]:
    (plain, taped, expected), (seconds, memory, got) = (
        isolated(long_run, c) for c in (False, True)
    )
    np.testing.assert_allclose(got, expected, rtol=1e-9)
    return [
        ["10⁷ steps of an ODE, all taped", f"{plain * 1e3:.0f} ms, {taped:.1f} MB"],
        ["The same with `checkpoint=True`", f"{seconds * 1e3:.0f} ms, {memory:.1f} MB"],
    ]


def threaded(name: str, inputs: tuple) -> tuple[float, float]:
    kernel = Kernel(KERNELS[name].loops, inputs, KERNELS[name].wrt)
    one, two = (with_silad(kernel, kernel.arguments(), threads=n) for n in (1, 2))
    expected, (value, gradient) = one(), two()
    np.testing.assert_allclose(gradient[0], expected[1][0], rtol=1e-7, atol=1e-9)
    for _ in range(20):
        again = two()
        np.testing.assert_equal(again, (value, gradient))
    return fastest(one, 1), fastest(two, 1)


def threads() -> list[list[str]]:
    sizes = {"classifier": ((48, 40), (48,), (10, 48), (20_000, 40)), "cluster": ((3000, 3),)}
    rows = []
    for name, inputs in sizes.items():
        one, two = isolated(threaded, name, inputs, cores=2)
        figures = f"{one * 1e3:.1f} ms, {two * 1e3:.1f} ms: {one / two:.2f}×"
        rows.append([f"`{name}` with {inputs[-1][0]} rows, on one and on two threads", figures])
    return rows


def call_times() -> list[list[str]]:
    scalar = silad.grad(silad.loads(to_mlir(square), "mlir")["square"])
    array = silad.grad(silad.loads(to_mlir(neighbours), "mlir")["neighbours"])
    small = np.ones(4)
    sizes = [np.linspace(0, 1, 10**power) for power in (4, 5, 6)]
    each = ", ".join(f"{fastest(lambda x=x: array(x)) / len(x) * 1e9:.1f}" for x in sizes)
    return [
        [
            "A call of the gradient of `x * x`",
            f"{fastest(lambda: scalar(1.5), 0.2, 100) * 1e6:.1f} µs",
        ],
        ["A call with an array of 4", f"{fastest(lambda: array(small), 0.2, 100) * 1e6:.1f} µs"],
        ["A recurrence over 10⁴, 10⁵ and 10⁶ elements, per element", f"{each} ns"],
    ]


def first_gradient(cache: str) -> float:
    os.environ["SILAD_CACHE"] = cache
    kernel, start = KERNELS["classifier"], perf_counter()
    with_silad(kernel, kernel.arguments())()
    return perf_counter() - start


def caching() -> list[list[str]]:
    with tempfile.TemporaryDirectory() as cache:
        isolated(first_gradient, cache)
        warm = isolated(first_gradient, cache)
    return [["First gradient of `classifier` from the cache", f"{warm:.2f} s"]]


def report() -> str:
    rows = [*checkpointing(), *threads(), *isolated(call_times), *caching()]
    return table(["measure", "result"], rows)
