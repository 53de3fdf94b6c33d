"""The ops of torch-mlir, with the results that its own loops give."""

from collections.abc import Callable, Sequence
from math import inf

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import i1, i64
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from ad_dialect.emit import INDEX, Emitter, Expr
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops import iree, tm_tensor
from silad.mlir_dialects.syntax.linalg_bodies import Scalars
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.composite.arrays import as_tensor, deliver, empty, full
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.composite.tensors import softmax
from silad.passes.expansions.generic import generic
from silad.passes.expansions.indexing import extent, extents, loop_nest, read, up_to, write
from silad.passes.expansions.sorting import sorted_order
from silad.passes.expansions.table import Replacement, inline
from silad.passes.expansions.tensor import sizes_of

_Scan = tm_tensor.ScanOp | iree.ScanOp
_Sort = tm_tensor.SortOp | iree.SortOp

_Place = Callable[[SSAValue], list[SSAValue]]
"""The indices of an element of one row, from its index along the row."""

_Row = Callable[[Emitter, Sequence[SSAValue], _Place, Sequence[SSAValue]], Sequence[SSAValue]]
"""Gives the next outputs from the indices of a row, its elements' places, and the outputs."""


def _each_row(op: _Scan | _Sort | tm_tensor.TopkOp, emit: Emitter, row: _Row) -> Replacement:
    axis, sizes = op.dimension.value.data, extents(emit, op.operands[0])
    del sizes[axis]

    def body(emit: Emitter, at: Sequence[SSAValue], outputs: Sequence[SSAValue]):
        return row(emit, at, lambda index: [*at[:axis], index, *at[axis:]], outputs)

    outputs = [as_tensor(emit, output) for output in op.outputs]
    return deliver(emit, loop_nest(emit, up_to(emit, sizes), body, outputs), op.outputs)


