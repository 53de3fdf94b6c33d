"""
A framework sees a flat list of arrays where silad sees tuples, lists and dicts.

A *template* is such a Python value with a `Slot` in place of each of the framework's arrays.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from silad.driver import trees
from silad.lowering.abi.shapes import Array, Buffer, Record, Scalar, Shape, Variant, field_tangent
from silad.lowering.native.jit.formats import dtype_of, is_optional


@dataclass(frozen=True, eq=False)
class Slot:
    """Compared by identity, so that it stands for one array."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def zeros(self) -> trees.Numbers:
        return np.zeros(self.shape, self.dtype)


def _items(tree: Any) -> Iterator[tuple[Any, Any]] | None:
    if isinstance(tree, Mapping):
        return iter(cast(Mapping[Any, Any], tree).items())
    return enumerate(cast(Sequence[Any], tree)) if isinstance(tree, list | tuple) else None


def located(template: Any, value: Any) -> Iterator[tuple[Slot, Any]]:
    """Each slot, and what `value` has in its place. A list may have become one array there."""
    if isinstance(template, Slot):
        yield template, value
    for key, item in _items(template) or ():
        yield from located(item, value[key])


def slots(template: Any) -> list[Slot]:
    return [slot for slot, _ in located(template, template)]


def filled(template: Any, contents: Mapping[Slot, Any]) -> Any:
    return trees.map_tree(lambda leaf: contents[leaf] if isinstance(leaf, Slot) else leaf, template)


def with_slots(value: Any, slot_for: Callable[[Any], Slot | None]) -> tuple[Any, list[Any]]:
    """A template, and what its slots replace. The other leaves stay in it as constants."""
    template = trees.map_tree(lambda leaf: slot_for(leaf) or leaf, value)
    return template, [leaf for _, leaf in located(template, value)]


def from_type(shape: Shape) -> Any:
    """The template of every value of a shape, or `None` if they differ in form."""
    match shape:
        case Scalar():
            return Slot((), dtype_of(shape))
        case Buffer() if None not in shape.extents:
            return Slot(cast(tuple[int, ...], shape.extents), dtype_of(shape.element))
        case Record():
            items = [from_type(field.shape) for field in shape.fields]
            if any(item is None for item in items):
                return None
            names = (field.name for field in shape.fields)
            return tuple(items) if shape.name is None else dict(zip(names, items))
        case _:
            return None


def from_result(shape: Shape, value: Any) -> Any:
    """The template of one value that compiled code has returned."""
    if isinstance(value, np.ndarray):
        array = cast(trees.Numbers, value)
        return Slot(array.shape, array.dtype)
    match shape:
        case Scalar():
            return Slot((), dtype_of(shape))
        case Array():
            return [from_result(shape.element, item) for item in value]
        case Record(name=None):
            return tuple(from_result(f.shape, item) for f, item in zip(shape.fields, value))
        case Record():
            return {f.name: from_result(f.shape, value[f.name]) for f in shape.fields}
        case Variant() if is_optional(shape):
            return (
                None if value is None else from_result(trees.case_of(shape, value)[0].shape, value)
            )
        case Variant() if not isinstance(value, str):
            case, payload = trees.case_of(shape, value)
            return {case.name: from_result(case.shape, payload)}
        case _:
            return value


def tangent_of(shape: Shape, template: Any, tangent_slot: Callable[[Slot], Any]) -> Any:
    """The template of the tangent of a value. That of a constant is zero."""
    if isinstance(template, Slot):
        return tangent_slot(template)
    if not slots(template):
        return trees.map_tree(np.zeros_like, trees.numbers_of(shape, template))
    match shape:
        case Record():
            items = {
                key: tangent_of(field.shape, template[key], tangent_slot)
                for key, field in trees.varied_fields(shape)
            }
            return tuple(items.values()) if shape.name is None else items
        case Variant():
            case, payload = trees.case_of(shape, template)
            if not field_tangent(case):
                return case.name
            tangent = tangent_of(case.shape, payload, tangent_slot)
            return tangent if is_optional(shape) else {case.name: tangent}
        case Array():
            return [tangent_of(shape.element, item, tangent_slot) for item in template]
        case _:
            # Nested lists, which stand for one buffer.
            return [tangent_of(shape, item, tangent_slot) for item in template]


def outline(template: Any) -> Any:
    """A template with each slot's shape in its place, to compare and to show."""
    return trees.map_tree(lambda slot: f"array{slot.shape}", template)
