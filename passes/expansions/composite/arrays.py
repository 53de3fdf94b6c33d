"""What the expansions of ops on whole arrays share."""

from collections.abc import Sequence

from xdsl.dialects import bufferization, tensor
from xdsl.dialects.builtin import TensorType, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.expansions.generic import fill
from silad.passes.expansions.indexing import allocate, as_values, is_tensor
from silad.passes.expansions.sizes import static
from silad.passes.expansions.tensor import Numbers


def static_shape(sizes: Numbers) -> list[int]:
    return [static(size) for size in sizes]


def empty(emit: Emitter, element: Attribute, sizes: Numbers) -> SSAValue:
    return allocate(emit, TensorType(element, static_shape(sizes)), as_values(emit, sizes))


def full(emit: Emitter, element: SSAValue, sizes: Numbers) -> SSAValue:
    return fill(emit, element, empty(emit, element.type, sizes))


def with_shape(emit: Emitter, array: SSAValue, shape: Sequence[int]) -> SSAValue:
    """The same tensor, with more or fewer of its extents in its type."""
    type = TensorType(element_of(array.type), shape)
    return array if array.type == type else emit.value(tensor.CastOp(array, type))


def as_tensor(emit: Emitter, array: SSAValue) -> SSAValue:
    """The contents of a tensor or memref."""
    return array if is_tensor(array) else emit.value(bufferization.ToTensorOp(array, True))


def deliver(
    emit: Emitter, results: Sequence[SSAValue], outputs: Sequence[SSAValue]
) -> list[SSAValue]:
    """Copies each result whose output is a memref there, and gives the others."""
    tensors: list[SSAValue] = []
    for result, output in zip(results, outputs, strict=True):
        result = with_shape(emit, result, shape_of(output.type))
        if is_tensor(output):
            tensors.append(result)
        else:
            emit.insert(
                bufferization.MaterializeInDestinationOp.build(
                    operands=[result, output],
                    result_types=[None],
                    properties={"writable": UnitAttr()},
                )
            )
    return tensors
