"""Emits the copying, clearing and checking of whole memrefs."""

from collections.abc import Callable, Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, MemRefType, TensorType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from ad_dialect.runtime import CheckOp
from ad_dialect.tangents import AddOp, ZeroOp


def is_buffer(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType)


def _type(buffer: SSAValue) -> MemRefType:
    assert isa(buffer.type, MemRefType)
    return buffer.type


def _extent(emit: Emitter, buffer: SSAValue, axis: int) -> SSAValue:
    known = _type(buffer).get_shape()[axis]
    if known != DYNAMIC_INDEX:
        return emit.index(known)
    return emit.value(memref.DimOp(buffer, emit.index(axis)))


def unknown_extents(emit: Emitter, value: SSAValue) -> list[SSAValue]:
    """Those that the type of a memref or tensor leaves open. Other values have none."""
    if isinstance(value.type, TensorType):
        return emit.tensor_extents(value)
    shape = _type(value).get_shape() if is_buffer(value) else ()
    return [_extent(emit, value, axis) for axis, n in enumerate(shape) if n == DYNAMIC_INDEX]


def check_extents(emit: Emitter, value: SSAValue, extents: Sequence[SSAValue], what: str) -> None:
    for actual, expected in zip(unknown_extents(emit, value), extents, strict=True):
        emit.insert(CheckOp(emit(actual).eq(expected).value, f"{what} has the wrong shape"))


def _allocate_like(emit: Emitter, model: SSAValue) -> SSAValue:
    type = MemRefType(_type(model).element_type, _type(model).shape)
    return emit.value(memref.AllocOp(unknown_extents(emit, model), [], type))


def _for_each(
    emit: Emitter,
    buffer: SSAValue,
    body: Callable[[Emitter, Sequence[SSAValue]], object],
    outer: Sequence[SSAValue] = (),
) -> None:
    if len(outer) == _type(buffer).get_num_dims():
        body(emit, outer)
        return
    stop = _extent(emit, buffer, len(outer))
    emit.loop(emit.index(0), stop, lambda inner, i, _: _for_each(inner, buffer, body, [*outer, i]))


def copy(emit: Emitter, source: SSAValue) -> SSAValue:
    """A new buffer, in row-major order."""
    target = _allocate_like(emit, source)
    emit.insert(memref.CopyOp(source, target))
    return target


def clear(emit: Emitter, buffer: SSAValue) -> None:
    element = _type(buffer).element_type
    is_real = isinstance(element, AnyFloat)
    zero = emit.constant(0, element) if is_real else emit.value(ZeroOp(element))
    _for_each(emit, buffer, lambda inner, at: inner.insert(memref.StoreOp.get(zero, buffer, at)))


def zeros_like(emit: Emitter, model: SSAValue) -> SSAValue:
    buffer = _allocate_like(emit, model)
    clear(emit, buffer)
    return buffer


def add_into(emit: Emitter, target: SSAValue, source: SSAValue) -> None:
    def add(inner: Emitter, at: Sequence[SSAValue]) -> None:
        terms = [inner.value(memref.LoadOp.get(buffer, at)) for buffer in (target, source)]
        inner.insert(memref.StoreOp.get(inner.value(AddOp(*terms)), target, at))

    _for_each(emit, target, add)


def free(emit: Emitter, buffers: Sequence[SSAValue]) -> None:
    for buffer in buffers:
        emit.insert(memref.DeallocOp.get(buffer))
