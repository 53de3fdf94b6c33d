"""The discrete Fourier transform of any length, in O(n log n), on real and imaginary parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, DenseIntOrFPElementsAttr, TensorType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.generic import fill, generic
from silad.passes.expansions.indexing import (
    allocate,
    as_values,
    loop_nest,
    read,
    shape_of,
    up_to,
    write,
)
from silad.passes.expansions.tensor import extract_slice, insert_slice
from silad.passes.routines.library import LinearRoutine, Site, Values

_RADICES = (4, 2, 3, 5, 7)
"""The lengths whose transforms are written out."""

Pair = tuple[Expr, Expr]


def _times(z: Pair, w: Pair) -> Pair:
    return z[0] * w[0] - z[1] * w[1], z[0] * w[1] + z[1] * w[0]


def _plus(z: Pair, w: Pair) -> Pair:
    return z[0] + w[0], z[1] + w[1]


def _turns(numerators: NDArray[Any], denominator: int) -> NDArray[Any]:
    """`exp(-2πi k / n)`, exact at quarter turns."""
    roots = np.exp(-2j * np.pi * (numerators % denominator) / denominator)
    return np.where(4 * numerators % denominator == 0, roots.round(), roots)


def _turned(z: Pair, numerator: int, denominator: int) -> Pair:
    re, im = z
    quarters, rest = divmod(4 * (numerator % denominator), denominator)
    if rest:
        root = complex(_turns(np.array(numerator), denominator))
        return _times(z, (re.like(root.real), re.like(root.imag)))
    for _ in range(quarters):
        re, im = im, -re
    return re, im


def _table(emit: Emitter, numbers: NDArray[Any], model: SSAValue) -> Values:
    type = TensorType(element_of(model.type), numbers.shape)
    assert isa(type, TensorType[AnyFloat])
    parts = (np.real(numbers).tolist(), np.imag(numbers).tolist())
    return [
        emit.value(arith.ConstantOp(DenseIntOrFPElementsAttr.from_list(type, p))) for p in parts
    ]


def _pair_at(emit: Emitter, parts: Values, indices: Sequence[SSAValue]) -> Pair:
    return emit(read(emit, parts[0], indices)), emit(read(emit, parts[1], indices))


def _radices(length: int) -> list[int] | None:
    found: list[int] = []
    for radix in _RADICES:
        while length % radix == 0:
            found.append(radix)
            length //= radix
    return found if length == 1 else None


def _stage(emit: Emitter, parts: Values, roots: Values, radix: int, stride: int) -> Values:
    """
    One step of Stockham's algorithm: from `stride` interleaved transforms that are still to do, to
    `radix` times as many that are shorter.
    """
    outer, length, inner = shape_of(parts[0].type)
    count = length // (radix * stride)

    def butterfly(emit: Emitter, counters: Values, targets: Values) -> Values:
        o, q, s, i = counters
        first_read, first_written = emit(q) * stride + s, emit(q) * (radix * stride) + s
        inputs = [
            _pair_at(emit, parts, [o, (first_read + j * count * stride).value, i])
            for j in range(radix)
        ]
        for k in range(radix):
            z = reduce(_plus, (_turned(x, j * k, radix) for j, x in enumerate(inputs)))
            if k and count > 1:
                z = _times(z, _pair_at(emit, roots, [(emit(q) * (k * stride)).value]))
            at = [o, (first_written + k * stride).value, i]
            targets = [write(emit, x.value, target, at) for x, target in zip(z, targets)]
        return targets

    ranges = up_to(emit, as_values(emit, (outer, count, stride, inner)))
    return loop_nest(emit, ranges, butterfly, [allocate(emit, part.type, ()) for part in parts])


def _weighted(emit: Emitter, parts: Values, weights: NDArray[Any]) -> Values:
    def body(emit: Emitter, x: Values) -> Pair:
        return _times((emit(x[0]), emit(x[1])), (emit(x[2]), emit(x[3])))

    every, middle = projection(3, range(3)), projection(3, [1])
    inputs = [IndexedOperand(part, every) for part in parts]
    inputs += [IndexedOperand(part, middle) for part in _table(emit, weights, parts[0])]
    outputs = [IndexedOperand(allocate(emit, part.type, ()), every) for part in parts]
    return generic(emit, inputs, outputs, body)


def with_length(emit: Emitter, part: SSAValue, length: int) -> SSAValue:
    """Cut short, or padded with zeros, along the middle axis."""
    (outer, old, inner), element = shape_of(part.type), element_of(part.type)
    window = [0, 0, 0], [outer, min(old, length), inner], [1, 1, 1]
    type = TensorType(element, (outer, length, inner))
    if length == old:
        return part
    if length < old:
        return extract_slice(emit, part, window, type)
    zeros = fill(emit, emit.constant(0, element), allocate(emit, type, ()))
    return insert_slice(emit, part, zeros, window)


def _bluestein(site: Site, parts: Values, length: int) -> Values:
    """The transform as a convolution with a chirp, which any longer transforms can do."""
    emit, padded = site.emit, 1 << (2 * length - 2).bit_length()
    chirp = _turns(np.arange(length) ** 2, 2 * length)
    kernel = np.concatenate([chirp, np.zeros(padded - 2 * length + 1), chirp[:0:-1]]).conj()
    parts = [with_length(emit, part, padded) for part in _weighted(emit, parts, chirp)]
    spectrum = _weighted(emit, site.call(Fourier(), *parts), np.fft.fft(kernel) / padded)
    parts = [with_length(emit, part, length) for part in backward_transform(site, spectrum)]
    return _weighted(emit, parts, chirp)


@dataclass(frozen=True)
class Fourier(LinearRoutine):
    """`(re, im) -> (re, im)`: the forward transform along the middle one of three axes."""

    name = "fft"

    def body(self, site: Site, arguments: Values) -> Values:
        length = shape_of(arguments[0].type)[1]
        if (radices := _radices(length)) is None:
            return _bluestein(site, arguments, length)
        roots = _table(site.emit, _turns(np.arange(length), length), arguments[0])
        parts, stride = arguments, 1
        for radix in radices:
            parts = _stage(site.emit, parts, roots, radix, stride)
            stride *= radix
        return parts

    def transpose(self, site: Site, adjoints: Values) -> Values:
        return backward_transform(site, adjoints)


def backward_transform(site: Site, parts: Values) -> Values:
    """Not divided by the length. Swapping the parts before and after turns the other way."""
    im, re = site.call(Fourier(), parts[1], parts[0])
    return re, im
