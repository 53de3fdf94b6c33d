"""
Moves a buffer into the loop whose every iteration overwrites all of it before reading any. The
iterations then share nothing through it, which lets the reverse sweep run them again.
"""

from collections.abc import Sequence

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ad_dialect.support.channels import terminator
from ad_dialect.support.emit import Emitter, constant_value

_Allocation = memref.AllocOp | memref.AllocaOp


def _spans(loop: Operation | Block, extent: SSAValue | int) -> bool:
    if not isinstance(loop, scf.ForOp):
        return False
    if (constant_value(loop.lb), constant_value(loop.step)) != (0, 1):
        return False
    known = extent if isinstance(extent, int) else constant_value(extent)
    return loop.ub is extent or (known is not None and constant_value(loop.ub) == known)


def _fills(store: Operation, allocation: _Allocation, top: Operation) -> bool:
    """Whether `top` is a nest of loops in which the store visits every element."""
    if not isinstance(store, memref.StoreOp):
        return False
    sizes = iter(allocation.dynamic_sizes)
    shape = [next(sizes) if n == DYNAMIC_INDEX else n for n in allocation.memref.type.get_shape()]
    extents = dict(zip(store.indices, shape))
    op: Operation = store
    while op is not top:
        block, loop = op.parent, op.parent_op()
        assert block is not None
        assert loop is not None
        if not block.args or block.args[0] not in extents:
            return False
        if not _spans(loop, extents.pop(block.args[0])):
            return False
        op = loop
    return not extents and len(set(store.indices)) == len(shape)


def _innermost_fill(allocation: _Allocation, users: Sequence[Operation]) -> Operation | None:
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
        found = first if _overwrites_first(inside[first], allocation, first) else found
    return found


def _sink(allocation: _Allocation) -> None:
    buffer = allocation.memref
    if not all(_is_simple(use.operation, use.index) for use in buffer.uses):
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


def _is_simple(user: Operation, index: int) -> bool:
    stores = isinstance(user, memref.StoreOp) and index == 1
    return stores or isinstance(user, memref.LoadOp | memref.DeallocOp)


def _overwrites_first(users: Sequence[Operation], allocation: _Allocation, top: Operation) -> bool:
    """Whether a store fills the buffer, and `top` reads an element only after writing it."""
    for store in users:
        if _fills(store, allocation, top):
            assert isinstance(store, memref.StoreOp)
            assert store.parent is not None
            return all(
                tuple(load.indices) == tuple(store.indices)
                and (after := store.parent.find_ancestor_op_in_block(load)) is not None
                and store.is_before_in_block(after)
                for load in users
                if isinstance(load, memref.LoadOp)
            )
    return False


def sink_scratch_buffers(function: func.FuncOp) -> None:
    for op in [op for op in function.walk() if isinstance(op, _Allocation)]:
        _sink(op)
