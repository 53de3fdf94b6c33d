"""
One JAX primitive, which calls a `FlatFunction` on the host.

Its derivatives are the same primitive with another function, so they compose to any order.
"""

# Much of JAX is untyped.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false
# pyright: reportUnknownArgumentType=false

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import ShapedArray, Tracer
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ad_dialect.errors import TrapError
from silad.driver.recipe import Recipe
from silad.driver.trees import Numbers, map_tree
from silad.frameworks import templates
from silad.frameworks.flat import FlatDerivative, FlatFunction, ordered_arguments
from silad.frameworks.templates import Slot
from silad.plans.results import result_shape

CALL = Primitive("silad")
"""
Its parameters are the `function`; the `batch`, extents that lead those of every operand and result;
and `linear`, the `FlatDerivative` whose pushforward the function is, if it is one.
"""

CALL.multiple_results = True

Batch = tuple[int, ...]


def _result_types(function: FlatFunction, batch: Batch) -> list[jax.ShapeDtypeStruct]:
    # Unless JAX is set to 64 bits, it narrows every array.
    narrowed = jax.dtypes.canonicalize_dtype
    return [jax.ShapeDtypeStruct(batch + s.shape, narrowed(s.dtype)) for s in function.outputs]


def _run(
    function: FlatFunction, batch: Batch, types: Sequence[jax.ShapeDtypeStruct], *operands: Any
) -> list[Numbers]:
    arrays = [np.asarray(operand) for operand in operands]
    results: list[Numbers] = [np.empty(type.shape, type.dtype) for type in types]
    for index in np.ndindex(batch):
        for result, part in zip(results, function([array[index] for array in arrays])):
            result[index] = part
            if result.dtype.kind in "iu" and not np.array_equal(result[index], part):
                raise OverflowError(f"a result of {function} needs jax_enable_x64")
    return results


@CALL.def_impl
def _eager(*operands: Any, function: FlatFunction, batch: Batch, linear: object) -> list[jax.Array]:
    return [*map(jnp.asarray, _run(function, batch, _result_types(function, batch), *operands))]


@CALL.def_abstract_eval
def _abstract(*operands: Any, function: FlatFunction, batch: Batch, linear: object) -> list[Any]:
    return [ShapedArray(t.shape, t.dtype) for t in _result_types(function, batch)]


def _callback(*operands: Any, function: FlatFunction, batch: Batch, linear: object) -> Any:
    # Compiling now gives an error its own class, which it would lose on its way through XLA.
    _ = function.recipe.call
    types = _result_types(function, batch)
    return jax.pure_callback(partial(_run, function, batch, types), types, *operands)


def _jvp(
    primals: Sequence[Any],
    tangents: Sequence[Any],
    *,
    function: FlatFunction,
    batch: Batch,
    linear: FlatDerivative | None,
) -> tuple[Sequence[Any], Sequence[Any]]:
    values = CALL.bind(*primals, function=function, batch=batch, linear=linear)
    results: list[Any] = [ad.Zero(jax.typeof(value).to_tangent_aval()) for value in values]
    varied = {index for index, tangent in enumerate(tangents) if type(tangent) is not ad.Zero}
    derivative = FlatDerivative(function, varied)
    if not derivative.is_zero:
        operands = (*primals, *(tangents[index] for index in derivative.inputs))
        found = CALL.bind(
            *operands, function=derivative.pushforward, batch=batch, linear=derivative
        )
        for index, tangent in zip(derivative.outputs, found):
            results[index] = tangent
    return values, results


def _transpose(
    cotangents: Sequence[Any],
    *operands: Any,
    function: FlatFunction,
    batch: Batch,
    linear: FlatDerivative | None,
) -> list[Any]:
    if linear is None:
        raise TypeError(f"{function} is not known to be linear")
    count = len(linear.function.inputs)
    # silad's adjoint of a complex number is the conjugate of JAX's.
    seeds = [jnp.conj(ad.instantiate_zeros(cotangent)) for cotangent in cotangents]
    found = CALL.bind(*operands[:count], *seeds, function=linear.pullback, batch=batch, linear=None)
    gradients = [
        jnp.conj(gradient) if ad.is_undefined_primal(operand) else None
        for operand, gradient in zip(operands[count:], found)
    ]
    return [None] * count + gradients


def _batched(
    operands: Sequence[Any],
    axes: Sequence[int | None],
    *,
    function: FlatFunction,
    batch: Batch,
    linear: FlatDerivative | None,
) -> tuple[Sequence[Any], list[int]]:
    size = next(operand.shape[axis] for operand, axis in zip(operands, axes) if axis is not None)
    leading = [
        jnp.broadcast_to(x, (size, *jnp.shape(x))) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(operands, axes)
    ]
    results = CALL.bind(*leading, function=function, batch=(size, *batch), linear=linear)
    return results, [0] * len(results)


mlir.register_lowering(CALL, mlir.lower_fun(_callback, multiple_results=True), cacheable=False)
ad.primitive_jvps[CALL] = _jvp
ad.primitive_transposes[CALL] = _transpose
batching.primitive_batchers[CALL] = _batched


def _slot_for(leaf: Any) -> Slot | None:
    return Slot(leaf.shape, leaf.dtype) if isinstance(leaf, jax.Array) else None


def _stand_in(array: Any, integer: int) -> Numbers:
    """The array's contents if they are known. Else numbers that few functions would refuse."""
    known = array.to_concrete_value() if isinstance(array, Tracer) else array
    if known is not None:
        return np.asarray(known)
    if jnp.issubdtype(array.dtype, jnp.inexact):
        return np.random.default_rng(0).uniform(0.25, 0.75, array.shape).astype(array.dtype)
    return np.full(array.shape, integer, array.dtype)


def _result_of_trial(recipe: Recipe, arguments: Any, arrays: Sequence[Any]) -> Any:
    failure = None
    # An integer may be an index, or a count.
    for integer in (1, 0):
        contents = {s: _stand_in(a, integer) for s, a in zip(templates.slots(arguments), arrays)}
        try:
            value = recipe.call(*templates.filled(arguments, contents))
        except TrapError as error:
            failure = error
        else:
            return templates.from_result(result_shape(recipe.signature), value)
    raise TrapError(
        f"{failure}\nnote: {recipe.target.title} was run to find the shapes of its results, on "
        "made-up numbers where JAX had none; give to_jax its result_shapes to avoid that"
    )


def jax_function(recipe: Recipe, result_shapes: Any) -> Callable[..., Any]:
    def call(*positional: Any, **named: Any) -> Any:
        given = ordered_arguments(recipe, positional, named)
        arguments, arrays = templates.with_slots(given, _slot_for)
        result = templates.from_type(result_shape(recipe.signature))
        is_fixed = result is not None
        if not is_fixed and result_shapes is not None:
            shapes = result_shapes(*given) if callable(result_shapes) else result_shapes
            result = map_tree(lambda type: Slot(tuple(type.shape), np.dtype(type.dtype)), shapes)
        elif not is_fixed:
            result = _result_of_trial(recipe, arguments, arrays)
        function = FlatFunction(recipe, arguments, result, checks_form=not is_fixed)
        outputs = CALL.bind(*arrays, function=function, batch=(), linear=None)
        return templates.filled(result, dict(zip(function.outputs, outputs)))

    call.__name__ = call.__qualname__ = recipe.target.title
    return call
