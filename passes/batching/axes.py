"""Moving, splitting and joining the axes of a tensor."""

from collections.abc import Iterable, Sequence
from math import prod

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.batching.stacking import new_tensor, sizes_if_any
from silad.passes.expansions.generic import generic
from silad.passes.expansions.sizes import Size, static
from silad.passes.expansions.tensor import reassociation

Groups = Sequence[Iterable[int]]


def collapse(
    emit: Emitter, value: SSAValue, groups: Groups, shape: Sequence[int] | None = None
) -> SSAValue:
    """One axis for each group of axes."""
    old = shape_of(value.type)
    if len(groups) == len(old):
        return value
    if shape is None:
        joined = ([old[axis] for axis in group] for group in groups)
        shape = [DYNAMIC_INDEX if DYNAMIC_INDEX in sizes else prod(sizes) for sizes in joined]
    return emit.value(
        tensor.CollapseShapeOp.build(
            operands=[value],
            result_types=[TensorType(element_of(value.type), shape)],
            properties={"reassociation": reassociation(groups)},
        )
    )


def expand(emit: Emitter, value: SSAValue, groups: Groups, sizes: Sequence[Size]) -> SSAValue:
    """A group of axes for each axis."""
    shape = [*map(static, sizes)]
    type = TensorType(element_of(value.type), shape)
    if len(groups) == len(sizes):
        return with_type(emit, value, type)
    unknown = [size for size in sizes if not isinstance(size, int)]
    return emit.value(tensor.ExpandShapeOp(value, unknown, reassociation(groups), shape, type))


def with_type(emit: Emitter, value: SSAValue, type: TensorType) -> SSAValue:
    """The two types differ only in which extents they know."""
    return value if value.type == type else emit.value(tensor.CastOp(value, type))


def spread(emit: Emitter, value: SSAValue, axes: Sequence[int], sizes: Sequence[Size]) -> SSAValue:
    """A tensor whose `axes` are those of `value`, and which repeats it along the others."""
    loops = len(sizes)
    target = new_tensor(emit, element_of(value.type), sizes)
    return generic(
        emit,
        [IndexedOperand(value, projection(loops, axes))],
        [IndexedOperand(target, projection(loops, range(loops)))],
        lambda _, elements: elements[:1],
    )[0]


def move_axis(emit: Emitter, value: SSAValue, source: int, target: int) -> SSAValue:
    if source == target:
        return value
    sizes = sizes_if_any(emit, value)
    order = [axis for axis in range(len(sizes)) if axis != source]
    order.insert(target, source)
    places = [order.index(axis) for axis in range(len(sizes))]
    return spread(emit, value, places, [sizes[axis] for axis in order])
