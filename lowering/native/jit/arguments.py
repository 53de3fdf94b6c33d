"""Python values to the words of a frame, or the leaves of an array's element."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from silad.lowering.abi import frame as frames
from silad.lowering.abi.records import WORD, Object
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
from silad.lowering.native.jit.coercion import (
    Encoder,
    Keep,
    Mismatch,
    contiguous,
    scalar_encoder,
    wrong_type,
)
from silad.lowering.native.jit.formats import Handle, dtype_of, element_format, is_optional
from silad.lowering.native.jit.write_back import Staged, lends_memory

_Header = ctypes.c_int64 * (Object.SIZE // WORD)
_word_at = ctypes.c_int64.from_address
_DATA_OFFSET = object.__basicsize__


def _data(array: NDArray[Any]) -> int:
    """As `PyArray_DATA`, which is part of NumPy's ABI. `array.ctypes` takes a microsecond."""
    return _word_at(id(array) + _DATA_OFFSET).value


def _object(payload: NDArray[Any], length: int, keep: Keep) -> Sequence[int]:
    """An object over NumPy's memory. It is never unique, so it is copied before it is written."""
    header = _Header(Object.IMMORTAL, payload.nbytes, length, _data(payload))
    keep += (payload, header)
    return (ctypes.addressof(header),)


def _text(value: Any, keep: Keep) -> Sequence[int]:
    if not isinstance(value, str):
        raise wrong_type("a string", value)
    try:
        content = np.frombuffer(value.encode(), np.uint8)
    except UnicodeEncodeError:
        raise Mismatch(ValueError, "the string is not valid Unicode") from None
    return _object(content, len(content), keep)


def _handle(value: Any, keep: Keep) -> Sequence[int]:
    if not isinstance(value, Handle):
        raise wrong_type("a value that an earlier call of this session returned", value)
    return (value.address,)


def _vacant(value: Any, keep: Keep) -> Sequence[int]:
    if value is not None:
        raise wrong_type("None, for a type that is not supported", value)
    return (0,)


def _items(value: Any, expected: str) -> Sequence[Any]:
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0):
        return cast(Sequence[Any], value)
    raise wrong_type(expected, value)


def encode_each(
    steps: Iterable[str], encoders: Iterable[Encoder], values: Iterable[Any], keep: Keep
) -> list[Any]:
    words: list[Any] = []
    for step, encode, value in zip(steps, encoders, values):
        try:
            words += encode(value, keep)
        except Mismatch as mismatch:
            raise mismatch.within(step) from None
    return words


