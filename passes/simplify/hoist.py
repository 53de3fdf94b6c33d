"""The `ad-hoist` pass."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from xdsl.context import Context
from xdsl.dialects import arith, cf, func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis import integers
from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.effect_flags import (
    ALLOCATES,
    OPAQUE,
    TRAPS,
    UNSAFE,
    WRITES,
    class_flags,
    own_flags,
)
from silad.passes.analysis.effects import Effects, effects_of
from silad.passes.analysis.memory_areas import (
    COUNT,
    LOADS,
    STORES,
    TAPE,
    MemoryArea,
    stored_index,
    stored_value,
    whole_spaces,
)
from silad.passes.analysis.nesting import is_structured_within, nested_ops
from silad.passes.analysis.ranges import Ranges, cell_of
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import erase, replace
from silad.passes.simplify.end_points import EndPoints
from silad.passes.simplify.fold import fold
from silad.passes.simplify.hoist_copies import hoist_copies
from silad.passes.simplify.hoist_row_copies import hoist_row_copy
from silad.passes.simplify.loop_entry import LoopEntry
from silad.passes.simplify.promote_memory import promote_memory

_LOOPS = (scf.ForOp, scf.WhileOp)
_CHECKS = (rt.CheckOp, cf.AssertOp)
_MOST_ROUNDS = 2
_MOST_ROWS = 8
_MOST_PLACES = 128
"""A loop that touches more is judged by spaces alone, so that the time stays linear."""


def _coarse(places: set[MemoryArea]) -> set[MemoryArea]:
    return places if len(places) <= _MOST_PLACES else whole_spaces(places)


class _Hoisting:
    """Moves what it can out of one loop, whose inner loops are done."""

    def __init__(self, loop: Operation, program: ModuleSummary, aliases: Aliases):
        self._summaries = program.summaries
        self._aliases = aliases
        self._ranges = Ranges()
        self._entry = LoopEntry(loop)
        self._ends = EndPoints(self._entry)
        effects = effects_of(loop, program.summaries)
        self._writes = _coarse(effects.writes)
        self._is_quiet = not effects.flags & OPAQUE
        """Whether a trap may come early without changing what is printed."""
        self._is_reached = True
        """Whether no check that stays in the loop may be protecting the op at hand."""
        self.reached: list[Operation] = []
        """Accesses and branches that could run before the loop, were their inputs known there."""
        self.changed = False
        for op in self._entry.body.ops:
            self._visit(op)
        for region in loop.regions[1:]:
            self._speculate_in(region.block)

    @cached_property
    def _accesses(self) -> dict[MemoryArea, list[Operation]]:
        accesses: defaultdict[MemoryArea, list[Operation]] = defaultdict(list)
        for op in nested_ops(self._entry.loop.regions):
            if (cell := cell_of(op)) is not None:
                accesses[cell].append(op)
        return accesses

    def _may_meet(self, op: Operation, place: MemoryArea, other: MemoryArea) -> bool:
        """Whether what `op` does at `place` and the loop's accesses to `other` may share a cell."""
        if not self._aliases.overlap(place, other):
            return False
        if place.base is not other.base or not place.indices or not other.indices:
            return True
        rivals, loop = self._accesses.get(other), self._entry.loop
        return not rivals or not all(self._ranges.are_apart(op, rival, loop) for rival in rivals)

    def _is_overwritten(self, effects: Effects, op: Operation) -> bool:
        return any(
            read.space == COUNT or self._may_meet(op, read, write)
            for read in _coarse(effects.reads)
            for write in self._writes
        )

    def _speculate(self, op: Operation) -> bool:
        if op.regions or op.next_op is None or (own_flags(op) and type(op) is not rt.LengthOp):
            return False
        if not all(map(self._entry.is_invariant, op.operands)):
            return False
        if type(op) is rt.LengthOp and self._is_overwritten(effects_of(op, self._summaries), op):
            return False
        self._entry.speculate(op)
        self.changed = True
        return True

    def _speculate_in(self, block: Block) -> None:
        for op in block.ops:
            if type(op) is scf.IfOp:
                for side in (side for region in op.regions for side in region.blocks):
                    self._speculate_in(side)
            else:
                self._speculate(op)

    def _visit(self, op: Operation) -> None:
        if op.next_op is None or self._speculate(op) or self._check_ends(op, None):
            return
        if not op.regions and not own_flags(op):
            return self._ends.note(op)
        if type(op) is scf.IfOp:
            self._visit_sides(op)
        if self._is_reached and (type(op) in LOADS or type(op) in STORES or type(op) is scf.IfOp):
            self.reached.append(op)
        if self._is_reached and self._entry.has_invariant_inputs(op):
            effects = effects_of(op, self._summaries)
            forbidden = WRITES | ALLOCATES | (0 if self._is_quiet else TRAPS)
            if not effects.flags & forbidden and not self._is_overwritten(effects, op):
                self.changed = True
                if effects.flags & (TRAPS | UNSAFE) or type(op) in _LOOPS:
                    return self._entry.move_guarded(op)
                return self._entry.speculate(op)
        if any(map(self._may_protect, (op, *nested_ops(op.regions)))):
            self._is_reached = False

    def _may_protect(self, op: Operation) -> bool:
        """Whether an op may stop the program before it faults at an invariant address."""
        if type(op) is rt.CheckedOp or not class_flags(type(op)) & TRAPS:
            return False
        if type(op) is func.CallOp:
            return bool(effects_of(op, self._summaries).flags & TRAPS)
        if type(op) in _CHECKS and type(test := op.operands[0].owner) is arith.CmpiOp:
            index, limit = test.operands
            array = limit.owner.object if type(limit.owner) is rt.LengthOp else index
            is_fixed = self._entry.is_invariant(index) and self._entry.is_invariant(array)
            return integers.predicate(test) != "ult" or is_fixed
        return type(op) is not scf.WhileOp

    def _visit_sides(self, branch: scf.IfOp) -> None:
        condition = branch.operands[0]
        if self._entry.is_invariant(condition):
            for op in branch.true_region.block.ops:
                if self._speculate(op) or self._check_ends(op, condition):
                    continue
                if not op.regions and not own_flags(op):
                    self._ends.note(op)
        for side in (side for region in branch.regions for side in region.blocks):
            self._speculate_in(side)

    def _check_ends(self, op: Operation, condition: SSAValue | None) -> bool:
        """Replaces a check by checks before the loop, made if `condition` holds."""
        if not self._is_quiet:
            return False
        if type(op) in _CHECKS:
            detail = op.operands[1:]
            if not self._ends.can_check(op) or not all(map(self._entry.is_invariant, detail)):
                return False
        elif type(op) is not rt.CheckedOp or not integers.is_signed(op):
            return False
        elif not self._ends.is_affine(op):
            return False
        for copy in self._ends.copies(op):
            self._entry.add_check(copy, condition)
        if type(op) is rt.CheckedOp and op.result.uses:
            plain = integers.exact(integers.PLAIN[op.kind.data], *op.operands)
            replace(op, Emitter.before(op).insert(plain).results)
            if not self._speculate(plain):
                self._ends.note(plain)
        else:
            erase(op)
        self.changed = True
        return True

    def use_registers(self) -> bool:
        """Gives each cell that the loop keeps writing a new object, for promotion to replace."""
        entry, loop = self._entry, self._entry.loop
        if type(loop) is not scf.ForOp or not self._is_quiet:
            return False
        accesses: defaultdict[MemoryArea, list[Operation]] = defaultdict(list)
        others = Effects()
        for op in nested_ops(loop.regions):
            if (cell := cell_of(op)) is not None:
                accesses[cell].append(op)
            else:
                others.add(op, self._summaries)
        touched = others.reads | others.writes
        if len(accesses) + len(touched) > _MOST_PLACES:
            return False
        reached, changed = set(self.reached), False
        for place, ops in accesses.items():
            address = (place.base, *(place.indices or ()))
            stores = [op for op in ops if not op.results]
            if not stores or place.space in (TAPE, None) or reached.isdisjoint(ops):
                continue
            if not all(value is not None and entry.is_invariant(value) for value in address):
                continue
            rivals = (*touched, *(other for other in accesses if other is not place))
            if not any(self._may_meet(op, place, other) for other in rivals for op in ops):
                changed |= self._use_register(ops, stores[0])
        return changed

    def _use_register(self, accesses: list[Operation], store: Operation) -> bool:
        loop, type_ = self._entry.loop, stored_value(store).type
        load = next((op for op in accesses if op.results), None)
        values = (op.results[0] if op.results else stored_value(op) for op in accesses)
        if load is None or any(value.type != type_ for value in values):
            return False
        if not all(is_structured_within(op, loop.parent_region()) for op in accesses):
            return False
        self._entry.runs()
        before, after = Emitter.before(loop), Emitter.after(loop)
        zero = before.i64(0)
        cell = before.value(rt.AllocOp(zero))
        before.insert(rt.StoreOp(self._entry.guarded(load.clone(), before)[0], cell, zero))
        last = store.clone()
        last.operands[stored_index(last)] = after.value(rt.LoadOp(cell, zero, type_))
        self._entry.guarded(last, after)
        for op in accesses:
            if op.results:
                replace(op, Emitter.before(op).insert(rt.LoadOp(cell, zero, type_)).results)
            else:
                Emitter.before(op).insert(rt.StoreOp(stored_value(op), cell, zero))
                erase(op)
        return True


