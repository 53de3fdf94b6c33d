"""Random nests that update a matrix in place, with triangular bounds, against the complex step."""

import linecache
import random

import numpy as np
import pytest

import silad
from benchmarks import loops
from benchmarks.to_mlir import to_mlir
from tests.long_runs import IS_LONG

SIZE = 11
SEEDS = 300 if IS_LONG else 8


def nest(source, counters, cell):
    """The lines of a loop, whose indices all lie between 0 and `n`."""
    counter = "kij"[len(counters)]
    ranges = ["n", "1, n"]
    ranges += [bound.format(c) for c in counters for bound in ("{}", "{} + 1, n", "{}, n") * 2]
    counters = [*counters, counter]

    def place():
        row, column = source.choices(counters, k=2)
        return cell.format(row, f"n - 1 - {column}" if source.random() < 0.1 else column)

    def update():
        return source.choice(
            [
                f"{place()} -= 0.1 * {place()} * {place()}",
                f"{place()} -= 0.1 * {place()} * {place()}",
                f"{place()} = sin({place()} * {place()})",
            ]
        )

    body = [update()] if source.random() < 0.4 or len(counters) == 3 else []
    if len(counters) < 3:
        body += nest(source, counters, cell)
        body += [update()] * (source.random() < 0.3)
    return [f"for {counter} in range({source.choice(ranges)}):", *(f"    {line}" for line in body)]


def eliminations(cell):
    at = cell.format
    yield [
        "for k in range(n):",
        "    for i in range(k + 1, n):",
        f"        {at('i', 'k')} /= 4.0 + {at('k', 'k')}",
        "        for j in range(k + 1, n):",
        f"            {at('i', 'j')} -= {at('i', 'k')} * {at('k', 'j')}",
    ]
    yield [
        "for i in range(n):",
        "    for j in range(i + 1):",
        "        for k in range(j):",
        f"            {at('i', 'j')} -= 0.3 * {at('i', 'k')} * {at('j', 'k')}",
    ]


def kernel_of(lines, cell):
    text = "\n    ".join(
        [
            "def kernel(a: Matrix, n: int):",
            "u = zeros(n, n)" if "," in cell else "u = zeros(n * n)",
            "for y in range(n):",
            "    for x in range(n):",
            f"        {cell.format('y', 'x')} = a[y, x]",
            *lines,
            "total = 0.0",
            "for y in range(n):",
            "    for x in range(n):",
            f"        total += sin({cell.format('y', 'x')} + float(x + 2 * y))",
            "return total\n",
        ]
    )
    name, names = f"<kernel {hash(text)}>", dict(vars(loops))
    linecache.cache[name] = (len(text), None, text.splitlines(True), name)
    exec(compile(text, name, "exec"), names)
    return names["kernel"], text


def check(lines, cell, fastmath):
    kernel, text = kernel_of(lines, cell)
    a, direction = np.random.default_rng(0).uniform(-0.6, 0.6, (2, SIZE, SIZE))
    derivative = silad.value_and_grad(
        silad.loads(to_mlir(kernel), "mlir", fastmath=fastmath)["kernel"]
    )
    value, gradient = derivative(a, SIZE)
    want = kernel(a + 1e-30j * direction, SIZE)
    assert value == pytest.approx(want.real, rel=1e-9), text
    assert np.vdot(gradient, direction) == pytest.approx(want.imag * 1e30, rel=1e-9), text
    return derivative


CELLS = ["u[{}, {}]", "u[{} * n + {}]"]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_nests(seed):
    source = random.Random(seed)
    check(nest(source, [], CELLS[seed % 2]), CELLS[seed % 2], fastmath=seed % 3 > 0)


@pytest.mark.parametrize("cell", CELLS)
def test_an_elimination_tapes_nothing_in_its_innermost_loop(cell):
    for lines in eliminations(cell):
        text = check(lines, cell, fastmath=False).ir("differentiated")
        indents = {line.index("ad.write") for line in text.splitlines() if "ad.write" in line}
        assert max(indents, default=0) < len("  " * 5)
