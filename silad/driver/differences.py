"""Compares derivatives with central differences of the function."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from silad.driver import trees
from silad.driver.recipe import Recipe
from silad.driver.trees import Numbers
from silad.lowering.abi.shapes import field_tangent
from silad.plans.describing import describe_parameter
from silad.plans.results import result_shape
from silad.plans.steps import Pullback, Pushforward, checked_argnums, chosen_parameters

MODES = ("fwd", "rev")


@dataclass(frozen=True)
class Tolerances:
    """What is `None` follows from the precision of the numbers."""

    atol: float | None = None
    rtol: float | None = None
    eps: float | None = None


@dataclass(frozen=True)
class Comparison:
    """A derivative along one random direction. Of several numbers, the one that differs most."""

    function: str
    argument: str
    mode: str
    derivative: float
    difference: float
    agrees: bool

    def __str__(self) -> str:
        return (
            f"{self.function}, {self.argument}, {self.mode}: derivative {self.derivative:.10g}, "
            f"finite difference {self.difference:.10g}"
        )


def _random_like(random: np.random.Generator, numbers: Numbers) -> Numbers:
    """No entry is near zero, so that each has a say."""
    real, imaginary = (
        random.uniform(0.5, 1, numbers.size) * random.choice((-1, 1), numbers.size)
        for _ in range(2)
    )
    return real + 1j * imaginary if np.iscomplexobj(numbers) else real


class _Probe:
    """The finite difference by one argument, and the derivatives that should equal it."""

    def __init__(
        self, recipe: Recipe, arguments: tuple[Any, ...], index: int, tolerances: Tolerances
    ) -> None:
        self._recipe, self._arguments, self._index = recipe, arguments, index
        self._field = recipe.signature.parameters[index]
        self._input = trees.argument_numbers(index, self._field, arguments[index])
        point = trees.flatten(self._input)
        self._output = self._value_at(point)
        value = trees.flatten(self._output)
        random = np.random.default_rng(index)
        self._direction = _random_like(random, point) * np.maximum(abs(point), 0.1)
        self._weights = _random_like(random, value)
        blocks = trees.blocks((self._input, self._output))
        precision = max((float(np.finfo(block.dtype).eps) for block in blocks), default=2.0**-52)
        step = tolerances.eps or precision ** (1 / 3) / 4
        after, before = (
            trees.flatten(self._value_at(point + sign * step * self._direction)) for sign in (1, -1)
        )
        if not after.shape == before.shape == value.shape:
            raise AssertionError(f"the result of {recipe.target.title} changes size at this point")
        self._difference = (after - before) / (2 * step)
        noise = 16 * precision * float(np.max(abs(value), initial=0)) / step
        self._atol = noise if tolerances.atol is None else tolerances.atol
        self._rtol = precision ** (1 / 3) * 2 if tolerances.rtol is None else tolerances.rtol

    def _value_at(self, point: Numbers) -> Any:
        arguments = list(deepcopy(self._arguments))
        numbers = trees.unflatten(self._input, point.copy())
        arguments[self._index] = trees.with_numbers(
            self._field.shape, arguments[self._index], numbers
        )
        return trees.numbers_of(result_shape(self._recipe.signature), self._recipe.call(*arguments))

    def derived(self, mode: str) -> tuple[Recipe, tuple[Any, ...]]:
        """The derivative in one mode, and its arguments."""
        if mode == "fwd":
            step = Pushforward(self._index, with_value=False)
            seed = trees.unflatten(self._input, self._direction)
        else:
            step, seed = Pullback(self._index), trees.unflatten(self._output, self._weights)
        return self._recipe.derive(step), (*self._arguments, seed)

    def compare(self, mode: str) -> Comparison:
        recipe, arguments = self.derived(mode)
        got, want = trees.flatten(recipe.call(*arguments)), self._difference
        scale, atol = float(np.max(abs(want), initial=0)), self._atol
        if mode == "rev":
            scale, atol = float(abs(want).sum()), atol * want.size
            got, want = np.vdot(got, self._direction).real, np.vdot(self._weights, want).real
        got, want = np.append(got, 0), np.append(want, 0)
        worst = np.argmax(abs(got - want))
        return Comparison(
            self._recipe.target.title,
            describe_parameter(self._index, self._field),
            mode,
            float(got[worst].real),
            float(want[worst].real),
            agrees=bool(abs(got[worst] - want[worst]) <= atol + self._rtol * scale),
        )


def comparisons(
    recipe: Recipe,
    arguments: tuple[Any, ...],
    argnums: int | Sequence[int] | None,
    order: int,
    modes: Sequence[str],
    tolerances: Tolerances,
) -> Iterator[Comparison]:
    if order < 1 or not modes or not set(modes) <= set(MODES):
        raise ValueError(f"order must be at least 1, and modes some of {MODES}")
    fields = recipe.signature.parameters
    recipe.check_count(recipe.signature, arguments)
    if argnums is None:
        argnums = [index for index, field in enumerate(fields) if field_tangent(field)] or 0
    chosen = chosen_parameters(checked_argnums(argnums), len(fields), recipe.target.title)
    # Says, with a position, if an argument or the result has no derivative.
    _ = recipe.derive(Pullback(chosen)).signature
    for index in chosen:
        probe = _Probe(recipe, arguments, index, tolerances)
        for mode in modes:
            yield probe.compare(mode)
            if order > 1:
                yield from comparisons(*probe.derived(mode), chosen, order - 1, modes, tolerances)
