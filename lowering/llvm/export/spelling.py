"""How LLVM's text spells types, constants and names."""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from typing import cast

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    Float16Type,
    Float32Type,
    Float64Type,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

_PIECE = 1 << 20
_NAMED_TYPES: dict[type[Attribute], str] = {
    Float16Type: "half",
    Float32Type: "float",
    Float64Type: "double",
    llvm.LLVMPointerType: "ptr",
    llvm.LLVMVoidType: "void",
}


@cache
def spell_type(kind: Attribute) -> str:
    if name := _NAMED_TYPES.get(type(kind)):
        return name
    if isa(kind, IntegerType):
        return f"i{kind.width.data}"
    if isa(kind, VectorType) and kind.get_num_dims() == 1 and not kind.get_num_scalable_dims():
        return f"<{kind.get_shape()[0]} x {spell_type(kind.element_type)}>"
    if isinstance(kind, llvm.LLVMArrayType):
        return f"[{kind.size.data} x {spell_type(kind.type)}]"
    if isinstance(kind, llvm.LLVMStructType):
        return "{" + ", ".join(map(spell_type, kind.types)) + "}"
    raise NotImplementedError(f"LLVM has no type like '{kind}'")


def _number(value: int | float) -> str:
    """A float of any width is written as the bits of the equal `double`."""
    return "0x" + struct.pack(">d", value).hex() if isinstance(value, float) else str(int(value))


def spell_constant(value: Attribute) -> str:
    if type(value) is IntegerAttr or type(value) is FloatAttr:
        return _number(value.value.data)
    if isa(value, DenseIntOrFPElementsAttr):
        element = spell_type(value.get_element_type())
        lanes = cast(Sequence[int | float], value.get_values())
        return "<" + ", ".join(f"{element} {_number(lane)}" for lane in lanes) + ">"
    raise NotImplementedError(f"LLVM has no constant like '{value}'")


def spell_bytes(data: bytes) -> Iterator[str]:
    """In pieces, since the weights of a model may be most of its memory."""
    yield 'c"'
    for start in range(0, len(data), _PIECE):
        yield "\\" + data[start : start + _PIECE].hex("\\")
    yield '"'


def quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\5c").replace('"', "\\22") + '"'
