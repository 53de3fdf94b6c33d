"""Whether an op writes every cell of a new buffer before it reads any."""

from collections.abc import Sequence

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.support.emit import constant_value

Allocation = memref.AllocOp | memref.AllocaOp


def is_plain_access(user: Operation, index: int) -> bool:
    stores = isinstance(user, memref.StoreOp) and index == 1
    return stores or isinstance(user, memref.LoadOp | memref.DeallocOp)


def _is_extent(value: SSAValue, allocation: Allocation, axis: int) -> bool:
    if isinstance(dim := value.owner, memref.DimOp) and dim.source is allocation.memref:
        return constant_value(dim.index) == axis
    shape = allocation.memref.type.get_shape()
    if shape[axis] != DYNAMIC_INDEX:
        return constant_value(value) == shape[axis]
    size = allocation.dynamic_sizes[shape[:axis].count(DYNAMIC_INDEX)]
    known = constant_value(size)
    return value is size or (known is not None and constant_value(value) == known)


def _spans(loop: Operation | Block, allocation: Allocation, axis: int) -> bool:
    if not isinstance(loop, scf.ForOp):
        return False
    is_whole = (constant_value(loop.lb), constant_value(loop.step)) == (0, 1)
    return is_whole and _is_extent(loop.ub, allocation, axis)


def _fills(store: memref.StoreOp, allocation: Allocation, top: Operation) -> bool:
    """Whether `top` is a nest of loops in which the store visits every element."""
    axes = {index: axis for axis, index in enumerate(store.indices)}
    op: Operation = store
    while op is not top:
        block, loop = op.parent, op.parent_op()
        assert block is not None
        assert loop is not None
        if not block.args or block.args[0] not in axes:
            return False
        if not _spans(loop, allocation, axes.pop(block.args[0])):
            return False
        op = loop
    return not axes and len(set(store.indices)) == len(store.indices)


def overwrites_first(users: Sequence[Operation], allocation: Allocation, top: Operation) -> bool:
    """Whether a store fills the buffer, and `top` reads an element only after writing it."""
    for store in users:
        if isinstance(store, memref.StoreOp) and _fills(store, allocation, top):
            assert store.parent is not None
            return all(
                tuple(load.indices) == tuple(store.indices)
                and (after := store.parent.find_ancestor_op_in_block(load)) is not None
                and store.is_before_in_block(after)
                for load in users
                if isinstance(load, memref.LoadOp)
            )
    return False


def replaces_all_of(op: Operation, array: SSAValue) -> bool:
    """Whether a copy or a `linalg` op gives every element of an operand a value of its own."""
    if array not in op.operands or list(op.operands).count(array) > 1:
        return False
    if isinstance(op, memref.CopyOp):
        return op.destination is array
    if op.dialect_name() != "linalg":
        return False
    from ad_dialect.expansions.generic import accesses, once_each

    inputs, outputs = accesses(op)
    for position, output in enumerate(outputs, len(inputs)):
        if output.array is array:
            is_read = any(region.block.args[position].uses for region in op.regions)
            return once_each(output.map) and not is_read
    return False
