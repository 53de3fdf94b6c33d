"""The properties that every random MLIR program must have."""

import os
import threading
from unittest import mock

import numpy as np

import silad
from tests.random_programs.duals import Dual, lift, plain
from tests.random_programs.mlir_generator import generate
from tests.random_programs.mlir_oracle import Oracle
from tests.random_programs.mlir_writer import write

LARGEST = 1e3
"""A program whose values or slopes grow past this is too ill-conditioned, and is drawn again."""

TOLERANCE = 1e-11

CHECKPOINTS = [{"checkpoint": True, "segment_bytes": size} for size in (0, 8, 64)]
"""With segments so small that a loop of a few steps has several levels."""

OPTIONS = [{}] * 8 + [*CHECKPOINTS, {"threads": 2}]

# Asks within the module for the derivative of a call that passes one buffer twice.
SHARING = """
!b = memref<?xf64>
func.func @sharing(%x: f64, %y: f64, %a: !b, %da: !b, %depth: index) -> (f64, f64, f64) {{
  %one = arith.constant 1.0 : f64
  %value, %dx, %dy = ad.vjp @{name}(%x, %y, %a, %a, %depth) wrt [0, 1, 2, 3] of [0]
    shadows(%da, %da : !b, !b) seeds(%one : f64) : (f64, f64, !b, !b, index) -> (f64, f64, f64)
  return %value, %dx, %dy : f64, f64, f64
}}
"""

ENVIRONMENT = threading.Lock()


def flat(values):
    return np.concatenate([np.ravel(value) for value in values])


def agree(got, want, largest, what):
    bound = TOLERANCE * largest**2
    np.testing.assert_allclose(got, want, rtol=0, atol=bound, err_msg=what, equal_nan=False)


def load(text, language, optimize, verify=True, segment_bytes="", **options):
    """The module verifies after every pass, and counts allocations."""
    switches = {"SILAD_VERIFY": str(int(verify)), "SILAD_CHECK_LEAKS": "1", "SILAD_CACHE": "off"}
    switches["SILAD_NO_OPTIMIZE"] = "0" if optimize else "1"
    switches["SILAD_SEGMENT_BYTES"] = str(segment_bytes)
    with ENVIRONMENT, mock.patch.dict(os.environ, switches):
        return silad.loads(text, language, **options)


class Case:
    def __init__(self, random):
        while not self._draw(random):
            pass

    def _draw(self, random):
        """Tells whether the program can be judged."""
        self.functions = generate(random)
        self.text = write(self.functions)
        self.optimize, self.variant = random.random() < 0.6, random.randrange(10)
        self.wrt = tuple(i for i in range(4) if random.random() < 0.75) or (0,)
        self.name, self.options = f"f{len(self.functions) - 1}", random.choice(OPTIONS)
        self.shares = self.variant == 5
        if self.shares:
            self.text, self.wrt = self.text + SHARING.format(name=self.name), (0, 1, 2)
        numbers = np.random.default_rng(random.randrange(1000))
        size = int(numbers.choice([2, 3, 5, 19], p=[0.3, 0.3, 0.3, 0.1]))
        self.arguments = [*numbers.uniform(-1, 1, 2), *numbers.uniform(-1, 1, (2, size)), 2]
        self.direction = [numbers.uniform(-1, 1, np.shape(self.arguments[i])) for i in self.wrt]
        self.oracle = Oracle(self.functions)
        try:
            self.value, self.gradient = self._expected(second_order=self.variant == 0)
        except (OverflowError, ValueError):
            return False
        return self.oracle.largest <= LARGEST

    def _run(self, inputs):
        """The oracle, with these numbers in place of the chosen arguments' own."""
        remaining = iter(inputs)
        arguments = [np.asarray(argument).tolist() for argument in self.arguments]
        for index in self.wrt:
            many = isinstance(arguments[index], list)
            arguments[index] = (
                [next(remaining) for _ in arguments[index]] if many else next(remaining)
            )
        if self.shares:
            arguments[3] = arguments[2]
        return lift(self.oracle.run(*arguments))

    def _expected(self, second_order):
        """The value and the gradient; or their derivatives along the direction."""
        point = flat(self.arguments[index] for index in self.wrt).tolist()
        if second_order:
            point = list(map(Dual, point, flat(self.direction).tolist()))
        runs = [
            self._run([Dual(x, float(i == j)) for j, x in enumerate(point)])
            for i in range(len(point))
        ]
        part = (lambda x: lift(x).slope) if second_order else plain
        return part(runs[0].value), np.array([part(run.slope) for run in runs])

    def agree(self, got, want, what):
        agree(got, want, self.oracle.largest, what)

    def tangents(self):
        given = dict(zip(self.wrt, self.direction))
        return [given[i][()] if i in given else None for i in range(len(self.arguments))]

    def function(self, optimize):
        module = load(self.text, "mlir", optimize, **self.options)
        return module["sharing" if self.shares else self.name]

    def check(self):
        before = flat(self.arguments)
        try:
            checks = {0: self.check_second_order, 1: self.check_pullback, 5: self.check_sharing}
            checks.get(self.variant, self.check_gradient)(self.function(self.optimize))
            np.testing.assert_array_equal(flat(self.arguments), before)
        except Exception as error:
            error.add_note(f"variant {self.variant}, {self.options}, by {self.wrt}:\n{self.text}")
            raise

    def check_gradient(self, f):
        got_value, got = silad.value_and_grad(f, self.wrt)(*self.arguments)
        self.agree(got_value, self.value, "the value")
        self.agree(flat(got), self.gradient, "the gradient")
        if self.variant in (2, 3):
            _, tangent = silad.jvp(f, self.arguments, self.tangents())
            self.agree(tangent, flat(got) @ flat(self.direction), "<v, Jw> = <J'v, w>")
        if self.variant == 4:
            other = silad.grad(self.function(not self.optimize), self.wrt)(*self.arguments)
            self.agree(flat(other), flat(got), "optimized against not")

    def check_sharing(self, f):
        x, y, a, _, depth = self.arguments
        got_value, *by_numbers = f(x, y, a.copy(), by_buffer := np.zeros_like(a), depth)
        self.agree(got_value, self.value, "the value")
        self.agree(flat([*by_numbers, by_buffer]), self.gradient, "the gradient")

    def check_pullback(self, f):
        got_value, pullback = silad.vjp(f, *self.arguments)
        self.agree(got_value, self.value, "the value")
        for seed in (1.0, -0.5):
            adjoints = pullback(seed)
            self.agree(flat(adjoints[i] for i in self.wrt), seed * self.gradient, "the pullback")

    def check_second_order(self, f):
        derivative = silad.grad(f, self.wrt)
        if self.arguments[0] > 0:
            _, got = silad.jvp(derivative, self.arguments, self.tangents())
        else:
            try:
                _, pullback = silad.vjp(derivative, *self.arguments)
            except silad.NotDifferentiableError as error:
                if "take the outer derivative in forward mode" not in str(error):
                    raise
                return
            adjoints = pullback(tuple(direction[()] for direction in self.direction))
            got = [adjoints[index] for index in self.wrt]
        self.agree(flat(got), self.gradient, "the Hessian times a vector")
