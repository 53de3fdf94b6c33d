"""Functions of tensors, and tensors in place of vectors and of the memrefs that one returns."""

from dataclasses import replace

from xdsl.dialects import func, vector
from xdsl.dialects.builtin import MemRefType, TensorType, VectorType
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.entries.core import Core, Wrapper
from silad.lowering.abi.leaves import Leaves
from silad.lowering.abi.shapes import Buffer, Scalar, Shape
from silad.passes.analysis.nesting import nested_ops
from silad.passes.batching.bodies import is_plain, shares_state
from silad.passes.expansions.indexing import (
    allocate,
    converted,
    extents,
    loop_nest,
    read,
    up_to,
    write,
)
from silad.passes.memory.forgotten import free_forgotten


def _tensor_type(type: Attribute) -> Attribute:
    return TensorType(type.element_type, type.shape) if isa(type, MemRefType | VectorType) else type


def _tensor_shape(shape: Shape) -> Shape:
    return replace(shape, kind="tensor") if isinstance(shape, Buffer) else shape


def _to_vector(emit: Emitter, tensor: SSAValue, type: Attribute) -> SSAValue:
    def move(emit: Emitter, indices: Leaves, made: Leaves) -> Leaves:
        return [emit.value(vector.InsertOp(read(emit, tensor, indices), made[0], indices))]

    return loop_nest(emit, up_to(emit, extents(emit, tensor)), move, [emit.constant(0, type)])[0]


def _to_tensor(emit: Emitter, value: SSAValue) -> SSAValue:
    type = _tensor_type(value.type)
    if not isa(value.type, VectorType):
        return value if type == value.type else converted(emit, value, type)
    element = value.type.element_type

    def move(emit: Emitter, indices: Leaves, made: Leaves) -> Leaves:
        return [
            write(emit, emit.value(vector.ExtractOp(value, indices, element)), made[0], indices)
        ]

    sizes = extents(emit, value)
    return loop_nest(emit, up_to(emit, sizes), move, [allocate(emit, type, sizes)])[0]


def is_of_tensors(core: Core) -> bool:
    """Whether it takes and gives only tensors and numbers, with no objects or effects between."""
    types = [*core.parameter_types, *core.result_types]
    if not any(isinstance(type, TensorType) for type in types) or not all(map(is_plain, types)):
        return False
    if not all(isinstance(field.shape, Scalar | Buffer) for field in core.signature.parameters):
        return False
    return not any(map(shares_state, nested_ops(core.module.regions)))


def _on_tensors(core: Core) -> Core:
    takes_vectors = any(isinstance(type, VectorType) for type in core.parameter_types)
    if not takes_vectors and all(_tensor_type(type) == type for type in core.result_types):
        return core
    wrapper = Wrapper(core, "by_value")
    emit = wrapper.emit
    arguments: list[SSAValue] = []
    for field, type in zip(core.signature.parameters, core.parameter_types, strict=True):
        if isa(type, VectorType):
            outer = replace(field, shape=_tensor_shape(field.shape))
            (tensor,) = wrapper.parameter(outer, [_tensor_type(type)])
            arguments.append(_to_vector(emit, tensor, type))
        else:
            arguments += wrapper.parameter(field, [type])
    results = emit.insert(func.CallOp(core.symbol, arguments, core.result_types)).results
    tensors = [_to_tensor(emit, result) for result in results]
    shapes = [*map(_tensor_shape, core.signature.results)]
    return replace(wrapper.finish(shapes, tensors), written=core.written)


def by_value(core: Core) -> Core:
    """Readies a function for a loop around it, which then has no buffer to free."""
    core = _on_tensors(core)
    free_forgotten(core.module)
    return core
