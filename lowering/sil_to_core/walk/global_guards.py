"""
Checks that a call reads no part of a global that an earlier call may have changed, unless it has
assigned that part itself.

Each such leaf has a flag. An array of which only elements are ever changed has a flag for each
element instead, in an object whose length counts those that are set.
"""

from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import i8
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ownership.storage import Path
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.walk.frame import Frame
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.places import Memory, Place, counted_offsets
from silad.lowering.swift_base.checks.global_changes import Change
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.source.global_uses import GlobalEffect, GlobalUse, uses_of_global


def global_place(b: ValueBuilder, key: str, type: Type) -> Memory:
    destructor = b.program.destructor(counted_offsets(type.leaves, type.offsets), b.location)
    return Memory(b, type, b.value(rt.GlobalOp(key, type.stride, destructor)))


def _leaves(type: Type, path: Path) -> range:
    start = 0
    for step in path:
        if type.kind is TypeKind.PRIMITIVE or type.name.startswith("SIMD"):
            # Canonical SIL names the one stored property of a number or a vector.
            break
        field = type.field(step)
        type, start = field.type, start + field.start
    return range(start, start + len(type.leaves))


@dataclass(frozen=True)
class _GuardedLeaf:
    """A leaf of a global that an earlier call may have changed."""

    frame: Frame
    symbol: str
    place: Place
    position: int
    change: Change

    def flags(self, leaf: str) -> Memory:
        b = self.frame.b
        return global_place(b, f"{self.symbol}.assigned.{self.position}", b.types.raw(leaf))

    def note_assignment(self, store: Operation) -> None:
        self.frame.b.insert(store)
        self.frame.b.program.ledger.assignments[self.symbol, self.position].add(store)

    def require(self, is_assigned: Expr) -> None:
        b, name, where = self.frame.b, readable_name(self.symbol), self.change.where
        cause = "the app may change its own copy" if where is None else "no call keeps its value"
        check = rt.CheckOp(
            is_assigned.value,
            f"the global '{name}' is read before this call assigns it, but it can change and "
            f"{cause}; pass it as an argument, or make it a constant",
        )
        notes = [(where, "this can change it")] if where else []
        b.program.ledger.checks[self.symbol, self.position][b.insert(check)] = notes

    def guard_whole(self, use: GlobalUse) -> None:
        b, flag = self.frame.b, self.flags("i1")
        if use.effect is GlobalEffect.ASSIGN and use.element is None:
            self.note_assignment(rt.StoreOp(b.boolean(True), flag.object, b.i64(0)))
        elif use.effect is not GlobalEffect.ACCUMULATE:
            self.require(b(flag.read(0)))

    def guard_elements(self, use: GlobalUse) -> None:
        if use.effect is GlobalEffect.COUNT:
            return
        b = self.frame.b
        c, holder = Context.outside_calls(b), self.flags(REF)
        count = c(rt.LengthOp(b.dynamic(self.place.read(self.position))))
        if use.element is None:
            return self.require(c(rt.LengthOp(holder.read(0))).eq(count))
        with c.when(c(rt.SameOp(holder.read(0), b.null))):
            holder.write(0, fresh := b.value(rt.AllocOp(count.value)))
            for position in c.count(0, count):
                b.insert(rt.StoreOp(b.constant(0, i8), fresh, position.value))
        flags, index = holder.read(0), c(self.frame.value(use.element))
        # An index out of range is left to the subscript, which traps.
        with c.when((index >= 0) & (index < count)):
            is_assigned = c(rt.LoadOp(flags, index.value, i8)).ne(0)
            if use.effect is not GlobalEffect.ASSIGN:
                self.require(is_assigned)
            else:
                added = is_assigned.select(c(b.i64(0)), c(b.i64(1)))
                b.insert(rt.SetLengthOp(flags, (c(rt.LengthOp(flags)) + added).value))
                self.note_assignment(rt.StoreOp(b.constant(1, i8), flags, index.value))


def guard_global(frame: Frame, address: SSAValue, symbol: str, place: Place) -> None:
    """Arranges for a check or a note before each use of the address."""
    program = frame.b.program
    if program.runs_main:
        return
    whole: dict[int, Change] = {}
    by_element: dict[int, Change] = {}
    for change in program.changes.of(symbol, place.type):
        for position in _leaves(place.type, change.path):
            changes = by_element if change.is_of_element else whole
            changes.setdefault(position, change)
    for use in uses_of_global(address, program.source.functions):
        for position in _leaves(place.type, use.path):
            if change := whole.get(position) or by_element.get(position):
                leaf = _GuardedLeaf(frame, symbol, place, position, change)
                guard = leaf.guard_whole if position in whole else leaf.guard_elements
                frame.preludes[use.op][address, position] = partial(guard, use)
            elif use.writes:
                raise Unsupported(f"no call keeps the value of '{readable_name(symbol)}'")
