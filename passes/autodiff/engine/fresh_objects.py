"""The writes that fill a new object. It has no other name yet, so they overwrite nothing older."""

from collections import defaultdict
from functools import cache

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.traits import ChangesCount, Inspects, Reads, Writes, does_only
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.facts import Everything, Facts, MemoryUse


class FreshObjects:
    def __init__(self, facts: Facts):
        self.fills: set[MemoryUse] = set()
        self.early_reads: set[MemoryUse] = set()
        """Those of an object that may not be filled yet."""
        self._positions = cache(_positions)
        shared = (m for m in facts.all_memories() if m.travels and not m.has_companion)
        fresh = {op.results[0] for memory in shared for op in memory.allocations}
        writes: defaultdict[SSAValue | Everything, list[MemoryUse]] = defaultdict(list)
        for access in facts.written:
            writes[access.reference].append(access)
        filled_at: dict[SSAValue, float] = {}
        for object in fresh:
            named_at = self._first_other_name(object)
            for access in writes[object]:
                if (position := self._position(access.op, object)) < named_at:
                    self.fills.add(access)
                    filled_at[object] = max(position, filled_at.get(object, 0))
        for access in facts.read:
            if isinstance(object := access.reference, SSAValue) and object in filled_at:
                if self._position(access.op, object) <= filled_at[object]:
                    self.early_reads.add(access)

    def _position(self, op: Operation, object: SSAValue) -> float:
        """In the block that allocates the object. Other blocks come after it."""
        block = defining_block(object)
        assert block is not None
        outer = block.find_ancestor_op_in_block(op)
        return float("inf") if outer is None else self._positions(block)[outer]

    def _first_other_name(self, object: SSAValue) -> float:
        naming = (
            use.operation
            for use in object.uses
            if not does_only(use.operation, use.index, Reads, Writes, Inspects, ChangesCount)
        )
        return min((self._position(op, object) for op in naming), default=float("inf"))


def _positions(block: Block) -> dict[Operation, int]:
    return {op: position for position, op in enumerate(block.ops)}
