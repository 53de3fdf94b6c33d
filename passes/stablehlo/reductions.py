"""`reduce` and `reduce_window`."""

from collections.abc import Callable, Sequence
from math import prod

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter, Expr
from ad_dialect.tangents import AddOp as AddTangentsOp
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.mlir_dialects.stablehlo.elementwise import AddOp, MaximumOp, MinimumOp, MultiplyOp
from silad.mlir_dialects.stablehlo.reductions import (
    ReduceOp,
    ReduceWindowOp,
    ReductionOp,
    only_operation,
)
from silad.mlir_dialects.stablehlo.types import Kind, Shape, element, kind_of, other_axes, shape
from silad.mlir_dialects.stablehlo.windows import STILL, WindowAxis
from silad.passes.expansions.complex_numbers import from_real
from silad.passes.expansions.ties import attains, shared_by_ties
from silad.passes.stablehlo.arrays import (
    FEW,
    ZERO,
    Array,
    Index,
    Point,
    every_index,
    listed,
    mapped,
    reversed_along,
    scalar,
    signless,
    stored,
    transposed,
)
from silad.passes.stablehlo.loops import Output, ScalarPoint, empty, structured
from silad.passes.stablehlo.numbers import accumulator, converted
from silad.passes.stablehlo.slices import padded
from silad.passes.stablehlo.storage import converted_array, tensor_of
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk


class _Reducer:
    """The body of a reduction of so many terms, on running values of `types`."""

    def __init__(self, op: ReductionOp, walk: Walk, terms: int):
        self.op, self.walk = op, walk
        is_real = kind_of(op.outputs[0].type) == Kind.FLOAT
        self.operation = only_operation(op.body) if is_real else None
        self.types: list[Attribute] = [element(output) for output in op.outputs]
        if self.operation is AddOp:
            self.types = [accumulator(self.types[0], terms)]
        self.initial = self.widened(walk.emit, [walk.scalar(value) for value in op.init_values])

    @property
    def is_extremum(self) -> bool:
        return self.operation in (MaximumOp, MinimumOp)

    def widened(self, emit: Emitter, terms: Sequence[SSAValue]) -> list[SSAValue]:
        triples = zip(terms, self.op.inputs, self.types)
        return [converted(emit(x), element(input), type).value for x, input, type in triples]

    def terms(self, point: Point, arrays: Sequence[Array], index: Index) -> list[SSAValue]:
        return self.widened(point.emit, [point(array, index) for array in arrays])

    def combine(self, emit: Emitter, lhs: Sequence[SSAValue], rhs: Sequence[SSAValue]):
        if self.operation is AddOp:
            return [(emit(lhs[0]) + rhs[0]).value]
        return self.walk.apply(self.op.body, emit, [*lhs, *rhs])

    def starts(self, sizes: Shape, axes: Sequence[int]) -> list[Output]:
        return [Output(tensor_of(self.walk.emit, scalar(x, sizes)), axes) for x in self.initial]

    def results(self, arrays: Sequence[Array]) -> list[Array]:
        triples = zip(arrays, self.types, self.op.outputs)
        return [converted_array(array, type, element(output)) for array, type, output in triples]


def _unrolled(reducer: _Reducer, inputs: Sequence[Array], kept: int) -> list[Array]:
    """The axes from `kept` on are reduced."""
    emit, sizes = reducer.walk.emit, inputs[0].shape
    point = ScalarPoint(emit)
    rows: list[Sequence[SSAValue]] = []
    for outer in every_index(sizes[:kept]):
        terms = [reducer.terms(point, inputs, outer + inner) for inner in every_index(sizes[kept:])]
        running = reducer.initial
        for term in terms:
            running = reducer.combine(emit, running, term)
        if reducer.is_extremum:
            rivals = [emit(x) for (x,) in (reducer.initial, *terms)]
            running = [shared_by_ties(emit(running[0]), rivals).value]
        rows.append(running)
    return [listed(sizes[:kept], column[0].type, column) for column in zip(*rows)]


@lowers(ReduceOp)
def reduce(op: ReduceOp, walk: Walk) -> list[Array]:
    inputs, sizes = [walk.array(value) for value in op.inputs], shape(op.inputs[0])
    reduced, result = sorted(op.dimensions.get_values()), shape(op.outputs[0])
    kept = other_axes(len(sizes), reduced)
    reducer = _Reducer(op, walk, prod(sizes[axis] for axis in reduced))
    if 0 in sizes:
        return reducer.results([scalar(x, result) for x in reducer.initial])
    if prod(sizes) <= FEW:
        moved = [transposed(input, kept + reduced) for input in inputs]
        return reducer.results(_unrolled(reducer, moved, len(kept)))

    def body(point: Point, index: Index, running: Sequence[SSAValue]) -> Sequence[SSAValue]:
        return reducer.combine(point.emit, running, reducer.terms(point, inputs, index))

    tensors = structured(walk.emit, sizes, reducer.starts(result, kept), body)
    return reducer.results([stored(walk.emit, tensor, result) for tensor in tensors])


def _cumulative_axis(window: Sequence[WindowAxis], sizes: Shape) -> int | None:
    """The axis along which each window reaches from an element to one end, as for `cumsum`."""
    moving = [axis for axis, each in enumerate(window) if each != STILL]
    if len(moving) != 1:
        return None
    size = sizes[moving[0]]
    to_either_end = (WindowAxis(size, 1, size - 1, 0, 1, 1), WindowAxis(size, 1, 0, size - 1, 1, 1))
    return moving[0] if window[moving[0]] in to_either_end else None