class Encoders:
    """Makes encoders. With `copy`, none lends the caller's memory to compiled code."""

    def __init__(self, copy: bool = False, by_reference: bool = False):
        self.copy = copy and not by_reference
        self.by_reference = by_reference

    def __call__(self, shape: Shape) -> Encoder:
        match shape:
            case Scalar():
                return scalar_encoder(shape)
            case Record():
                return self._tuple(shape.fields) if shape.name is None else self._struct(shape)
            case Variant():
                return self._variant(shape)
            case Array():
                if isinstance(shape.element, Scalar):
                    return self._numbers(shape.element)
                return self._list(shape.element)
            case Buffer():
                return self._buffer(shape)
            case Text():
                return _text
            case Opaque():
                return _vacant if shape.is_vacant else _handle

    def _tuple(self, fields: Sequence[Field]) -> Encoder:
        encoders = [self(field.shape) for field in fields]
        steps = [f"[{index}]" for index in range(len(fields))]

        def encode(value: Any, keep: Keep) -> Sequence[Any]:
            items = () if value is None and not fields else _items(value, "a tuple")
            if len(items) != len(fields):
                raise Mismatch(ValueError, f"expected {len(fields)} items, got {len(items)}")
            return encode_each(steps, encoders, items, keep)

        return encode

    def _struct(self, shape: Record) -> Encoder:
        # A gradient lacks the fields that hold nothing, as that of a layer without weights does.
        empty = {field.name for field in shape.fields if not frames.words([field.shape])}
        names = [field.name for field in shape.fields if field.name not in empty]
        encoders = [self(field.shape) for field in shape.fields if field.name not in empty]
        steps, expected = [f"[{name!r}]" for name in names], set(names)

        def encode(value: Any, keep: Keep) -> Sequence[Any]:
            if not isinstance(value, dict | Mapping):
                raise wrong_type(f"a dict with the fields of {shape.name}, {names}", value)
            fields = cast(Mapping[Any, Any], value)
            if set(fields) - empty != expected:
                raise Mismatch(ValueError, f"expected the fields {names}, got {list(fields)}")
            return encode_each(steps, encoders, [fields[name] for name in names], keep)

        return encode

    def _variant(self, shape: Variant) -> Encoder:
        names = [case.name for case in shape.cases]
        encoders = [self(case.shape) for case in shape.cases]
        blanks = [[0] * len(frames.words([case.shape])) for case in shape.cases]
        optional = is_optional(shape)

        def encode(value: Any, keep: Keep) -> Sequence[Any]:
            if optional:
                name = "none" if value is None else "some"
                payload = value
            elif isinstance(value, Mapping) and len(cases := cast(Mapping[Any, Any], value)) == 1:
                ((name, payload),) = cases.items()
            elif isinstance(value, str):
                name, payload = value, None
            else:
                raise wrong_type(
                    "a case's name, or a dict from it to its payload", cast(Any, value)
                )
            if name not in names:
                raise Mismatch(ValueError, f"expected one of the cases {names}, got {name!r}")
            tag, cells = names.index(name), list(blanks)
            step = "" if optional else f"[{name!r}]"
            cells[tag] = encode_each([step], [encoders[tag]], [payload], keep)
            return [tag, *(word for case in cells for word in case)]

        return encode

    def _numbers(self, element: Scalar) -> Encoder:
        dtype, copy = dtype_of(element), self.copy

        def encode(value: Any, keep: Keep) -> Sequence[int]:
            array = contiguous(value, dtype, copy)
            if array.ndim != 1:
                raise Mismatch(ValueError, f"expected one dimension, got shape {array.shape}")
            return _object(array, len(array), keep)

        return encode

    def _list(self, element: Shape) -> Encoder:
        encode_element, format = self(element), element_format(element)
        rows = element.element if isinstance(element, Array) else None

        def encode(value: Any, keep: Keep) -> Sequence[int]:
            if isinstance(rows, Scalar) and getattr(value, "ndim", 0) == 2:
                return _matrix(contiguous(value, dtype_of(rows), self.copy), keep)
            items = _items(value, "a list")
            payload = np.zeros(len(items) * format.size, np.uint8)
            for index, item in enumerate(items):
                try:
                    format.pack_into(payload.data, index * format.size, *encode_element(item, keep))
                except Mismatch as mismatch:
                    raise mismatch.within(f"[{index}]") from None
            return _object(payload, len(items), keep)

        return encode

    def _buffer(self, shape: Buffer) -> Encoder:
        dtype, copy, by_reference = dtype_of(shape.element), self.copy, self.by_reference
        rank = len(shape.extents)
        fixed = [(axis, size) for axis, size in enumerate(shape.extents) if size is not None]
        expected = ", ".join("?" if size is None else str(size) for size in shape.extents)

        def encode(value: Any, keep: Keep) -> Sequence[int]:
            array = contiguous(value, dtype, copy)
            extents = array.shape
            if len(extents) != rank or (fixed and any(extents[i] != size for i, size in fixed)):
                raise Mismatch(ValueError, f"expected shape ({expected}), got {extents}")
            if by_reference and (array is not value or not array.flags.writeable):
                if not lends_memory(value, array):
                    staged = Staged(value, array.copy(), array.copy())
                    keep.append(staged)
                    array = staged.after
            keep.append(array)
            return (_data(array), *extents)

        return encode


def _matrix(array: NDArray[Any], keep: Keep) -> Sequence[int]:
    """An array of arrays, with the headers of all rows made at once."""
    rows, columns = array.shape
    size, each = columns * array.itemsize, np.arange(len(array), dtype=np.int64)
    headers = np.zeros((rows, Object.SIZE // WORD), np.int64)
    # The first four words of `Object`: count, payload size, length and payload.
    headers[:, :3] = Object.IMMORTAL, size, columns
    headers[:, 3] = _data(array) + size * each
    keep += (array, headers)
    return _object(_data(headers) + Object.SIZE * each, rows, keep)
