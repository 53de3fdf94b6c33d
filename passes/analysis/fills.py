"""Whether an op writes every cell of a new buffer before it reads any."""

from collections.abc import Sequence

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation, SSAValue, Use
from xdsl.utils.hints import isa

from ad_dialect.emit import constant_value
from ad_dialect.traits import Writes, does
from silad.mlir_dialects.facts.indexing_maps import once_each

Allocation = memref.AllocOp | memref.AllocaOp


def is_plain_access(user: Operation, index: int) -> bool:
    """Whether a use of a buffer loads or stores one of its cells, or frees it."""
    if isinstance(user, memref.StoreOp):
        return does(user, index, Writes)
    return isinstance(user, memref.LoadOp | memref.DeallocOp)


def keeps_private(use: Use) -> bool:
    """Whether a use of a buffer gives it no other name."""
    return isinstance(use.operation, memref.DimOp) or is_plain_access(use.operation, use.index)


def _is_extent(value: SSAValue, source: Allocation | memref.ViewOp, axis: int) -> bool:
    """Whether a value is the size of one axis of the buffer that `source` gives."""
    (buffer,) = source.results
    if isinstance(dim := value.owner, memref.DimOp) and dim.source is buffer:
        return constant_value(dim.index) == axis
    assert isa(buffer.type, MemRefType)
    shape = buffer.type.get_shape()
    if shape[axis] != DYNAMIC_INDEX:
        return constant_value(value) == shape[axis]
    sizes = source.sizes if isinstance(source, memref.ViewOp) else source.dynamic_sizes
    size = sizes[shape[:axis].count(DYNAMIC_INDEX)]
    known = constant_value(size)
    return value is size or (known is not None and constant_value(value) == known)


def filling_nest(store: memref.StoreOp, source: Allocation | memref.ViewOp) -> Operation | None:
    """The outermost of the loops in which a store visits every element that `source` gives."""
    axes = {index: axis for axis, index in enumerate(store.indices)}
    op: Operation = store
    for _ in store.indices:
        loop = op.parent_op()
        if not isinstance(loop, scf.ForOp) or loop.body.block.args[0] not in axes:
            return None
        if (constant_value(loop.lb), constant_value(loop.step)) != (0, 1):
            return None
        if not _is_extent(loop.ub, source, axes.pop(loop.body.block.args[0])):
            return None
        op = loop
    return op


def overwrites_first(users: Sequence[Operation], allocation: Allocation, top: Operation) -> bool:
    """Whether a store fills the buffer, and `top` reads an element only after writing it."""
    loads = [user for user in users if isinstance(user, memref.LoadOp)]
    for store in users:
        if isinstance(store, memref.StoreOp) and filling_nest(store, allocation) is top:
            return all(_reads_back(load, store) for load in loads)
    return False


def _reads_back(load: memref.LoadOp, store: memref.StoreOp) -> bool:
    """Whether a load follows a store in its block, and has the same indices."""
    assert store.parent is not None
    holder = store.parent.find_ancestor_op_in_block(load)
    if holder is None or not store.is_before_in_block(holder):
        return False
    return tuple(load.indices) == tuple(store.indices)


def replaces_all_of(op: Operation, array: SSAValue) -> bool:
    """Whether a copy or a `linalg` op gives every element of an operand a value of its own."""
    if array not in op.operands or list(op.operands).count(array) > 1:
        return False
    if isinstance(op, memref.CopyOp):
        return op.destination is array
    if op.name == "bufferization.materialize_in_destination":
        return op.operands[1] is array
    if op.dialect_name() != "linalg":
        return False
    # Other programs do not pay for importing `linalg`.
    from silad.passes.analysis.linalg_operands import accesses

    inputs, outputs = accesses(op)
    for position, output in enumerate(outputs, len(inputs)):
        if output.array is array:
            is_read = any(region.block.args[position].uses for region in op.regions)
            return once_each(output.map) and not is_read
    return False
