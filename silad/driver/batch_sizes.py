"""Says in Python's terms why the arguments of a batched function do not fit together."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ad_dialect.errors import TrapError
from silad.driver.calling import Call
from silad.lowering.abi.frame import words
from silad.lowering.abi.shapes import Array, Buffer, Record, Shape, Signature
from silad.plans.describing import describe_parameter
from silad.plans.steps import Batch


def _sizes(shape: Shape, value: Any, axis: int, path: str) -> Iterator[tuple[str, int]]:
    if isinstance(shape, Buffer):
        yield path, np.shape(value)[axis]
    elif isinstance(shape, Array):
        yield path, len(value)
    elif isinstance(shape, Record):
        for index, field in enumerate(shape.fields):
            key = index if shape.name is None else field.name
            if words([field.shape]):
                yield from _sizes(field.shape, value[key], axis, f"{path}[{key!r}]")


def explaining_sizes(call: Call, step: Batch, batched: Callable[[], Signature]) -> Call:
    """Compiled code compares the sizes, so a call that fits pays nothing here."""

    def explained(*arguments: Any) -> Any:
        try:
            return call(*arguments)
        except TrapError:
            fields = batched().parameters
            sizes = [
                found
                for index, axis in enumerate(step.axes(len(fields), ""))
                if axis is not None
                for found in _sizes(
                    fields[index].shape,
                    arguments[index],
                    axis,
                    describe_parameter(index, fields[index]),
                )
            ]
            if len({size for _, size in sizes}) < 2:
                raise
            listed = ", ".join(f"{size} for {path}" for path, size in sizes)
            raise ValueError(f"the mapped axes must have one size, but have {listed}") from None

    return explained
