"""Adds and removes the axes of extent one of a tensor."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, TensorType
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.expansions.indexing import as_values, read
from silad.passes.expansions.tensor import reassociation


def _groups(shape: Sequence[int]) -> ArrayAttr[ArrayAttr[IntegerAttr]]:
    """Each axis of extent one goes with the next longer one, or else with the last."""
    ends = [axis + 1 for axis, size in enumerate(shape) if size != 1]
    ends[-1] = len(shape)
    return reassociation(range(start, end) for start, end in zip([0, *ends], ends))


def _only_element(emit: Emitter, source: SSAValue, type: Attribute) -> SSAValue:
    number = read(emit, source, as_values(emit, [0] * len(shape_of(source.type))))
    return emit.value(tensor.FromElementsOp.create(operands=[number], result_types=[type]))


def without_ones(emit: Emitter, source: SSAValue) -> SSAValue:
    shape = shape_of(source.type)
    if 1 not in shape:
        return source
    type = TensorType(element_of(source.type), [size for size in shape if size != 1])
    if not type.get_shape():
        return _only_element(emit, source, type)
    return emit.value(
        tensor.CollapseShapeOp.build(
            operands=[source], result_types=[type], properties={"reassociation": _groups(shape)}
        )
    )


def with_ones(emit: Emitter, source: SSAValue, type: Attribute) -> SSAValue:
    """`type` is that of the source, but for its axes of extent one."""
    if source.type == type:
        return source
    if not shape_of(source.type):
        return _only_element(emit, source, type)
    shape = shape_of(type)
    unknown = emit.tensor_extents(source)
    result = TensorType(element_of(type), shape)
    return emit.value(tensor.ExpandShapeOp(source, unknown, _groups(shape), shape, result))
