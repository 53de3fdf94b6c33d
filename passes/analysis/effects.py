"""What an op may do besides giving its results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from xdsl.dialects import arith, cf, func, memref, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    NoneAttr,
    ShapedType,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import (
    AlwaysSpeculatable,
    MemoryAllocEffect,
    MemoryReadEffect,
    NoMemoryEffect,
    RecursiveMemoryEffect,
)
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect import tape
from ad_dialect.traits import (
    ChangesCount,
    Frees,
    IsView,
    Reads,
    Stores,
    Writes,
    memory_effects,
    operand_traits,
)
from silad.passes.analysis.constants import integer
from silad.passes.analysis.copy_on_write import as_copy
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.views import is_buffer

# Plain integers: these are tested for every op, and `enum.Flag` is twenty times slower.
READS = 1
WRITES = 2
ALLOCATES = 4
RELEASES = 8
"""May lower a count, and so free objects."""
TRAPS = 16
"""May not return."""
UNSAFE = 32
"""May only run where the program runs it: a load, a division."""
CAPTURES = 64
"""May put a reference or buffer where it can be read back."""
OPAQUE = 128
"""May print, and read or write any memory."""
ANYTHING = 255

# Memory in different spaces never overlaps. The payload cells of each type form a space too.
LENGTH, COUNT, BUFFER, TAPE = "length", "count", "buffer", "tape"
Space = str | type[Attribute] | None


class MemoryArea(NamedTuple):
    """Some memory. A part that is `None` could be anything."""

    space: Space
    base: SSAValue | None = None
    indices: tuple[SSAValue, ...] | None = None


EVERYWHERE = MemoryArea(None)
"""All that an unknown op can reach."""
_DESTROYED = (MemoryArea(rt.RefType), MemoryArea(LENGTH))
"""What a destructor reads."""


def whole_spaces(places: Iterable[MemoryArea]) -> set[MemoryArea]:
    """Fewer places that cover these."""
    return {place if place.space is None else MemoryArea(place.space) for place in places}


_DIVISIONS = frozenset[type[Operation]](
    {
        arith.CeilDivSIOp,
        arith.CeilDivUIOp,
        arith.DivSIOp,
        arith.DivUIOp,
        arith.FloorDivSIOp,
        arith.RemSIOp,
        arith.RemUIOp,
    }
)

_PRESUMING = frozenset[type[Operation]](
    {memref.CastOp, memref.CollapseShapeOp, memref.DimOp, memref.ExpandShapeOp}
)
"""These are safe to run anywhere only if their operands fit."""

_FLAGS: dict[type[Operation], int] = {
    **dict.fromkeys(_DIVISIONS, UNSAFE),
    **dict.fromkeys((cf.BranchOp, cf.ConditionalBranchOp, func.ReturnOp), 0),
    **dict.fromkeys((scf.ForOp, scf.IfOp, scf.IndexSwitchOp), 0),
    **dict.fromkeys((arith.ExtSIOp, memref.DimOp, memref.GetGlobalOp, rt.ShadowOp, rt.SizeOp), 0),
    **dict.fromkeys((cf.AssertOp, rt.CheckOp, rt.CheckedOp, rt.UnreachableOp, scf.WhileOp), TRAPS),
    **dict.fromkeys((rt.RetainOp, rt.HoldOp, tape.ReserveOp), WRITES),
    **dict.fromkeys((rt.KeepOp, tape.OwnOp), WRITES | CAPTURES),
    **dict.fromkeys((rt.ReleaseOp, tape.FreeTapeOp), READS | WRITES | RELEASES),
    rt.LengthOp: READS,
}
"""What no trait can say: which ops trap, which are safe anywhere, and the runtime's bookkeeping."""


@cache
def class_flags(kind: type[Operation]) -> int:
    """What ops of a class may do, apart from what their regions do."""
    if kind in _FLAGS:
        return _FLAGS[kind]
    if kind.dialect_name() == "memref" and kind.get_trait(IsView):
        return 0
    effects = memory_effects(kind)
    if not effects:
        return ANYTHING
    flags = 0 if _is_safe_anywhere(kind) else UNSAFE
    for effect in effects:
        if isinstance(effect, MemoryReadEffect):
            flags |= READS
        elif isinstance(effect, Writes | Frees):
            flags |= WRITES
        elif isinstance(effect, MemoryAllocEffect):
            flags |= ALLOCATES
        elif not isinstance(effect, NoMemoryEffect | RecursiveMemoryEffect):
            return ANYTHING
    return flags


def _is_safe_anywhere(kind: type[Operation]) -> bool:
    # xDSL calls some ops pure that index out of bounds when given the wrong operands.
    if kind.dialect_name() in ("tensor", "vector"):
        return False
    return kind.has_trait(AlwaysSpeculatable, value_if_unregistered=False)


def own_flags(op: Operation) -> int:
    """Those of its class, refined by its operands."""
    kind = type(op)
    if kind in _DIVISIONS and integer(op.operands[1]) not in (None, 0, -1):
        return 0
    if kind in _PRESUMING and _may_not_fit(op):
        return UNSAFE
    return class_flags(kind)


