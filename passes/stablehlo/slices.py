"""Reading and replacing a box of an array, and padding."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.stablehlo.movement import padded_size
from silad.mlir_dialects.stablehlo.types import Shape
from silad.passes.expansions.indexing import as_values, read, write
from silad.passes.expansions.tensor import Window, extract_slice, insert_slice
from silad.passes.stablehlo.arrays import (
    FEW,
    Array,
    Listed,
    Splat,
    Stored,
    constant_index,
    every_index,
    listed,
    offset_of,
    scalar,
    squeezed,
    stored_type,
    view,
)
from silad.passes.stablehlo.storage import scalars_of, tensor_of

Starts = Sequence[int | SSAValue]


def _window(whole: Shape, starts: Starts, shape: Shape, strides: Sequence[int]) -> Window:
    return squeezed(starts, whole), squeezed(shape, whole), squeezed(strides, whole)


def _cells(emit: Emitter, whole: Shape, starts: Starts, shape: Shape, strides: Sequence[int]):
    """The indices into the stored tensor of each element of a box."""
    for index in every_index(shape):
        steps = [i * stride for i, stride in zip(constant_index(index) or (), strides)]
        cell = [
            start + step
            if isinstance(start, int)
            else (emit(start) + step).value
            if step
            else start
            for start, step in zip(starts, steps)
        ]
        yield as_values(emit, squeezed(cell, whole))


def sliced(
    emit: Emitter, source: Array, starts: Starts, shape: Shape, strides: Sequence[int] = ()
) -> Array:
    """
    A small part of a stored tensor is copied. As a view, it would keep the whole from being updated
    in place, and put the whole on the tape.
    """
    strides = strides or [1] * len(shape)
    part = Listed(shape, source.element, ())
    if shape == source.shape or not part.size:
        return source if part.size else part
    if isinstance(source, Splat):
        return scalar(source.scalar, shape)
    known = [start for start in starts if isinstance(start, int)]
    is_copied = isinstance(source, Stored) and part.size > FEW and 2 * part.size < source.size
    if len(known) == len(starts) and not is_copied:
        return view(source, shape, lambda at: [i * s + k for i, s, k in zip(at, strides, known)])
    whole = tensor_of(emit, source)
    if part.size <= FEW:
        cells = _cells(emit, source.shape, starts, shape, strides)
        return listed(shape, source.element, [read(emit, whole, cell) for cell in cells])
    window, type = _window(source.shape, starts, shape, strides), stored_type(source.element, shape)
    return Stored(shape, source.element, extract_slice(emit, whole, window, type))


def updated(
    emit: Emitter, whole: Array, part: Array, starts: Starts, strides: Sequence[int] = ()
) -> Array:
    strides = strides or [1] * len(starts)
    if part.shape == whole.shape or not part.size:
        return part if part.size else whole
    known = [start for start in starts if isinstance(start, int)]
    if whole.size <= FEW and len(known) == len(starts):
        scalars = scalars_of(emit, whole)
        for index, element in zip(every_index(part.shape), scalars_of(emit, part)):
            cell = [i * s + k for i, s, k in zip(constant_index(index) or (), strides, known)]
            scalars[offset_of(cell, whole.shape)] = element
        return listed(whole.shape, whole.element, scalars)
    result = tensor_of(emit, whole)
    if part.size <= FEW:
        cells = _cells(emit, whole.shape, starts, part.shape, strides)
        for element, cell in zip(scalars_of(emit, part), cells):
            result = write(emit, element, result, cell)
    else:
        window = _window(whole.shape, starts, part.shape, strides)
        result = insert_slice(emit, tensor_of(emit, part), result, window)
    return Stored(whole.shape, whole.element, result)


def padded(
    emit: Emitter,
    source: Array,
    filler: SSAValue,
    low: Sequence[int],
    high: Sequence[int],
    interior: Sequence[int],
) -> Array:
    """Negative amounts at the edges cut elements off."""
    shape = tuple(map(padded_size, source.shape, low, high, interior))
    if min(shape, default=1) <= 0:
        return Listed(tuple(max(size, 0) for size in shape), source.element, ())
    strides = [between + 1 for between in interior]
    firsts: list[int] = []
    counts: list[int] = []
    for size, before, stride, limit in zip(source.shape, low, strides, shape):
        firsts.append(max(0, -(before // stride)))
        counts.append(max(0, min(size, -((before - limit) // stride)) - firsts[-1]))
    kept = sliced(emit, source, firsts, tuple(counts))
    starts = [before + first * stride for before, first, stride in zip(low, firsts, strides)]
    return updated(emit, scalar(filler, shape), kept, starts, strides)
