"""`gather`, `scatter` and `select_and_scatter`."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from xdsl.dialects import arith
from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from ad_dialect.emit import INDEX, Emitter, Expr
from silad.mlir_dialects.stablehlo.elementwise import AddOp, MaximumOp, MinimumOp
from silad.mlir_dialects.stablehlo.indexing import GatherOp, ScatterOp
from silad.mlir_dialects.stablehlo.reductions import SelectAndScatterOp, only_operation
from silad.mlir_dialects.stablehlo.types import Kind, element, kind_of, shape
from silad.passes.expansions.complex_numbers import from_real
from silad.passes.expansions.indexing import read, write
from silad.passes.expansions.ties import attains, with_mean_slope
from silad.passes.stablehlo.arrays import (
    ZERO,
    Array,
    Deferred,
    Index,
    Point,
    Splat,
    mapped,
    scalar,
    squeezed,
    stored,
)
from silad.passes.stablehlo.loops import sequential
from silad.passes.stablehlo.numbers import clamped_index, converted
from silad.passes.stablehlo.storage import converted_array, settled, tensor_of
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk


class _Addresses:
    """Where in the operand each element of the slices of a gather or scatter is."""

    def __init__(self, op: GatherOp | ScatterOp, table: SSAValue, slices: SSAValue, walk: Walk):
        self.addressing = addressing = op.addressing
        self.table, self.index_type = walk.computed(table), element(table)
        self.whole = shape(op.operands[0])
        self.spanned = dict(zip(addressing.spanned_axes(len(self.whole)), addressing.window_axes))
        self.last_starts = [
            size - (shape(slices)[self.spanned[axis]] if axis in self.spanned else 1)
            for axis, size in enumerate(self.whole)
        ]

    def _row(self, index: Index, entry: int) -> Index:
        """The index into the table."""
        row = [i for axis, i in enumerate(index) if axis not in self.addressing.window_axes]
        if self.addressing.entry_axis < len(self.table.shape):
            row.insert(self.addressing.entry_axis, ZERO + entry)
        return tuple(row)

    def starts(self, point: Point, index: Index) -> dict[int, Expr]:
        """As the table has them, by the operand's axis."""
        axes = enumerate(self.addressing.indexed_axes)
        return {axis: point.emit(point(self.table, self._row(index, k))) for k, axis in axes}

    def cell(self, point: Point, index: Index) -> list[SSAValue]:
        """In the stored tensor, with the slice moved to be within it."""
        offsets = {axis: index[along] for axis, along in self.spanned.items()}
        for axis, along in zip(self.addressing.batch_axes, self.addressing.table_batch_axes):
            offsets[axis] = self._row(index, 0)[along]
        starts = self.starts(point, index)
        cell: list[SSAValue] = []
        for axis in squeezed(range(len(self.whole)), self.whole):
            terms = [point.emit(point.position(offsets[axis]))] if axis in offsets else []
            if axis in starts:
                terms.append(clamped_index(starts[axis], self.index_type, self.last_starts[axis]))
            cell.append(reduce(Expr.__add__, terms).value if terms else point.emit.index(0))
        return cell

    def fits(self, point: Point, index: Index) -> Expr:
        """Whether the slice is within the operand without being moved."""
        fits = point.emit(point.emit.boolean(True))
        for axis, start in self.starts(point, index).items():
            wide = converted(start, self.index_type, i64)
            fits &= point.emit(
                arith.CmpiOp(wide.value, point.emit.i64(self.last_starts[axis]), "ule")
            )
        return fits


@lowers(GatherOp)
def gather(op: GatherOp, walk: Walk) -> list[Array]:
    source, sizes = walk.array(op.operand), shape(op.result)
    if not source.size:
        return [scalar(from_real(walk.emit, 0, source.element), sizes)]
    if isinstance(source, Splat):
        return [scalar(source.scalar, sizes)]
    whole, addresses = (
        tensor_of(walk.emit, source),
        _Addresses(op, op.start_indices, op.result, walk),
    )

    def compute(point: Point, index: Index) -> SSAValue:
        return read(point.emit, whole, addresses.cell(point, index))

    # Within another generic, it would turn all of that into loops in a derivative.
    return [settled(walk.emit, Deferred(sizes, source.element, compute))]


_Combiner = Callable[
    [Emitter, Sequence[SSAValue], Sequence[SSAValue], Sequence[SSAValue]], Sequence[SSAValue]
]
"""Takes the old elements, the updates and their cell to the new elements."""