def _may_not_fit(op: Operation) -> bool:
    """Whether a view or a `dim` takes something for granted, which a branch may have tested."""
    source, result = op.operands[0].type, op.results[0].type
    if not isa(source, MemRefType):
        return True
    if type(op) is memref.DimOp:
        return integer(op.index) not in range(source.get_num_dims())
    if type(op) is memref.ExpandShapeOp:
        return DYNAMIC_INDEX in source.get_shape()
    if type(op) is memref.CollapseShapeOp:
        return not isinstance(source.layout, NoneAttr)
    if not isa(result, MemRefType):
        return False
    known = (*source.get_shape(), *(source.get_strides() or ()))
    claimed = (*result.get_shape(), *(result.get_strides() or ()))
    # A cast may forget a size or a stride, but to claim one is to presume.
    return any(new not in (old, None, DYNAMIC_INDEX) for old, new in zip(known, claimed))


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


def only_changed_operand(op: Operation) -> SSAValue | None:
    """If an op changes nothing but the memory behind one operand, that operand."""
    if class_flags(type(op)) & (OPAQUE | TRAPS):
        return None
    changes = (t for t in operand_traits(op) if isinstance(t, Writes | Frees | ChangesCount))
    changed = {op.operands[change.operand] for change in changes}
    return changed.pop() if len(changed) == 1 else None


def is_pointer(value: SSAValue) -> bool:
    """Whether memory may be reached through a value."""
    return isinstance(value.type, (rt.RefType, tape.TapeType, MemRefType, UnrankedMemRefType))


def _all_behind(pointer: SSAValue) -> MemoryArea:
    """Without knowing an op's indices. Another dialect's reference may lead anywhere."""
    if is_buffer(pointer):
        return MemoryArea(BUFFER, pointer)
    if isinstance(pointer.type, tape.TapeType):
        return MemoryArea(TAPE, pointer)
    return MemoryArea(None, pointer) if is_pointer(pointer) else EVERYWHERE


@dataclass
class Effects:
    """
    The effects of some code. A release is not among the writes: all that is ever remembered of a
    count is that it is one, which stays true for as long as the object lives.
    """

    flags: int = 0
    reads: set[MemoryArea] = field(default_factory=set[MemoryArea])
    writes: set[MemoryArea] = field(default_factory=set[MemoryArea])

    def add(self, op: Operation, summaries: Mapping[str, "Summary"]) -> None:
        """Adds what an op does itself."""
        if not (flags := own_flags(op)):
            return
        kind = type(op)
        if kind in LOADS:
            self.reads.add(LOADS[kind](op))
        elif kind in STORES:
            self.writes.add(STORES[kind](op))
            flags |= CAPTURES if is_pointer(stored_value(op)) else 0
        elif type(op) is func.CallOp and (summary := summaries.get(op.callee.string_value())):
            flags = summary.flags | UNSAFE
            self.reads.update(_at_call(summary.reads, op))
            self.writes.update(_at_call(summary.writes, op))
        elif flags & (READS | WRITES):
            self._add_ranges(op, flags)
        self.flags |= flags

    def _add_ranges(self, op: Operation, flags: int) -> None:
        match op:
            case rt.RetainOp():
                self.writes.add(MemoryArea(COUNT, op.object))
            case rt.ReleaseOp() if (copy := as_copy(op.parent_op())) and copy.array is op.object:
                # The copy holds all that the original did, so nothing else can die.
                self.reads.update(MemoryArea(place.space, op.object) for place in _DESTROYED)
            case rt.ReleaseOp() | tape.FreeTapeOp():
                self.reads.update(_DESTROYED)
            case rt.CopyOp():
                self.reads.add(MemoryArea(cells_of(op.element), op.source))
                self.writes.add(MemoryArea(cells_of(op.element), op.target))
            case _ if type(op) in _FLAGS:
                pass  # The other bookkeeping changes nothing that a load can see.
            case _:
                self._add_declared(op, flags)

    def _add_declared(self, op: Operation, flags: int) -> None:
        """`EVERYWHERE` leaves out what has not escaped, so each named operand is added as well."""
        traits = operand_traits(op)
        if flags & OPAQUE or not traits:
            self.reads.add(EVERYWHERE)
            if flags & WRITES:
                self.writes.add(EVERYWHERE)
        for trait in traits:
            operand = op.operands[trait.operand]
            if isinstance(trait, Reads):
                self.reads.add(_all_behind(operand))
            elif isinstance(trait, Writes | Frees):
                self.writes.add(_all_behind(operand))
            elif isinstance(trait, Stores) and is_pointer(operand):
                self.flags |= CAPTURES


Footprint = frozenset[tuple[Space, int | None]]
"""Spaces, each with the index of the argument through which it is reached, if that is known."""


@dataclass(frozen=True)
class Summary:
    """What a function does that its callers can see."""

    flags: int
    reads: Footprint
    writes: Footprint
    returns_new: bool
    """Whether each pointer that it returns is an argument or newly allocated."""


def _at_call(footprint: Footprint, call: Operation) -> list[MemoryArea]:
    return [
        MemoryArea(space, None if index is None else call.operands[index])
        for space, index in footprint
    ]


def effects_of(op: Operation, summaries: Mapping[str, Summary]) -> Effects:
    """The effects of an op and of all that it contains."""
    effects = Effects()
    effects.add(op, summaries)
    for inner in nested_ops(op.regions):
        effects.add(inner, summaries)
    return effects
