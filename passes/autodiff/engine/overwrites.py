"""Which reads would give the same value if the reverse sweep made them again."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from itertools import islice
from math import inf
from typing import NamedTuple

from xdsl.ir import Operation, Region, SSAValue

from ad_dialect import cfg
from silad.passes.analysis.memory_areas import LOADS
from silad.passes.analysis.ranges import Ranges
from silad.passes.autodiff.engine.facts import Body, Everything, Facts, MemoryClass, MemoryUse

_ANY_PART = object()
"""The key under which the writes to all parts of some memory are listed together."""

_MOST_STORES = 8
"""With more, they are not compared one by one with a load."""


class FreshObjects(NamedTuple):
    fills: Set[MemoryUse]
    """The writes to a new object that has no other name yet. They overwrite nothing older."""
    early_reads: Set[MemoryUse]
    """The reads of such an object that more of those may follow."""


class Repetition(NamedTuple):
    made_often: Set[MemoryClass]
    """What a loop or a recursion allocates."""
    dear_reads: Set[Operation]
    """The reads whose results are cheaper to tape than their memory is to keep."""


_NOTHING_FRESH = FreshObjects(frozenset(), frozenset())
_NO_REPETITION = Repetition(frozenset(), frozenset())


class Overwrites:
    """
    Numbers the root function's ops in execution order, and compares reads with writes. What a
    callee does counts as happening at its call.
    """

    def __init__(
        self,
        facts: Facts,
        *,
        one_shot: bool,
        overlapping: Sequence[SSAValue] = (),
        fresh: FreshObjects = _NOTHING_FRESH,
        repetition: Repetition = _NO_REPETITION,
    ):
        """
        Unless the reverse sweep follows at once, outside code may write in between. The
        `overlapping` references may be one another.
        """
        self._facts = facts
        self.one_shot = one_shot
        self.repetition = repetition
        self._start: dict[Operation, int] = {}
        self._end: dict[Operation, int] = {}
        self._cycle_start: dict[Operation, int] = {}
        """For an op in a cycle of blocks, the first position of the cycle."""
        self._parent: dict[Operation, Operation | None] = {}
        self._number(facts.root.region, None)
        self._in_order = list(self._start)
        self._ranges = Ranges()
        self._call_positions = sorted(self._start[op] for op in facts.calls if op in self._start)
        self._sites = self._call_sites()
        self._reads: defaultdict[Operation, list[MemoryUse]] = defaultdict(list)
        for access in facts.read:
            self._reads[access.op].append(access)
        group = [facts.memory(reference) for reference in overlapping]
        self._stand_in = dict.fromkeys(group, group[0]) if group else {}
        """One class stands for all those that may be one another."""
        self._external = {
            reached
            for memory in facts.all_memories()
            if memory.is_external
            for reached in memory.reachable()
        }
        self._writes: defaultdict[tuple[MemoryClass, Hashable], list[int]] = defaultdict(list)
        self._written: defaultdict[Operation, list[MemoryUse]] = defaultdict(list)
        self._fresh = fresh
        for access in facts.written:
            self._written[access.op].append(access)
            if access in self._fresh.fills:
                continue
            for memory in self._memories(access.reference):
                for part in (access.part, _ANY_PART):
                    self._writes[memory, part] += (self._start[op] for op in self._in_root(access))
        for positions in self._writes.values():
            positions.sort()

    def _number(self, region: Region, owner: Operation | None) -> None:
        for component in cfg.components(region):
            first = len(self._start)
            cyclic = cfg.is_cycle(component)
            for block in component:
                for op in block.ops:
                    self._start[op], self._parent[op] = len(self._start), owner
                    if cyclic:
                        self._cycle_start[op] = first
                    for nested in op.regions:
                        self._number(nested, op)
                    self._end[op] = len(self._start)

    def _call_sites(self) -> dict[Body, list[Operation]]:
        """The first and last op of the root under which each other function can run."""
        facts = self._facts
        callees: defaultdict[Body, list[Body]] = defaultdict(list)
        for call in facts.calls.values():
            callees[call.caller].append(call.callee)
        calls = [call for call in facts.calls.values() if call.caller is facts.root]
        calls.sort(key=lambda call: self._start[call.op])
        sites: defaultdict[Body, list[Operation]] = defaultdict(list)
        for order in (calls, calls[::-1]):
            seen: set[Body] = set()
            for call in order:
                pending = [call.callee]
                while pending:
                    if (body := pending.pop()) not in seen:
                        seen.add(body)
                        sites[body].append(call.op)
                        pending += callees[body]
        return sites

    def _in_root(self, access: MemoryUse) -> Sequence[Operation]:
        """The ops of the root function at which an access counts as happening."""
        body = self._facts.body_of[access.op]
        return (access.op,) if body is self._facts.root else self._sites[body]

    def _memories(self, reference: SSAValue | Everything) -> Iterator[MemoryClass]:
        return (self._stand_in.get(memory, memory) for memory in self._facts.memories(reference))

    def _writers(self, access: MemoryUse, start: int, end: float = inf) -> Iterator[int]:
        """The positions from `start` up to `end` of ops that may write what the access reads."""
        parts = (_ANY_PART,) if access.part is None else (access.part, None)
        for memory in self._memories(access.reference):
            for part in parts:
                positions = self._writes.get((memory, part), ())
                for index in range(bisect_left(positions, start), bisect_left(positions, end)):
                    yield positions[index]

    def _is_written(self, access: MemoryUse, start: int, end: int) -> bool:
        return next(self._writers(access, start, end), None) is not None

    def _earliest_after(self, op: Operation, memory: MemoryClass) -> int:
        """The first position that can run after `op` while the same memory is in use."""
        allocation = memory.local_allocation
        scope = None if allocation is None else allocation.parent
        earliest = self._start[op]
        while op.parent is not scope:
            earliest = self._cycle_start.get(op, earliest)
            if (parent := self._parent[op]) is None:
                break
            op = parent
            if self._facts.rules.of(op).repeats:
                earliest = self._start[op]
        return earliest

    def may_overlap(self, first: MemoryUse, second: MemoryUse) -> bool:
        return not set(self._memories(first.reference)).isdisjoint(self._memories(second.reference))

    def reads_of(self, op: Operation) -> Sequence[MemoryUse]:
        return self._reads.get(op, ())

    def writes_of(self, op: Operation) -> Sequence[MemoryUse]:
        return self._written.get(op, ())

    def stays(self, access: MemoryUse) -> bool:
        """Whether what was read is never changed afterwards."""
        if access in self._fresh.early_reads:
            return False
        for memory in self._facts.memories(access.reference):
            if memory.dies_unseen:
                return False
            if not self.one_shot and (memory in self._external or not memory.has_companion):
                return False
            start = self._earliest_after(self._in_root(access)[0], memory)
            is_written = self._is_written(access, start, len(self._start))
            if is_written and not self._cell_stays(access, start):
                return False
        return True

    def _cell_stays(self, access: MemoryUse, start: int) -> bool:
        """Whether the stores from position `start` on all miss the cell that a load has read."""
        if access.op not in self._start or type(access.op) not in LOADS:
            return False
        positions = list(islice(self._writers(access, start), _MOST_STORES + 1))
        if len(positions) > _MOST_STORES:
            return False
        around = [op for op in self._ancestors(access.op) if self._start[op] >= start]
        if any(op in self._cycle_start for op in (access.op, *self._ancestors(access.op))):
            return False
        loops = [op for op in around if self._facts.rules.of(op).repeats]
        # Transposition replaces a loop by another.
        if not all(loop.is_ancestor(access.op) for loop in loops):
            return False
        for position in positions:
            pair = access.op, self._in_order[position]
            for loop in loops:
                is_shared = self._start[loop] <= position < self._end[loop]
                if is_shared and not self._ranges.are_apart(*pair, loop, later=True):
                    return False
            if position >= self._start[access.op] and not self._ranges.are_apart(*pair, None):
                return False
        return True

    def _ancestors(self, op: Operation) -> Iterator[Operation]:
        while (parent := self._parent[op]) is not None:
            yield (op := parent)

    def outermost(self, op: Operation) -> Operation | None:
        """The op of the root's own block that an op was in at first, if it was in the root."""
        return [op, *self._ancestors(op)][-1] if op in self._parent else None

    def changes_within(self, access: MemoryUse, loop: Operation) -> bool:
        """Whether anything inside `loop` may write what the access reads."""
        if loop not in self._start or access in self._fresh.early_reads:
            return True
        start, end = self._start[loop], self._end[loop]
        # Only the first and last call of a function are known, so any call may be the writer.
        if bisect_left(self._call_positions, start) < bisect_left(self._call_positions, end):
            start, end = 0, len(self._start)
        return self._is_written(access, start, end)