def _scattered(
    emit: Emitter,
    addresses: _Addresses,
    targets: Sequence[Array],
    updates: Sequence[Array],
    combine: _Combiner | None,
) -> list[Array]:
    """
    As in XLA, the updates are made in order, and a slice that does not fit is dropped whole.
    Without `combine`, real numbers are added.
    """

    def body(point: Point, index: Index, tensors: Sequence[SSAValue]) -> Sequence[SSAValue]:
        emit, cell, fits = point.emit, addresses.cell(point, index), addresses.fits(point, index)
        old = [read(emit, tensor, cell) for tensor in tensors]
        if combine is None:
            # The old element goes on whatever happens, so the pullback leaves its adjoint alone.
            total = emit(old[0]) + fits.select(point(updates[0], index), -0.0)
            return [write(emit, total.value, tensors[0], cell)]
        new = combine(emit, old, [point(update, index) for update in updates], cell)
        return [write(emit, fits.select(x, y).value, t, cell) for x, y, t in zip(new, old, tensors)]

    initial = [tensor_of(emit, target) for target in targets]
    tensors = sequential(emit, updates[0].shape, initial, body)
    return [stored(emit, tensor, addresses.whole) for tensor in tensors]


def _shared_by_ties(
    emit: Emitter, addresses: _Addresses, target: Array, update: Array, extrema: Array
) -> Array:
    """The extrema, with the mean slope of all that attain them."""
    best = tensor_of(emit, extrema)

    def share(x: Expr, extremum: SSAValue, counts: bool) -> Expr:
        return attains(x, x.emit(extremum)).select(x.like(1) if counts else x, 0)

    def first(counts: bool) -> Array:
        return mapped(
            [target, extrema],
            target.shape,
            target.element,
            lambda e, x: share(e(x[0]), x[1], counts).value,
        )

    def add(
        emit: Emitter, old: Sequence[SSAValue], new: Sequence[SSAValue], cell: Sequence[SSAValue]
    ):
        x, extremum = emit(new[0]), read(emit, best, cell)
        return [
            (share(x, extremum, counts) + so_far).value
            for so_far, counts in zip(old, (False, True))
        ]

    parts = [extrema, *_scattered(emit, addresses, [first(False), first(True)], [update], add)]
    return mapped(
        parts, target.shape, target.element, lambda e, x: with_mean_slope(*map(e, x)).value
    )


@lowers(ScatterOp)
def scatter(op: ScatterOp, walk: Walk) -> list[Array]:
    def promoted(values: Sequence[SSAValue]) -> list[Array]:
        pairs = zip(values, op.outputs)
        return [converted_array(walk.array(x), element(x), element(output)) for x, output in pairs]

    targets, updates, body = promoted(op.inputs), promoted(op.updates), op.update_computation
    if not updates[0].size:
        return targets
    addresses = _Addresses(op, op.scatter_indices, op.updates[0], walk)
    is_real = kind_of(op.outputs[0].type) == Kind.FLOAT
    if only_operation(body) is AddOp and is_real:
        return _scattered(walk.emit, addresses, targets, updates, None)
    results = _scattered(
        walk.emit, addresses, targets, updates, lambda e, x, y, _: walk.apply(body, e, [*x, *y])
    )
    if only_operation(body) in (MaximumOp, MinimumOp) and is_real:
        return [_shared_by_ties(walk.emit, addresses, targets[0], updates[0], results[0])]
    return results


@lowers(SelectAndScatterOp)
def select_and_scatter(op: SelectAndScatterOp, walk: Walk) -> list[Array]:
    window, sizes, types = op.window, shape(op.operand), (element(op.source), element(op.result))
    operand = tensor_of(walk.emit, walk.array(op.operand))
    source = converted_array(walk.array(op.source), *types)
    blank = converted_array(scalar(walk.scalar(op.init_value), sizes), *types)

    def choose(
        point: Point, offsets: Index, chosen: Sequence[SSAValue], corner: Sequence[SSAValue]
    ):
        """`chosen` is whether there is a choice yet, and its cell. Padding is never chosen."""
        emit = point.emit
        (is_found, *best), is_inside = chosen, emit(emit.boolean(True))
        cell: list[SSAValue] = []
        for start, offset, size in zip(corner, offsets, sizes):
            place = emit(start) + point.position(offset)
            cell.append(place.apply(arith.MinUIOp, size - 1).value)
            is_inside &= place.eq(cell[-1])
        cell = squeezed(cell, sizes)
        (stays,) = walk.apply(op.select, emit, [read(emit, operand, at) for at in (best, cell)])
        moves = is_inside & ~(emit(is_found) & stays)
        return [
            (is_inside | is_found).value,
            *(moves.select(*each).value for each in zip(cell, best)),
        ]

    def body(point: Point, index: Index, tensors: Sequence[SSAValue]) -> Sequence[SSAValue]:
        emit = point.emit
        corner = [point.position(at * axis.stride - axis.low) for at, axis in zip(index, window)]
        nothing = [emit.boolean(False), *[emit.constant(0, INDEX)] * len(squeezed(sizes, sizes))]
        box = [axis.size for axis in window]
        is_found, *cell = sequential(emit, box, nothing, partial(choose, corner=corner))
        old = read(emit, tensors[0], cell)
        (new,) = walk.apply(op.scatter, emit, [old, point(source, index)])
        return [write(emit, emit(is_found).select(new, old).value, tensors[0], cell)]

    (result,) = sequential(walk.emit, source.shape, [tensor_of(walk.emit, blank)], body)
    return [stored(walk.emit, result, sizes)]
