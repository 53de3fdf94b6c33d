"""Reads a result of rank 0, as every exported loss has, as the number that it holds."""

from dataclasses import replace

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, TensorType, VectorType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.entries.core import Core, Wrapper
from silad.lowering.abi.shapes import Buffer


def _only_element(emit: Emitter, container: SSAValue) -> SSAValue:
    from xdsl.dialects import memref, tensor, vector

    if isinstance(container.type, MemRefType):
        return emit.value(memref.LoadOp.get(container, []))
    if isa(container.type, TensorType):
        return emit.value(tensor.ExtractOp(container, [], container.type.element_type))
    assert isa(container.type, VectorType)
    return emit.value(vector.ExtractOp(container, [], container.type.element_type))


def with_scalar_result(core: Core) -> Core:
    """A function around `core` if its first result has rank 0, or else `core`."""
    match core.signature.results:
        case [Buffer(_, element, ()), *others] if element.type in ("f32", "f64"):
            wrapper = Wrapper(core, "scalar")
            call = func.CallOp(core.symbol, wrapper.inner_parameters(), core.result_types)
            first, *rest = wrapper.emit.insert(call).results
            values = [_only_element(wrapper.emit, first), *rest]
            return replace(wrapper.finish([element, *others], values), written=core.written)
        case _:
            return core
