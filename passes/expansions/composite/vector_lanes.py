"""Each lane of the result, from the lane that it copies."""

from xdsl.dialects import vector
from xdsl.ir import SSAValue
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.emit import INDEX, Emitter
from silad.mlir_dialects.facts.shaped import shape_of
from silad.mlir_dialects.ops import vector_lanes as ops
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.table import Replacement
from silad.passes.expansions.vector import Position, lane, positions, tabulate


def _shifted(at: Position, offsets: list[int]) -> Position:
    """A position with fewer axes lies along the last ones."""
    padded = (0,) * (len(offsets) - len(at)) + at
    return tuple(index + offset for index, offset in zip(padded, offsets))


def _position(op: ops.ExtractElementOp | ops.InsertElementOp, emit: Emitter) -> list[SSAValue]:
    return [] if op.position is None else [emit.index_cast(op.position, INDEX)]


@COMPOSITE.of(ops.ConstantMaskOp)
def constant_mask(op: ops.ConstantMaskOp, emit: Emitter) -> Replacement:
    sizes = [emit.index(size) for size in op.mask_dim_sizes.get_values()]
    return [emit(vector.CreateMaskOp.create(operands=sizes, result_types=op.result_types))]


@COMPOSITE.of(ops.StepOp)
def step(op: ops.StepOp, emit: Emitter) -> Replacement:
    element = get_element_type_or_self(op.result.type)
    return [tabulate(emit, op.result.type, lambda at: emit.constant(at[0], element))]


@COMPOSITE.of(ops.FromElementsOp)
def from_elements(op: ops.FromElementsOp, emit: Emitter) -> Replacement:
    elements = dict(zip(positions(op.result.type), op.elements))
    return [tabulate(emit, op.result.type, elements.__getitem__)]


@COMPOSITE.of(ops.ToElementsOp)
def to_elements(op: ops.ToElementsOp, emit: Emitter) -> Replacement:
    return [lane(emit, op.source, at) for at in positions(op.source.type)]


@COMPOSITE.of(ops.ExtractElementOp)
def extract_element(op: ops.ExtractElementOp, emit: Emitter) -> Replacement:
    return [lane(emit, op.vector, _position(op, emit))]


@COMPOSITE.of(ops.InsertElementOp)
def insert_element(op: ops.InsertElementOp, emit: Emitter) -> Replacement:
    return [emit(vector.InsertOp(op.source, op.dest, _position(op, emit)))]


@COMPOSITE.of(ops.ExtractStridedSliceOp)
def extract_slice(op: ops.ExtractStridedSliceOp, emit: Emitter) -> Replacement:
    start = op.start
    return [tabulate(emit, op.result.type, lambda at: lane(emit, op.source, _shifted(at, start)))]


@COMPOSITE.of(ops.InsertStridedSliceOp)
def insert_slice(op: ops.InsertStridedSliceOp, emit: Emitter) -> Replacement:
    result, start = op.dest, ops.integers(op.offsets)
    for at in positions(op.source.type):
        result = emit.value(vector.InsertOp(lane(emit, op.source, at), result, _shifted(at, start)))
    return [result]


@COMPOSITE.of(ops.InterleaveOp)
def interleave(op: ops.InterleaveOp, emit: Emitter) -> Replacement:
    rank = len(shape_of(op.lhs.type))

    def element(at: Position) -> SSAValue:
        pair, side = divmod(at[-1], 2)
        return lane(emit, op.operands[side], (*at[:-1], pair)[:rank])

    return [tabulate(emit, op.result.type, element)]


@COMPOSITE.of(ops.DeinterleaveOp)
def deinterleave(op: ops.DeinterleaveOp, emit: Emitter) -> Replacement:
    def half(side: int) -> SSAValue:
        return tabulate(
            emit, op.even.type, lambda at: lane(emit, op.source, (*at[:-1], 2 * at[-1] + side))
        )

    return [half(0), half(1)]


@COMPOSITE.of(ops.ShapeCastOp)
def shape_cast(op: ops.ShapeCastOp, emit: Emitter) -> Replacement:
    old = dict(zip(positions(op.result.type), positions(op.source.type)))
    return [tabulate(emit, op.result.type, lambda at: lane(emit, op.source, old[at]))]


@COMPOSITE.of(ops.TransposeOp)
def transpose(op: ops.TransposeOp, emit: Emitter) -> Replacement:
    axes = op.permutation.get_values()

    def element(at: Position) -> SSAValue:
        return lane(emit, op.source, [at[axes.index(axis)] for axis in range(len(axes))])

    return [tabulate(emit, op.result.type, element)]
