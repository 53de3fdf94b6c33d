"""Finds the writes that fill a new object."""

from collections import defaultdict
from functools import cache
from math import inf

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.traits import ChangesCount, Inspects, Reads, Writes, does_only
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.facts import Everything, Facts, MemoryUse
from silad.passes.autodiff.engine.overwrites import FreshObjects


def _positions(block: Block) -> dict[Operation, int]:
    return {op: position for position, op in enumerate(block.ops)}


def _naming_users(object: SSAValue) -> list[Operation]:
    """The ops that may give the object another name."""
    harmless = (Reads, Writes, Inspects, ChangesCount)
    return [u.operation for u in object.uses if not does_only(u.operation, u.index, *harmless)]


def find_fresh_objects(facts: Facts) -> FreshObjects:
    positions = cache(_positions)

    def position(op: Operation, object: SSAValue) -> float:
        """In the block that allocates the object. Other blocks come after it."""
        block = defining_block(object)
        assert block is not None
        outer = block.find_ancestor_op_in_block(op)
        return inf if outer is None else positions(block)[outer]

    writes: defaultdict[SSAValue | Everything, list[MemoryUse]] = defaultdict(list)
    for access in facts.written:
        writes[access.reference].append(access)
    shared = (m for m in facts.all_memories() if m.travels and not m.has_companion)
    fills: set[MemoryUse] = set()
    filled_at: dict[SSAValue, float] = {}
    for new in (op.results[0] for memory in shared for op in memory.allocations):
        named_at = min((position(op, new) for op in _naming_users(new)), default=inf)
        for access in writes[new]:
            if (written_at := position(access.op, new)) < named_at:
                fills.add(access)
                filled_at[new] = max(written_at, filled_at.get(new, 0))
    early_reads = {
        access
        for access in facts.read
        if isinstance(new := access.reference, SSAValue)
        and new in filled_at
        and position(access.op, new) <= filled_at[new]
    }
    return FreshObjects(fills, early_reads)
