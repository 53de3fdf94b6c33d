"""
Whole Jacobians and Hessians.

Their size depends on the arguments, so Python runs over the basis vectors. The derivatives that it
calls are composed in IR.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from silad.driver import trees
from silad.driver.own_tangents import tangent_like
from silad.driver.recipe import Recipe
from silad.driver.trees import Numbers
from silad.function import Function
from silad.lowering.abi.shapes import Scalar, field_tangent, tangent_shape
from silad.plans.results import result_shape
from silad.plans.steps import Argnums, Choice, Pullback, Pushforward, Sweeps, chosen_parameters

MAX_WIDTH = 8
"""Directions in one forward sweep. Code grows with this, and the primal's share shrinks."""


@dataclass(frozen=True)
class _Axis:
    """One differentiation, at given arguments."""

    forward: bool
    argnums: tuple[int, ...]

    model: tuple[Any, ...]
    """A tangent for each of `argnums`, of which only the structure counts."""


class _Order(NamedTuple):
    """One differentiation, as it was asked for."""

    forward: bool
    argnums: Argnums


def _basis(model: Any, index: int) -> Any:
    """A tangent like `model` that is one at `index` and zero elsewhere: all zero past the end."""
    return trees.unflatten(model, (np.arange(trees.size(model)) == index).astype(float))


def _stack(rows: Sequence[Numbers], extents: Sequence[int]) -> Numbers:
    return np.stack(rows) if rows else np.zeros(extents)


def _columns(recipe: Recipe, arguments: tuple[Any, ...], axis: _Axis) -> tuple[Any, Numbers]:
    count = trees.size(axis.model)
    width = max(1, min(count, MAX_WIDTH))
    if width > 1 and not recipe.derive(Pushforward(axis.argnums, width)).is_differentiable:
        # Some registered derivatives take one direction at a time.
        width = 1
    sweep = recipe.derive(Pushforward(axis.argnums, width))
    if count > width and sweep.compiled.has_effects:
        # The rows come from one run, so each effect happens once.
        if recipe.derive(Sweeps(axis.argnums)).is_differentiable:
            return _rows(recipe, arguments, axis)
        sweep.require_repeatable("this Jacobian")
    call = sweep.call
    tangents: list[Any] = []
    for first in range(0, max(1, count), width):
        seeds = (seed for i in range(first, first + width) for seed in _basis(axis.model, i))
        tangents += call(*arguments, *seeds)[1:]
    columns = np.stack([*map(trees.flatten, tangents)], axis=1)
    # The last sweep may have had directions to spare.
    return tangents[0], columns[:, :count]


def _rows(recipe: Recipe, arguments: tuple[Any, ...], axis: _Axis) -> tuple[Any, Numbers]:
    value, pullback, _ = recipe.linearize(arguments, axis.argnums)
    output = tangent_like(recipe, None, value)
    rows = [trees.flatten(pullback(_basis(output, i))) for i in range(trees.size(output))]
    return output, _stack(rows, (0, trees.size(axis.model)))


def _matrix(recipe: Recipe, arguments: tuple[Any, ...], axis: _Axis) -> tuple[Any, Numbers]:
    """A tangent of the result, for its structure, and the Jacobian with a row for each number."""
    if axis.forward:
        return _columns(recipe, arguments, axis)
    return _rows(recipe, arguments, axis)


def _tensor(
    recipe: Recipe, arguments: tuple[Any, ...], output: Any, axes: Sequence[_Axis]
) -> Numbers:
    """The derivatives of the numbers of `output`, with one more dimension for each axis."""
    axis, *outer = axes
    if not outer:
        return _matrix(recipe, arguments, axis)[1]
    sizes = [trees.size(output), *(trees.size(each.model) for each in axes)]
    if sizes[1 if axis.forward else 0] > 1:
        recipe.require_repeatable("this derivative")
    if axis.forward:
        inner = recipe.derive(Pushforward(axis.argnums, with_value=False))
        seeds = (_basis(axis.model, i) for i in range(sizes[1]))
        slices = [_tensor(inner, (*arguments, *seed), output, outer) for seed in seeds]
        return np.stack(slices, axis=1) if slices else np.zeros(sizes)
    inner = recipe.derive(Pullback(axis.argnums))
    seeds = (_basis(output, i) for i in range(sizes[0]))
    return _stack([_tensor(inner, (*arguments, seed), axis.model, outer) for seed in seeds], sizes)


