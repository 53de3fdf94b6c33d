"""Extents and counts, each of which is a Python number if it is known, and else a value."""

from collections.abc import Iterable
from math import prod

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr, constant_value
from silad.passes.expansions.indexing import as_values

Size = int | SSAValue


def as_size(value: SSAValue) -> Size:
    known = constant_value(value)
    return value if known is None else int(known)


def static(size: Size) -> int:
    """As a type spells it."""
    return size if isinstance(size, int) else DYNAMIC_INDEX


def size_product(emit: Emitter, sizes: Iterable[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        if isinstance(total, int) and isinstance(size, int):
            total *= size
        elif total == 1:
            total = size
        else:
            first, second = as_values(emit, [total, size])
            total = (emit(first) * second).value
    return total


def index_product(emit: Emitter, factors: Iterable[SSAValue]) -> Expr:
    return prod(map(emit, factors), start=emit(emit.index(1)))
