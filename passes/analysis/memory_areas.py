"""Parts of memory, and the one cell that a plain load or store touches."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, ShapedType, UnrankedMemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect import tape
from silad.passes.analysis.views import is_buffer

# Memory in different spaces never overlaps. The payload cells of each type form a space too.
LENGTH, COUNT, BUFFER, TAPE = "length", "count", "buffer", "tape"
Space = str | type[Attribute] | None


class MemoryArea(NamedTuple):
    """Some memory. A part that is `None` could be anything."""

    space: Space
    base: SSAValue | None = None
    indices: tuple[SSAValue, ...] | None = None


EVERYWHERE = MemoryArea(None)
"""All that an unknown op can reach: not an allocation that has never escaped."""


def whole_spaces(places: Iterable[MemoryArea]) -> set[MemoryArea]:
    """Fewer places that cover these."""
    return {place if place.space is None else MemoryArea(place.space) for place in places}


def cells_of(type_: Attribute) -> Space:
    """The space of an object's cells of one type. A vector may cover cells of other types."""
    return None if isinstance(type_, ShapedType) else type(type_)


def _indexed(space: Space, op: Operation, base: int) -> MemoryArea:
    """The cell of an op whose indices follow the operand at `base`."""
    operands = tuple(op.operands)
    return MemoryArea(space, operands[base], operands[base + 1 :])


LOADS: dict[type[Operation], Callable[[Operation], MemoryArea]] = {
    rt.LoadOp: lambda op: _indexed(cells_of(op.results[0].type), op, 0),
    rt.LengthOp: lambda op: _indexed(LENGTH, op, 0),
    rt.IsUniqueOp: lambda op: _indexed(COUNT, op, 0),
    memref.LoadOp: lambda op: _indexed(BUFFER, op, 0),
    tape.ReadOp: lambda op: _indexed(TAPE, op, 0),
}
"""The one cell that an op reads."""

STORES: dict[type[Operation], Callable[[Operation], MemoryArea]] = {
    rt.StoreOp: lambda op: _indexed(cells_of(op.operands[0].type), op, 1),
    rt.SetLengthOp: lambda op: MemoryArea(LENGTH, op.operands[0], ()),
    memref.StoreOp: lambda op: _indexed(BUFFER, op, 1),
    tape.WriteOp: lambda op: _indexed(TAPE, op, 1),
}
"""The one cell that an op writes."""


def stored_index(store: Operation) -> int:
    return 1 if type(store) is rt.SetLengthOp else 0


def stored_value(store: Operation) -> SSAValue:
    return store.operands[stored_index(store)]


def is_pointer(value: SSAValue) -> bool:
    """Whether memory may be reached through a value."""
    return isinstance(value.type, (rt.RefType, tape.TapeType, MemRefType, UnrankedMemRefType))


def all_behind(pointer: SSAValue) -> MemoryArea:
    """All the memory behind a pointer. Another dialect's reference may lead anywhere."""
    if is_buffer(pointer):
        return MemoryArea(BUFFER, pointer)
    if isinstance(pointer.type, tape.TapeType):
        return MemoryArea(TAPE, pointer)
    return MemoryArea(None, pointer) if is_pointer(pointer) else EVERYWHERE
