"""
The core types over which Swift values are spread. Each is a *leaf*, and has a name such as "f64".

A struct of a `Double` and an array has the leaves `("f64", "ref")`.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, f32, f64, i1, i8, i16, i32, i64
from xdsl.ir import Attribute

from ad_dialect import runtime as rt
from ad_dialect.tape import TapeType
from silad.lowering.abi import shapes
from silad.lowering.abi.shapes import REF

UNCOUNTED = "uncounted"
"""A reference that does not keep its object alive, such as the base of an address."""

TAPE = "tape"

FLOAT_LEAVES = ("f32", "f64")

CORE_TYPES: dict[str, Attribute] = {
    "i1": i1,
    "i8": i8,
    "i16": i16,
    "i32": i32,
    "i64": i64,
    "index": IndexType(),
    "f32": f32,
    "f64": f64,
    REF: rt.ref,
    UNCOUNTED: rt.ref,
    TAPE: TapeType(),
}


def as_plain_words(leaves: Sequence[str]) -> tuple[str, ...]:
    """For the helpers that work on shapes, which would count every reference that they see."""
    return tuple("i64" if leaf in (UNCOUNTED, TAPE) else leaf for leaf in leaves)


def pack(leaves: Sequence[str], start: int = 0) -> tuple[tuple[int, ...], int]:
    """The offset of each leaf of a value that begins at byte `start`, and where it ends."""
    offsets, size = shapes.pack([REF if leaf in (UNCOUNTED, TAPE) else leaf for leaf in leaves])
    return tuple(start + offset for offset in offsets), start + size