@COMPOSITE.of(tm_tensor.ScanOp)
def scan(op: _Scan, emit: Emitter) -> Replacement:
    (input,), is_inclusive = op.inputs, bool(op.inclusive.value.data)
    count = extent(emit, input, op.dimension.value.data)

    def row(emit: Emitter, at: Sequence[SSAValue], place: _Place, outputs: Sequence[SSAValue]):
        running, last = outputs

        def step(emit: Emitter, index: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            source = index if is_inclusive else (emit(index) - 1).value
            (total,) = inline(emit, op.body.block, [carried[1], read(emit, input, place(source))])
            return [write(emit, total, carried[0], place(index)), total]

        def whole_row(emit: Emitter) -> list[SSAValue]:
            start, initial = place(emit.index(0)), read(emit, last, at)
            first = read(emit, input, start) if is_inclusive else initial
            carried = [write(emit, first, running, start), first]
            filled, total = emit.loop(emit.index(1), count, step, carried).results
            return [filled, write(emit, (emit(count) > 1).select(total, initial).value, last, at)]

        if shape_of(input.type)[op.dimension.value.data] > 0:
            return whole_row(emit)
        return emit.branch(emit(count) > 0, whole_row, lambda _: outputs)

    return _each_row(op, emit, row)


@COMPOSITE.of(tm_tensor.ScatterOp)
def scatter(op: tm_tensor.ScatterOp | iree.ScatterOp, emit: Emitter) -> Replacement:
    (updates, indices), (whole,) = op.inputs, op.outputs

    def update(emit: Emitter, at: Sequence[SSAValue], carried: Sequence[SSAValue]):
        batch, within = at[: op.batch_rank], list(at[op.batch_rank :])
        place = [emit.index(0)] * (len(shape_of(whole.type)) - len(within)) + within
        for column, axis in enumerate(op.dimension_map.get_values()):
            where = [*batch, emit.index(column)][: len(shape_of(indices.type))]
            start = emit.index_cast(read(emit, indices, where), INDEX)
            place[axis] = (emit(start) + place[axis]).value
        pair = [read(emit, updates, at), read(emit, carried[0], place)]
        return [write(emit, inline(emit, op.body.block, pair)[0], carried[0], place)]

    ranges = up_to(emit, extents(emit, updates))
    return deliver(emit, loop_nest(emit, ranges, update, [as_tensor(emit, whole)]), op.outputs)


@COMPOSITE.of(tm_tensor.SortOp)
def sort(op: _Sort, emit: Emitter) -> Replacement:
    arrays = [as_tensor(emit, array) for array in op.inputs or op.outputs]
    count = extent(emit, arrays[0], op.dimension.value.data)

    def row(emit: Emitter, _: Sequence[SSAValue], place: _Place, outputs: Sequence[SSAValue]):
        def compare(emit: Emitter, first: SSAValue, second: SSAValue) -> Expr:
            pairs = [read(emit, array, place(i)) for array in arrays for i in (first, second)]
            return emit(inline(emit, op.body.block, pairs)[0])

        def in_order(emit: Emitter, first: SSAValue, second: SSAValue) -> SSAValue:
            """Ties keep their order, whether the comparison is strict or not."""
            return (compare(emit, first, second) | ~compare(emit, second, first)).value

        order = sorted_order(emit, count, in_order)

        def move(emit: Emitter, index: SSAValue, outputs: Sequence[SSAValue]) -> list[SSAValue]:
            source = place(read(emit, order, [index]))
            return [
                write(emit, read(emit, array, source), output, place(index))
                for array, output in zip(arrays, outputs)
            ]

        return emit.loop(emit.index(0), count, move, outputs).results

    return _each_row(op, emit, row)


@COMPOSITE.of(tm_tensor.TopkOp)
def top_k(op: tm_tensor.TopkOp, emit: Emitter) -> Replacement:
    """Each value sinks through the best so far. Of equal ones, the lower index stays ahead."""
    values, *given = op.inputs
    count, k = (extent(emit, array, op.dimension.value.data) for array in (values, op.outputs[0]))

    def row(emit: Emitter, _: Sequence[SSAValue], place: _Place, outputs: Sequence[SSAValue]):
        def sink(
            emit: Emitter, rank: SSAValue, carried: Sequence[SSAValue]
        ) -> list[Expr | SSAValue]:
            (best, indices, value, index), at = carried, place(rank)
            held, held_index = read(emit, best, at), read(emit, indices, at)
            wins, loses = (
                emit(inline(emit, op.body.block, pair)[0])
                for pair in ([value, held], [held, value])
            )
            goes_first = wins | (wins.eq(loses) & (emit(index) < held_index))
            return [
                write(emit, wins.select(value, held).value, best, at),
                write(emit, goes_first.select(index, held_index).value, indices, at),
                wins.select(held, value),
                goes_first.select(held_index, index),
            ]

        def insert(emit: Emitter, position: SSAValue, outputs: Sequence[SSAValue]):
            if given:
                index = read(emit, given[0], place(position))
            else:
                index = emit.index_cast(position, element_of(outputs[1].type))
            carried = [*outputs, read(emit, values, place(position)), index]
            return emit.loop(emit.index(0), k, sink, carried).results[:2]

        return emit.loop(emit.index(0), count, insert, outputs).results

    return _each_row(op, emit, row)


def _product(emit: Emitter, lhs: SSAValue, rhs: SSAValue, *, transposed: bool) -> SSAValue:
    *batch, rows, _ = sizes_of(emit, lhs)
    columns = sizes_of(emit, rhs)[-2 if transposed else -1]
    result = full(emit, emit.constant(0, element_of(lhs.type)), [*batch, rows, columns])
    i, j, k = range(len(batch), loops := len(batch) + 3)
    lhs_at, rhs_at, result_at = (
        IndexedOperand(array, projection(loops, (*range(len(batch)), *matrix)))
        for array, matrix in (
            (lhs, (i, k)),
            (rhs, (j, k) if transposed else (k, j)),
            (result, (i, j)),
        )
    )
    return generic(emit, [lhs_at, rhs_at], [result_at], lambda emit, x: [emit(x[0]) * x[1] + x[2]])[
        0
    ]


@COMPOSITE.of(tm_tensor.AttentionOp)
def attention(op: tm_tensor.AttentionOp, emit: Emitter) -> Replacement:
    query, key, value, *masks = (as_tensor(emit, input) for input in op.inputs)
    element, scores = element_of(query.type), _product(emit, query, key, transposed=True)
    shape = shape_of(scores.type)
    width = emit.index_cast(extent(emit, query, len(shape) - 1), i64)
    root = emit(arith.SIToFPOp.create(operands=[width], result_types=[element])).apply(math.SqrtOp)

    def spread(array: SSAValue) -> IndexedOperand:
        indices = (
            AffineExpr.constant(0) if size == 1 else AffineExpr.dimension(axis)
            for axis, size in enumerate(shape_of(array.type))
        )
        return IndexedOperand(array, AffineMap(len(shape), 0, tuple(indices)))

    def adjusted(emit: Emitter, elements: Sequence[SSAValue]) -> list[Expr]:
        score, *masks, _ = map(emit, elements)
        score = score / root if op.scale is None else score * op.scale.value.data
        for mask in masks:
            if mask.type == i1:
                score = mask.select(score, -inf)
            else:
                score += Scalars(emit, element, is_unsigned=False).cast(mask.value)
        return [score]

    each = AffineMap.identity(len(shape))
    output = IndexedOperand(empty(emit, element, sizes_of(emit, scores)), each)
    (scores,) = generic(
        emit, [IndexedOperand(scores, each), *map(spread, masks)], [output], adjusted
    )
    weights = softmax(emit, scores, len(shape) - 1, zero_if_masked=True)
    return deliver(emit, [_product(emit, weights, value, transposed=False)], op.outputs)
