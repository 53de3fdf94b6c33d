"""One sweep in dominance order that folds, merges equal ops and forwards loads."""

from collections.abc import Hashable
from itertools import islice
from math import inf

from xdsl.dialects import arith, cf, func, scf
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, i1, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from ad_dialect import runtime as rt
from ad_dialect.cfg import Dominance, edges_into, forwarded, sort_blocks
from ad_dialect.emit import Emitter
from silad.passes.analysis.constants import CONSTANTS, integer
from silad.passes.analysis.copy_on_write import as_copy
from silad.passes.analysis.effect_flags import ALLOCATES, READS, WRITES, class_flags
from silad.passes.analysis.effects import effects_of
from silad.passes.analysis.integers import signed, width
from silad.passes.analysis.memory_areas import (
    COUNT,
    LENGTH,
    LOADS,
    STORES,
    MemoryArea,
    stored_value,
)
from silad.passes.analysis.nesting import has_branches
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import erase, jump, move_before, replace
from silad.passes.simplify import regions
from silad.passes.simplify.float_identities import FLOAT_IDENTITIES
from silad.passes.simplify.integer_identities import INTEGER_IDENTITIES
from silad.passes.simplify.known_memory import KnownMemory, UnreadStores
from silad.passes.simplify.memory_identities import MEMORY_IDENTITIES

_IDENTITIES = INTEGER_IDENTITIES | FLOAT_IDENTITIES | MEMORY_IDENTITIES
"""No class of op is in two of them."""
_MOST_USES_SEARCHED = 16
_MOST_SIMILAR_OPS = 8
"""Only so many uses or candidates are looked at, so that an op takes constant time."""
_CHECKS = (rt.CheckOp, cf.AssertOp)
_COUNTING = (rt.RetainOp, rt.ReleaseOp)


def _constant_key(number: int | float, type_: Attribute) -> Hashable:
    """Hashing an attribute is slow, and -0.0 must not equal 0.0."""
    if type_.name in ("integer_type", "index"):
        return type(type_), width(type_), signed(int(number), type_)
    return type(type_), float(number).hex()


