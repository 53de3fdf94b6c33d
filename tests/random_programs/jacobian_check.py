"""Draws a JAX program and some transformations of it, and compares silad's result with JAX's."""

import jax
import numpy as np

import silad
from tests.random_programs.jax_check import LARGEST, OPTIONS, TOLERANCES, Program
from tests.random_programs.mlir_check import load

CHAINS = [
    *[["jacfwd"], ["jacrev"], ["hessian"], ["vmap"]] * 2,
    ["jacfwd", "vmap"],
    ["jacrev", "vmap"],
    ["vmap", "jacfwd"],
    ["vmap", "jacrev"],
    ["vmap", "vmap"],
    ["jacfwd", "jacrev"],
]
"""The first is applied first."""


class Case:
    def __init__(self, source):
        jax.config.update("jax_enable_x64", True)
        while not self._draw(source):
            pass

    def _draw(self, source):
        program = self.program = Program(source)
        self.text = jax.jit(program, keep_unused=True).lower(*program.arguments).as_text()
        self.options = source.choice(OPTIONS) | {"verify": source.random() < 0.2}
        self.arguments, self.steps = list(program.arguments), []
        for name in source.choice(CHAINS):
            self.steps.append((name, self._axes(source) if name == "vmap" else self._wrt(source)))
        try:
            options = {"xla_backend_optimization_level": 0}
            oracle = jax.jit(self._derived(jax, program), compiler_options=options)
            self.expected = jax.tree.map(np.asarray, oracle(*self.arguments))
        except (jax.errors.JaxRuntimeError, NotImplementedError, TypeError, ValueError):
            # JAX has no reverse mode through a `while_loop`, and fails on some FFTs and reductions.
            return False
        return all(np.all(np.abs(x) < LARGEST) for x in jax.tree.leaves(self.expected))

    def _wrt(self, source):
        return source.choice([0, 0, tuple(reversed(range(len(self.arguments))))[:2]])

    def _axes(self, source):
        """Also makes a batch of each argument that it maps."""
        size, axes = source.choice([1, 3, 9]), []
        for index, x in enumerate(self.arguments):
            is_mapped = index == 0 or source.random() < 0.5
            axes.append(source.randint(-x.ndim - 1, x.ndim) if is_mapped else None)
            if is_mapped:
                items = [self.program.draw.noise(x.shape) for _ in range(size)]
                self.arguments[index] = np.stack(items, axes[-1])
        return tuple(axes)

    def _derived(self, library, function):
        for name, choice in self.steps:
            function = getattr(library, name)(function, choice)
        return function

    def check(self):
        f = load(self.text, "mlir", True, **self.options)["main"]
        got = self._derived(silad, f)(*self.arguments)
        try:
            self._compare(got)
        except AssertionError:
            # XLA miscompiles some updates in place, so JAX has the last word op by op.
            self.expected = self._derived(jax, self.program)(*self.arguments)
            self._compare(got)

    def _compare(self, got):
        assert jax.tree.structure(got) == jax.tree.structure(self.expected)
        expected = jax.tree.leaves(self.expected)
        tolerance = TOLERANCES[self.program.dtype] * max(1, *(np.abs(x).max() for x in expected))
        label = f"{self.steps} of a program with {sorted(self.program.names)}"
        for mine, theirs in zip(jax.tree.leaves(got), expected):
            assert np.shape(mine) == theirs.shape, label
            np.testing.assert_allclose(mine, theirs, 0, tolerance, err_msg=label)
