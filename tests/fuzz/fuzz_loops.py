"""
Random loop nests: compiled values and gradients against Python's, by the complex step.

    python -m tests.fuzz.fuzz_loops FIRST_SEED COUNT
"""

import random
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np

import silad
from benchmarks.to_mlir import to_mlir

SIZES = [(0, 2), (3, 0), (5, 3), (17, 9), (9, 18), (33, 4), (141, 1)]
LENGTH = 2400
MIDDLE = 900

TEMPLATE = f"""
from benchmarks.loops import *
def kernel(a: Vector, b: Vector, n: int, m: int):
    u = zeros({LENGTH})
    v = zeros({LENGTH})
    for i in range({LENGTH}):
        u[i] = b[i]
    total = 0.0
{{body}}
    for i in range({LENGTH}):
        total += (u[i] + 2.0 * v[i]) * a[i]
    return total
"""


class Generator(random.Random):
    def __init__(self, seed: int):
        super().__init__(seed)
        # Without reads of what is written, outer loops are independent too.
        self.read = self.choice(["aaaabbbuv", "ab", "ab"])

    def index(self, counters: list[str]) -> str:
        """Mostly the usual shapes, so that many loops are independent and many only nearly so."""
        inner, outer = counters[-1], self.choice(counters)
        extent = {"i": "n", "j": "m", "k": "3"}
        shapes = [
            *[inner, outer, f"{counters[0]} * m + {inner}"] * 4,
            f"{inner} * {extent[outer]} + {outer}" if inner != outer else inner,
            f"{outer} + {inner}",
            f"{outer} - {inner}",
            f"2 * {inner}",
            f"n - {inner}",
            f"n + {inner}",
            f"({inner} + 1) % (n + m + 1)",
            f"max({inner} - 1, 0)",
            "0",
        ]
        return f"{MIDDLE + self.choice([0, 0, 0, 0, 1, 2])} + {self.choice(shapes)}"

    def expression(self, counters: list[str], scalars: list[str], depth: int) -> str:
        if depth == 0 or self.random() < 0.2:
            if scalars and self.random() < 0.35:
                return self.choice(scalars)
            return f"{self.choice(self.read)}[{self.index(counters)}]"
        x, y = (self.expression(counters, scalars, depth - 1) for _ in range(2))
        forms = [f"0.5 * ({x} - {y})", f"tanh({x})", f"max({x}, 0.1)", f"sin({x}) * {y}"]
        return self.choice([*forms, f"({x} if {y} > 0.0517 else 0.3)", f"a[{MIDDLE}] * {x}"])

    def statements(self, counters: list[str], scalars: list[str], depth: int) -> list[str]:
        lines, scalars, outer = [], list(scalars), len(scalars)
        for _ in range(self.randint(1, 3)):
            value, kind = self.expression(counters, scalars, self.randint(0, 2)), self.random()
            cell = f"{self.choice('uv')}[{self.index(counters)}]"
            if kind < 0.45 and len(counters) < 3 and depth:
                name = f"s{self.getrandbits(24)}"
                lines += [f"{name} = {value}", *self.loop(counters, [*scalars, name], depth - 1)]
                scalars.append(name)
            elif kind < 0.52 and depth:
                test = self.choice([f"{value} > 0.0213", f"{self.choice(counters)} > 1"])
                branch = self.statements(counters, scalars, depth - 1)
                lines += [f"if {test}:", *(f"    {line}" for line in branch)]
            elif kind < 0.75 and scalars:
                name = scalars[-1]
                lines.append(f"{name} = {self.choice(['', '0.5 * '])}{name} + 0.1 * {value}")
            else:
                targets = [f"{cell} +=", f"{cell} +=", "total +=", f"{cell} ="]
                lines.append(f"{self.choice(targets)} 0.05 * {value}")
        if len(scalars) > outer:
            lines.append(f"total += {scalars[-1]}")
        return lines

    def loop(self, counters: list[str], scalars: list[str], depth: int) -> list[str]:
        name, size = [("i", "n"), ("j", "m"), ("k", "3")][len(counters)]
        ranges = [*[size] * 6, f"1, {size} - 1", f"0, {size}, 2", f"{size} + 1"]
        bounds = self.choice([*ranges, "min(i, m)"] if name == "j" else ranges)
        body = self.statements([*counters, name], scalars, depth)
        return [f"for {name} in range({bounds}):", *(f"    {line}" for line in body)]


def check(seed: int, folder: Path) -> None:
    generator = Generator(seed)
    body = "\n".join(f"    {line}" for line in generator.loop([], [], 3))
    path = folder / f"kernel_{seed}.py"
    path.write_text(TEMPLATE.format(body=body))
    kernel = runpy.run_path(str(path))["kernel"]
    options = {"fastmath": seed % 4 != 0, "threads": 1 + (seed % 5 == 0), "check_bounds": seed % 2}
    function = silad.loads(to_mlir(kernel), "mlir", **options)["kernel"]
    a, b, da, db = np.random.default_rng(seed).uniform(-1, 1, (4, LENGTH))
    for n, m in SIZES:
        expected = complex(kernel(a + 1e-30j * da, b + 1e-30j * db, n, m))
        value, (ga, gb) = silad.value_and_grad(function, argnums=(0, 1))(a, b, n, m)
        np.testing.assert_allclose(
            [function(a, b, n, m), value, ga @ da + gb @ db],
            [expected.real, expected.real, expected.imag * 1e30],
            rtol=1e-8,
            atol=1e-8,
            err_msg=f"seed {seed}, n = {n}, m = {m}, {options}\n{body}",
        )


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            check(seed, Path(folder))
