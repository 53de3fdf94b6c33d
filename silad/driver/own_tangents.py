"""
Tangents in Python, between the form of their value and that of a Swift type's `TangentVector`.

`argnum` says which parameter of a function the value is for. None stands for its result.
"""

from typing import Any

from silad.driver import trees
from silad.driver.recipe import Recipe
from silad.plans.results import result_shape
from silad.plans.steps import Conversion


def converted(recipe: Recipe, step: Conversion, value: Any, tangent: Any) -> Any:
    signature = recipe.signature
    if step.argnum is None:
        differs = signature.result_has_own_tangent
    else:
        differs = signature.parameters[step.argnum].has_own_tangent
    return recipe.derive(step).call(value, tangent) if differs else tangent


def tangent_like(recipe: Recipe, argnum: int | None, value: Any) -> Any:
    """A tangent of which only the structure counts."""
    if argnum is None:
        numbers = trees.numbers_of(result_shape(recipe.signature), value)
    else:
        numbers = trees.argument_numbers(argnum, recipe.signature.parameters[argnum], value)
    return converted(recipe, Conversion(argnum), value, numbers)
