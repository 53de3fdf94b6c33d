"""The few facts about `llvm` dialect types that emitting code needs."""

from collections.abc import Sequence
from itertools import accumulate
from typing import cast

from xdsl.dialects.builtin import FixedBitwidthType, IntegerType, VectorType
from xdsl.dialects.llvm import LLVMPointerType
from xdsl.ir import Attribute

from silad.lowering.abi.records import WORD
from silad.lowering.abi.shapes import round_up

ptr = LLVMPointerType()


def lanes(type: Attribute) -> int | None:
    """The length of a vector; `None` for any other type."""
    return type.get_shape()[0] if isinstance(type, VectorType) else None


def scalar_of(type: Attribute) -> Attribute:
    return cast(VectorType, type).element_type if isinstance(type, VectorType) else type


def shaped_like(type: Attribute, scalar: Attribute) -> Attribute:
    count = lanes(type)
    return scalar if count is None else VectorType(scalar, [count])


def is_integer(type: Attribute) -> bool:
    return isinstance(scalar_of(type), IntegerType)


def bits(type: Attribute) -> int:
    """The width of a scalar, or of one lane of a vector."""
    scalar = scalar_of(type)
    return scalar.bitwidth if isinstance(scalar, FixedBitwidthType) else 64


def scalar_bytes(type: Attribute) -> int:
    """The room that a scalar or lane takes in memory, which is a power of two."""
    whole_bytes = (bits(type) + 7) // 8
    return 1 << (whole_bytes - 1).bit_length()


def size_of(type: Attribute) -> int:
    return scalar_bytes(type) * (lanes(type) or 1)


def offsets_of(types: Sequence[Attribute]) -> list[int]:
    """Where each value stands if each starts a word, and then the size of them all."""
    return list(accumulate((round_up(size_of(type), WORD) for type in types), initial=0))


def mangled(type: Attribute) -> str:
    """A type as it is spelled in the name of an overloaded intrinsic."""
    if type == ptr:
        return "p0"
    count = lanes(type)
    scalar = f"i{bits(type)}" if is_integer(type) else f"f{bits(type)}"
    return f"v{count}{scalar}" if count else scalar
