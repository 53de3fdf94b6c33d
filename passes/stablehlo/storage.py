"""From arrays to tensors, and back."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    ArrayAttr,
    IntegerAttr,
    TensorType,
    UnrealizedConversionCastOp,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import element_of
from silad.mlir_dialects.stablehlo.types import Shape
from silad.passes.expansions.generic import fill
from silad.passes.expansions.indexing import as_values, read, shape_of
from silad.passes.stablehlo.arrays import (
    FEW,
    ZERO,
    Array,
    Deferred,
    Index,
    Listed,
    Splat,
    Stored,
    every_index,
    listed,
    mapped,
    scalar,
    signless,
    squeezed,
    view,
)
from silad.passes.stablehlo.loops import Output, ScalarPoint, empty, structured
from silad.passes.stablehlo.numbers import converted


def scalars_of(emit: Emitter, array: Array) -> list[SSAValue]:
    point = ScalarPoint(emit)
    return [point(array, index) for index in every_index(array.shape)]


def tensor_of(emit: Emitter, array: Array) -> SSAValue:
    """A tensor with these elements, without the axes of extent one."""
    if isinstance(array, Stored):
        return array.tensor
    if array.size <= FEW:
        return Listed(array.shape, array.element, scalars_of(emit, array)).gathered(emit)
    blank = empty(emit, array.element, array.shape)
    if isinstance(array, Splat):
        return fill(emit, array.scalar, blank)
    output = Output(blank, range(len(array.shape)))
    return structured(emit, array.shape, [output], lambda point, i, _: [point(array, i)])[0]


def settled(emit: Emitter, array: Array) -> Array:
    """The same elements, computed here and now."""
    if not isinstance(array, Deferred):
        return array
    if array.size <= FEW:
        return listed(array.shape, array.element, scalars_of(emit, array))
    return Stored(array.shape, array.element, tensor_of(emit, array))


def _groups(coarse: Sequence[int], fine: Sequence[int]) -> ArrayAttr[ArrayAttr[IntegerAttr]] | None:
    """For each coarse axis the fine ones that make it up, if there are such."""
    groups: list[list[int]] = [[] for _ in coarse]
    position = 0
    for axis, size in enumerate(fine):
        is_full = groups[position] and prod(fine[a] for a in groups[position]) == coarse[position]
        if is_full and position + 1 < len(coarse) and (size != 1 or coarse[position + 1] == 1):
            position += 1
        groups[position].append(axis)
    if not all(groups) or [prod(fine[axis] for axis in each) for each in groups] != list(coarse):
        return None
    return ArrayAttr(ArrayAttr(IntegerAttr(axis, i64) for axis in each) for each in groups)


def _with_shape(emit: Emitter, source: SSAValue, shape: Sequence[int]) -> SSAValue:
    """A tensor of more than one element, in another shape."""
    old, type = shape_of(source.type), TensorType(element_of(source.type), shape)
    if type == source.type:
        return source
    if groups := _groups(old, shape):
        return emit.value(tensor.ExpandShapeOp(source, (), groups, shape, type))
    if groups := _groups(shape, old):
        return emit.value(
            tensor.CollapseShapeOp.build(
                operands=[source], result_types=[type], properties={"reassociation": groups}
            )
        )
    return _with_shape(emit, _with_shape(emit, source, [prod(shape)]), shape)


def reshaped(emit: Emitter, array: Array, shape: Shape) -> Array:
    if isinstance(array, Splat | Listed):
        return replace(array, shape=shape)
    if not array.size:
        return Listed(shape, array.element, ())
    sizes = squeezed(shape, shape)
    if isinstance(array, Deferred) and sizes == squeezed(array.shape, array.shape):

        def locate(index: Index):
            entries = iter(squeezed(index, shape))
            return [ZERO if size == 1 else next(entries) for size in array.shape]

        return view(array, shape, locate)
    return Stored(shape, array.element, _with_shape(emit, tensor_of(emit, array), sizes))


def _with_element(emit: Emitter, array: Array, element: Attribute) -> Array:
    """Gives integers a sign, or takes it away."""

    def cast(emit: Emitter, values: Sequence[SSAValue]) -> SSAValue:
        return emit.value(UnrealizedConversionCastOp.get(values, [element]))

    if array.element == element:
        return array
    return settled(emit, mapped([array], array.shape, element, cast))


def imported(emit: Emitter, source: SSAValue) -> Array:
    """Any tensor whose shape is known."""
    shape, element = shape_of(source.type), element_of(source.type)
    if prod(shape) == 0:
        array = Listed(shape, element, ())
    elif prod(shape) == 1:
        array = scalar(read(emit, source, as_values(emit, [0] * len(shape))), shape)
    else:
        array = Stored(shape, element, _with_shape(emit, source, squeezed(shape, shape)))
    return _with_element(emit, array, signless(element))


def exported(emit: Emitter, array: Array, type: Attribute) -> SSAValue:
    """A tensor of the type that StableHLO has for these elements."""
    if not array.size:
        return emit.value(tensor.EmptyOp((), type))
    array = _with_element(emit, array, element_of(type))
    if array.size <= FEW and not isinstance(array, Stored):
        elements = scalars_of(emit, array)
        return emit.value(tensor.FromElementsOp.create(operands=elements, result_types=[type]))
    return _with_shape(emit, tensor_of(emit, array), array.shape)


def converted_array(array: Array, source: Attribute, target: Attribute) -> Array:
    """The types of the elements have their signs."""
    if source == target:
        return array
    return mapped(
        [array],
        array.shape,
        signless(target),
        lambda emit, x: converted(emit(x[0]), source, target).value,
    )
