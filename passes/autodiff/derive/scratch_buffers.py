"""
Moves a buffer into the loop whose every iteration overwrites all of it before reading any. The
iterations then share nothing through it, which lets the reverse sweep run them again.
"""

from collections.abc import Sequence

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.fills import Allocation, is_plain_access, overwrites_first


def _innermost_fill(allocation: Allocation, users: Sequence[Operation]) -> Operation | None:
    """In the deepest loop that has all the reads, the op that fills the buffer before them."""
    block, found = allocation.parent, None
    loads = [user for user in users if isinstance(user, memref.LoadOp)]
    while block is not None:
        readers = {block.find_ancestor_op_in_block(load) for load in loads}
        if len(readers) != 1 or not isinstance(loop := readers.pop(), scf.ForOp):
            break
        block = loop.body.block
        inside: dict[Operation | None, list[Operation]] = {}
        for user in users:
            inside.setdefault(block.find_ancestor_op_in_block(user), []).append(user)
        first = next(op for op in block.ops if op in inside)
        found = first if overwrites_first(inside[first], allocation, first) else found
    return found


def _sink(allocation: Allocation) -> None:
    buffer = allocation.memref
    if not all(is_plain_access(use.operation, use.index) for use in buffer.uses):
        return
    users = [use.operation for use in buffer.uses]
    if (fill := _innermost_fill(allocation, users)) is None:
        return
    emit = Emitter.before(fill)
    for user in users:
        if isinstance(user, memref.DeallocOp) or not emit.block.is_ancestor(user):
            Rewriter.erase_op(user)
    on_heap = memref.AllocOp(
        allocation.dynamic_sizes, allocation.symbol_operands, buffer.type, allocation.alignment
    )
    buffer.replace_all_uses_with(emit.value(on_heap))
    Emitter.before(terminator(emit.block)).insert(memref.DeallocOp.get(on_heap))
    Rewriter.erase_op(allocation)


def sink_scratch_buffers(function: func.FuncOp) -> None:
    for op in [op for op in function.walk() if isinstance(op, Allocation)]:
        _sink(op)
