"""
Copy on write of a row, once before the loop that writes `m[i][j]` for each `j`.

Each such write loads the row, makes it unique and stores it back. If nothing in the loop shares an
array or puts another in a cell, only the first of these can have an effect.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from ad_dialect.references import ref
from silad.passes.analysis.copy_on_write import as_copy
from silad.passes.analysis.effect_flags import OPAQUE
from silad.passes.analysis.effects import Effects, Summary
from silad.passes.analysis.memory_areas import COUNT, cells_of
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import captured
from silad.passes.editing import filler
from silad.passes.simplify.loop_entry import LoopEntry


class _RowCopy(NamedTuple):
    load: Operation
    test: Operation
    branch: Operation
    store: Operation

    @staticmethod
    def ending_in(store: Operation) -> "_RowCopy | None":
        if type(store) is not rt.StoreOp or (copy := as_copy(store.value.owner)) is None:
            return None
        load, test = copy.array.owner, copy.branch.operands[0].owner
        if type(load) is not rt.LoadOp or type(test) is not rt.IsUniqueOp:
            return None
        if tuple(load.operands) != tuple(store.operands[1:]) or not test.result.has_one_use():
            return None
        found = _RowCopy(load, test, copy.branch, store)
        return found if all(op.parent is store.parent for op in found) else None


class _Copies:
    """The copies of rows in a loop."""

    def __init__(self, entry: LoopEntry, summaries: Mapping[str, Summary]):
        self._entry, self._summaries = entry, summaries
        self._ops = nested_ops(entry.loop.regions)
        self.found = list(filter(None, map(_RowCopy.ending_in, self._ops)))

    def stays_unique(self, copy: _RowCopy) -> bool:
        """Whether the loop does nothing that would give this copy work again."""
        harmless = {*copy.branch.walk(), *(other.store for other in self.found)}
        effects = Effects()
        for op in self._ops:
            if op not in harmless:
                effects.add(op, self._summaries)
        spaces = {place.space for place in effects.writes}
        return not effects.flags & OPAQUE and spaces.isdisjoint((COUNT, cells_of(ref), None))

    def holder(self, copy: _RowCopy) -> Operation | None:
        """The conditional in the body that holds only this copy, as an inner loop has left it."""
        op, inside = copy.store.parent_op(), set[Operation](copy)
        while type(op) is scf.IfOp:
            for part in (part for region in op.regions for part in region.ops):
                if part not in inside and type(part) not in (scf.YieldOp, rt.NullOp):
                    return None
            if op.parent is self._entry.body:
                return op
            op, inside = op.parent_op(), {op}
        return None


def _move_before(entry: LoopEntry, copy: _RowCopy) -> None:
    """The row that the loop loads is the unique one from its first iteration on."""
    old, new = copy.load.results[0], copy.branch.results[0]
    moving = {part for op in copy for part in op.walk()}
    uses = [use for row in (old, new) for use in row.uses if use.operation not in moving]

    def run(emit: Emitter) -> list[SSAValue]:
        for op in copy:
            emit.insert(entry.body.detach_op(op))
        return [new]

    emit, runs = Emitter.before(entry.loop), entry.runs()
    (row,) = run(emit) if runs is None else emit.branch(runs, run, lambda e: [filler(e, new.type)])
    for use in uses:
        use.operation.operands[use.index] = row


def hoist_row_copy(
    loop: Operation, reached: Collection[Operation], summaries: Mapping[str, Summary]
) -> bool:
    """Moves one, and tells whether it did. No check in the loop protects the `reached` ops."""
    if type(loop) is not scf.ForOp or not any(type(op) is scf.IfOp for op in reached):
        return False
    entry = LoopEntry(loop)
    copies = _Copies(entry, summaries)
    for copy in copies.found:
        if copy.load in reached:
            inputs = {*copy.load.operands, *captured(copy.branch)} - set(copy.load.results)
            if all(map(entry.is_invariant, inputs)) and copies.stays_unique(copy):
                _move_before(entry, copy)
                return True
        elif (holder := copies.holder(copy)) is not None and holder in reached:
            if entry.has_invariant_inputs(holder) and copies.stays_unique(copy):
                entry.move_guarded(holder)
                return True
    return False
