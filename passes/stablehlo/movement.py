"""Constants, and the ops that only move elements."""

from math import prod

from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, i64
from xdsl.ir import Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import constant_value
from silad.mlir_dialects.stablehlo import control, indexing, sdy
from silad.mlir_dialects.stablehlo import movement as hlo
from silad.mlir_dialects.stablehlo.registration import ANNOTATIONS
from silad.mlir_dialects.stablehlo.types import Shape, element, shape
from silad.passes.expansions.complex_numbers import from_real
from silad.passes.stablehlo.arrays import (
    FEW,
    Array,
    Deferred,
    Index,
    Point,
    Stored,
    reversed_along,
    scalar,
    signless,
    stored_type,
    transposed,
    view,
)
from silad.passes.stablehlo.loops import empty
from silad.passes.stablehlo.numbers import clamped_index, converted, element_at
from silad.passes.stablehlo.slices import Starts, padded, sliced, updated
from silad.passes.stablehlo.storage import reshaped
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk


@lowers(hlo.ConstantOp)
def constant(op: hlo.ConstantOp, walk: Walk) -> list[Array]:
    sizes, type = shape(op.result), signless(op.result.type)
    value = DenseIntOrFPElementsAttr.new([stored_type(type, sizes), op.value.data])
    data, width = value.data.data, value.get_element_type().compile_time_size
    if data.startswith(memoryview(data)[width:]):
        return [scalar(element_at(walk.emit, value, 0), sizes)]
    return [Stored(sizes, type, walk.emit.value(arith.ConstantOp(value)))]


@lowers(hlo.IotaOp)
def iota(op: hlo.IotaOp, walk: Walk) -> list[Array]:
    def compute(point: Point, index: Index) -> SSAValue:
        count = point.emit.index_cast(point.position(index[op.iota_dimension.value.data]), i64)
        return converted(point.emit(count), i64, element(op.result)).value

    return [Deferred(shape(op.result), signless(op.result.type), compute)]


@lowers(hlo.BroadcastInDimOp)
def broadcast(op: hlo.BroadcastInDimOp, walk: Walk) -> list[Array]:
    axes, sizes = op.broadcast_dimensions.get_values(), shape(op.result)
    source = walk.array(op.operand)
    if source.size < prod(sizes):
        source = walk.computed(op.operand)
    elif list(axes) == sorted(axes):
        return [reshaped(walk.emit, source, sizes)]
    return [view(source, sizes, lambda index: [index[axis] for axis in axes])]


@lowers(hlo.TransposeOp)
def transpose(op: hlo.TransposeOp, walk: Walk) -> list[Array]:
    return [transposed(walk.array(op.operand), op.permutation.get_values())]


@lowers(hlo.ReshapeOp)
def reshape(op: hlo.ReshapeOp, walk: Walk) -> list[Array]:
    return [reshaped(walk.emit, walk.array(op.operand), shape(op.result))]


@lowers(hlo.ReverseOp)
def reverse(op: hlo.ReverseOp, walk: Walk) -> list[Array]:
    return [reversed_along(walk.array(op.operand), op.dimensions.get_values())]


@lowers(hlo.SliceOp)
def slice(op: hlo.SliceOp, walk: Walk) -> list[Array]:
    starts, strides = op.start_indices.get_values(), op.strides.get_values()
    return [sliced(walk.emit, walk.array(op.operand), starts, shape(op.result), strides)]


@lowers(hlo.PadOp)
def pad(op: hlo.PadOp, walk: Walk) -> list[Array]:
    return [padded(walk.emit, walk.array(op.operand), walk.scalar(op.padding_value), *op.amounts)]


@lowers(hlo.ConcatenateOp)
def concatenate(op: hlo.ConcatenateOp, walk: Walk) -> list[Array]:
    sizes, type, axis = shape(op.result), signless(op.result.type), op.dimension.value.data
    if prod(sizes) <= FEW:
        result = scalar(from_real(walk.emit, 0, type), sizes)
    else:
        result = Stored(sizes, type, empty(walk.emit, type, sizes))
    starts = [0] * len(sizes)
    for part in map(walk.array, op.inputs):
        result = updated(walk.emit, result, part, starts)
        starts[axis] += part.shape[axis]
    return [result]


def _starts(
    op: indexing.DynamicSliceOp | indexing.DynamicUpdateSliceOp, box: Shape, walk: Walk
) -> Starts:
    """Moved so that the box is within the operand."""
    starts: list[int | SSAValue] = []
    for value, size, limit in zip(op.start_indices, box, shape(op.operand)):
        start = clamped_index(walk.emit(walk.scalar(value)), value.type, limit - size).value
        known = constant_value(start)
        starts.append(start if known is None else int(known))
    return starts


@lowers(indexing.DynamicSliceOp)
def dynamic_slice(op: indexing.DynamicSliceOp, walk: Walk) -> list[Array]:
    box = shape(op.result)
    return [sliced(walk.emit, walk.array(op.operand), _starts(op, box, walk), box)]


@lowers(indexing.DynamicUpdateSliceOp)
def dynamic_update_slice(op: indexing.DynamicUpdateSliceOp, walk: Walk) -> list[Array]:
    starts = _starts(op, shape(op.update), walk)
    return [updated(walk.emit, walk.array(op.operand), walk.array(op.update), starts)]


@lowers(control.OptimizationBarrierOp, sdy.ShardingConstraintOp, sdy.ReshardOp)
@lowers(*ANNOTATIONS)
def unchanged(op: Operation, walk: Walk) -> list[Array]:
    if op.operand_types != op.result_types:
        raise compile_error(op, "this call cannot change a type")
    return [walk.array(value) for value in op.operands]
