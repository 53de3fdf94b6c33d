"""Buffers, and the views that they are made from. The trait `IsView` says what a view is."""

from collections.abc import Iterator

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import SSAValue

from ad_dialect.traits import is_view


def is_buffer(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType | UnrankedMemRefType)


def view_chain(buffer: SSAValue) -> Iterator[SSAValue]:
    """A buffer, the one that it is a view of, and so on."""
    yield buffer
    while is_view(op := buffer.owner):
        buffer = op.operands[0]
        yield buffer


def underlying(buffer: SSAValue) -> SSAValue:
    *_, root = view_chain(buffer)
    return root
