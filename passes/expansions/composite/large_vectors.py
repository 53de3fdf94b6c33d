"""
Ops on large vectors as ops on tensors. Lane by lane, their code would grow with the vector.

Each takes its operands to tensors and its result back, and neighbouring conversions cancel.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

from xdsl.dialects import arith, math, scf, tensor, vector
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    BoolAttr,
    DenseIntOrFPElementsAttr,
    TensorType,
    VectorType,
)
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ad_dialect.emit import INDEX, Emitter, Expr, constant_value
from ad_dialect.lanes import SCALAR_ONLY, LanewiseOp
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops import vector_lanes
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.composite.arrays import empty, full
from silad.passes.expansions.generic import generic, pointwise
from silad.passes.expansions.indexing import as_values, is_tensor, loop_nest, read, up_to, write
from silad.passes.expansions.table import Expansion, Expansions, Replacement, inline
from silad.passes.expansions.tensor import extract_slice, insert_slice
from silad.passes.expansions.vector import Transfer

MOST_LANES = 32
"""Of a vector of several axes that stays one."""

_ON_TENSORS = Expansions()


def _tensor_type(type: Attribute) -> Attribute:
    return TensorType(type.element_type, type.shape) if isa(type, VectorType) else type


def _is_whole(op: vector.TransferReadOp | vector.TransferWriteOp, lanes: SSAValue) -> bool:
    return (
        op.mask is None
        and op.source.type == _tensor_type(lanes.type)
        and op.permutation_map.data == AffineMap.identity(len(op.indices))
        and all(constant_value(index) == 0 for index in op.indices)
    )


def _whole_tensor(emit: Emitter, rank: int):
    """The indices, the flags and the map of a transfer of all its elements."""
    in_bounds = ArrayAttr([BoolAttr.from_bool(True)] * rank)
    return [emit.index(0)] * rank, in_bounds, AffineMapAttr(AffineMap.identity(rank))


def _tensor_behind(value: SSAValue) -> SSAValue | None:
    op = value.owner
    return op.source if isinstance(op, vector.TransferReadOp) and _is_whole(op, value) else None


def to_tensor(emit: Emitter, value: SSAValue) -> SSAValue:
    """A number becomes a tensor without axes."""
    if not isa(value.type, VectorType):
        return full(emit, value, ())
    if (source := _tensor_behind(value)) is not None:
        return source
    target = empty(emit, value.type.element_type, shape_of(value.type))
    start, in_bounds, map = _whole_tensor(emit, value.type.get_num_dims())
    assert isa(target.type, TensorType)
    return emit.value(
        vector.TransferWriteOp(value, target, start, in_bounds, None, map, target.type)
    )


def from_tensor(emit: Emitter, source: SSAValue, type: Attribute) -> SSAValue:
    if not isa(type, VectorType):
        return read(emit, source, ())
    start, in_bounds, map = _whole_tensor(emit, type.get_num_dims())
    padding = emit.constant(0, type.element_type)
    return emit.value(vector.TransferReadOp(source, start, padding, type, in_bounds, map))


def _gives(emit: Emitter, result: SSAValue, op: Operation) -> Replacement:
    return [from_tensor(emit, result, op.results[0].type)]


def _new(emit: Emitter, op: Operation) -> SSAValue:
    assert isa(type := op.results[0].type, VectorType)
    return empty(emit, type.element_type, type.get_shape())


@_ON_TENSORS.of(arith.ConstantOp)
def constant(op: arith.ConstantOp, emit: Emitter) -> Replacement:
    assert isa(op.value, DenseIntOrFPElementsAttr)
    type = TensorType(op.value.get_element_type(), op.value.get_shape())
    return _gives(
        emit, emit.value(arith.ConstantOp(DenseIntOrFPElementsAttr(type, op.value.data))), op
    )


@_ON_TENSORS.of(LanewiseOp, vector.FMAOp)
def elementwise(op: Operation, emit: Emitter) -> Replacement:
    kind, properties = type(op), op.properties
    if isinstance(op, LanewiseOp):
        kind, properties = SCALAR_ONLY[op.scalar_op.data], op.scalar_properties.data
    elif isinstance(op, vector.FMAOp):
        kind = math.FmaOp
    on_tensors = kind.create(
        operands=[to_tensor(emit, x) if shape_of(x.type) else x for x in op.operands],
        result_types=[_tensor_type(type) for type in op.result_types],
        properties=dict(properties),
    )
    results = emit.insert(on_tensors).results
    return [from_tensor(emit, result, type) for result, type in zip(results, op.result_types)]


def _rearranged(emit: Emitter, op: Operation, map: AffineMap) -> Replacement:
    source = IndexedOperand(to_tensor(emit, op.operands[0]), map)
    target = IndexedOperand(_new(emit, op), AffineMap.identity(map.num_dims))
    return _gives(emit, generic(emit, [source], [target], lambda _, x: x[:1])[0], op)


@_ON_TENSORS.of(vector.BroadcastOp)
def broadcast(op: vector.BroadcastOp, emit: Emitter) -> Replacement:
    shape, rank = shape_of(op.source.type), len(shape_of(op.vector.type))
    indices = (
        AffineExpr.constant(0) if size == 1 else AffineExpr.dimension(axis)
        for axis, size in enumerate(shape, rank - len(shape))
    )
    return _rearranged(emit, op, AffineMap(rank, 0, tuple(indices)))


@_ON_TENSORS.of(vector_lanes.TransposeOp)
def transpose(op: vector_lanes.TransposeOp, emit: Emitter) -> Replacement:
    axes = op.permutation.get_values()
    return _rearranged(emit, op, projection(len(axes), map(axes.index, range(len(axes)))))


@_ON_TENSORS.of(vector_lanes.ShapeCastOp)
def shape_cast(op: vector_lanes.ShapeCastOp, emit: Emitter) -> Replacement:
    sizes = as_values(emit, shape_of(op.result.type))
    listed = tensor.FromElementsOp.build(
        operands=[sizes], result_types=[TensorType(INDEX, [len(sizes)])]
    )
    source, type = to_tensor(emit, op.source), _tensor_type(op.result.type)
    return _gives(emit, emit.value(tensor.ReshapeOp(source, emit.value(listed), type)), op)


@_ON_TENSORS.of(vector.CreateMaskOp)
def create_mask(op: vector.CreateMaskOp, emit: Emitter) -> Replacement:
    def inside(emit: Emitter, _: Sequence[SSAValue]) -> list[Expr]:
        each = (emit(IndexOp(axis)) < limit for axis, limit in enumerate(op.operands))
        return [reduce(Expr.__and__, each)]

    return _gives(emit, pointwise(emit, [], [_new(emit, op)], inside)[0], op)


def _window(op: vector.ExtractOp | vector.InsertOp, whole: SSAValue):
    position, shape = op.get_mixed_position(), shape_of(whole.type)
    rest = shape[len(position) :]
    return [*position, *[0] * len(rest)], [*[1] * len(position), *rest], [1] * len(shape)


@_ON_TENSORS.of(vector.ExtractOp)
def extract(op: vector.ExtractOp, emit: Emitter) -> Replacement:
    if (whole := _tensor_behind(op.vector)) is None or -1 in op.get_mixed_position():
        return None
    type = TensorType(element_of(whole.type), shape_of(op.result.type))
    return _gives(emit, extract_slice(emit, whole, _window(op, whole), type), op)


@_ON_TENSORS.of(vector.InsertOp)
def insert(op: vector.InsertOp, emit: Emitter) -> Replacement:
    whole = _tensor_behind(op.dest)
    if whole is None or not shape_of(op.source.type) or -1 in op.get_mixed_position():
        return None
    return _gives(
        emit, insert_slice(emit, to_tensor(emit, op.source), whole, _window(op, whole)), op
    )


_Update = Callable[
    [Emitter, Sequence[SSAValue], Sequence[SSAValue], Sequence[SSAValue]], Sequence[SSAValue]
]
"""Gives the next tensors from the position of a lane, the indices of its element, and the last."""


def _each_lane(
    emit: Emitter, transfer: Transfer, update: _Update, tensors: Sequence[SSAValue]
) -> Sequence[SSAValue]:
    if transfer.mask is not None:
        transfer.mask = to_tensor(emit, transfer.mask)

    def body(emit: Emitter, at: Sequence[SSAValue], tensors: Sequence[SSAValue]):
        indices, enabled = transfer.locate(emit, at)
        if enabled is None:
            return update(emit, at, indices, tensors)
        return emit.branch(
            enabled, lambda emit: update(emit, at, indices, tensors), lambda _: tensors
        )

    return loop_nest(emit, up_to(emit, as_values(emit, shape_of(transfer.type))), body, tensors)


@_ON_TENSORS.of(vector.TransferReadOp)
def transfer_read(op: vector.TransferReadOp, emit: Emitter) -> Replacement:
    if _is_whole(op, op.result):
        return None
    (result,) = _each_lane(
        emit,
        Transfer(op, op.source, op.indices, op.result.type),
        lambda emit, at, indices, x: [write(emit, read(emit, op.source, indices), x[0], at)],
        [full(emit, op.padding, shape_of(op.result.type))],
    )
    return _gives(emit, result, op)


@_ON_TENSORS.of(vector.TransferWriteOp)
def transfer_write(op: vector.TransferWriteOp, emit: Emitter) -> Replacement:
    if (source := _tensor_behind(op.vector)) is None:
        return None
    if _is_whole(op, op.vector):
        return [source]

    def put(
        emit: Emitter, at: Sequence[SSAValue], indices: Sequence[SSAValue], x: Sequence[SSAValue]
    ) -> list[SSAValue]:
        updated = write(emit, read(emit, source, at), x[0] if x else op.source, indices)
        return [updated] if x else []

    transfer = Transfer(op, op.source, op.indices, op.vector.type)
    return _each_lane(emit, transfer, put, [op.source] if is_tensor(op.source) else [])


def _is_large(type: Attribute) -> bool:
    is_fixed = isa(type, VectorType) and not type.get_num_scalable_dims()
    return is_fixed and len(shape_of(type)) > 1 and prod(shape_of(type)) > MOST_LANES


@_ON_TENSORS.of(scf.ForOp)
def loop(op: scf.ForOp, emit: Emitter) -> Replacement:
    def carried(emit: Emitter, values: Sequence[SSAValue]) -> list[SSAValue]:
        return [to_tensor(emit, x) if _is_large(x.type) else x for x in values]

    def restored(emit: Emitter, values: Sequence[SSAValue]) -> list[SSAValue]:
        pairs = zip(values, op.result_types)
        return [from_tensor(emit, x, type) if _is_large(type) else x for x, type in pairs]

    def body(emit: Emitter, counter: SSAValue, values: Sequence[SSAValue]) -> list[SSAValue]:
        return carried(emit, inline(emit, op.body.block, [counter, *restored(emit, values)]))

    new = emit.loop(op.lb, op.ub, body, carried(emit, op.iter_args), op.step)
    new.attributes |= op.attributes
    return restored(emit, new.results)


def on_tensors(op: Operation) -> Expansion | None:
    if not any(map(_is_large, (*op.operand_types, *op.result_types))):
        return None
    is_elementwise = op.dialect_name() in ("arith", "math")
    return _ON_TENSORS.get(type(op), elementwise if is_elementwise else None)


def erase_unused_conversions(root: Operation) -> None:
    for op in list(root.walk()):
        if (
            isinstance(op, vector.TransferReadOp)
            and _is_whole(op, op.result)
            and not op.result.uses
        ):
            Rewriter.erase_op(op)
