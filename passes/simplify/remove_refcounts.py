"""
The `ad-remove-refcounts` pass.

A retain and a later release of one value in one block can go if the object stays alive without
them, and no uniqueness test could tell.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.cfg import sort_blocks
from silad.passes.analysis.effect_flags import RELEASES, class_flags
from silad.passes.analysis.effects import effects_of
from silad.passes.analysis.memory_areas import COUNT, LOADS, STORES, is_pointer, stored_value
from silad.passes.analysis.nesting import has_branches, nested_ops
from silad.passes.analysis.scopes import defining_block
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import erase

_LOOKING = frozenset[type[Operation]](
    {rt.CopyOp, rt.LengthOp, rt.LoadOp, rt.PrintOp, rt.SameOp, rt.SizeOp}
)
_HANDING_OVER = (rt.ReleaseOp, scf.YieldOp, func.ReturnOp)
Pair = tuple[Operation, Operation]


def _only_looks(op: Operation, value: SSAValue) -> bool:
    """Whether a use neither takes a count of an object, nor tests it, nor makes another name."""
    return type(op) in _LOOKING or (type(op) in STORES and stored_value(op) is not value)


class _Counting:
    def __init__(self, function: func.FuncOp, ops: list[Operation], program: ModuleSummary):
        self._function, self._program = function, program
        self._position = {op: index for index, op in enumerate(ops)}
        self._hazards: list[int] = []
        """The positions of the ops that may free an object or test a count."""
        self._pairs: defaultdict[SSAValue, list[Pair]] = defaultdict(list)
        self.changed = False
        open_retains: defaultdict[tuple[SSAValue, Block | None], list[Operation]]
        open_retains = defaultdict(list)
        for index, op in enumerate(ops):
            if type(op) is rt.RetainOp:
                open_retains[op.operands[0], op.parent].append(op)
            elif type(op) is rt.ReleaseOp and (found := open_retains[op.operands[0], op.parent]):
                retain = found.pop()
                if not self._hazards or self._hazards[-1] < self._position[retain]:
                    self._remove((retain, op))
                else:
                    self._pairs[op.operands[0]].append((retain, op))
                    self._hazards.append(index)
            elif self._is_hazard(op):
                self._hazards.append(index)
        for value, pairs in self._pairs.items():
            self._remove_spanning(value, pairs)

    def _is_hazard(self, op: Operation) -> bool:
        if type(op) is func.CallOp:
            effects = effects_of(op, self._program.summaries)
            return bool(effects.flags & RELEASES) or any(p.space == COUNT for p in effects.reads)
        return type(op) is rt.IsUniqueOp or bool(class_flags(type(op)) & RELEASES)

    def _remove(self, pair: Pair) -> None:
        for op in pair:
            erase(op)
        self.changed = True

    def _remove_spanning(self, value: SSAValue, pairs: list[Pair]) -> None:
        """Handles the pairs that have a hazard between them."""
        paired = {op for pair in pairs for op in pair}
        users = [use.operation for use in value.uses if use.operation not in paired]
        taking = [user for user in users if not _only_looks(user, value)]
        held_until = self._held_until(value, taking)
        last_use = None if taking or len(pairs) > 1 else self._last_use(value, paired)
        for retain, release in pairs:
            if self._position[release] < held_until:
                self._remove((retain, release))
            elif last_use is not None and defining_block(value) is retain.parent:
                hazard = self._hazards[bisect_right(self._hazards, self._position[retain])]
                if last_use < hazard:
                    self._remove((retain, release))

    def _held_until(self, value: SSAValue, taking: list[Operation]) -> int:
        """Up to which position this function or its caller has a count of its own."""
        if any(type(op) is rt.RetainOp for op in taking):
            return 0
        if not taking:
            return len(self._position) if value.owner is self._function.body.first_block else 0
        # A call may merely borrow, so it does not prove ownership.
        owns = type(value.owner) in (rt.AllocOp, func.CallOp) or (
            type(value.owner) not in LOADS and any(type(op) in _HANDING_OVER for op in taking)
        )
        return min(self._position[op] for op in taking) if owns else 0

    def _last_use(self, value: SSAValue, paired: set[Operation]) -> int | None:
        """Where an object, or one borrowed from it, is last looked at. A loop counts as a whole."""
        last, pending = 0, [value]
        while pending:
            current = pending.pop()
            for user in (use.operation for use in current.uses if use.operation not in paired):
                if not _only_looks(user, current):
                    return None
                pending += filter(is_pointer, user.results)
                last = max(last, self._end_of(user, value))
        return last

    def _end_of(self, user: Operation, value: SSAValue) -> int:
        block = defining_block(value)
        outer = None if block is None else block.find_ancestor_op_in_block(user)
        if outer is None or outer.next_op is None:
            return len(self._position)
        return self._position[outer.next_op] - 1


def remove_refcounts(function: func.FuncOp, program: ModuleSummary) -> bool:
    """Tells whether anything was removed."""
    if has_branches(function.body):
        sort_blocks(function.body)
    ops = nested_ops(function.regions)
    return any(type(op) is rt.RetainOp for op in ops) and _Counting(function, ops, program).changed


@dataclass(frozen=True)
class RemoveRefcountsPass(ModulePass):
    """Removes the pairs of `rt.retain` and `rt.release` that cannot matter."""

    name = "ad-remove-refcounts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(remove_refcounts)