class Numbering:
    """Constants end at the start of the function, each once."""

    def __init__(self, function: func.FuncOp, program: ModuleSummary):
        assert function.body.first_block is not None
        self._entry = function.body.first_block
        self._program = program
        self._aliases = program.aliases()
        self._memory = KnownMemory(self._aliases)
        self._constants: dict[Hashable, SSAValue] = {}
        self._last_constant: Operation | None = None
        self._current: Operation = function
        self._seen: dict[Hashable, list[Operation]] = {}
        self._equal: dict[SSAValue, SSAValue] = {}
        """What values are known to be, in the branch being visited."""
        self._unread = UnreadStores(self._aliases)
        self._undo: list[list[Operation] | SSAValue] = []
        self.again = False
        """Whether something changed that ops already visited could profit from."""
        self._visit_region(function.body)

    def constant(self, number: int | float, type: Attribute) -> SSAValue:
        if (found := self._constants.get(_constant_key(number, type))) is not None:
            return found
        return self._pool(Emitter.before(self._current).constant(number, type).owner)

    def value(self, op: Operation) -> SSAValue:
        current = self._current
        Emitter.before(current).insert(op)
        self._current = op
        simpler = self._simplify(op)
        self._current = current
        if simpler is None:
            return op.results[0]
        erase(op)
        return simpler

    def _pool(self, op: Operation | Block) -> SSAValue:
        """Moves a constant to the start of the function, or replaces it by an equal one there."""
        assert isinstance(op, Operation)
        result, number = op.results[0], op.properties.get("value")
        # NaNs are told apart by their attributes, which have their payloads.
        if type(number) is IntegerAttr or (type(number) is FloatAttr and number.value.data < inf):
            key = _constant_key(number.value.data, result.type)
        else:
            key = number, result.type
        if (found := self._constants.setdefault(key, result)) is not result:
            replace(op, [found])
            return found
        last = self._last_constant
        anchor = self._entry.first_op if last is None else last.next_op
        if anchor is not None and anchor is not op:
            move_before(op, anchor)
        self._last_constant = op
        return result

    def _leave(self, mark: int) -> None:
        """Forgets what was learnt since the undo log had the length `mark`."""
        while len(self._undo) > mark:
            entry = self._undo.pop()
            if isinstance(entry, list):
                entry.pop()
            else:
                del self._equal[entry]

    def _learn(self, condition: SSAValue, truth: bool) -> None:
        if integer(condition) is not None:
            return
        facts = {condition: self.constant(truth, i1)}
        for use in islice(condition.uses, _MOST_USES_SEARCHED):
            if type(user := use.operation) is arith.SelectOp and use.index == 0:
                facts[user.results[0]] = user.operands[1 if truth else 2]
        for value, known in facts.items():
            if value not in self._equal:
                self._equal[value] = known
                self._undo.append(value)

    def _visit_region(self, region: Region, given: tuple[SSAValue, bool] | None = None) -> None:
        mark = len(self._undo)
        if given is not None:
            self._learn(*given)
        if has_branches(region):
            self._visit_graph(region)
        elif region.first_block is not None:
            self._visit_block(region.first_block)
        self._leave(mark)

    def _visit_graph(self, region: Region) -> None:
        order = sort_blocks(region)
        children = Dominance(region).children
        at_end: dict[Block | None, KnownMemory] = {}
        stack = [(order[0], len(self._undo))]
        while stack:
            block, mark = stack.pop()
            self._leave(mark)
            edges = list(edges_into(block))
            if edges and all(branch.parent in at_end for branch, _ in edges):
                first, *others = (at_end[branch.parent] for branch, _ in edges)
                self._memory = first.common(others)
            elif block is not order[0]:
                self._memory = KnownMemory(self._aliases)
            if len(edges) == 1 and type(branch := edges[0][0]) is cf.ConditionalBranchOp:
                self._current = branch
                self._learn(branch.operands[0], edges[0][1] == 0)
            self._visit_block(block)
            at_end[block] = self._memory
            stack += ((child, len(self._undo)) for child in reversed(children[block]))

    def _visit_block(self, block: Block) -> None:
        op, outer, self._unread = block.first_op, self._unread, UnreadStores(self._aliases)
        while op is not None:
            self._current, following = op, op.next_op
            if self._equal:
                self._substitute(op)
            if not op.regions:
                self._visit(op)
            elif (exposed := regions.decide(op)) is not None:
                following = exposed
            else:
                self._visit_regions(op)
            op = following
        self._unread = outer

    def _substitute(self, op: Operation) -> None:
        # A condition that is handed on stays itself, so that both sides hand on the same value.
        hands_on = op.next_op is None and type(op) is not cf.ConditionalBranchOp
        for index, operand in enumerate(op.operands):
            if (known := self._equal.get(operand)) is not None:
                if not hands_on or integer(known) is None:
                    op.operands[index] = known

    def _visit(self, op: Operation) -> None:
        kind = type(op)
        if kind in CONSTANTS:
            self._pool(op)
        elif kind in _CHECKS:
            if integer(op.operands[0]):
                erase(op)
            else:
                self._learn(op.operands[0], True)
        elif kind in _COUNTING and type(op.operands[0].owner) is rt.NullOp:
            erase(op)
        elif type(op) is rt.CopyOp and integer(op.count) == 0:
            erase(op)
        elif type(op) is cf.ConditionalBranchOp:
            if (truth := integer(op.operands[0])) is not None:
                side = 0 if truth else 1
                jump(op, op.successors[side], forwarded(op)[side])
                self.again = True
        elif (simpler := self._simplify(op)) is not None:
            replace(op, [simpler])

    def _simplify(self, op: Operation) -> SSAValue | None:
        """An earlier value for an op's one result. Without one, the op's effects are noted."""
        kind = type(op)
        for rule in _IDENTITIES.get(kind, ()):
            if (simpler := rule(op, self)) is not None:
                return simpler
        if kind in LOADS:
            return self._load(op, LOADS[kind](op))
        if kind in STORES:
            return self._store(op, STORES[kind](op))
        flags = class_flags(kind)
        if flags & (READS | WRITES):
            effects = effects_of(op, self._program.summaries)
            self._unread.touch(effects.reads | effects.writes)
            self._memory.forget(effects.writes)
            flags = effects.flags
        if kind is rt.AllocOp:
            self._memory.remember(MemoryArea(LENGTH, op.results[0], ()), self.constant(0, i64))
            self._memory.remember(MemoryArea(COUNT, op.results[0], ()), self.constant(True, i1))
        if flags & (READS | WRITES | ALLOCATES) or len(op.results) != 1:
            return None
        return self._earlier(op)

    def _earlier(self, op: Operation) -> SSAValue | None:
        operands, result = tuple(op.operands), op.results[0]
        key = (type(op), *(operands or op.properties.values()))
        if type(op) is func.CallOp:
            key = (*key, op.callee.string_value())
        similar = self._seen.setdefault(key, [])
        for other in similar[-_MOST_SIMILAR_OPS:]:
            if (
                other.properties == op.properties
                and other.attributes == op.attributes
                and other.results[0].type == result.type
                and other.parent is not None
            ):
                return other.results[0]
        similar.append(op)
        self._undo.append(similar)
        return None

    def _load(self, op: Operation, place: MemoryArea) -> SSAValue | None:
        known = self._memory.cells.get(place)
        if known is not None and known.type == op.results[0].type:
            return known
        self._unread.touch([place])
        if place.space != COUNT:
            self._memory.remember(place, op.results[0])
        return None

    def _store(self, op: Operation, place: MemoryArea) -> None:
        value, old = stored_value(op), self._memory.cells.get(place)
        if old is not value and (overwritten := self._unread.stores.pop(place, None)):
            earlier, old = overwritten
            erase(earlier)
        if old is not value:
            self._memory.forget([place])
        self._memory.remember(place, value)
        if old is value:
            erase(op)
        else:
            self._unread.add(place, op, old)

    def _visit_regions(self, op: Operation) -> None:
        before = self._memory
        if self._unread.stores:
            effects = effects_of(op, self._program.summaries)
            self._unread.touch(effects.reads | effects.writes)
        if type(op) is scf.IfOp:
            self._visit_sides(op)
        else:
            if before.cells:
                before.forget(effects_of(op, self._program.summaries).writes)
            if not op.has_trait(IsolatedFromAbove):
                for region in op.regions:
                    self._memory = before.copy()
                    self._visit_region(region)
            self._memory = before
        self._current = op
        self.again |= regions.forward_results(op, self)

    def _visit_sides(self, op: scf.IfOp) -> None:
        before, after = self._memory, list[KnownMemory]()
        copy = as_copy(op)
        for truth, region in zip((True, False), op.regions):
            self._memory, self._current = before.copy(), op
            self._visit_region(region, (op.operands[0], truth))
            after.append(self._memory)
        self._memory, self._current = after[0].common(after[1:]), op
        if copy is not None:
            self._memory.remember(MemoryArea(COUNT, op.results[0], ()), self.constant(True, i1))
            if (length := before.cells.get(MemoryArea(LENGTH, copy.array, ()))) is not None:
                self._memory.remember(MemoryArea(LENGTH, op.results[0], ()), length)