def _arrange(models: Sequence[Any], numbers: Numbers) -> Any:
    """Nests the models, outermost first. Each block has the extents of all of them."""
    if not models:
        return trees.plain(numbers.copy())
    axis = numbers.ndim - len(models)
    return trees.split(models[0], numbers, lambda part: _arrange(models[1:], part), axis)


def _refuse_complex(model: Any) -> None:
    if any(map(np.iscomplexobj, trees.blocks(model))):
        raise TypeError("a Jacobian is of real numbers by real numbers; use jvp or vjp")


@dataclass(frozen=True)
class Jacobian:
    """Called as the function that it is derived from."""

    _recipe: Recipe

    _orders: tuple[_Order, ...]
    """Innermost first."""

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        recipe = self._recipe
        if named:
            arguments = recipe.parameter_names.in_order(arguments, named)
        recipe.check_count(recipe.signature, arguments)
        axes = [self._axis(forward, argnums, arguments) for forward, argnums in self._orders]
        if len(axes) == 1:
            output, numbers = _matrix(recipe, arguments, axes[0])
        else:
            output = self._output(arguments)
            numbers = _tensor(recipe, arguments, output, axes)
        _refuse_complex(output)
        inputs = [
            axis.model[0] if isinstance(argnums, int) else axis.model
            for axis, (_, argnums) in zip(axes, self._orders)
        ]
        return _arrange([output, *inputs], numbers)

    def _axis(self, forward: bool, argnums: Argnums, arguments: Sequence[Any]) -> _Axis:
        recipe = self._recipe
        fields = recipe.signature.parameters
        chosen = chosen_parameters(argnums, len(fields), recipe.target.title)
        if not all(field_tangent(fields[index]) for index in chosen):
            self._let_compiler_refuse(chosen)
        model = tuple(tangent_like(recipe, index, arguments[index]) for index in chosen)
        _refuse_complex(model)
        return _Axis(forward, chosen, model)

    def _output(self, arguments: tuple[Any, ...]) -> Any:
        shape = result_shape(self._recipe.signature)
        if tangent_shape(shape) is None:
            self._let_compiler_refuse(self._orders[0].argnums)
        value = 0.0 if isinstance(shape, Scalar) else self._recipe.call(*deepcopy(arguments))
        return tangent_like(self._recipe, None, value)

    def _let_compiler_refuse(self, argnums: Argnums) -> None:
        """Raises the compiler's error for a missing derivative, which has a position."""
        _ = self._recipe.derive(Pullback(argnums)).signature

    def __repr__(self) -> str:
        name = self._recipe.target.title
        for forward, _ in self._orders:
            name = f"{'jacfwd' if forward else 'jacrev'}({name})"
        return f"<silad {name}>"

    @staticmethod
    def of(f: Function | Jacobian, argnums: Choice, *, forward: bool) -> Jacobian:
        inner = f if isinstance(f, Jacobian) else Jacobian(Function.recipe_of(f), ())
        order = _Order(forward, inner._recipe.argnums(argnums))
        return Jacobian(inner._recipe, (*inner._orders, order))


def jacfwd(f: Function | Jacobian, argnums: Choice = 0) -> Jacobian:
    """The function that gives the Jacobian of `f`, a few columns to each forward sweep."""
    return Jacobian.of(f, argnums, forward=True)


def jacrev(f: Function | Jacobian, argnums: Choice = 0) -> Jacobian:
    """The function that gives the Jacobian of `f`: one run of `f`, and a pullback for each row."""
    return Jacobian.of(f, argnums, forward=False)


def hessian(f: Function | Jacobian, argnums: Choice = 0) -> Jacobian:
    """`jacfwd(jacrev(f))`."""
    return jacfwd(jacrev(f, argnums), argnums)
