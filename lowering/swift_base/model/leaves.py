"""
The core types over which Swift values are spread. Each is a *leaf*, and has a name such as "f64".

A struct of a `Double` and an array has the leaves `("f64", "ref")`.
"""

import re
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

_BUILTINS: dict[str, tuple[str, ...]] = {
    **{f"Int{bits}": (f"i{bits}",) for bits in (1, 8, 16, 32, 64)},
    **dict.fromkeys(("IntLiteral", "FPIEEE80", "FPIEEE128", "NativeObject"), (REF,)),
    "Int128": ("i64", "i64"),
    "Word": ("i64",),
    "FPIEEE32": ("f32",),
    "FPIEEE64": ("f64",),
    "RawPointer": (UNCOUNTED, "i64", "i64"),
    "SILToken": (),
}
_VECTOR = re.compile(r"Vec(?P<count>\d+)x(?P<lane>\w+)")


def odd_width(name: str) -> int | None:
    """That of an integer such as `Int2`, which holds flags. It is kept in 64 bits, unsigned."""
    found = re.fullmatch(r"Int(\d+)", name)
    return int(found[1]) if found and name not in _BUILTINS and int(found[1]) < 64 else None


def builtin_leaves(name: str) -> tuple[str, ...] | None:
    """Those of a type of the module `Builtin`, if it is known."""
    if name.partition(".")[0] == "Leaves":
        return tuple(name.split(".")[1:])
    if vector := _VECTOR.fullmatch(name):
        return _BUILTINS.get(vector["lane"], ()) * int(vector["count"]) or None
    return ("i64",) if odd_width(name) else _BUILTINS.get(name)


def as_plain_words(leaves: Sequence[str]) -> tuple[str, ...]:
    """For the helpers that work on shapes, which would count every reference that they see."""
    return tuple("i64" if leaf in (UNCOUNTED, TAPE) else leaf for leaf in leaves)


def pack(leaves: Sequence[str], start: int = 0) -> tuple[tuple[int, ...], int]:
    """The offset of each leaf of a value that begins at byte `start`, and where it ends."""
    offsets, size = shapes.pack([REF if leaf in (UNCOUNTED, TAPE) else leaf for leaf in leaves])
    return tuple(start + offset for offset in offsets), start + size
