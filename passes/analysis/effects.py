"""The memory that an op, or a call of a function, may read and write."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect import tape
from ad_dialect.traits import ChangesCount, Frees, Reads, Stores, Writes, operand_traits
from silad.passes.analysis.copy_on_write import as_copy
from silad.passes.analysis.effect_flags import (
    CAPTURES,
    HOLDING,
    OPAQUE,
    READS,
    TRAPS,
    UNSAFE,
    WRITES,
    class_flags,
    own_flags,
)
from silad.passes.analysis.memory_areas import (
    COUNT,
    EVERYWHERE,
    LENGTH,
    LOADS,
    STORES,
    MemoryArea,
    Space,
    all_behind,
    cells_of,
    is_pointer,
    stored_value,
)
from silad.passes.analysis.nesting import nested_ops

_DESTROYED = (MemoryArea(rt.RefType), MemoryArea(LENGTH))
"""What a destructor reads."""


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
            if is_pointer(stored_value(op)):
                flags |= CAPTURES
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
            case _ if isinstance(op, (*HOLDING, rt.KeepOp, tape.OwnOp, tape.ReserveOp)):
                pass  # This bookkeeping changes nothing that a load can see.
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
                self.reads.add(all_behind(operand))
            elif isinstance(trait, Writes | Frees):
                self.writes.add(all_behind(operand))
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
    """A callee's footprint in terms of the caller's values."""
    return [
        MemoryArea(space, None if index is None else call.operands[index])
        for space, index in footprint
    ]


def only_changed_operand(op: Operation) -> SSAValue | None:
    """If an op changes nothing but the memory behind one operand, that operand."""
    if class_flags(type(op)) & (OPAQUE | TRAPS):
        return None
    changes = (t for t in operand_traits(op) if isinstance(t, Writes | Frees | ChangesCount))
    changed = {op.operands[change.operand] for change in changes}
    return changed.pop() if len(changed) == 1 else None


def effects_of(op: Operation, summaries: Mapping[str, Summary]) -> Effects:
    """The effects of an op and of all that it contains."""
    effects = Effects()
    effects.add(op, summaries)
    for inner in nested_ops(op.regions):
        effects.add(inner, summaries)
    return effects
