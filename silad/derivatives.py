"""Derivatives of compiled functions, under JAX's names."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from silad.function import Function
from silad.lowering.abi.shapes import Record, Shape, field_tangent
from silad.plans.results import result_shape
from silad.plans.steps import Choice, Gradient, Pushforward, checked_argnums


def grad(f: Function, argnums: Choice = 0, has_aux: bool = False) -> Function:
    """
    The function that gives the gradient of `f`: one for a position or name, a tuple for a tuple.

    With `has_aux`, the first result of `f` is differentiated and the others come back beside the
    gradient.
    """
    recipe = Function.recipe_of(f)
    step = Gradient(recipe.argnums(argnums), with_value=False, has_aux=bool(has_aux))
    return Function(recipe.derive(step))


def value_and_grad(f: Function, argnums: Choice = 0, has_aux: bool = False) -> Function:
    """Like `grad`, for a function that gives `(value, gradient)`."""
    recipe = Function.recipe_of(f)
    step = Gradient(recipe.argnums(argnums), with_value=True, has_aux=bool(has_aux))
    return Function(recipe.derive(step))


def _directions(primals: object, tangents: object) -> dict[int, Any]:
    """The tangents that are not `None`, by the position of their argument."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("primals and tangents must be tuples or lists, with an item per argument")
    count = len(cast(Sequence[Any], primals))
    given = cast(Sequence[Any], tangents)
    if count != len(given):
        raise TypeError(f"there are {count} primals and {len(given)} tangents")
    return {index: tangent for index, tangent in enumerate(given) if tangent is not None}


def _gaps(shape: Shape) -> list[bool]:
    """For each item of a tuple, whether it lacks a tangent. Empty unless some item does."""
    if not isinstance(shape, Record) or shape.name is not None:
        return []
    gaps = [field_tangent(field) is None for field in shape.fields]
    return gaps if any(gaps) else []


def _with_nones(gaps: Sequence[bool], tangents: Sequence[Any]) -> tuple[Any, ...]:
    """Compiled code leaves out the items that have no tangent. Python has `None` for them."""
    remaining = iter(tangents)
    return tuple(None if gap else next(remaining) for gap in gaps)


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """`f(*primals)`, and its derivative along `tangents`. `None` marks a constant argument."""
    directions = _directions(primals, tangents)
    recipe = Function.recipe_of(f).derive(Pushforward(tuple(directions)))
    signature = recipe.compiled.inner
    recipe.check_count(signature, primals)
    value, tangent = recipe.call(*primals, *directions.values())
    gaps = _gaps(result_shape(signature))
    return value, _with_nones(gaps, tangent) if gaps else tangent


def vjp(f: Function, *primals: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """
    `f(*primals)`, and a function from a cotangent of that to a tuple with one for each argument.

    The pullback keeps its own tape. It may be called any number of times, whatever becomes of the
    arguments. An argument without a derivative, such as an integer, gets `None`.
    """
    value, second_sweep, signature = Function.recipe_of(f).linearize(primals, None)
    constants = [field_tangent(field) is None for field in signature.parameters]
    gaps = _gaps(result_shape(signature))

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        if gaps:
            if not isinstance(cotangent, tuple | list) or len(cast(Any, cotangent)) != len(gaps):
                raise TypeError(f"the cotangent must be a tuple of {len(gaps)} items")
            items = cast(Sequence[Any], cotangent)
            cotangent = tuple(item for item, gap in zip(items, gaps) if not gap)
        return _with_nones(constants, second_sweep(cotangent))

    return value, pullback


def hvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
    """
    The Hessian of `f` times `tangents`, by the arguments whose tangent is not `None`: one value if
    there is one such argument, or else a tuple.
    """
    directions = _directions(primals, tangents)
    argnums = checked_argnums(tuple(directions))
    first, *others = directions
    gradient = grad(f, argnums if others else first)
    recipe = Function.recipe_of(gradient).derive(Pushforward(argnums, with_value=False))
    recipe.check_count(recipe.compiled.inner, primals)
    return recipe.call(*primals, *directions.values())
