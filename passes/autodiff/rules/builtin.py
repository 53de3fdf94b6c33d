"""The builtin types: numbers and their aggregates are values, and a memref has a shadow memref."""

from collections.abc import Callable, Hashable, Sequence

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
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.tangents import ZeroOp
from ad_dialect.tape import OwnOp
from silad.passes.autodiff.engine.interfaces import (
    TAPED,
    ReferenceRule,
    Rules,
    ValueRule,
    type_rule,
)
from silad.passes.editing import for_each_cell
from silad.passes.expansions.addresses import cell_range

_FLOATS = (BFloat16Type, Float16Type, Float32Type, Float64Type, Float80Type, Float128Type)

type_rule(*_FLOATS)(ValueRule)


def _has_floats(type: Attribute) -> bool:
    while isa(type, VectorType | TensorType | ComplexType):
        type = type.element_type
    return isinstance(type, _FLOATS)


@type_rule(VectorType, TensorType, ComplexType)
class Aggregate(ValueRule):
    def tangent(self, type: Attribute) -> Attribute | None:
        return type if _has_floats(type) else None

    def taping_cost(self, type: Attribute) -> int:
        return 20 * TAPED if isinstance(type, TensorType) else TAPED


def _ranked(buffer: SSAValue, emit: Emitter) -> MemRefType:
    if not isa(buffer.type, MemRefType):
        raise not_differentiable(emit.location, "the shadow of an unranked memref has no shape")
    return buffer.type


def extents(emit: Emitter, buffer: SSAValue) -> list[SSAValue]:
    owner = buffer.owner
    given = iter(owner.dynamic_sizes if isinstance(owner, memref.AllocOp) else ())
    return [
        emit.index(extent)
        if extent != DYNAMIC_INDEX
        else next(given, None) or emit.value(memref.DimOp(buffer, emit.index(axis)))
        for axis, extent in enumerate(_ranked(buffer, emit).get_shape())
    ]


def for_each_index(
    emit: Emitter, buffer: SSAValue, body: Callable[[Emitter, Sequence[SSAValue]], object]
) -> None:
    for_each_cell(emit, extents(emit, buffer), body)


def allocate_like(emit: Emitter, buffer: SSAValue, tape: SSAValue | None) -> SSAValue:
    """Uninitialized memory with the type and extents of `buffer`, which the tape owns if given."""
    type = _ranked(buffer, emit)
    sizes = extents(emit, buffer)
    if isinstance(type.layout, NoneAttr):
        unknown = [size for size, n in zip(sizes, type.get_shape()) if n == DYNAMIC_INDEX]
        result = base = emit.value(memref.AllocOp(unknown, [], type))
    else:
        metadata = emit.insert(memref.ExtractStridedMetaDataOp(buffer))
        span = emit(metadata.offset) + 1
        for size, stride in zip(sizes, metadata.strides):
            span = span + (emit(size) * stride).apply(arith.MaxSIOp, 0)
        flat = MemRefType(type.element_type, [DYNAMIC_INDEX], memory_space=type.memory_space)
        base = emit.value(memref.AllocOp([span.value], [], flat))

        def mixed(known: Sequence[int | None], values: Sequence[SSAValue]) -> list[SSAValue | int]:
            return [v if n in (None, DYNAMIC_INDEX) else n or 0 for n, v in zip(known, values)]

        result = emit.value(
            memref.ReinterpretCastOp.from_dynamic(
                base,
                mixed([type.get_offset()], [metadata.offset]),
                mixed(type.get_shape(), sizes),
                mixed(type.get_strides() or [None] * len(sizes), metadata.strides),
                type,
            )
        )
    if tape is not None:
        emit.insert(OwnOp(tape, base))
    return result


def copy_buffer(emit: Emitter, buffer: SSAValue, tape: SSAValue | None) -> SSAValue:
    copy = allocate_like(emit, buffer, tape)
    emit.insert(memref.CopyOp(buffer, copy))
    return copy


def with_gaps(emit: Emitter, buffer: SSAValue) -> SSAValue:
    """All the cells between the ends of a buffer, which a `reinterpret_cast` of it can reach."""
    type = _ranked(buffer, emit)
    if isinstance(type.layout, NoneAttr):
        return buffer
    low, high = cell_range(emit, buffer)
    layout = StridedLayoutAttr([1], None)
    row = MemRefType(type.element_type, [DYNAMIC_INDEX], layout, type.memory_space)
    sizes = [(high - low).value]
    return emit.value(memref.ReinterpretCastOp.from_dynamic(buffer, [low.value], sizes, [1], row))


def clear_buffer(emit: Emitter, buffer: SSAValue) -> None:
    element = _ranked(buffer, emit).element_type
    if _has_floats(element):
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


@type_rule(MemRefType, UnrankedMemRefType)
class Buffer(ReferenceRule):
    def family(self, type: Attribute) -> Hashable:
        assert isa(type, MemRefType | UnrankedMemRefType)
        return type.element_type

    def holds_numbers(self, type: Attribute, rules: Rules) -> bool:
        assert isa(type, MemRefType | UnrankedMemRefType)
        return rules.is_differentiable(type.element_type)

    def new_shadow(self, reference: SSAValue, emit: Emitter, tape: SSAValue | None) -> SSAValue:
        element = _ranked(reference, emit).element_type
        if isinstance(element, MemRefType):
            raise not_differentiable(emit.location, "cannot make a shadow of a buffer of buffers")
        shadow = allocate_like(emit, reference, tape)
        clear_buffer(emit, shadow)
        return shadow

    def clear(self, shadow: SSAValue, emit: Emitter) -> None:
        clear_buffer(emit, shadow)
