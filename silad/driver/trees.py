"""
Tangents as Python holds them: floats and arrays, nested in tuples, lists and dicts.

`None` and strings stand for the cases of optionals and enums that hold no numbers.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from silad.lowering.abi.shapes import (
    Array,
    Buffer,
    Field,
    Record,
    Scalar,
    Shape,
    Variant,
    field_tangent,
)
from silad.lowering.native.jit.formats import dtype_of, is_optional
from silad.plans.describing import describe_parameter, spell_shape

Numbers = NDArray[Any]


def map_tree(change: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, Mapping):
        return {key: map_tree(change, item) for key, item in cast(Mapping[str, Any], tree).items()}
    if isinstance(tree, list | tuple):
        items = [map_tree(change, item) for item in cast(Iterable[Any], tree)]
        return items if isinstance(tree, list) else tuple(items)
    return tree if tree is None or isinstance(tree, str) else change(tree)


def _holds_floats(block: Any) -> bool:
    """A `TangentVector` may have integers too."""
    return np.asarray(block).dtype.kind in "fc"


def blocks(tree: Any) -> list[Numbers]:
    """The floats and arrays of them in a tree, each as an array."""
    found: list[Numbers] = []
    map_tree(lambda block: found.append(np.asarray(block)), tree)
    return list(filter(_holds_floats, found))


def flatten(tree: Any) -> Numbers:
    return np.concatenate([block.ravel() for block in blocks(tree)] or [np.zeros(0)])


def size(tree: Any) -> int:
    return sum(block.size for block in blocks(tree))


def split(model: Any, numbers: Numbers, finish: Callable[[Numbers], Any], axis: int = 0) -> Any:
    """`model`, with each block replaced by its share of one axis of `numbers`, in its shape."""
    start = 0

    def share(block: Any) -> Any:
        nonlocal start
        if not _holds_floats(block):
            return block
        first, start = start, start + np.size(block)
        earlier_axes = [slice(None)] * axis
        part = numbers[(*earlier_axes, slice(first, start))]
        extents = (*numbers.shape[:axis], *np.shape(block), *numbers.shape[axis + 1 :])
        return finish(part.reshape(extents))

    return map_tree(share, model)


def plain(block: Numbers) -> Any:
    return block.item() if block.ndim == 0 else block


def unflatten(model: Any, numbers: Numbers) -> Any:
    return split(model, numbers, plain)


def varied_fields(record: Record) -> list[tuple[Any, Field]]:
    """The fields that have a tangent, and their keys in the record's Python value."""
    return [
        (index if record.name is None else field.name, field)
        for index, field in enumerate(record.fields)
        if field_tangent(field)
    ]


def case_of(shape: Variant, value: Any) -> tuple[Field, Any]:
    if is_optional(shape):
        value = {"none" if value is None else "some": value}
    elif isinstance(value, str):
        value = {value: ()}
    ((name, payload),) = value.items()
    return next(case for case in shape.cases if case.name == name), payload


def numbers_of(shape: Shape, value: Any) -> Any:
    """The floats of a value that has a tangent, arranged as that tangent is."""
    match shape:
        case Scalar():
            return np.asarray(value, dtype_of(shape))
        case Buffer() | Array(element=Scalar()):
            return numbers_of(shape.element, value)
        case Array():
            rows = [numbers_of(shape.element, item) for item in value]
            extents = {getattr(row, "shape", None) for row in rows}
            return np.stack(rows) if len(extents) == 1 and None not in extents else rows
        case Record():
            items = {
                key: numbers_of(field.shape, value[key]) for key, field in varied_fields(shape)
            }
            return tuple(items.values()) if shape.name is None else items
        case _:
            assert isinstance(shape, Variant)
            case, payload = case_of(shape, value)
            numbers = numbers_of(case.shape, payload) if field_tangent(case) else None
            if is_optional(shape):
                return numbers
            return case.name if numbers is None else {case.name: numbers}


def argument_numbers(index: int, field: Field, value: Any) -> Any:
    try:
        return numbers_of(field.shape, value)
    except (TypeError, ValueError, LookupError, AttributeError, StopIteration):
        expected = spell_shape(field.shape)
        raise TypeError(f"{describe_parameter(index, field)} is not of type {expected}") from None


def with_numbers(shape: Shape, value: Any, numbers: Any) -> Any:
    """The opposite of `numbers_of`: `value` with other floats."""
    match shape:
        case Buffer():
            # Even of rank 0, since the function may write to it.
            return np.asarray(numbers)
        case Scalar() | Array(element=Scalar()):
            return numbers
        case Array():
            return [with_numbers(shape.element, *pair) for pair in zip(value, numbers)]
        case Record():
            changed: Any = list(value) if shape.name is None else dict(value)
            for position, (key, field) in enumerate(varied_fields(shape)):
                part = numbers[position if shape.name is None else key]
                changed[key] = with_numbers(field.shape, value[key], part)
            return tuple(changed) if shape.name is None else changed
        case _:
            assert isinstance(shape, Variant)
            case, payload = case_of(shape, value)
            if not field_tangent(case):
                return value
            if is_optional(shape):
                return with_numbers(case.shape, payload, numbers)
            return {case.name: with_numbers(case.shape, payload, numbers[case.name])}
