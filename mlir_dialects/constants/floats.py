"""Floats as bits. Python's `struct`, on which xDSL relies, changes the payload of a narrow NaN."""

import math
import struct

from xdsl.dialects.builtin import AnyFloat, FloatAttr, FloatData, bf16, f16, f32

_FRACTION_BITS: dict[AnyFloat, int] = {f16: 10, bf16: 7, f32: 23}
_DOUBLE_FRACTION_BITS = 52


def float_of_bits(bits: int, type: AnyFloat) -> FloatAttr:
    (value,) = type.unpack(bits.to_bytes(type.compile_time_size, "little"), 1)
    if math.isnan(value) and (width := _FRACTION_BITS.get(type)):
        sign, payload = bits >> (type.bitwidth - 1), bits % (1 << width)
        double = sign << 63 | 0x7FF << 52 | payload << (_DOUBLE_FRACTION_BITS - width)
        (value,) = struct.unpack("<d", double.to_bytes(8, "little"))
    return FloatAttr[AnyFloat].new([FloatData(value), type])


def bits_of_float(value: float, type: AnyFloat) -> int:
    if math.isnan(value) and (width := _FRACTION_BITS.get(type)):
        double = int.from_bytes(struct.pack("<d", value), "little")
        if payload := (double >> (_DOUBLE_FRACTION_BITS - width)) % (1 << width):
            sign = (double >> 63) << (type.bitwidth - 1)
            return sign | bits_of_float(math.inf, type) | payload
    return int.from_bytes(type.pack([value]), "little")
