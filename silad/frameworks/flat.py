"""A compiled function, and its derivatives of any order, from a list of arrays to another."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from silad.driver.recipe import Recipe
from silad.driver.trees import Numbers
from silad.frameworks import templates
from silad.frameworks.templates import Slot
from silad.lowering.abi.shapes import Shape, field_tangent, tangent_shape
from silad.plans.describing import describe_parameter
from silad.plans.results import result_shape
from silad.plans.steps import Pullback, Pushforward


def ordered_arguments(
    recipe: Recipe, arguments: tuple[Any, ...], named: dict[str, Any]
) -> tuple[Any, ...]:
    """Refuses a call that a framework could not follow."""
    if named:
        arguments = recipe.parameter_names.in_order(arguments, named)
    recipe.check_count(recipe.signature, arguments)
    for index in sorted(recipe.compiled.written):
        parameter = describe_parameter(index, recipe.signature.parameters[index])
        raise TypeError(
            f"{recipe.target.name} may write to {parameter}, which JAX and PyTorch would not see; "
            "return the new contents instead"
        )
    return arguments


def _arrays(template: Any, value: Any, name: str) -> list[Numbers]:
    """The arrays that a result has in the slots of its template."""
    try:
        found = [(s, np.asarray(item, s.dtype)) for s, item in templates.located(template, value)]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"the result of {name} does not have the expected form") from None
    for slot, array in found:
        if array.shape != slot.shape:
            raise ValueError(f"{name} gave an array of shape {array.shape}, not {slot.shape}")
    return [array for _, array in found]


class TangentSlots(NamedTuple):
    """A template of tangents, and for each of its slots the position of the array that it is of."""

    template: Any
    positions: tuple[int, ...]


def _tangents(
    shapes: Sequence[Shape], values: Sequence[Any], arrays: Sequence[Slot], varied: Collection[int]
) -> TangentSlots:
    positions = {slot: position for position, slot in enumerate(arrays)}
    made: dict[Slot, int] = {}

    def tangent_slot(slot: Slot) -> Slot | Numbers:
        if positions[slot] not in varied:
            return slot.zeros()
        tangent = Slot(slot.shape, slot.dtype)
        made[tangent] = positions[slot]
        return tangent

    template = tuple(templates.tangent_of(*pair, tangent_slot) for pair in zip(shapes, values))
    return TangentSlots(template, tuple(made[slot] for slot in templates.slots(template)))


@dataclass(frozen=True, eq=False)
class FlatFunction:
    recipe: Recipe

    arguments: tuple[Any, ...]
    """A template for each parameter."""

    result: Any
    """A template, too."""

    checks_form: bool = False
    """Whether a result may differ from its template in more than the extents of arrays."""

    @cached_property
    def inputs(self) -> list[Slot]:
        return templates.slots(self.arguments)

    @cached_property
    def outputs(self) -> list[Slot]:
        return templates.slots(self.result)

    def __call__(self, arrays: Sequence[Any]) -> list[Numbers]:
        arguments = templates.filled(self.arguments, dict(zip(self.inputs, arrays)))
        return self.output_arrays(self.recipe.call(*arguments))

    def output_arrays(self, value: Any) -> list[Numbers]:
        name = self.recipe.target.title
        if self.checks_form:
            found = templates.from_result(result_shape(self.recipe.signature), value)
            if templates.outline(found) != templates.outline(self.result):
                raise ValueError(
                    f"{name} gave a result of the form {templates.outline(found)}, and "
                    f"{templates.outline(self.result)} was expected. Under `jit` and `vmap` the "
                    "form must not depend on the numbers in arrays, unless to_jax is told it"
                )
        return _arrays(self.result, value, name)

    def __repr__(self) -> str:
        return self.recipe.target.title


class FlatDerivative:
    """
    Of a function by some of its input arrays. It takes tangents of the inputs at `inputs` to those
    of the outputs at `outputs`; the others have none.
    """

    def __init__(self, function: FlatFunction, varied: Collection[int]) -> None:
        self.function = function
        self.argnums = varied_arguments(function.recipe, function.arguments, varied)
        signature = function.recipe.signature
        shapes = [signature.parameters[index].shape for index in self.argnums]
        values = [function.arguments[index] for index in self.argnums]
        self._tangents, self.inputs = _tangents(shapes, values, function.inputs, varied)
        self._cotangent, self.outputs = (), ()
        if tangent_shape(shape := result_shape(signature)):
            every = range(len(function.outputs))
            self._cotangent, self.outputs = _tangents(
                [shape], [function.result], function.outputs, every
            )

    @property
    def is_zero(self) -> bool:
        return not (self.inputs and self.outputs)

    @cached_property
    def pushforward(self) -> FlatFunction:
        """From the function's inputs and their tangents, to the tangents of its outputs."""
        self.function.recipe.require_repeatable("this derivative")
        recipe = self.function.recipe.derive(Pushforward(self.argnums, with_value=False))
        return FlatFunction(recipe, (*self.function.arguments, *self._tangents), *self._cotangent)

    @cached_property
    def pullback(self) -> FlatFunction:
        """From the function's inputs and the cotangents of its outputs, to those of its inputs."""
        self.function.recipe.require_repeatable("this derivative")
        recipe = self.function.recipe.derive(Pullback(self.argnums))
        return FlatFunction(recipe, (*self.function.arguments, *self._cotangent), self._tangents)

    def from_tape(
        self, second_sweep: Callable[[Any], Any], cotangents: Sequence[Any]
    ) -> list[Numbers]:
        """What `pullback` gives, without running the function again."""
        seeds = dict(zip(templates.slots(self._cotangent), cotangents))
        gradient = second_sweep(*templates.filled(self._cotangent, seeds))
        return _arrays(self._tangents, gradient, self.function.recipe.target.title)


def varied_arguments(
    recipe: Recipe, arguments: Sequence[Any], varied: Collection[int]
) -> tuple[int, ...]:
    """The parameters that have a tangent, and hold one of the `varied` input arrays."""
    inputs = templates.slots(arguments)
    chosen = {inputs[position] for position in varied}
    return tuple(
        index
        for index, (field, argument) in enumerate(zip(recipe.signature.parameters, arguments))
        if field_tangent(field) and not chosen.isdisjoint(templates.slots(argument))
    )
