"""Compares derivatives with central differences of the function."""

import sys
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from silad.driver import trees
from silad.driver.own_tangents import converted, tangent_like
from silad.driver.recipe import Recipe
from silad.driver.trees import Numbers
from silad.lowering.abi.shapes import field_tangent
from silad.plans.describing import describe_parameter
from silad.plans.results import result_shape
from silad.plans.steps import Choice, Conversion, Pullback, Pushforward, chosen_parameters

MODES = ("fwd", "rev")

_SMALLEST_SCALE = 0.1
"""A number is moved in proportion to its size, or to this if it is smaller."""

_ULPS_OF_VALUE = 16
"""How far rounding is taken to have moved the function's value."""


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
    """No entry is near zero, so that a fault in any one of them shows."""
    real, imaginary = (
        random.uniform(0.5, 1, numbers.size) * random.choice((-1, 1), numbers.size)
        for _ in range(2)
    )
    return real + 1j * imaginary if np.iscomplexobj(numbers) else real


def _coarsest_precision(tree: Any) -> float:
    epsilons = (float(np.finfo(block.dtype).eps) for block in trees.blocks(tree))
    return max(epsilons, default=sys.float_info.epsilon)


class _Probe:
    """The finite difference by one argument, and the derivatives that should equal it."""

    def __init__(
        self, recipe: Recipe, arguments: tuple[Any, ...], index: int, tolerances: Tolerances
    ) -> None:
        self._recipe = recipe
        self._arguments = arguments
        self._index = index
        self._field = recipe.signature.parameters[index]
        self._input = trees.argument_numbers(index, self._field, arguments[index])
        point = trees.flatten(self._input)
        result = self._result_at(point)
        stored = trees.numbers_of(result_shape(recipe.signature), result)
        value = trees.flatten(stored)
        self._tangent = tangent_like(recipe, index, arguments[index])
        self._output = tangent_like(recipe, None, result)

        random = np.random.default_rng(index)
        sizes = np.maximum(abs(point), _SMALLEST_SCALE)
        self._direction = _random_like(random, trees.flatten(self._tangent))
        self._direction *= sizes.min(initial=1) if self._field.has_own_tangent else sizes
        self._weights = _random_like(random, trees.flatten(self._output))
        seed = trees.unflatten(self._tangent, self._direction)
        moved = converted(recipe, Conversion(index, to_stored=True), arguments[index], seed)
        direction = trees.flatten(moved)

        precision = _coarsest_precision((self._input, self._output))
        # A step near this balances a central difference's truncation against its rounding.
        balance = precision ** (1 / 3)
        step = tolerances.eps or balance / 4
        after = trees.flatten(self._value_at(point + step * direction))
        before = trees.flatten(self._value_at(point - step * direction))
        if not after.shape == before.shape == value.shape:
            raise AssertionError(f"the result of {recipe.target.title} changes size at this point")
        difference = trees.unflatten(stored, (after - before) / (2 * step))
        self._difference = trees.flatten(converted(recipe, Conversion(None), result, difference))

        rounding = _ULPS_OF_VALUE * precision * float(np.max(abs(value), initial=0))
        self._atol = rounding / step if tolerances.atol is None else tolerances.atol
        self._rtol = 2 * balance if tolerances.rtol is None else tolerances.rtol

    def _value_at(self, point: Numbers) -> Any:
        return trees.numbers_of(result_shape(self._recipe.signature), self._result_at(point))

    def _result_at(self, point: Numbers) -> Any:
        arguments = list(deepcopy(self._arguments))
        numbers = trees.unflatten(self._input, point.copy())
        arguments[self._index] = trees.with_numbers(
            self._field.shape, arguments[self._index], numbers
        )
        return self._recipe.call(*arguments)

    def derived(self, mode: str) -> tuple[Recipe, tuple[Any, ...]]:
        """The derivative in one mode, and its arguments."""
        if mode == "fwd":
            step = Pushforward(self._index, with_value=False)
            seed = trees.unflatten(self._tangent, self._direction)
        else:
            step, seed = Pullback(self._index), trees.unflatten(self._output, self._weights)
        return self._recipe.derive(step), (*self._arguments, seed)

    def compare(self, mode: str) -> Comparison:
        recipe, arguments = self.derived(mode)
        got, want = trees.flatten(recipe.call(*arguments)), self._difference
        scale, atol = float(np.max(abs(want), initial=0)), self._atol
        if mode == "rev":
            # Compares two sums: gradient · direction, and weights · difference.
            scale, atol = float(abs(want).sum()), atol * want.size
            got, want = np.vdot(got, self._direction).real, np.vdot(self._weights, want).real
        # So that there is a worst entry even if there are no numbers.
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
    argnums: Choice | None,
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
    chosen = chosen_parameters(recipe.argnums(argnums), len(fields), recipe.target.title)
    # Says, with a position, if an argument or the result has no derivative.
    _ = recipe.derive(Pullback(chosen)).signature
    for index in chosen:
        probe = _Probe(recipe, arguments, index, tolerances)
        for mode in modes:
            yield probe.compare(mode)
            if order > 1:
                yield from comparisons(*probe.derived(mode), chosen, order - 1, modes, tolerances)
