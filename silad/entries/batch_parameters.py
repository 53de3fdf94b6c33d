"""
The parameters of a batched function, and the items that they hold.

Numbers and arrays of them get one more axis, and a struct or tuple is mapped member by member. Any
other value comes in an array with an element for each item.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from ad_dialect.errors import ArgnumsError
from silad.entries import buffers, numbering
from silad.entries.core import Core, Wrapper
from silad.lowering.abi.leaves import Elements, Leaves, leaf_type
from silad.lowering.abi.numbers import as_block
from silad.lowering.abi.shapes import Array, Buffer, Opaque, Record, Shape, leaves
from silad.lowering.abi.tangents import Values
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.batching.stacking import item
from silad.passes.expansions.indexing import (
    allocate,
    extent,
    extents,
    loop_nest,
    read,
    up_to,
    write,
)
from silad.plans.describing import describe_parameter, spell_shape


class Mapped(NamedTuple):
    """A part of a parameter, with all the items of the batch."""

    shape: Shape
    """Of one item."""

    types: Sequence[Attribute]
    """Those of one item's leaves."""

    axis: int
    parameter: int
    value: SSAValue

    def batch_size(self, emit: Emitter) -> SSAValue:
        if self.value.type == rt.ref:
            return numbering.array_length(emit, self.value).value
        return extent(emit, self.value, self.axis)

    def _cell(self, index: SSAValue, indices: Leaves) -> Leaves:
        return [*indices[: self.axis], index, *indices[self.axis :]]

    def _sizes(self, emit: Emitter) -> Leaves:
        return [size for axis, size in enumerate(extents(emit, self.value)) if axis != self.axis]

    def item(self, emit: Emitter, values: Values, index: SSAValue) -> Leaves:
        if self.value.type == rt.ref:
            return Elements(self.shape, self.value).load_all(emit, emit.index_cast(index, i64))
        if isinstance(self.shape, Array):
            return [self._array(emit, values, self.shape, index, ())]
        (type,) = self.types
        if not isa(type, MemRefType):
            return [item(emit, self.value, self.axis, index, type)]
        copy = allocate(emit, type, self._sizes(emit))

        def move(emit: Emitter, at: Leaves, _: Leaves) -> Leaves:
            write(emit, read(emit, self.value, self._cell(index, at)), copy, at)
            return ()

        loop_nest(emit, up_to(emit, self._sizes(emit)), move)
        return [copy]

    def _array(
        self, emit: Emitter, values: Values, shape: Shape, index: SSAValue, outer: Leaves
    ) -> SSAValue:
        if not isinstance(shape, Array):
            return read(emit, self.value, self._cell(index, outer))
        length = self._sizes(emit)[len(outer)]
        made = values.new_array(emit, shape.element, emit.index_cast(length, i64))

        def fill(emit: Emitter, i: SSAValue, _: Leaves) -> None:
            element = self._array(emit, values, shape.element, index, [*outer, i])
            Elements(shape.element, made).store(emit, emit.index_cast(i, i64), 0, element)

        emit.loop(emit.index(0), length, fill)
        return made

    def put_back(self, emit: Emitter, index: SSAValue, used: Leaves) -> None:
        """Ends the life of an item. What the function wrote to it goes to the caller's buffer."""

        def move(emit: Emitter, at: Leaves, _: Leaves) -> Leaves:
            write(emit, read(emit, used[0], at), self.value, self._cell(index, at))
            return ()

        if buffers.is_buffer(self.value):
            loop_nest(emit, up_to(emit, self._sizes(emit)), move)
        if self.value.type != rt.ref:
            numbering.discard(emit, used)


class _Leaf(NamedTuple):
    """One of the batched function's parameters in core IR."""

    type: Attribute
    item: Shape
    item_types: Sequence[Attribute]

    axis: int | None
    """`None` for what holds nothing that could be mapped."""


class Parameters:
    """Adds those of the batched function. `parts` has the mapped ones, and the others' leaves."""

    def __init__(self, core: Core, wrapper: Wrapper, axes: Sequence[int | None]):
        self._core = core
        self.parts: list[Mapped | SSAValue] = []
        for index, (field, span) in enumerate(zip(core.signature.parameters, core.leaf_ranges())):
            types, axis = core.parameter_types[span.start : span.stop], axes[index]
            if axis is None:
                self.parts += wrapper.parameter(field, types)
                continue
            found: list[_Leaf] = []
            shape = self._batched(index, field.shape, iter(types), axis, found)
            outer = replace(field, shape=shape, has_own_tangent=False)
            for leaf, value in zip(found, wrapper.parameter(outer, [each.type for each in found])):
                if leaf.axis is None:
                    self.parts.append(value)
                else:
                    self.parts.append(Mapped(leaf.item, leaf.item_types, leaf.axis, index, value))
        self._mapped = [part for part in self.parts if isinstance(part, Mapped)]
        if not self._mapped:
            raise ArgnumsError(f"in_axes maps nothing that {core.name} takes")

    def _batched(
        self, index: int, shape: Shape, rest: Iterator[Attribute], axis: int, found: list[_Leaf]
    ) -> Shape:
        """Takes the types of its leaves from `rest`, and adds those of the batch to `found`."""
        if isinstance(shape, Record):
            fields = (
                replace(field, shape=self._batched(index, field.shape, rest, axis, found))
                for field in shape.fields
            )
            return Record(tuple(fields), shape.name)
        types = [next(rest) for _ in leaves(shape)]
        if isinstance(shape, Opaque):
            found += (_Leaf(type, shape, [type], None) for type in types)
            return shape
        number, own = as_block(shape) or (None, ())
        rank = len(own) + 1
        if not -rank <= axis < rank:
            field = self._core.signature.parameters[index]
            raise ArgnumsError(
                f"in_axes names axis {axis} of {describe_parameter(index, field)}, but a batch of "
                f"{spell_shape(shape)} has {rank} {'axis' if rank == 1 else 'axes'}"
            )
        axis %= rank
        if number is None:
            found.append(_Leaf(rt.ref, shape, types, axis))
            return Array(shape)
        sizes = (*own[:axis], None, *own[axis:])
        element = leaf_type(number.type) if isinstance(shape, Array) else element_of(types[0])
        kind = MemRefType if index in self._core.written else TensorType
        type = kind(element, [DYNAMIC_INDEX if size is None else size for size in sizes])
        found.append(_Leaf(type, shape, types, axis))
        return Buffer(type.name.removeprefix("builtin."), number, sizes)

    def count(self, emit: Emitter) -> SSAValue:
        """The size of the batch, on which all mapped parts must agree."""
        first, *others = self._mapped
        count, fields = first.batch_size(emit), self._core.signature.parameters
        for other in others:
            names = {
                describe_parameter(p.parameter, fields[p.parameter]): 0 for p in (first, other)
            }
            message = f"the mapped axes of {' and '.join(names)} differ in size"
            emit.insert(rt.CheckOp(emit(other.batch_size(emit)).eq(count).value, message))
        return count