def hoist_from_tests(function: func.FuncOp, program: ModuleSummary) -> bool:
    """Hoists from `scf.while` only, which may make one countable. Tells whether it did."""
    loops = [op for op in nested_ops(function.regions) if type(op) is scf.WhileOp]
    aliases = program.aliases()
    changed = False
    for loop in reversed(loops):
        changed |= _Hoisting(loop, program, aliases).changed
    return changed


def hoist(function: func.FuncOp, program: ModuleSummary) -> None:
    # An array that was read from a cell can be made unique once that cell is in a register.
    for _ in range(_MOST_ROUNDS):
        if hoist_copies(function, program):
            fold(function, program)
        loops = [op for op in reversed(nested_ops(function.regions)) if type(op) in _LOOPS]
        aliases = program.aliases()
        changed = uses_registers = False
        for loop in loops:
            hoisting = _Hoisting(loop, program, aliases)
            for _ in range(_MOST_ROWS):
                if not hoist_row_copy(loop, hoisting.reached, program.summaries):
                    break
                hoisting, changed = _Hoisting(loop, program, aliases), True
            uses_registers |= hoisting.use_registers()
            changed |= hoisting.changed
        if (uses_registers and promote_memory(function, program)) or changed:
            fold(function, program)
        if not uses_registers:
            return


@dataclass(frozen=True)
class HoistPass(ModulePass):
    """
    Moves invariant code, loads, and bounds, overflow and uniqueness checks out of loops, and keeps
    a cell that a loop updates in a register.
    """

    name = "ad-hoist"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(hoist)
