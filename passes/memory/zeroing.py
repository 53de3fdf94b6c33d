"""The `ad-zero-buffers` pass."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, Use
from xdsl.passes import ModulePass

from ad_dialect.allocations import ZEROED
from ad_dialect.traits import Inspects, does_only
from silad.passes.analysis.fills import (
    Allocation,
    is_plain_access,
    overwrites_first,
    replaces_all_of,
)


def _buffer_is_filled(allocation: Allocation) -> bool:
    """By the first op of its block that touches it."""
    block = allocation.parent
    assert block is not None
    uses: defaultdict[Operation | None, list[Use]] = defaultdict(list)
    for use in allocation.memref.uses:
        if not does_only(use.operation, use.index, Inspects):
            uses[block.find_ancestor_op_in_block(use.operation)].append(use)
    first: Operation | None = allocation
    while first is not None and first not in uses:
        first = first.next_op
    if first is None:
        return False
    if all(is_plain_access(use.operation, use.index) for use in uses[first]):
        return overwrites_first([use.operation for use in uses[first]], allocation, first)
    return len(uses[first]) == 1 and replaces_all_of(first, allocation.memref)


def _tensor_is_unread(op: Operation) -> bool:
    (empty,) = op.results
    users = (use.operation for use in empty.uses)
    return all(user.name == "tensor.dim" or replaces_all_of(user, empty) for user in users)


def _may_be_read_first(op: Operation) -> bool:
    if isinstance(op, Allocation):
        return not _buffer_is_filled(op)
    return op.name in ("bufferization.alloc_tensor", "tensor.empty") and not _tensor_is_unread(op)


@dataclass(frozen=True)
class ZeroBuffersPass(ModulePass):
    """Marks each new buffer or empty tensor as `ad.zeroed`, unless it is plainly filled first."""

    name = "ad-zero-buffers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for allocation in filter(_may_be_read_first, op.walk()):
            allocation.attributes[ZEROED] = UnitAttr()
