"""
Random programs in which tensors are shared, updated and passed around, each written in MLIR and in
NumPy at once. They look for a buffer that is reused too early, freed twice or never freed.
"""

from itertools import count
from random import Random

import numpy as np
import pytest

import silad
from tests.long_runs import IS_LONG

SIZE = 4
EACH = "affine_map<(i) -> (i)>"
MIRRORED = f"affine_map<(i) -> ({SIZE - 1} - i)>"


def inserted(tensor, where, value):
    changed = tensor.copy()
    changed[where] = value
    return changed


class Program:
    def __init__(self, seed):
        self.random = Random(seed)
        self.names = (f"v{number}" for number in count())
        self.type = self.random.choice([f"tensor<{SIZE}xf64>", "tensor<?xf64>"])
        self.mlir, self.python, self.depth = [], [], 1
        T = self.type
        self.emit(f"func.func @f(%a: {T}, %b: {T}) -> {T} {{", None)
        for number in range(SIZE + 1):
            self.emit(f"%c{number} = arith.constant {number} : index", f"c{number} = {number}")
        first, second = self.block(["a", "b"], ["c0", "c1", "c3"], 7)
        self.emit(f"%r = arith.addf %{first}, %{second} : {T}", None)
        self.emit(f"return %r : {T} }}", f"return {first} + {second}")
        self.emit(f"func.func private @both(%x: {T}, %y: {T}) -> ({T}, {T}) {{", None)
        self.emit(f"%z = math.cos %y : {T} return %z, %x : {T}, {T} }}", None)
        scope = {"np": np, "inserted": inserted}
        exec("\n".join(["def f(a, b):", *self.python]), scope)
        self.oracle = scope["f"]

    def emit(self, mlir, python):
        self.mlir += filter(None, [mlir])
        self.python += [" " * self.depth + python] if python else []

    def block(self, tensors, indices, length):
        """Gives two of the tensors that are there at its end, recent ones more often."""
        tensors = list(tensors)

        def pick():
            return tensors[-1 - min(int(self.random.expovariate(0.5)), len(tensors) - 1)]

        steps = [self.multiply, self.insert, self.move_slice, self.generic, self.scan, self.call]
        steps += [self.loop, self.branch, self.graph] if self.depth < 3 else []
        for _ in range(length):
            made, index = (next(self.names), next(self.names)), self.random.choice(indices)
            kept = self.random.choice(steps)(*made, pick(), pick(), index, (tensors, indices))
            tensors += made[: kept or 1]
        return pick(), pick()

    def multiply(self, r, s, x, y, *_):
        self.emit(f"%{s} = arith.mulf %{x}, %{y} : {self.type}", None)
        self.emit(f"%{r} = math.cos %{s} : {self.type}", f"{r} = np.cos({x} * {y})")

    def insert(self, r, s, x, y, i, _):
        self.emit(f"%{s} = tensor.extract %{x}[%c2] : {self.type}", None)
        python = f"{r} = inserted({y}, {i}, {x}[2])"
        self.emit(f"%{r} = tensor.insert %{s} into %{y}[%{i}] : {self.type}", python)

    def move_slice(self, r, s, x, y, *_):
        T, part = self.type, "tensor<2xf64>"
        self.emit(f"%{s} = tensor.extract_slice %{x}[0] [2] [3] : {T} to {part}", None)
        python = f"{r} = inserted({y}, slice(1, 3), {x}[::3])"
        self.emit(f"%{r} = tensor.insert_slice %{s} into %{y}[1] [2] [1] : {part} into {T}", python)

    def structured(self, result, maps, iterator, inputs, outputs, body, types):
        self.emit(
            f"{result} = linalg.generic"
            f' {{indexing_maps = [{maps}], iterator_types = ["{iterator}"]}}'
            f" ins({inputs} : {self.type}) outs({outputs} : {types}) {{ {body} }} -> {types}",
            None,
        )

    def generic(self, r, _s, x, y, *_):
        mirrored = self.random.random() < 0.5
        body = "^bb0(%p: f64, %q: f64): %s = math.sin %p : f64 %t = arith.subf %q, %s : f64"
        maps = f"{MIRRORED if mirrored else EACH}, {EACH}"
        body += " linalg.yield %t : f64"
        self.structured(f"%{r}", maps, "parallel", f"%{x}", f"%{y}", body, self.type)
        self.emit(None, f"{r} = {y} - np.sin({x}[::{-1 if mirrored else 1}])")

    def scan(self, r, s, x, y, *_):
        self.emit(f"%{s} = arith.constant dense<1.0> : tensor<f64>", None)
        body = "^bb0(%p: f64, %q: f64, %s: f64): %t = math.cos %p : f64"
        body += " %u = arith.mulf %s, %t : f64 linalg.yield %u, %u : f64, f64"
        maps, types = f"{EACH}, {EACH}, affine_map<(i) -> ()>", f"{self.type}, tensor<f64>"
        self.structured(f"%{r}, %last{r}", maps, "reduction", f"%{x}", f"%{y}, %{s}", body, types)
        self.emit(None, f"{r} = np.cos({x}).cumprod()")

    def call(self, r, s, x, y, *_):
        pair = f"({self.type}, {self.type})"
        mlir = f"%{r}, %{s} = func.call @both(%{x}, %{y}) : {pair} -> {pair}"
        self.emit(mlir, f"{r}, {s} = np.cos({y}), {x}")
        return 2

    def region(self, r, s, tensors, indices, end="scf.yield {} }}"):
        self.depth += 1
        x, y = self.block(tensors, indices, self.random.randrange(4))
        self.emit(end.format(f"%{x}, %{y} : {self.type}, {self.type}"), f"{r}, {s} = {x}, {y}")
        self.depth -= 1

    def loop(self, r, s, x, y, stop, scope):
        i, p, q = (next(self.names) for _ in range(3))
        header = f"%{r}, %{s} = scf.for %{i} = %c0 to %{stop} step %c1"
        header += f" iter_args(%{p} = %{x}, %{q} = %{y}) -> ({self.type}, {self.type}) {{"
        self.emit(header, f"{r}, {s} = {x}, {y}")
        self.emit(None, f"for {i} in range({stop}):")
        self.emit(None, f" {p}, {q} = {r}, {s}")
        self.region(r, s, [*scope[0], p, q], [*scope[1], i])
        return 2

    def condition(self, r, x, i):
        self.emit(f"%left{r} = tensor.extract %{x}[%{i}] : {self.type}", None)
        self.emit(f"%limit{r} = arith.constant 0.7 : f64", None)
        self.emit(f"%if{r} = arith.cmpf olt, %left{r}, %limit{r} : f64", f"if {x}[{i}] < 0.7:")

    def branch(self, r, s, x, y, i, scope):
        self.condition(r, x, i)
        self.emit(f"%{r}, %{s} = scf.if %if{r} -> ({self.type}, {self.type}) {{", None)
        self.region(r, s, *scope)
        self.emit("else {", "else:")
        self.region(r, s, *scope)
        return 2

    def graph(self, r, s, x, y, i, scope):
        T = self.type
        self.condition(r, x, i)
        self.emit(f"%{r}, %{s} = scf.execute_region -> ({T}, {T}) {{", None)
        self.emit(f"cf.cond_br %if{r}, ^then, ^join(%{x}, %{y} : {T}, {T})\n^then:", None)
        self.region(r, s, *scope, end="cf.br ^join({})")
        self.emit(f"^join(%p{r}: {T}, %q{r}: {T}): scf.yield %p{r}, %q{r} : {T}, {T} }}", "else:")
        self.emit(None, f" {r}, {s} = {x}, {y}")
        return 2


@pytest.mark.parametrize("seed", range(60 if IS_LONG else 2))
def test_random_program(seed, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", "1" * (seed % 2))
    program = Program(seed)
    f = silad.loads("\n".join(program.mlir), "mlir")["f"]
    for point, along, (weights, _) in np.random.default_rng(seed).uniform(0, 1.4, (4, 3, 2, SIZE)):
        after, before = (program.oracle(*(point + step * along)) for step in (1e-6, -1e-6))
        slope = pytest.approx((after - before) / 2e-6, rel=1e-5, abs=1e-7)
        value = pytest.approx(program.oracle(*point))
        assert f(*point) == value
        assert silad.jvp(f, list(point), list(along)) == (value, slope)
        adjoints = silad.vjp(f, *point)[1](weights)
        assert np.vdot(adjoints, along) == pytest.approx(weights @ slope.expected, 1e-5, 1e-7)
