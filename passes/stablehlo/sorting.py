"""`sort` and `top_k`: a merge sort finds the order, and a gather follows it."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from ad_dialect.emit import INDEX, Emitter
from silad.mlir_dialects.facts.shaped import element_of
from silad.mlir_dialects.stablehlo.attributes import Direction
from silad.mlir_dialects.stablehlo.chlo import TopKOp
from silad.mlir_dialects.stablehlo.reductions import SortOp
from silad.mlir_dialects.stablehlo.types import Kind, Shape, kind_of, shape
from silad.passes.expansions.indexing import read, write
from silad.passes.expansions.sorting import sorted_order
from silad.passes.stablehlo.arrays import (
    Array,
    Deferred,
    Index,
    Point,
    Stored,
    mapped,
    scalar,
    squeezed,
)
from silad.passes.stablehlo.elementwise import compared, total_order_key
from silad.passes.stablehlo.loops import empty, sequential
from silad.passes.stablehlo.slices import sliced
from silad.passes.stablehlo.storage import settled, tensor_of
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk

_Cell = Sequence[SSAValue]
_Precedes = Callable[[Emitter, _Cell, _Cell], SSAValue]


def _line(point: Point, index: Index, sizes: Shape, axis: int) -> Callable[[SSAValue], _Cell]:
    """Gives the cells of a stored tensor that differ from `index` only along the axis."""
    cell = [point.position(each) for each in index]
    return lambda place: squeezed([*cell[:axis], place, *cell[axis + 1 :]], sizes)


def _order(emit: Emitter, sizes: Shape, axis: int, precedes: _Precedes) -> Array:
    """For each element of the sorted array, where along the axis it comes from."""

    def sort_line(point: Point, index: Index, carried: Sequence[SSAValue]) -> Sequence[SSAValue]:
        emit, cell = point.emit, _line(point, index, sizes, axis)
        count = emit.index(sizes[axis])

        def in_order(emit: Emitter, first: SSAValue, second: SSAValue) -> SSAValue:
            return (~emit(precedes(emit, cell(second), cell(first)))).value

        def note(emit: Emitter, place: SSAValue, table: Sequence[SSAValue]) -> list[SSAValue]:
            return [write(emit, read(emit, order, [place]), table[0], cell(place))]

        order = sorted_order(emit, count, in_order)
        return emit.loop(emit.index(0), count, note, carried).results

    lines = (*sizes[:axis], 1, *sizes[axis + 1 :])
    return Stored(sizes, INDEX, sequential(emit, lines, [empty(emit, INDEX, sizes)], sort_line)[0])


def _permuted(emit: Emitter, source: SSAValue, sizes: Shape, order: Array, axis: int) -> Array:
    def compute(point: Point, index: Index) -> SSAValue:
        return read(point.emit, source, _line(point, index, sizes, axis)(point(order, index)))

    return settled(emit, Deferred(order.shape, element_of(source.type), compute))


@lowers(SortOp)
def sort(op: SortOp, walk: Walk) -> list[Array]:
    sizes, arrays = shape(op.inputs[0]), [walk.array(value) for value in op.inputs]
    if sizes[op.axis] == 1:
        return arrays
    tensors = [tensor_of(walk.emit, array) for array in arrays]

    def precedes(emit: Emitter, first: _Cell, second: _Cell) -> SSAValue:
        pairs = [read(emit, tensor, cell) for tensor in tensors for cell in (first, second)]
        return walk.apply(op.comparator, emit, pairs)[0]

    order = _order(walk.emit, sizes, op.axis, precedes)
    return [_permuted(walk.emit, tensor, sizes, order, op.axis) for tensor in tensors]


@lowers(TopKOp)
def top_k(op: TopKOp, walk: Walk) -> list[Array]:
    emit, sizes, kind = walk.emit, shape(op.operand), kind_of(op.operand.type)
    if sizes[-1] == 1:
        return [walk.array(op.operand), scalar(emit.constant(0, i32), sizes)]
    source, axis = tensor_of(emit, walk.array(op.operand)), len(sizes) - 1

    def precedes(emit: Emitter, first: _Cell, second: _Cell) -> SSAValue:
        x, y = (emit(read(emit, source, cell)) for cell in (first, second))
        if kind == Kind.FLOAT:
            return (total_order_key(x) > total_order_key(y)).value
        return compared(x, y, Direction.GT, kind).value

    order = sliced(emit, _order(emit, sizes, axis, precedes), [0] * len(sizes), shape(op.values))
    places = mapped([order], order.shape, i32, lambda emit, x: emit.index_cast(x[0], i32))
    return [_permuted(emit, source, sizes, order, axis), places]
