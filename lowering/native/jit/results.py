"""From the words of a frame, or of an array's element, to Python values that own their data."""

import ctypes
import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silad.lowering.abi import frame as frames
from silad.lowering.abi.records import Object
from silad.lowering.abi.shapes import (
    Array,
    Buffer,
    Field,
    Opaque,
    Record,
    Scalar,
    Shape,
    Text,
    Variant,
)
from silad.lowering.native.jit.context import string_at
from silad.lowering.native.jit.formats import Handle, dtype_of, element_format, is_optional
from silad.lowering.native.jit.loans import Loan

Decoder = Callable[[tuple[Any, ...]], Any]

_Anywhere = ctypes.c_char * (1 << 46)
"""A view of the bytes from some address on, longer than any allocation."""
_LENGTH_AND_PAYLOAD = Struct(f"={Object.LENGTH.offset}xqq")


def _memory(address: int) -> Any:
    return _Anywhere.from_address(address)


def _copied(address: int, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    if not count:
        return np.empty(0, dtype)
    return np.frombuffer(_memory(address), dtype, count).copy()


def _contents(object: int) -> tuple[int, int]:
    return _LENGTH_AND_PAYLOAD.unpack_from(_memory(object)) if object else (0, 0)


def _in_turn(fields: Sequence[Field], start: int) -> list[Decoder]:
    decoders: list[Decoder] = []
    for field in fields:
        decoders.append(decoder(field.shape, start))
        start += len(frames.words([field.shape], as_result=True))
    return decoders


def _record(shape: Record, start: int) -> Decoder:
    parts = _in_turn(shape.fields, start)
    if shape.name is not None:
        named = list(zip((field.name for field in shape.fields), parts))
        return lambda words: {name: part(words) for name, part in named}
    if all(
        isinstance(f.shape, Scalar) and not frames.part_of_complex(f.shape) for f in shape.fields
    ):
        return itemgetter(slice(start, start + len(parts)))
    if len(parts) == 2:
        first, second = parts
        return lambda words: (first(words), second(words))
    return lambda words: tuple([part(words) for part in parts])


def _variant(shape: Variant, start: int) -> Decoder:
    parts, optional = _in_turn(shape.cases, start + 1), is_optional(shape)

    def decode(words: tuple[Any, ...]) -> Any:
        tag: int = words[start]
        case, payload = shape.cases[tag], parts[tag](words)
        if optional:
            return payload if case.name == "some" else None
        return case.name if case.shape == Record(()) else {case.name: payload}

    return decode


def _nested_numbers(shape: Shape) -> tuple[int, Scalar] | None:
    """How deeply arrays are nested around plain numbers, and those numbers' type."""
    depth = 0
    while isinstance(shape, Array):
        depth, shape = depth + 1, shape.element
    return (depth, shape) if isinstance(shape, Scalar) else None


def _array(shape: Array, start: int) -> Decoder:
    if isinstance(shape.element, Scalar):
        dtype = dtype_of(shape.element)

        def numbers(words: tuple[Any, ...]) -> NDArray[Any]:
            length, payload = _contents(words[start])
            return _copied(payload, dtype, length)

        return numbers
    element, format = decoder(shape.element), element_format(shape.element)
    nest = _nested_numbers(shape)

    def decode(words: tuple[Any, ...]) -> Any:
        length, payload = _contents(words[start])
        content = ctypes.string_at(payload, length * format.size)
        items = [element(leaves) for leaves in format.iter_unpack(content)]
        if nest is None:
            return items
        if not items:
            depth, number = nest
            return np.empty((0,) * depth, dtype_of(number))
        extents = {getattr(item, "shape", None) for item in items}
        return np.array(items) if len(extents) == 1 and None not in extents else items

    return decode


def _buffer(shape: Buffer, start: int) -> Decoder:
    dtype, stop = dtype_of(shape.element), start + 1 + len(shape.extents)

    def decode(words: tuple[Any, ...]) -> NDArray[Any]:
        extents = words[start + 1 : stop]
        if type(words[start]) is Loan:
            return np.asarray(words[start]).view(dtype).reshape(extents)
        return _copied(words[start], dtype, math.prod(extents)).reshape(extents)

    return decode


def decoder(shape: Shape, start: int = 0) -> Decoder:
    """Reads a value from the words that begin at `start`."""
    match shape:
        case Scalar() if frames.part_of_complex(shape):
            return lambda words: complex(words[start], words[start + 1])
        case Scalar():
            return itemgetter(start)
        case Record():
            return _record(shape, start)
        case Variant():
            return _variant(shape, start)
        case Array():
            return _array(shape, start)
        case Buffer():
            return _buffer(shape, start)
        case Text():
            return lambda words: string_at(words[start])
        case Opaque(is_vacant=True):
            return lambda words: None
        case Opaque():
            return lambda words: Handle(words[start])
