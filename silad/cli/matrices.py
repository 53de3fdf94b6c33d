"""`--jacobian` and `--hessian`, for the commands that take them."""

from collections.abc import Iterator
from typing import Any

from silad.driver.recipe import Recipe
from silad.lowering.abi.numbers import fixed_count
from silad.lowering.abi.shapes import Record, Shape, Signature, tangent_shape
from silad.plans.results import result_shape, tuple_of
from silad.plans.steps import Jacobian


def check_mode(kind: str, mode: str | None) -> None:
    if mode is not None and kind != "jacobian":
        raise ValueError("--mode has a meaning only with --jacobian")


def _has_few_inputs(signature: Signature, argnums: tuple[int, ...]) -> bool:
    chosen = tuple_of(*(signature.parameters[index].shape for index in argnums))
    inputs, outputs = (
        fixed_count(tangent_shape(shape) or tuple_of())
        for shape in (chosen, result_shape(signature))
    )
    return inputs is not None and inputs <= (1 if outputs is None else outputs)


def matrix_recipe(recipe: Recipe, argnums: tuple[int, ...], kind: str, mode: str | None) -> Recipe:
    if kind == "hessian":
        slopes = recipe.derive(Jacobian(argnums, forward=False))
        return slopes.derive(Jacobian(argnums, forward=True))
    forward = _has_few_inputs(recipe.signature, argnums) if mode is None else mode == "fwd"
    return recipe.derive(Jacobian(argnums, forward))


def _labelled(shape: Shape, value: Any, label: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(shape, Record):
        yield label.lstrip(" ."), value
        return
    for index, field in enumerate(shape.fields):
        if shape.name is not None:
            yield from _labelled(field.shape, value[field.name], f"{label}.{field.name}")
        else:
            step = f"[{index}]" if field.name is None else f" d/d{field.name}"
            yield from _labelled(field.shape, value[index], label + step)


def labelled_blocks(matrix: Recipe, value: Any) -> Iterator[tuple[str, Any]]:
    """Such as `d/dx`, or `[1] d/dx d/dline.slope` for the second of several results."""
    return _labelled(result_shape(matrix.signature), value, "")
