"""
Random programs of maps, reductions, slices and reshapes on tensors with rows long enough to be
fused, each computed in NumPy as it is written. They look for an op that is moved past one that it
depends on, and for a view that is written or outlives its buffer.
"""

from itertools import count, permutations
from random import Random

import numpy as np
import pytest

import silad
from tests.long_runs import IS_LONG

SHAPES = [(32, 32), (8, 32), (2, 8, 32)]
UNARY = {"math.tanh": np.tanh, "math.sin": np.sin, "arith.negf": np.negative}
BINARY = {"arith.addf": np.add, "arith.subf": np.subtract, "arith.mulf": np.multiply}


class Program:
    """A tensor is known by its name. Each step notes how NumPy computes it."""

    def __init__(self, seed, length=22):
        self.random = random = Random(seed)
        self.is_dynamic = seed % 4 == 3
        self.names = (f"%v{number}" for number in count())
        self.shape = random.choice(SHAPES)
        self.shapes = {"%a": self.shape, "%b": self.shape}
        self.lines, self.steps = [], []
        steps = [self.unary, self.binary, self.binary, self.reduce, self.normalize, self.transpose]
        if not self.is_dynamic:
            steps += [self.slice, self.update, self.reshape, self.product]
        for _ in range(length):
            random.choice(steps)(self.pick())
        self.results = [self.pick(), self.pick()]
        total = None
        for name in [*random.sample(sorted(self.shapes), 3), *self.results]:
            part = self.reduced(self.unary(name), range(len(self.shapes[name])), "arith.addf")
            total = self.map("arith.addf", total, part, []) if total else part
        self.results.insert(0, total)
        types = ", ".join(map(self.type, self.results))
        self.text = "\n".join(
            [
                f"func.func @f(%a: {self.type('%a')}, %b: {self.type('%b')}) -> ({types}) {{",
                *(f"%c{size} = arith.constant {size} : index" for size in (2, 8, 32)),
                "%arith.addf = arith.constant 0.0 : f64",
                "%arith.maximumf = arith.constant -9.0 : f64",
                *self.lines,
                f"return {', '.join(self.results)} : {types} }}",
            ]
        )

    def oracle(self, a, b):
        values = {"%a": a, "%b": b}
        for name, compute, operands in self.steps:
            values[name] = compute(*(values[operand] for operand in operands))
        return [values[name] for name in self.results]

    def pick(self, fits=len):
        names = [name for name, shape in self.shapes.items() if fits(shape)]
        return names[-1 - min(int(self.random.expovariate(0.3)), len(names) - 1)] if names else None

    def type(self, name):
        sizes = ("?" if self.is_dynamic else size for size in self.shapes[name])
        return f"tensor<{''.join(f'{size}x' for size in sizes)}f64>"

    def define(self, compute, *operands):
        name = next(self.names)
        self.shapes[name] = compute(*(np.ones(self.shapes[each]) for each in operands)).shape
        self.steps.append((name, compute, operands))
        return name

    def generic(self, name, inputs, axes, body, start=None):
        """`inputs` are names with their loops, and `axes` the loops of the result."""
        loops = 1 + max((loop for _, own in inputs for loop in own), default=-1)
        dims = ", ".join(f"d{loop}" for loop in range(loops))
        maps = ", ".join(
            f"affine_map<({dims}) -> ({', '.join(f'd{loop}' for loop in own)})>"
            for own in (*(own for _, own in inputs), axes)
        )
        kinds = ", ".join('"parallel"' if k in axes else '"reduction"' for k in range(loops))
        sizes = ", ".join(f"%c{size}" for size in self.shapes[name] if self.is_dynamic)
        type, out = self.type(name), f"{name}.empty"
        self.lines.append(f"{out} = tensor.empty({sizes}) : {type}")
        if start:
            self.lines.append(
                f"{name}.start = linalg.fill ins(%{start} : f64) outs({out} : {type}) -> {type}"
            )
            out = f"{name}.start"
        names = [each for each, _ in inputs]
        arguments = ", ".join(f"%{x}: f64" for x in [*"xy"[: len(inputs)], "old"])
        self.lines.append(
            f"{name} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
            f" ins({', '.join(names)} : {', '.join(map(self.type, names))}) outs({out} : {type})"
            f" {{ ^bb0({arguments}): {body} linalg.yield %{'new' if body else 'x'} : f64 }}"
            f" -> {type}"
        )
        return name

    def unary(self, x):
        op = self.random.choice(sorted(UNARY))
        name = self.define(UNARY[op], x)
        self.lines.append(f"{name} = {op} {x} : {self.type(x)}")
        return name

    def map(self, op, x, y, axes):
        """`y` has these of the axes of `x`."""
        rank = len(self.shapes[x])
        missing = tuple(axis for axis in range(rank) if axis not in axes)

        def compute(x, y):
            return BINARY[op](x, np.expand_dims(np.transpose(y, np.argsort(axes)), missing))

        inputs = [(x, range(rank)), (y, axes)]
        body = f"%new = {op} %x, %y : f64"
        return self.generic(self.define(compute, x, y), inputs, range(rank), body)

    def binary(self, x):
        shape = self.shapes[x]
        ways = [w for n in range(len(shape)) for w in permutations(range(len(shape)), n + 1)]
        self.random.shuffle(ways)
        for axes in [tuple(range(len(shape)))] * self.random.randrange(2) + ways:
            if y := self.pick(tuple(shape[axis] for axis in axes).__eq__):
                return self.map(self.random.choice(sorted(BINARY)), x, y, axes)

    def reduced(self, x, gone, op):
        loops, gone = range(len(self.shapes[x])), tuple(gone)
        if op == "arith.addf":
            name = self.define(lambda x: np.sum(x / 32, gone), x)
            term = "%n = arith.constant 32.0 : f64 %term = arith.divf %x, %n : f64"
        else:
            name = self.define(lambda x: np.max(-x, gone, initial=-9), x)
            term = "%term = arith.negf %x : f64"
        kept = [loop for loop in loops if loop not in gone]
        return self.generic(name, [(x, loops)], kept, f"{term} %new = {op} %old, %term : f64", op)

    def reduce(self, x, axis=None):
        axis = self.random.randrange(len(self.shapes[x])) if axis is None else axis
        return self.reduced(x, [axis], self.random.choice(["arith.addf", "arith.maximumf"]))

    def normalize(self, x):
        last = len(self.shapes[x]) - 1
        return self.map("arith.subf", x, self.reduce(x, last), range(last))

    def transpose(self, x):
        order = self.random.sample(range(len(self.shapes[x])), len(self.shapes[x]))
        name = self.define(lambda x: np.transpose(x, order), x)
        self.generic(name, [(x, range(len(order)))], order, "")

    def window(self, x):
        shape, choice = self.shapes[x], self.random.choice
        cuts = [choice([slice(0, n, 1), slice(0, n, 1), slice(n // 2, n, 1)]) for n in shape]
        axis = self.random.randrange(len(shape))
        cuts[axis] = choice([slice(0, (shape[axis] + 1) // 2, 1), slice(0, shape[axis], 2)])
        sizes = [len(range(cut.start, cut.stop, cut.step)) for cut in cuts]
        return tuple(cuts), f"{[cut.start for cut in cuts]} {sizes} {[cut.step for cut in cuts]}"

    def slice(self, x, window=None):
        cuts, text = window or self.window(x)
        name = self.define(lambda x: x[cuts], x)
        self.lines.append(
            f"{name} = tensor.extract_slice {x}{text} : {self.type(x)} to {self.type(name)}"
        )
        return name

    def update(self, x):
        cuts, text = window = self.window(x)
        part = self.slice(self.random.choice([x, self.pick(self.shapes[x].__eq__)]), window)
        made = self.random.choice([self.unary, self.binary, self.normalize])(part)

        def compute(whole, part):
            changed = whole.copy()
            changed[cuts] = part
            return changed

        name = self.define(compute, x, made)
        self.lines.append(
            f"{name} = tensor.insert_slice {made} into {x}{text}"
            f" : {self.type(made)} into {self.type(x)}"
        )

    def reshape(self, x):
        first, *rest = shape = self.shapes[x]
        groups = [[0, 1], *([axis] for axis in range(2, len(shape) + 1))]
        if len(shape) > 2:
            name = self.define(lambda x: x.reshape(-1, *rest[1:]), x)
            op = f"tensor.collapse_shape {x} {groups[:-1]}"
        else:
            new = [2, first // 2, *rest] if first % 2 == 0 else [1, *shape]
            name = self.define(lambda x: x.reshape(new), x)
            op = f"tensor.expand_shape {x} {groups} output_shape {new}"
        self.lines.append(f"{name} = {op} : {self.type(x)} into {self.type(name)}")

    def product(self, x):
        shape = self.shapes[x]
        y = self.pick(lambda other: len(other) == 2 and other[1] == shape[-1])
        if y and len(shape) == 2:
            body = "%term = arith.mulf %x, %y : f64 %new = arith.addf %old, %term : f64"
            name = self.define(lambda x, y: x @ y.T, x, y)
            self.generic(name, [(x, [0, 2]), (y, [1, 2])], [0, 1], body, "arith.addf")


@pytest.mark.parametrize("seed", range(80 if IS_LONG else 4))
def test_random_program(seed, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    program = Program(seed)
    f = silad.loads(program.text, "mlir", fastmath=seed % 3 == 0, threads=1 + seed % 2)["f"]
    point, along = np.random.default_rng(seed).uniform(-0.5, 0.5, (2, 2, *program.shape))
    (value, others), gradient = silad.value_and_grad(f, (0, 1), has_aux=True)(*point)
    for got, expected in zip((value, *others), program.oracle(*point), strict=True):
        np.testing.assert_allclose(got, expected, 1e-9, 1e-11)
    after, before = (program.oracle(*(point + step * along))[0] for step in (1e-7, -1e-7))
    assert np.vdot(gradient, along) == pytest.approx((after - before) / 2e-7, 1e-4, 1e-6)
