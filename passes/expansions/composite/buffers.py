"""Ops of `memref` and `bufferization`."""

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.allocations import KEPT
from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import INDEX, Emitter, Expr
from silad.mlir_dialects.facts.shaped import shape_of
from silad.mlir_dialects.ops import buffers
from silad.passes.expansions.addresses import base_address
from silad.passes.expansions.composite.arrays import deliver
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.indexing import (
    allocate,
    extent,
    extents,
    loop_nest,
    read,
    require_equal,
    up_to,
    write,
)
from silad.passes.expansions.table import Replacement, inline


@COMPOSITE.of(buffers.PrefetchOp, buffers.AffinePrefetchOp, buffers.DeallocTensorOp)
def hint(op: Operation, emit: Emitter) -> Replacement:
    return ()


@COMPOSITE.of(buffers.DistinctObjectsOp)
def promise(op: buffers.DistinctObjectsOp, emit: Emitter) -> Replacement:
    return op.sources


@COMPOSITE.of(buffers.ToBufferOp, buffers.ToMemRefOp)
def to_buffer(op: buffers.ToBuffer, emit: Emitter) -> Replacement:
    """A copy. The program does not own it, so it lasts to the end of the call."""
    type = op.memref.type
    plain = MemRefType(type.element_type, type.shape, memory_space=type.memory_space)
    buffer = allocate(emit, plain, extents(emit, op.tensor))
    assert isinstance(buffer.owner, Operation)
    buffer.owner.attributes[KEPT] = UnitAttr()
    deliver(emit, [op.tensor], [buffer])
    return [buffer if plain == type else emit(memref.CastOp.get(buffer, type))]


@COMPOSITE.of(buffers.DeallocOp)
def deallocate(op: buffers.DeallocOp, emit: Emitter) -> Replacement:
    everything = (*op.memrefs, *op.retained)
    must_compare = len(everything) > 1 and op.memrefs
    address = {buffer: base_address(emit, buffer) for buffer in everything if must_compare}
    candidates = list(zip(op.memrefs, map(emit, op.conditions)))

    def any_of(conditions: Sequence[Expr]) -> Expr:
        return reduce(Expr.__or__, conditions, emit(emit.boolean(False)))

    def is_among(buffer: SSAValue, others: Sequence[tuple[SSAValue, Expr]]) -> Expr:
        return any_of([holds & address[other].eq(address[buffer]) for other, holds in others])

    kept = [(buffer, emit(emit.boolean(True))) for buffer in op.retained]
    for number, (buffer, holds) in enumerate(candidates):

        def free(emit: Emitter, buffer: SSAValue = buffer) -> None:
            emit.insert(memref.DeallocOp.get(buffer))

        emit.branch(holds & ~is_among(buffer, [*kept, *candidates[:number]]), free)
    return [is_among(buffer, candidates) for buffer in op.retained]


@COMPOSITE.of(buffers.GenericAtomicRMWOp)
def update(op: buffers.GenericAtomicRMWOp, emit: Emitter) -> Replacement:
    """The loops that could race on the cell run in order."""
    old = read(emit, op.memref, op.indices)
    (new,) = inline(emit, op.body.block, [old])
    write(emit, new, op.memref, op.indices)
    return [old]


@COMPOSITE.of(buffers.ReallocOp)
def reallocate(op: buffers.ReallocOp, emit: Emitter) -> Replacement:
    new = emit.value(memref.AllocOp(op.operands[1:], (), op.result.type, op.alignment))
    common = emit(extent(emit, op.source, 0)).apply(arith.MinSIOp, extent(emit, new, 0))

    def move(emit: Emitter, at: Sequence[SSAValue], _: Sequence[SSAValue]) -> list[SSAValue]:
        write(emit, read(emit, op.source, at), new, at)
        return []

    loop_nest(emit, up_to(emit, [common.value]), move)
    emit.insert(memref.DeallocOp.get(op.source))
    return [new]


def _view(
    op: buffers.ReshapeOp | buffers.TransposeOp,
    emit: Emitter,
    offset: SSAValue,
    sizes: Sequence[SSAValue],
    strides: Sequence[SSAValue],
) -> Replacement:
    """Each number that the result's type gives is taken from there."""
    type = op.result.type
    try:
        layout = [type.get_offset()], type.get_strides()
    except NotImplementedError:
        raise compile_error(op, f"cannot compile a value of type '{type}'") from None
    shape = [size if size >= 0 else None for size in type.get_shape()]
    offsets, extents, steps = (
        [value if known is None else known for known, value in zip(static or (), values)]
        for static, values in ((layout[0], [offset]), (shape, sizes), (layout[1], strides))
    )
    return [emit(memref.ReinterpretCastOp.from_dynamic(op.source, offsets, extents, steps, type))]


@COMPOSITE.of(buffers.ReshapeOp)
def reshape(op: buffers.ReshapeOp, emit: Emitter) -> Replacement:
    axes = range(len(shape_of(op.result.type)))
    sizes = [emit.index_cast(read(emit, op.shape, [emit.index(axis)]), INDEX) for axis in axes]
    strides = [emit.index(1)]
    for size in reversed(sizes):
        strides.insert(0, (emit(strides[0]) * size).value)
    count = reduce(Expr.__mul__, extents(emit, op.source), emit(emit.index(1)))
    require_equal(emit, count, strides[0], "the buffer does not have the new shape's size")
    return _view(op, emit, emit.index(0), sizes, strides[1:])


@COMPOSITE.of(buffers.TransposeOp)
def transpose(op: buffers.TransposeOp, emit: Emitter) -> Replacement:
    metadata, map = emit.insert(memref.ExtractStridedMetaDataOp(op.source)), op.permutation.data
    axes = map.eval(range(map.num_dims), ())
    sizes, strides = ([each[axis] for axis in axes] for each in (metadata.sizes, metadata.strides))
    return _view(op, emit, metadata.offset, sizes, strides)
