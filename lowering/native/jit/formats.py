"""How NumPy and `struct` spell the scalars of a shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from struct import Struct, calcsize
from typing import Any

import numpy as np

from silad.lowering.abi import frame as frames
from silad.lowering.abi.records import WORD
from silad.lowering.abi.shapes import Scalar, Shape, Variant, pack

_CODES = {
    "i1": "?",
    "i8": "b",
    "i16": "h",
    "i32": "i",
    "i64": "q",
    "index": "q",
    "f32": "f",
    "f64": "d",
}
_DTYPES = {
    "i1": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "index": "int64",
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


@dataclass(eq=False)
class Handle:
    """An opaque result, which only the session that returned it can take back."""

    address: int


def dtype_of(scalar: Scalar) -> np.dtype[Any]:
    name = _DTYPES[scalar.type]
    return np.dtype(f"u{name}" if scalar.unsigned and name.startswith("int") else name)


def _code(scalar: Scalar) -> str:
    return _CODES[scalar.type].upper() if scalar.unsigned else _CODES[scalar.type]


def frame_format(words: Iterable[Scalar]) -> Struct:
    """Each scalar starts a word, and padding (`x`) fills the rest of that."""
    format = "="
    for code in map(_code, words):
        format += f"{code}{WORD - calcsize('=' + code)}x"
    return Struct(format)


def element_format(element: Shape) -> Struct:
    """One element of an array, with the padding after it."""
    words = frames.words([element])
    offsets, stride = pack([word.type for word in words])
    format, end = "=", 0
    for word, offset in zip(words, offsets):
        format += f"{offset - end}x{_code(word)}"
        end = offset + calcsize(f"={_code(word)}")
    return Struct(f"{format}{stride - end}x")


def is_optional(shape: Variant) -> bool:
    return "Optional" in shape.name and {case.name for case in shape.cases} == {"none", "some"}
