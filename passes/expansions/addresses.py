"""Emits code that finds the cells and addresses of buffers, where only a run can tell."""

from collections.abc import Sequence

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, Expr
from silad.passes.analysis.layouts import bytes_of


def cell_range(emit: Emitter, buffer: SSAValue) -> tuple[Expr, Expr]:
    """From a buffer's base, its lowest cell and one past its highest, or zero if it is empty."""
    metadata = emit.insert(memref.ExtractStridedMetaDataOp(buffer))
    low, high = emit(metadata.offset), emit(metadata.offset) + 1
    for size, stride in zip(metadata.sizes, metadata.strides):
        reach = (emit(size) - 1) * stride
        low, high = low + reach.apply(arith.MinSIOp, 0), high + reach.apply(arith.MaxSIOp, 0)
    for size in metadata.sizes:
        is_empty = emit(size).eq(0)
        low, high = is_empty.select(0, low), is_empty.select(0, high)
    return low, high


def base_address(emit: Emitter, buffer: SSAValue) -> Expr:
    return emit(memref.ExtractAlignedPointerAsIndexOp.get(buffer))


def _address_range(emit: Emitter, buffer: SSAValue) -> tuple[Expr, Expr]:
    assert isa(buffer.type, MemRefType)
    low, high = cell_range(emit, buffer)
    base, width = base_address(emit, buffer), bytes_of(buffer.type.element_type)
    return base + low * width, base + high * width


def _first_address(emit: Emitter, buffer: SSAValue) -> tuple[Expr, list[Expr]]:
    """That of the cell whose indices are zero, and the strides in bytes."""
    assert isa(buffer.type, MemRefType)
    metadata = emit.insert(memref.ExtractStridedMetaDataOp(buffer))
    width = bytes_of(buffer.type.element_type)
    address = base_address(emit, buffer) + emit(metadata.offset) * width
    return address, [emit(stride) * width for stride in metadata.strides]


def _may_interleave(first: SSAValue, second: SSAValue) -> bool:
    if not (isa(first.type, MemRefType) and isa(second.type, MemRefType)):
        return False
    are_rows = first.type.get_num_dims() == second.type.get_num_dims() == 1
    have_gaps = all(list(type.get_strides() or ()) != [1] for type in (first.type, second.type))
    return are_rows and have_gaps and first.type.element_type == second.type.element_type


def are_apart(emit: Emitter, first: SSAValue, second: SSAValue) -> Expr:
    """Whether one buffer ends before the other starts, or they interleave as two columns do."""
    start, stop = _address_range(emit, first)
    other_start, other_stop = _address_range(emit, second)
    is_apart = stop.apply(arith.MinSIOp, other_stop) <= start.apply(arith.MaxSIOp, other_start)
    if _may_interleave(first, second):
        address, (stride,) = _first_address(emit, first)
        other_address, (other_stride,) = _first_address(emit, second)
        phase = (address - other_address) % stride.eq(0).select(1, stride)
        is_apart |= stride.eq(other_stride) & phase.ne(0)
    return is_apart


def are_placed_alike(emit: Emitter, pair: Sequence[SSAValue], other: Sequence[SSAValue]) -> Expr:
    """Whether each buffer of one pair lies at the same distance from its fellow in the other."""
    is_alike = emit(emit.boolean(True))
    distances: list[Expr] = []
    for buffers in zip(pair, other):
        (address, strides), (other_address, other_strides) = (
            _first_address(emit, b) for b in buffers
        )
        distances.append(address - other_address)
        for stride, other_stride in zip(strides, other_strides):
            is_alike &= stride.eq(other_stride)
    return is_alike & distances[0].eq(distances[1])
