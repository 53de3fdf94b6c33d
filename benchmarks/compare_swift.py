"""The Swift programs under `swiftc -O` and under silad, both with strict floating point."""

import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import numpy as np

from benchmarks.timing import fastest, isolated, table

FOLDER = Path(__file__).parent / "swift"

# The arguments of each `kernel`, where a tuple is an array of that length, and those to vary.
PROGRAMS = {
    "orbit": ((1.1, 0.01, 20_000), (0, 1)),
    "house": ((1500.0, 20.0, 90.0, 96), (0, 1, 2)),
    "reservoir": ((0.49, 4.0, (10_000,)), (0, 1)),
    "spline": (((501,), (20_000,)), (0,)),
    "autoencoder": (((192,), (4_800,), 24), (0,)),
}

PRELUDE = """
import Foundation
import _Differentiation
func wave(_ count: Int) -> [Double] { (0..<count).map { 0.5 * sin(Double($0 * $0)) } }
func total(_ x: Double) -> Double { x }
func total(_ x: [Double].TangentVector) -> Double { x.base.reduce(0) { $0 + $1 * $1 } }
@_optimize(none) func opaque<T>(_ x: T) -> T { x }
@_optimize(none) func report(_ call: () -> Double) {
  var least = Double.infinity, result = 0.0
  let deadline = ProcessInfo.processInfo.systemUptime + 0.5
  repeat {
    let start = DispatchTime.now().uptimeNanoseconds
    result = call()
    least = min(least, Double(DispatchTime.now().uptimeNanoseconds - start) / 1e9)
  } while ProcessInfo.processInfo.systemUptime < deadline
  print(least, result)
}
"""

STATEMENTS = """
{declarations}
report {{ kernel({names}) }}
report {{
  let ({slopes}) = gradient(at: {varied}) {{ {varied} in kernel({names}) }}
  return {checksum}
}}
"""


def arguments_of(inputs: tuple) -> list:
    return [0.5 * np.sin(np.arange(x[0]) ** 2) if isinstance(x, tuple) else x for x in inputs]


def declarations(inputs: tuple) -> str:
    """The same arguments in Swift, as `x0`, `x1` and so on."""
    literals = [f"wave({x[0]})" if isinstance(x, tuple) else repr(x) for x in inputs]
    return "\n".join(f"let x{k} = opaque({text})" for k, text in enumerate(literals))


def run_swift(source: Path, statements: str) -> tuple[float, list[float]]:
    """The seconds that `swiftc -O` takes, and the numbers that the program prints."""
    with tempfile.TemporaryDirectory() as folder:
        main, program = Path(folder, "main.swift"), Path(folder, "program")
        main.write_text(PRELUDE + statements)
        start = perf_counter()
        subprocess.run(["swiftc", "-O", "-wmo", source, main, "-o", program], check=True)
        build = perf_counter() - start
        return build, [float(word) for word in subprocess.check_output(program).split()]


def with_swiftc(name: str) -> tuple[float, float, float]:
    """Seconds for the function and for its gradient, and a checksum of that."""
    inputs, wrt = PROGRAMS[name]
    statements = STATEMENTS.format(
        declarations=declarations(inputs),
        names=", ".join(f"x{k}" for k in range(len(inputs))),
        varied=", ".join(f"x{k}" for k in wrt),
        slopes=", ".join(f"d{k}" for k in wrt),
        checksum=" + ".join(f"total(d{k})" for k in wrt),
    )
    _, (alone, _, gradient, checksum) = run_swift(FOLDER / f"{name}.swift", statements)
    return alone, gradient, checksum


def with_silad(name: str) -> tuple[float, float, float]:
    """Seconds to the first gradient and for each one, and the same checksum."""
    inputs, wrt = PROGRAMS[name]
    arguments = arguments_of(inputs)
    start = perf_counter()
    import silad

    derivative = silad.grad(silad.load(FOLDER / f"{name}.swift")["kernel"], argnums=wrt)
    slopes = derivative(*arguments)
    first = perf_counter() - start
    checksum = sum(np.sum(slope**2) if np.ndim(slope) else slope for slope in slopes)
    return first, fastest(lambda: derivative(*arguments)), checksum


def report() -> str:
    figures: dict[str, list[float]] = {}
    for name in PROGRAMS:
        alone, theirs, expected = isolated(with_swiftc, name)
        first, ours, checksum = isolated(with_silad, name)
        np.testing.assert_allclose(checksum, expected, rtol=1e-8, err_msg=name)
        figures[f"`{name}`"] = [
            alone * 1e6,
            theirs * 1e6,
            ours * 1e6,
            ours / alone,
            theirs / ours,
            first,
        ]
    figures["geometric mean"] = [geometric_mean(column) for column in zip(*figures.values())]
    header = ["program", "function alone µs", "swiftc µs", "silad µs", "silad / alone"]
    rows = [
        [name, *(f"{x:.{digits}f}" for x, digits in zip(row, (1, 0, 1, 2, 0, 2)))]
        for name, row in figures.items()
    ]
    return table([*header, "swiftc / silad", "silad first, s"], rows)
