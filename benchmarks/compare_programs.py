"""
Swift in the style of `map` and `zip`, which swiftc does not differentiate, beside the function
alone under `swiftc -O`. The gradient is checked against central differences of swiftc's binary.
"""

import resource
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter
from typing import NamedTuple

import numpy as np

from benchmarks.compare_swift import arguments_of, declarations, run_swift
from benchmarks.large_model import large_model
from benchmarks.timing import fastest, isolated, table

FOLDER = Path(__file__).parent / "programs"
STEP = 1e-6


class Program(NamedTuple):
    name: str
    inputs: tuple
    """A tuple is an array of that length. The first is the one to vary."""
    checkpoint: bool = False


SHORT = [
    Program("chamfer", ((9_600,), (7_200,), 12)),
    Program("fisher", ((2_000,), 500)),
    Program("perceptron", ((4_096,), (64_000,), 64)),
    Program("chain", ((500,), 1_000)),
    Program("tours", ((81,), 9)),
]
LONG = [
    Program("fisher", ((2_000,), 20_000)),
    Program("fisher", ((2_000,), 20_000), checkpoint=True),
    Program("chain", ((500,), 50_000), checkpoint=True),
    Program("tours", ((121,), 11)),
    Program("tours", ((121,), 11), checkpoint=True),
]

STATEMENTS = """
{declarations}
report {{ kernel(x0, {others}) }}
let moved = [{step}, -{step}].map {{ step in x0.indices.map {{ x0[$0] + step * cos(Double($0)) }} }}
print((kernel(moved[0], {others}) - kernel(moved[1], {others})) / (2 * {step}))
"""


def with_swiftc(source: Path, inputs: tuple) -> tuple[float, float, float, float]:
    """Seconds to build, seconds for the function, its value, and its slope in one direction."""
    others = ", ".join(f"x{k}" for k in range(1, len(inputs)))
    statements = STATEMENTS.format(declarations=declarations(inputs), others=others, step=STEP)
    build, numbers = run_swift(source, statements)
    return build, *numbers


def with_silad(source: Path, program: Program) -> tuple[float, float, float, float, float]:
    """Seconds to the first gradient and for each one, peak megabytes, the value and the slope."""
    arguments, start = arguments_of(program.inputs), perf_counter()
    import silad

    derivative = silad.value_and_grad(silad.load(source, checkpoint=program.checkpoint)["kernel"])
    value, gradient = derivative(*arguments)
    first = perf_counter() - start
    seconds = fastest(lambda: derivative(*arguments))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return first, seconds, megabytes, value, gradient @ np.cos(np.arange(len(gradient)))


def measure(source: Path, program: Program) -> dict[str, float]:
    build, alone, value, slope = isolated(with_swiftc, source, program.inputs)
    first, seconds, megabytes, *ours = isolated(with_silad, source, program)
    np.testing.assert_allclose(ours[0], value, rtol=1e-12, err_msg=program.name)
    np.testing.assert_allclose(ours[1], slope, rtol=1e-4, err_msg=program.name)
    return {
        "function alone ms": alone * 1e3,
        "silad ms": seconds * 1e3,
        "silad / alone": seconds / alone,
        "peak MB": megabytes,
        "swiftc builds, s": build,
        "silad first, s": first,
    }


def _table(rows: dict[str, dict[str, float]]) -> str:
    digits = (2, 2, 2, 0, 1, 1)
    cells = [
        [name, *(f"{x:.{d}f}" for x, d in zip(row.values(), digits))] for name, row in rows.items()
    ]
    return table(["program", *next(iter(rows.values()))], cells)


def report() -> str:
    rows = {f"`{p.name}`": measure(FOLDER / f"{p.name}.swift", p) for p in SHORT}
    columns = next(iter(rows.values()))
    rows["geometric mean"] = {c: geometric_mean(row[c] for row in rows.values()) for c in columns}
    for program in LONG:
        label = f"`{program.name}`, {program.inputs[-1]:,}" + ", checkpoint" * program.checkpoint
        rows[label] = measure(FOLDER / f"{program.name}.swift", program)
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "model.swift")).write_text(text := large_model(80))
        rows[f"A model of {len(text.splitlines()):,} lines"] = measure(
            source, Program("model", ((24,), 5))
        )
    return _table(rows)
