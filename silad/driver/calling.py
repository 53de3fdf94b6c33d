"""What Python does around a call of compiled code, where some function needs it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from silad.driver.compiled import Compiled
from silad.lowering.abi.shapes import Buffer, Signature
from silad.lowering.native.jit.formats import dtype_of
from silad.plans.describing import describe_parameter
from silad.plans.steps import Gradient, chosen_parameters

Call = Callable[..., Any]


def check_count(name: str, signature: Signature, arguments: Sequence[Any]) -> None:
    """For code that takes more than the user's arguments, whose own count would mislead."""
    if (count := len(signature.parameters)) != len(arguments):
        noun = "argument" if count == 1 else "arguments"
        raise TypeError(f"{name} takes {count} {noun}, not {len(arguments)}")


def _lent_array(argument: Any) -> Any:
    """A `memoryview`, or an array of another library, lends its memory too. A list does not."""
    try:
        return None if isinstance(argument, list | tuple) else np.asarray(argument)
    except ValueError:
        # The call will say what is wrong with it.
        return None


def refuse_overlaps(name: str, compiled: Compiled, arguments: Sequence[Any]) -> None:
    if not compiled.written:
        return
    fields = compiled.original.parameters
    buffers = {
        index: array
        for index, (field, argument) in enumerate(zip(fields, arguments))
        if isinstance(field.shape, Buffer) and (array := _lent_array(argument)) is not None
    }
    for written in compiled.written & buffers.keys():
        for other, array in buffers.items():
            if other != written and np.shares_memory(buffers[written], array):
                raise ValueError(
                    f"{name}: {describe_parameter(written, fields[written])} may be written to, "
                    f"and overlaps {describe_parameter(other, fields[other])}; pass a copy of one"
                )


def without_overlaps(call: Call, name: str, compiled: Compiled) -> Call:
    def checked(*arguments: Any) -> Any:
        refuse_overlaps(name, compiled, arguments)
        return call(*arguments)

    return checked


def _has_nan(result: Any) -> bool:
    kind = result.__class__
    if kind is tuple or kind is list:
        return any(map(_has_nan, result))
    if kind is dict:
        return any(map(_has_nan, result.values()))
    if kind is np.ndarray:
        # `argmax` finds a NaN if there is one, and needs no temporary array.
        result = result.item(result.argmax()) if result.size else 0
    # Only a NaN differs from itself.
    return result != result


def confirmed(speculative: Call, compile_guarded: Callable[[], Call]) -> Call:
    """Speculative code is right or NaN. After its first NaN, only the guarded code runs."""
    guarded: Call | None = None

    def call(*arguments: Any) -> Any:
        nonlocal guarded
        if guarded is None:
            if not _has_nan(result := speculative(*arguments)):
                return result
            guarded = compile_guarded()
        return guarded(*arguments)

    return call


def _extents(argument: Any) -> tuple[int, ...]:
    try:
        return np.shape(argument)
    except ValueError:
        # The call will say what is wrong with it.
        return ()


def with_gradient_arrays(call: Call, name: str, signature: Signature, step: Gradient) -> Call:
    """Passes an array for the gradient of each memref, and puts it where the result has a gap."""
    chosen = chosen_parameters(step.argnums, len(signature.parameters), name)
    arrays = [
        (position, index, dtype_of(shape.element))
        for position, index in enumerate(chosen)
        if isinstance(shape := signature.parameters[index].shape, Buffer) and shape.kind == "memref"
    ]
    if not arrays:
        return call
    is_single = isinstance(step.argnums, int)

    def filled(gradient: Any, made: Sequence[Any]) -> Any:
        if is_single:
            return made[0]
        parts = list(gradient)
        for (position, _, _), array in zip(arrays, made):
            parts[position] = array
        return tuple(parts)

    def gradient(*arguments: Any) -> Any:
        check_count(name, signature, arguments)
        made = [np.empty(_extents(arguments[index]), dtype) for _, index, dtype in arrays]
        result = call(*arguments, *made)
        if step.with_value:
            return result[0], filled(result[1], made)
        return (filled(result[0], made), result[1]) if step.has_aux else filled(result, made)

    return gradient