def _cumulative(op: ReduceWindowOp, walk: Walk, axis: int) -> list[Array]:
    sizes, emit = shape(op.inputs[0]), walk.emit
    reducer = _Reducer(op, walk, sizes[axis])
    flipped = [axis] if op.window[axis].high else []
    inputs = [reversed_along(walk.array(value), flipped) for value in op.inputs]
    others = other_axes(len(sizes), [axis])
    totals = reducer.starts(tuple(sizes[other] for other in others), others)
    tables = [Output(empty(emit, signless(t), sizes), range(len(sizes))) for t in reducer.types]

    def body(point: Point, index: Index, running: Sequence[SSAValue]) -> Sequence[SSAValue]:
        sides = running[: len(inputs)], reducer.terms(point, inputs, index)
        return [*reducer.combine(point.emit, *(sides[::-1] if flipped else sides))] * 2

    tensors = structured(emit, sizes, totals + tables, body)[len(totals) :]
    return reducer.results([reversed_along(stored(emit, each, sizes), flipped) for each in tensors])


def under_window(emit: Emitter, source: Array, filler: SSAValue, window: Sequence[WindowAxis]):
    """The source with the window's padding and dilation."""
    amounts = ([axis.low, axis.high, axis.base_dilation - 1] for axis in window)
    return padded(emit, source, filler, *zip(*amounts)) if window else source


def _first_extremum(
    reducer: _Reducer, result: Shape, box: Shape, terms: Callable[[Point, Index], list[SSAValue]]
) -> Array:
    """
    Of the elements that tie in a pooling, JAX gives the first all of the slope. Its place is found
    first, so that the slope is that of a sum and needs no table of running values.
    """
    emit, (initial,), rank = reducer.walk.emit, reducer.initial, len(result)
    start = scalar(initial, result)

    def reduced(first: Array, step: Callable[[Point, Index, Expr, Expr], Expr]) -> Array:
        def body(point: Point, index: Index, running: Sequence[SSAValue]) -> Sequence[SSAValue]:
            so_far, term = point.emit(running[0]), point.emit(terms(point, index)[0])
            return [step(point, index, so_far, term).value]

        output = Output(tensor_of(emit, first), range(rank))
        return stored(emit, structured(emit, result + box, [output], body)[0], result)

    def each(arrays: Sequence[Array], type: Attribute, formula: Callable[[list[Expr]], Expr]):
        return mapped(arrays, result, type, lambda emit, x: formula(list(map(emit, x))).value)

    def place(point: Point, index: Index) -> Expr:
        offsets = (i * prod(box[axis + 1 :]) for axis, i in enumerate(index[rank:]))
        return point.emit(point.emit.index_cast(point.position(sum(offsets, ZERO)), counter))

    def better(point: Point, index: Index, so_far: Expr, term: Expr) -> Expr:
        x = term.apply(StopGradientOp)
        is_better = x > so_far if reducer.operation is MaximumOp else x < so_far
        return (is_better | x.ne(x)).select(x, so_far)

    def earlier(point: Point, index: Index, so_far: Expr, term: Expr) -> Expr:
        wins = attains(term, point.emit(point(best, index[:rank])))
        return so_far.apply(arith.MinSIOp, wins.select(place(point, index), prod(box)))

    def chosen(point: Point, index: Index, so_far: Expr, term: Expr) -> Expr:
        is_first = place(point, index).eq(point(first, index[:rank]))
        return so_far.apply(AddTangentsOp, is_first.select(term, 0))

    counter = i32 if prod(box) < 2**31 else i64
    before, after = (emit.constant(number, counter) for number in (-1, prod(box)))
    # The initial value comes before the window.
    real = start.element
    best = reduced(each([start], real, lambda x: x[0].apply(StopGradientOp)), better)
    first = reduced(
        each([start, best], counter, lambda x: attains(*x).select(before, after)), earlier
    )
    slope = reduced(each([start, first], real, lambda x: (x[1] < 0).select(x[0], 0)), chosen)
    return each([best, slope], real, lambda x: x[0].apply(WithSlopeOp, x[1]))


@lowers(ReduceWindowOp)
def reduce_window(op: ReduceWindowOp, walk: Walk) -> list[Array]:
    window, result, emit = op.window, shape(op.outputs[0]), walk.emit
    if (axis := _cumulative_axis(window, shape(op.inputs[0]))) is not None:
        return _cumulative(op, walk, axis)
    box = tuple(axis.size for axis in window)
    reducer = _Reducer(op, walk, prod(box))
    fillers = [walk.scalar(initial) for initial in op.init_values]
    if (operation := only_operation(op.body)) in (AddOp, MultiplyOp):
        # XLA skips the padding, so that an initial value counts once even if it is no identity.
        fillers = [from_real(emit, int(operation is MultiplyOp), fillers[0].type)]
    inputs = [
        under_window(emit, walk.computed(input), filler, window)
        for input, filler in zip(op.inputs, fillers)
    ]

    def terms(point: Point, index: Index) -> list[SSAValue]:
        places = zip(window, index, index[len(window) :])
        cell = tuple(at * axis.stride + offset * axis.dilation for axis, at, offset in places)
        return reducer.terms(point, inputs, cell)

    if reducer.is_extremum:
        return reducer.results([_first_extremum(reducer, result, box, terms)])

    def body(point: Point, index: Index, running: Sequence[SSAValue]) -> Sequence[SSAValue]:
        return reducer.combine(point.emit, running, terms(point, index))

    tensors = structured(emit, result + box, reducer.starts(result, range(len(result))), body)
    return reducer.results([stored(emit, tensor, result) for tensor in tensors])
