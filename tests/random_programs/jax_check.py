"""Draws a JAX program, and compares silad's value and both its modes with JAX's own."""

import random

import jax
import jax.numpy as jnp
import numpy as np

import silad
from tests.random_programs.jax_steps import STEPS, WITH_BODIES
from tests.random_programs.mlir_check import CHECKPOINTS, load

MOST_ELEMENTS = 96
LARGEST = 1000
"""Past this, a value or slope is drawn again: rounding could hide a fault."""

OPTIONS = [{}] * 7 + [{"fastmath": True}, *CHECKPOINTS[:2], {"threads": 2}]

TOLERANCES = {"float32": 2e-3, "float64": 1e-9}


class Draw(random.Random):
    """The choices of a step. The same seed gives the same ones each time that JAX traces it."""

    def __init__(self, seed, program, arrays, depth):
        super().__init__(seed)
        self.program, self.arrays, self.depth = program, list(arrays), depth

    def flip(self):
        return self.random() < 0.5

    def shuffled(self, items):
        items = list(items)
        return self.sample(items, len(items))

    def shape(self, least_rank, most_rank):
        return [self.randint(1, 4) for _ in range(self.randint(least_rank, most_rank))]

    def axis(self, x):
        return self.randrange(x.ndim)

    def ranked(self, x):
        return x if x.ndim else x * self.noise([self.randint(2, 5)])

    def noise(self, shape):
        numbers = np.random.default_rng(self.getrandbits(32)).uniform(-1, 1, shape)
        return numbers.astype(self.program.dtype)

    def untied(self, x):
        """At a tie, JAX and silad may choose different slopes, and rounding different sides."""
        return x + self.noise(x.shape)

    def resized(self, x, shape):
        return jnp.resize(x, tuple(shape))

    def other(self, shape):
        return self.resized(self.choice(self.arrays), shape)

    def integers(self, shape, low, high):
        """That depend on the arguments."""
        share = self.untied(self.other(shape)) * 7 % 1
        return jnp.floor(low + share * (high - low)).astype(jnp.int32)

    def next(self, x, steps=None):
        if steps is None:
            steps = WITH_BODIES if self.depth < 2 and self.random() < 0.2 else STEPS
        step = self.choice(steps)
        self.program.names.add(step.__name__)
        y = step(self, x)
        if y.size > MOST_ELEMENTS or y.ndim > 4:
            y = y.reshape(-1)[:: -(-y.size // MOST_ELEMENTS)]
        self.arrays.append(y)
        return y

    def body(self, steps=None):
        """A function that keeps the shape of its argument, and may read what came before."""
        seed, outer = self.getrandbits(32), list(self.arrays)

        def function(x):
            inner = Draw(seed, self.program, [*outer, x], self.depth + 1)
            return jnp.sin(jnp.resize(inner.next(x, steps), x.shape) + x)

        return function


class Program:
    def __init__(self, source):
        self.seed = source.getrandbits(32)
        self.dtype = "float32" if source.random() < 0.15 else "float64"
        self.is_loss = source.random() < 0.5
        self.has_while = False
        self.names = set()
        self.draw = Draw(source.getrandbits(32), self, (), 0)
        shapes = [self.draw.shape(0, 3) for _ in range(source.randint(1, 3))]
        self.arguments = tuple(map(self.draw.noise, shapes))

    def __call__(self, *arguments):
        draw = Draw(self.seed, self, arguments, 0)
        x = arguments[0]
        for _ in range(draw.randint(1, 3)):
            x = draw.next(x)
        total = jnp.sum(jnp.sin(draw.choice(draw.arrays)))
        return total + jnp.vdot(jnp.sin(x), draw.noise(x.shape)) if self.is_loss else (x, total)


class Case:
    def __init__(self, source):
        jax.config.update("jax_enable_x64", True)
        while not self._draw(source):
            pass

    def _draw(self, source):
        program = self.program = Program(source)
        lowered = jax.jit(program, keep_unused=True).lower(*program.arguments)
        self.text = lowered.as_text(debug_info=source.random() < 0.3)
        self.tangents = tuple(program.draw.noise(x.shape) for x in program.arguments)
        self.cotangents = jax.tree.map(lambda y: program.draw.noise(y.shape), lowered.out_info)
        if program.is_loss:
            self.cotangents = np.ones((), program.dtype)
        self.options = source.choice(OPTIONS) | {"verify": source.random() < 0.2}
        try:
            oracle = jax.jit(self._oracle, compiler_options={"xla_backend_optimization_level": 0})
            expected = oracle(program.arguments, self.tangents, self.cotangents)
            self.expected = jax.tree.map(np.asarray, expected)
        except jax.errors.JaxRuntimeError:
            # XLA fails on some transposed FFTs.
            return False
        return all(np.all(np.abs(x) < LARGEST) for x in jax.tree.leaves(self.expected))

    def _oracle(self, arguments, tangents, cotangents):
        def weighted(arguments):
            return sum(
                jax.tree.leaves(jax.tree.map(jnp.vdot, self.program(*arguments), cotangents))
            )

        # JAX has no reverse mode through a `while_loop`.
        gradient = jax.jacfwd if self.program.has_while else jax.grad
        return *jax.jvp(self.program, arguments, tangents), gradient(weighted)(arguments)

    def _compare(self, what, got, want):
        scale = max(1, *(np.max(np.abs(x)) for x in jax.tree.leaves(self.expected)))
        tolerance = TOLERANCES[self.program.dtype] * scale
        label = f"{what} of a program with {sorted(self.program.names)}"
        for mine, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
            assert np.shape(mine) == theirs.shape, label
            np.testing.assert_allclose(mine, theirs, 0, tolerance, err_msg=label)

    def check(self):
        try:
            self._check()
        except AssertionError:
            # XLA miscompiles some updates in place, so JAX has the last word op by op.
            self.expected = self._oracle(self.program.arguments, self.tangents, self.cotangents)
            self._check()

    def _check(self):
        f, arguments = load(self.text, "mlir", True, **self.options)["main"], self.program.arguments
        values, tangents, gradients = self.expected
        self._compare("forward mode", silad.jvp(f, arguments, self.tangents), (values, tangents))
        if self.program.is_loss:
            reverse = silad.value_and_grad(f, range(len(arguments)))(*arguments)
        else:
            results, pullback = silad.vjp(f, *arguments)
            reverse = results, pullback(self.cotangents)
        self._compare("reverse mode", reverse, (values, gradients))
