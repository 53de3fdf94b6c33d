"""
How the time and memory to compile a gradient grow with the size of a program.

    python -m benchmarks.scale [--sizes 5000 50000] [line blocks functions]

Each measurement runs in a process of its own, and checks the gradient against the chain rule
applied in Python. Time is CPU time; memory is the peak above that of compiling one op.
"""

import argparse
import math
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

X, Y = 0.5, 1.0001
Program = tuple[str, float]
"""MLIR text for `f(x, y)`, and its derivative by `x` at `(X, Y)`."""


def _function(header: str, lines: list[str]) -> str:
    return "\n".join([f"func.func {header}(%v0: f64, %y: f64) -> f64 {{", *lines, "}\n"])


def line(ops: int) -> Program:
    """One block, in which each sum also reaches a few values back."""
    lines, duals = list[str](), [(X, 1.0)]
    for i in range(ops):
        (x, dx), (old, d_old) = duals[i], duals[max(0, i - 7)]
        text, dual = [
            (f"math.sin %v{i}", (math.sin(x), math.cos(x) * dx)),
            (f"arith.addf %v{i}, %v{max(0, i - 7)}", (x + old, dx + d_old)),
            (f"arith.mulf %v{i}, %half", (x * Y / 2, dx * Y / 2)),
        ][i % 3]
        lines.append(f"%v{i + 1} = {text} : f64")
        duals.append(dual)
    half = ["%two = arith.constant 2.0 : f64", "%half = arith.divf %y, %two : f64"]
    return _function("@f", [*half, *lines, f"return %v{ops} : f64"]), duals[-1][1]


def _slope_of_steps(count: int) -> float:
    x, dx = X, 1.0
    for _ in range(count):
        x, dx = math.sin(x) * Y, math.cos(x) * dx * Y
    return dx


def blocks(ops: int) -> Program:
    """A chain of branches, each around one step."""
    count, lines = ops // 5, ["cf.br ^b0(%v0 : f64)"]
    for i in range(count):
        lines += [
            f"^b{i}(%x{i}: f64):",
            f"%c{i} = arith.cmpf olt, %x{i}, %y : f64",
            f"cf.cond_br %c{i}, ^t{i}, ^b{i + 1}(%x{i} : f64)",
            f"^t{i}:",
            f"%s{i} = math.sin %x{i} : f64",
            f"%m{i} = arith.mulf %s{i}, %y : f64",
            f"cf.br ^b{i + 1}(%m{i} : f64)",
        ]
    lines += [f"^b{count}(%r: f64):", "return %r : f64"]
    return _function("@f", lines), _slope_of_steps(count)


def functions(ops: int) -> Program:
    """A chain of calls, each after one step."""
    count, text = ops // 5, list[str]()
    for i in range(count):
        lines = ["%s = math.sin %v0 : f64", "%m = arith.mulf %s, %y : f64"]
        call = [f"%r = func.call @g{i + 1}(%m, %y) : (f64, f64) -> f64", "return %r : f64"]
        lines += call if i + 1 < count else ["return %m : f64"]
        text.append(_function(f"private @g{i}" if i else "@f", lines))
    return "".join(text), _slope_of_steps(count)


KINDS: dict[str, Callable[[int], Program]] = {f.__name__: f for f in (line, blocks, functions)}


def _peak_megabytes() -> float:
    unit = 1 if os.uname().sysname == "Darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def measure(kind: str, ops: int) -> tuple[float, float]:
    """Seconds and megabytes from the text to the first gradient."""
    os.environ["SILAD_CACHE"] = "off"
    import silad

    def gradient(text: str) -> float:
        return silad.grad(silad.loads(text, "mlir")["f"], (0, 1))(X, Y)[0]

    text, expected = KINDS[kind](ops)
    gradient(line(1)[0])
    memory, start = _peak_megabytes(), time.process_time()
    found = gradient(text)
    seconds = time.process_time() - start
    if not math.isclose(found, expected, rel_tol=1e-7):
        raise SystemExit(f"{kind} at {ops} ops: the gradient is {found}, not {expected}")
    return seconds, _peak_megabytes() - memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), metavar="|".join(KINDS))
    parser.add_argument("--sizes", nargs=2, type=int, default=(5_000, 50_000), metavar="OPS")
    arguments = parser.parse_args()
    if unknown := set(arguments.kinds) - set(KINDS):
        parser.error(f"unknown kinds: {', '.join(sorted(unknown))}")
    small, large = arguments.sizes
    print(f"| program | {small:,} ops | {large:,} ops | time ratio | memory ratio |")
    print("|---|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for kind in arguments.kinds:
            (t0, m0), (t1, m1) = (pool.submit(measure, kind, n).result() for n in (small, large))
            cells = f"{t0:.1f} s, {m0:.0f} MB | {t1:.1f} s, {m1:.0f} MB"
            print(f"| {kind} | {cells} | {t1 / t0:.1f} | {m1 / max(m0, 1):.1f} |", flush=True)


if __name__ == "__main__":
    main()
