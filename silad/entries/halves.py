"""Numbers of half precision cross to Python and C as `f32`, which holds each of them exactly."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, f32
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.entries import buffers
from silad.entries.core import Core, Wrapper
from silad.mlir_dialects.facts.shaped import with_element
from silad.passes.expansions.halves import is_half, narrowed, widened
from silad.passes.expansions.indexing import allocate, extents, loop_nest, read, up_to, write


def _outer_type(type: Attribute) -> Attribute:
    if not is_half(type):
        return type
    return MemRefType(f32, type.shape) if isa(type, MemRefType) else with_element(type, f32)


def _convert_into(emit: Emitter, source: SSAValue, target: SSAValue) -> SSAValue:
    assert isa(type := target.type, MemRefType)

    def move(emit: Emitter, at: Sequence[SSAValue], _: Sequence[SSAValue]) -> list[SSAValue]:
        single = widened(emit, read(emit, source, at))
        write(emit, narrowed(emit, single, type.element_type), target, at)
        return []

    loop_nest(emit, up_to(emit, extents(emit, source)), move)
    return target


def _converted(emit: Emitter, value: SSAValue, type: Attribute) -> SSAValue:
    if value.type != type and buffers.is_buffer(value):
        return _convert_into(emit, value, allocate(emit, type, extents(emit, value)))
    return value if value.type == type else narrowed(emit, widened(emit, value), type)


def with_single_precision(core: Core) -> Core:
    """A function around `core`, whose signature says `f32` already."""
    wrapper = Wrapper(core, "single")
    emit, types = wrapper.emit, core.parameter_types
    outer = [
        wrapper.parameter(field, [_outer_type(type)])[0]
        for field, type in zip(core.signature.parameters, types)
    ]
    inner = [_converted(emit, value, type) for value, type in zip(outer, types)]
    call = emit.insert(func.CallOp(core.symbol, inner, core.result_types))
    results = [_converted(emit, result, _outer_type(result.type)) for result in call.results]
    for position, (given, copy) in enumerate(zip(outer, inner)):
        if copy is not given and buffers.is_buffer(copy):
            if position in core.written:
                _convert_into(emit, copy, given)
            buffers.free(emit, [copy])
    return replace(wrapper.finish(core.signature.results, results), written=core.written)
