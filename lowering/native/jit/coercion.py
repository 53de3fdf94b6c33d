"""Checks and converts the numbers, and arrays of numbers, that Python passes."""

from __future__ import annotations

import ctypes
import numbers
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from silad.lowering.abi import frame as frames
from silad.lowering.abi.shapes import Scalar
from silad.lowering.native.jit.formats import dtype_of

Keep = list[Any]
"""What must stay alive while compiled code may point into it."""

Encoder = Callable[[Any, Keep], Sequence[Any]]

PLAIN_NUMBERS = frozenset((float, int, bool, np.float64, np.float32, np.int64, np.int32))
"""Those that `struct` may pack unchecked. It would also take a string or a complex of NumPy's."""

_KINDS = {"f": "fiub", "c": "cfiub", "i": "iub", "u": "iub", "b": "b"}
"""For each kind of NumPy's, those that convert to it."""


class Mismatch(Exception):
    """A value does not fit its shape. `path` leads from the argument to that value."""

    def __init__(self, kind: type[Exception], problem: str):
        super().__init__(problem)
        self.kind, self.path = kind, ""

    def within(self, step: str) -> Mismatch:
        self.path = step + self.path
        return self


def wrong_type(expected: str, value: object) -> Mismatch:
    return Mismatch(TypeError, f"expected {expected}, got {type(value).__name__}")


def _refuse_masks(value: Any) -> None:
    """NumPy's conversions give whatever lies under a mask."""
    if (masks := sys.modules.get("numpy.ma.core")) is None:
        return
    pending, seen = [value], set[int]()
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple) and id(cast(object, item)) not in seen:
            items = cast(Sequence[Any], item)
            seen.add(id(items))
            if not PLAIN_NUMBERS.issuperset(map(type, items)):
                pending += items
        elif hasattr(cast(object, item), "mask") and masks.is_masked(item):
            raise Mismatch(TypeError, "expected numbers without a mask")


def _unwrapped(value: Any) -> Any:
    """The number in an array of no dimensions, or in one of NumPy's scalars."""
    if isinstance(value, np.ndarray):
        _refuse_masks(value)
        value = cast(Any, value)
    return value.item() if getattr(value, "shape", None) == () else value


def _float(value: Any, keep: Keep) -> Sequence[float]:
    if type(value) is float:
        return (value,)
    value = _unwrapped(value)
    if not hasattr(value, "__float__") or isinstance(value, np.ndarray | np.complexfloating):
        raise wrong_type("a real number", cast(object, value))
    try:
        return (float(value),)
    except OverflowError:
        raise Mismatch(ValueError, "the number is too large for a float") from None
    except TypeError:
        raise wrong_type("a real number", value) from None


def _float32(value: Any, keep: Keep) -> Sequence[float]:
    return (ctypes.c_float(_float(value, keep)[0]).value,)


def _bool(value: Any, keep: Keep) -> Sequence[bool]:
    if not isinstance(value := _unwrapped(value), int) or value not in (0, 1):
        raise wrong_type("a bool", value)
    return (bool(value),)


def scalar_encoder(shape: Scalar) -> Encoder:
    if (part := frames.part_of_complex(shape)) is not None:
        real = scalar_encoder(Scalar(part))

        def complex_number(value: Any, keep: Keep) -> Sequence[float]:
            if not isinstance(value := _unwrapped(value), numbers.Complex):
                raise wrong_type("a complex number", value)
            return (*real(value.real, keep), *real(value.imag, keep))

        return complex_number
    if known := {"f64": _float, "f32": _float32, "i1": _bool}.get(shape.type):
        return known
    limits = np.iinfo(dtype_of(shape))
    least, most = limits.min, limits.max

    def integer(value: Any, keep: Keep) -> Sequence[int]:
        try:
            number = operator.index(_unwrapped(value))
        except TypeError:
            raise wrong_type("an integer", value) from None
        if not least <= number <= most:
            raise Mismatch(ValueError, f"expected an integer from {least} to {most}")
        return (number,)

    return integer


def _converted(value: Any, dtype: np.dtype[Any], copy: bool) -> NDArray[Any]:
    if type(value).__name__ == "MaskedArray":
        raise wrong_type("an array without a mask", value)
    _refuse_masks(value)
    try:
        array = np.asarray(value)
    except ValueError:
        raise Mismatch(ValueError, "expected a rectangular array of numbers") from None
    if array.dtype.kind == "V" and np.can_cast(array.dtype, np.float32):
        # The `bfloat16` of another package, which NumPy does not count among its floats.
        array = array.astype(np.float32)
    if array.size and array.dtype.kind not in _KINDS[dtype.kind]:
        found = f"elements of type {array.dtype}" if array.ndim else type(value).__name__
        raise Mismatch(TypeError, f"expected an array of {dtype}, got {found}")
    if array.size and dtype.kind in "iu" and not np.can_cast(array.dtype, dtype):
        limits = np.iinfo(dtype)
        if int(array.min()) < limits.min or int(array.max()) > limits.max:
            raise Mismatch(ValueError, f"expected integers from {limits.min} to {limits.max}")
    return array.astype(dtype, order="C", copy=copy or not array.flags.aligned)


def contiguous(value: Any, dtype: np.dtype[Any], copy: bool) -> NDArray[Any]:
    if type(value) is np.ndarray and not copy:
        flags = value.flags
        if value.dtype is dtype and flags.c_contiguous and flags.aligned:
            return value
    return _converted(value, dtype, copy)
