"""Ops of `tensor`, and `linalg.softmax`."""

from collections.abc import Sequence
from math import inf

from xdsl.dialects import arith, math, tensor
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import SSAValue

from ad_dialect.emit import INDEX, Emitter, Expr
from ad_dialect.tangents import StopGradientOp
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops import tensors
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.composite.arrays import as_tensor, deliver, empty, full, with_shape
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.generic import Body, generic, pointwise
from silad.passes.expansions.indexing import allocate, extents, loop_nest, read, up_to, write
from silad.passes.expansions.table import Replacement, inline
from silad.passes.expansions.tensor import sizes_of


def _counters(emit: Emitter, array: SSAValue) -> list[SSAValue]:
    return [emit.value(IndexOp(axis)) for axis in range(len(shape_of(array.type)))]


@COMPOSITE.of(tensors.BitcastOp)
def bitcast(op: tensors.BitcastOp, emit: Emitter) -> Replacement:
    element = element_of(op.result.type)
    (result,) = pointwise(
        emit,
        [op.source],
        [empty(emit, element, sizes_of(emit, op.source))],
        lambda emit, elements: [emit(arith.BitcastOp(elements[0], element))],
    )
    return [with_shape(emit, result, shape_of(op.result.type))]


@COMPOSITE.of(tensors.RankOp)
def rank(op: tensors.RankOp, emit: Emitter) -> Replacement:
    return [emit.index(len(shape_of(op.source.type)))]


@COMPOSITE.of(tensors.GenerateOp)
def generate(op: tensors.GenerateOp, emit: Emitter) -> Replacement:
    whole = emit.value(tensor.EmptyOp(op.extents, op.result.type))
    return pointwise(
        emit, [], [whole], lambda emit, _: inline(emit, op.body.block, _counters(emit, whole))
    )


def _place_in_whole(
    emit: Emitter, at: Sequence[SSAValue], indices: SSAValue, axes: Sequence[int], rank: int
) -> list[SSAValue]:
    """Where the element `at` of the slices lies in the tensor of that rank."""
    count = len(shape_of(indices.type)) - 1
    batch, place = at[:count], list(at[count:])
    has_indexed_axes = len(place) == rank
    for column, axis in sorted(enumerate(axes), key=lambda pair: pair[1]):
        coordinate = emit.index_cast(read(emit, indices, [*batch, emit.index(column)]), INDEX)
        place[axis : axis + has_indexed_axes] = [coordinate]
    return place


@COMPOSITE.of(tensors.GatherOp)
def gather(op: tensors.GatherOp, emit: Emitter) -> Replacement:
    axes, whole = op.gather_dims.get_values(), extents(emit, op.source)
    batch = extents(emit, op.indices)[:-1]
    if len(shape_of(op.result.type)) == len(batch) + len(whole):
        inner = [emit.index(1) if axis in axes else size for axis, size in enumerate(whole)]
    else:
        inner = [size for axis, size in enumerate(whole) if axis not in axes]
    slices = allocate(emit, op.result.type, [*batch, *inner])

    def element(emit: Emitter, _: Sequence[SSAValue]) -> list[SSAValue]:
        place = _place_in_whole(emit, _counters(emit, slices), op.indices, axes, len(whole))
        return [read(emit, op.source, place)]

    return pointwise(emit, [], [slices], element)


@COMPOSITE.of(tensors.ScatterOp)
def scatter(op: tensors.ScatterOp, emit: Emitter) -> Replacement:
    axes, rank = op.scatter_dims.get_values(), len(shape_of(op.dest.type))

    def put(emit: Emitter, at: Sequence[SSAValue], whole: Sequence[SSAValue]) -> list[SSAValue]:
        place = _place_in_whole(emit, at, op.indices, axes, rank)
        return [write(emit, read(emit, op.source, at), whole[0], place)]

    return loop_nest(emit, up_to(emit, extents(emit, op.source)), put, [op.dest])


def softmax(emit: Emitter, scores: SSAValue, axis: int, *, zero_if_masked: bool) -> SSAValue:
    """A row of `-inf` alone gives NaN, or else zeros."""
    sizes, element = sizes_of(emit, scores), element_of(scores.type)
    others = [other for other in range(len(sizes)) if other != axis]
    each, per_row = projection(len(sizes), range(len(sizes))), projection(len(sizes), others)

    def reduced(array: SSAValue, start: float, body: Body) -> SSAValue:
        initial = full(emit, emit.constant(start, element), [sizes[other] for other in others])
        output = IndexedOperand(initial, per_row)
        return generic(emit, [IndexedOperand(array, each)], [output], body)[0]

    def mapped(array: SSAValue, rows: SSAValue, body: Body) -> SSAValue:
        inputs = [IndexedOperand(array, each), IndexedOperand(rows, per_row)]
        return generic(emit, inputs, [IndexedOperand(empty(emit, element, sizes), each)], body)[0]

    def unless_masked(value: Expr, masked: float, instead: float) -> Expr:
        return value.eq(masked).select(instead, value) if zero_if_masked else value

    def larger(emit: Emitter, x: Sequence[SSAValue]) -> list[Expr]:
        # The shift cancels out, and so would its slope.
        return [emit(StopGradientOp(x[0])).apply(arith.MaxnumfOp, x[1])]

    def weight(emit: Emitter, x: Sequence[SSAValue]) -> list[Expr]:
        return [(emit(x[0]) - unless_masked(emit(x[1]), -inf, 0)).apply(math.ExpOp)]

    weights = mapped(scores, reduced(scores, -inf, larger), weight)
    totals = reduced(weights, 0, lambda emit, x: [emit(x[0]) + x[1]])
    return mapped(weights, totals, lambda emit, x: [emit(x[0]) / unless_masked(emit(x[1]), 0, 1)])


@COMPOSITE.of(tensors.SoftmaxOp)
def named_softmax(op: tensors.SoftmaxOp, emit: Emitter) -> Replacement:
    scores = as_tensor(emit, op.input)
    result = softmax(emit, scores, op.dimension.value.data, zero_if_masked=False)
    return deliver(emit, [result], [op.output])
