"""Making, copying and clearing the buffers that serve as shadows."""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    BFloat16Type,
    ComplexType,
    Float16Type,
    Float32Type,
    Float64Type,
    Float80Type,
    Float128Type,
    IndexType,
    IntegerType,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.tangents import ZeroOp
from ad_dialect.tape import OwnOp
from silad.passes.autodiff.engine.interfaces import (
    Rules,
)
from silad.passes.editing import for_each_cell
from silad.passes.expansions.addresses import cell_range

FLOATS = (BFloat16Type, Float16Type, Float32Type, Float64Type, Float80Type, Float128Type)


def has_floats(type: Attribute) -> bool:
    while isa(type, VectorType | TensorType | ComplexType):
        type = type.element_type
    return isinstance(type, FLOATS)


def ranked_type(buffer: SSAValue, emit: Emitter) -> MemRefType:
    if not isa(buffer.type, MemRefType):
        raise not_differentiable(emit.location, "the shadow of an unranked memref has no shape")
    return buffer.type


def _extents(emit: Emitter, buffer: SSAValue) -> list[SSAValue]:
    """Those of a new buffer are the operands of its allocation, so that it need not be kept."""
    owner = buffer.owner
    allocated = iter(owner.dynamic_sizes if isinstance(owner, memref.AllocOp) else ())
    sizes: list[SSAValue] = []
    for axis, extent in enumerate(ranked_type(buffer, emit).get_shape()):
        if extent != DYNAMIC_INDEX:
            sizes.append(emit.index(extent))
        else:
            sizes.append(
                next(allocated, None) or emit.value(memref.DimOp(buffer, emit.index(axis)))
            )
    return sizes


def for_each_index(
    emit: Emitter, buffer: SSAValue, body: Callable[[Emitter, Sequence[SSAValue]], object]
) -> None:
    for_each_cell(emit, _extents(emit, buffer), body)


def _static_where_known(
    known: Sequence[int | None], values: Sequence[SSAValue]
) -> list[SSAValue | int]:
    return [
        value if number is None or number == DYNAMIC_INDEX else number
        for number, value in zip(known, values)
    ]


def _allocate_strided(
    emit: Emitter, buffer: SSAValue, type: MemRefType, sizes: Sequence[SSAValue]
) -> tuple[SSAValue, SSAValue]:
    """A flat allocation, and a view of it with the offset and strides of `buffer`."""
    metadata = emit.insert(memref.ExtractStridedMetaDataOp(buffer))
    span = emit(metadata.offset) + 1
    for size, stride in zip(sizes, metadata.strides):
        span += (emit(size) * stride).apply(arith.MaxSIOp, 0)
    flat = MemRefType(type.element_type, [DYNAMIC_INDEX], memory_space=type.memory_space)
    base = emit.value(memref.AllocOp([span.value], [], flat))
    view = memref.ReinterpretCastOp.from_dynamic(
        base,
        _static_where_known([type.get_offset()], [metadata.offset]),
        _static_where_known(type.get_shape(), sizes),
        _static_where_known(type.get_strides() or [None] * len(sizes), metadata.strides),
        type,
    )
    return base, emit.value(view)


def allocate_like(emit: Emitter, buffer: SSAValue, tape: SSAValue | None) -> SSAValue:
    """Uninitialized memory with the type and extents of `buffer`, which the tape owns if given."""
    type = ranked_type(buffer, emit)
    sizes = _extents(emit, buffer)
    if isinstance(type.layout, NoneAttr):
        dynamic = [size for size, known in zip(sizes, type.get_shape()) if known == DYNAMIC_INDEX]
        base = result = emit.value(memref.AllocOp(dynamic, [], type))
    else:
        base, result = _allocate_strided(emit, buffer, type, sizes)
    if tape is not None:
        emit.insert(OwnOp(tape, base))
    return result


def copy_buffer(emit: Emitter, buffer: SSAValue, tape: SSAValue | None) -> SSAValue:
    copy = allocate_like(emit, buffer, tape)
    emit.insert(memref.CopyOp(buffer, copy))
    return copy


def with_gaps(emit: Emitter, buffer: SSAValue) -> SSAValue:
    """All the cells between the ends of a buffer, which a `reinterpret_cast` of it can reach."""
    type = ranked_type(buffer, emit)
    if isinstance(type.layout, NoneAttr):
        return buffer
    low, high = cell_range(emit, buffer)
    layout = StridedLayoutAttr([1], None)
    row = MemRefType(type.element_type, [DYNAMIC_INDEX], layout, type.memory_space)
    sizes = [(high - low).value]
    return emit.value(memref.ReinterpretCastOp.from_dynamic(buffer, [low.value], sizes, [1], row))


def clear_buffer(emit: Emitter, buffer: SSAValue) -> None:
    element = ranked_type(buffer, emit).element_type
    if has_floats(element):
        zero = emit.value(ZeroOp(element))
    elif isa(element, IntegerType | IndexType):
        zero = emit.constant(0, element)  # Bytes, which `memref.view` may show as numbers.
    elif Rules().value(element) is not None:
        # Another package's type, whose tangents need not fit in a buffer of it.
        reason = f"cannot make a shadow of a buffer of {element}; store numbers instead"
        raise not_differentiable(emit.location, reason)
    else:
        return
    for_each_index(emit, buffer, lambda e, at: e.insert(memref.StoreOp.get(zero, buffer, at)))
