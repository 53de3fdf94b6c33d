"""`stablehlo.fft`, as one complex transform for each axis."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects import complex
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import part_of
from silad.mlir_dialects.stablehlo.attributes import FftType
from silad.mlir_dialects.stablehlo.library import FftOp
from silad.mlir_dialects.stablehlo.types import element, shape
from silad.passes.expansions.complex_numbers import create
from silad.passes.routines.fourier import Fourier, backward_transform, with_length
from silad.passes.routines.library import Site
from silad.passes.stablehlo.arrays import Array, Deferred, Index, Point, mapped, scalar
from silad.passes.stablehlo.storage import exported, imported, reshaped
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk


def _parts(emit: Emitter, array: Array) -> list[Array]:
    real = part_of(array.element)
    if real == array.element:
        return [array, scalar(emit.constant(0, real), array.shape)]

    def part(kind: type[complex.ReOp | complex.ImOp]) -> Array:
        def formula(emit: Emitter, z: Sequence[SSAValue]) -> SSAValue:
            return emit.value(kind.create(operands=z, result_types=[real]))

        return mapped([array], array.shape, real, formula)

    return [part(complex.ReOp), part(complex.ImOp)]


def _joined(parts: Sequence[Array], type: Attribute) -> Array:
    return mapped(parts, parts[0].shape, type, lambda emit, x: create(emit, x[0], x[1], type))


def _divided(array: Array, divisor: int) -> Array:
    return mapped([array], array.shape, array.element, lambda e, x: (e(x[0]) / divisor).value)


def _for_both_halves(half: Array, length: int) -> Array:
    """Doubles each bin that also stands for its mirror image in the spectrum of a real signal."""

    def compute(point: Point, index: Index) -> SSAValue:
        bin, value = point.emit(point.position(index[-1])), point.emit(point(half, index))
        return (bin.eq(0) | (2 * bin).eq(length)).select(value, 2 * value).value

    return Deferred(half.shape, half.element, compute, half.sources, half.steps | {compute})


def _along(
    site: Site, parts: Sequence[Array], axis: int, length: int, kept: int, is_inverse: bool
) -> list[Array]:
    """Pads the axis to `length`, transforms it, and keeps the first elements."""
    emit, sizes = site.emit, parts[0].shape
    three = prod(sizes[:axis]), sizes[axis], prod(sizes[axis + 1 :])
    type = TensorType(parts[0].element, three)
    whole = [exported(emit, reshaped(emit, part, three), type) for part in parts]
    padded = [with_length(emit, part, length) for part in whole]
    results = backward_transform(site, padded) if is_inverse else site.call(Fourier(), *padded)
    sizes = (*sizes[:axis], kept, *sizes[axis + 1 :])
    return [reshaped(emit, imported(emit, with_length(emit, r, kept)), sizes) for r in results]


@lowers(FftOp)
def fft(op: FftOp, walk: Walk) -> list[Array]:
    site, kind, lengths = walk.site, op.fft_type.data, op.fft_length.get_values()
    sizes = shape(op.result)
    parts = _parts(walk.emit, walk.computed(op.operand))
    is_inverse = kind in (FftType.IFFT, FftType.IRFFT)
    axes = list(enumerate(lengths, len(sizes) - len(lengths)))
    if kind == FftType.IRFFT:
        parts = [_for_both_halves(part, lengths[-1]) for part in parts]
    # The last axis is short in a real signal's spectrum, so the others are done while it is.
    for axis, length in axes if is_inverse else reversed(axes):
        parts = _along(site, parts, axis, length, sizes[axis], is_inverse)
    if is_inverse:
        parts = [_divided(part, prod(lengths)) for part in parts]
    return [parts[0] if kind == FftType.IRFFT else _joined(parts, element(op.result))]
