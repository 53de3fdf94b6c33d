"""Buffers, and the views that they are made from. The trait `IsView` says what a view is."""

from collections.abc import Iterator

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.traits import is_view


def is_buffer(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType | UnrankedMemRefType)


def viewed_by(op: Operation | Block) -> SSAValue | None:
    """The buffer that an op is a view of. A view to or from another type is not followed."""
    if is_view(op) and is_buffer(op.operands[0]) and is_buffer(op.results[0]):
        return op.operands[0]
    return None


def view_chain(buffer: SSAValue) -> Iterator[SSAValue]:
    """A buffer, the one that it is a view of, and so on."""
    link: SSAValue | None = buffer
    while link is not None:
        yield link
        link = viewed_by(link.owner)


def underlying(buffer: SSAValue) -> SSAValue:
    """The end of a buffer's chain of views."""
    *_, root = view_chain(buffer)
    return root
