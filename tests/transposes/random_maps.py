"""
Random linear maps, each with the matrix that the same steps give on rows of numbers.

`python -m tests.transposes.random_maps FIRST COUNT [ROUTE...]` checks some.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.transposes.maps import C
from tests.transposes.running import ROUTES, Program, check

_CONSTANTS = {"2": 2, "-0.5": -0.5, "c": C, "table[1]": 2, "(c - 4)": C - 4, "Double(Int(c))": C}
_CONDITIONS = {"c > 0": True, "c < 0": False, "table.count == 2": True, "table[0] < 1": False}
_PLACES = ["p", "q", "v.x", "v.y", "a[0]", "a[1]", "t.0", "t.1"]
_START = "var p = x, q = y, v = V(x: y, y: 0), a = [x, 0], t = (y, x)"


def _expression(rng, depth):
    """Its text, and a function of the places' rows."""
    if not depth:
        place = rng.choice(_PLACES)
        return place, lambda rows: rows[place]
    (a, f), (b, g) = _expression(rng, depth - 1), _expression(rng, rng.randrange(depth))
    (k, factor), (test, holds) = (rng.choice([*d.items()]) for d in (_CONSTANTS, _CONDITIONS))
    return rng.choice(
        [
            (f"({a} + {b})", lambda rows: f(rows) + g(rows)),
            (f"({a} - {b})", lambda rows: f(rows) - g(rows)),
            (f"(-{a})", lambda rows: -f(rows)),
            (f"({a} * {k})", lambda rows: f(rows) * factor),
            (f"({a} / {k})", lambda rows: f(rows) / factor),
            (f"({test} ? {a} : {b})", f if holds else g),
            (f"choose({test}, {a}, {b})", f if holds else g),
            (f"both({a}, {b}).1", lambda rows: f(rows) - 2 * g(rows)),
            (f"repeated({a}, 2)", lambda rows: 2 * f(rows)),
            (f"reversed({a})", f),
            (f"g({a}, {b}).y", lambda rows: f(rows) - C * g(rows)),
        ]
    )


def _statement(rng, depth):
    """Its text, and a function that updates the places' rows."""
    if depth and rng.random() < 0.4:
        (test, holds), count = rng.choice([*_CONDITIONS.items()]), rng.randrange(4)
        header, times = rng.choice([(f"if {test}", holds), (f"for _ in 0..<{count}", count)])
        body = [_statement(rng, depth - 1) for _ in range(2)]

        def repeat(rows):
            for _, step in body * times:
                step(rows)

        return f"{header} {{ {'; '.join(text for text, _ in body)} }}", repeat
    place, (e, f) = rng.choice(_PLACES), _expression(rng, rng.randrange(3))
    text, changes = rng.choice(
        [
            (f"{place} = {e}", lambda rows: {place: f(rows)}),
            (f"{place} -= {e}", lambda rows: {place: rows[place] - f(rows)}),
            (f"axpy(&{place}, c, {e})", lambda rows: {place: rows[place] + C * f(rows)}),
            (f"{place} = 0", lambda rows: {place: np.zeros(2)}),
            ("swap(&p, &v.y)", lambda rows: {"p": rows["v.y"], "v.y": rows["p"]}),
            ("v = v.turned(c)", lambda rows: {"v.x": -C * rows["v.y"], "v.y": rows["v.x"]}),
        ]
    )
    return text, lambda rows: rows.update(changes(rows))


def random_map(seed):
    rng, (x, y), zero = random.Random(seed), np.eye(2), np.zeros(2)
    rows = dict(zip(_PLACES, [x, y, y, zero, x, zero, y, x]))
    lines = [_START, "let g = linearly { r, s in V(x: s, y: r - c * s) }"]
    for _ in range(6):
        text, step = _statement(rng, 2)
        lines.append(text)
        step(rows)
    lines.append("let r: Double = p + a[0], s: Double = q - a[1]")
    lines.append("return v + V(x: r + t.0, y: s + t.1)")
    first = rows["v.x"] + rows["p"] + rows["a[0]"] + rows["t.0"]
    return "\n".join(lines), [first, rows["v.y"] + rows["q"] - rows["a[1]"] + rows["t.1"]]


def random_maps(seeds):
    return {f"random{seed}": random_map(seed) for seed in seeds}


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    maps = random_maps(range(first, first + count))
    with tempfile.TemporaryDirectory() as folder:
        program = Program(maps, Path(folder))
        for route in sys.argv[3:] or ROUTES:
            for name, (_, matrix) in maps.items():
                check(program.run(route, name), matrix)
            print(route, "agrees on", count, flush=True)
