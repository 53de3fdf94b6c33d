"""The `tensor` ops with one more axis. A rule that gives `None` leaves the lanes to a loop."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import tensor
from xdsl.dialects.builtin import TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import INDEX, Emitter
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.batching.axes import collapse, expand, with_type
from silad.passes.batching.bands import groups_of
from silad.passes.batching.lanes import Lanes
from silad.passes.batching.stacking import new_tensor
from silad.passes.expansions.generic import pointwise
from silad.passes.expansions.indexing import as_values, mixed, read
from silad.passes.expansions.sizes import Size
from silad.passes.expansions.tensor import Window, extract_slice, insert_slice, window

Rule = Callable[[Any, Emitter, Lanes], Sequence[SSAValue] | None]


def _all_lanes(lanes: Lanes, at: Window) -> Window:
    offsets, sizes, strides = ([*map(lanes.size, numbers)] for numbers in at)
    return lanes.beside(offsets, 0), lanes.beside(sizes, lanes.count), lanes.beside(strides, 1)


def _cell(indices: Sequence[SSAValue]) -> Window:
    return indices, [1] * len(indices), [1] * len(indices)


def _dim(op: tensor.DimOp, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue] | None:
    if lanes.varies(op.index):
        return None
    axis = lanes[op.index] if lanes.stack.is_last else (emit(lanes[op.index]) + 1).value
    return [emit.value(tensor.DimOp(lanes[op.source], axis))]


def _extract(op: tensor.ExtractOp, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue]:
    source = lanes[op.tensor]
    if not lanes.variation.any_of(op.indices):
        at, type = _all_lanes(lanes, _cell(op.indices)), lanes.type(op.result.type)
        return [extract_slice(emit, source, at, type) if op.indices else source]

    def gather(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
        indices = elements[:-1]
        if lanes.varies(op.tensor):
            indices = lanes.beside(indices, emit.value(linalg.IndexOp(0)))
        return [read(emit, source, indices)]

    result = new_tensor(emit, op.result.type, [lanes.count])
    return pointwise(emit, [lanes[index] for index in op.indices], [result], gather)


def _insert(op: tensor.InsertOp, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue]:
    numbers = lanes.in_each(emit, op.scalar)
    if not op.indices:
        return [numbers]
    whole = lanes.in_each(emit, op.dest)
    if not lanes.variation.any_of(op.indices):
        return [insert_slice(emit, numbers, whole, _all_lanes(lanes, _cell(op.indices)))]

    def scatter(emit: Emitter, lane: SSAValue, carried: Sequence[SSAValue]) -> Sequence[SSAValue]:
        own = [read(emit, lanes[i], [lane]) if lanes.varies(i) else lanes[i] for i in op.indices]
        element = read(emit, numbers, [lane])
        return [emit.value(tensor.InsertOp(element, carried[0], lanes.beside(own, lane)))]

    start, stop = as_values(emit, [0, lanes.count])
    return emit.loop(start, stop, scatter, [whole]).results


def _extract_slice(
    op: tensor.ExtractSliceOp, emit: Emitter, lanes: Lanes
) -> Sequence[SSAValue] | None:
    if lanes.variation.any_of(op.operands[1:]):
        return None
    type = lanes.type(op.result.type)
    return [extract_slice(emit, lanes[op.source], _all_lanes(lanes, window(op)), type)]


def _insert_slice(
    op: tensor.InsertSliceOp, emit: Emitter, lanes: Lanes
) -> Sequence[SSAValue] | None:
    if lanes.variation.any_of(op.operands[2:]):
        return None
    part, whole = lanes.in_each(emit, op.source), lanes.in_each(emit, op.dest)
    return [insert_slice(emit, part, whole, _all_lanes(lanes, window(op)))]


def _groups(
    op: tensor.CollapseShapeOp | tensor.ExpandShapeOp, rank: int, lanes: Lanes
) -> list[list[int]]:
    """`rank` is that of the side with more axes."""
    groups = groups_of(op)
    if not groups:
        return [list(range(rank + 1))]
    shift = 0 if lanes.stack.is_last else 1
    own = [[axis + shift for axis in group] for group in groups]
    return lanes.beside(own, [lanes.stack.axis(rank + 1)])


def _collapse(op: tensor.CollapseShapeOp, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue]:
    groups, type = _groups(op, len(shape_of(op.src.type)), lanes), lanes.type(op.result.type)
    return [with_type(emit, collapse(emit, lanes[op.src], groups, type.get_shape()), type)]


def _expand(op: tensor.ExpandShapeOp, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue] | None:
    if lanes.variation.any_of(op.dynamic_output_shape):
        return None
    own = [*map(lanes.size, mixed(op.static_output_shape, op.dynamic_output_shape))]
    sizes = lanes.beside(own, lanes.count)
    made = expand(emit, lanes[op.src], _groups(op, len(own), lanes), sizes)
    return [with_type(emit, made, lanes.type(op.result.type))]


def _reshape(op: tensor.ReshapeOp, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue] | None:
    if lanes.varies(op.shape):
        return None
    type = lanes.type(op.result.type)
    own: list[Size] = [
        emit.index_cast(read(emit, lanes[op.shape], [emit.index(axis)]), INDEX)
        for axis in range(len(shape_of(op.result.type)))
    ]
    sizes = as_values(emit, lanes.beside(own, lanes.count))
    shape = tensor.FromElementsOp.build(
        operands=[sizes], result_types=[TensorType(INDEX, [len(sizes)])]
    )
    return [emit.value(tensor.ReshapeOp(lanes[op.source], emit.value(shape), type))]


def _cast(op: tensor.CastOp, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue]:
    return [with_type(emit, lanes[op.source], lanes.type(op.dest.type))]


TENSOR_RULES: dict[type[Operation], Rule] = {
    tensor.CastOp: _cast,
    tensor.CollapseShapeOp: _collapse,
    tensor.DimOp: _dim,
    tensor.ExpandShapeOp: _expand,
    tensor.ExtractOp: _extract,
    tensor.ExtractSliceOp: _extract_slice,
    tensor.InsertOp: _insert,
    tensor.InsertSliceOp: _insert_slice,
    tensor.ReshapeOp: _reshape,
}
