"""
Wraps a function in one that runs it for each item of a batch.

Numbers and arrays of them get one more axis, and a struct or tuple is mapped member by member. Any
other value comes in an array with an element for each item.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.batching import BatchOp
from ad_dialect.diagnostics import compile_error, not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.errors import ArgnumsError
from silad.entries import numbering
from silad.entries.by_value import by_value, is_of_tensors
from silad.entries.core import Core, Wrapper
from silad.lowering.abi.leaves import Elements, Leaves, leaf_type, release
from silad.lowering.abi.shapes import Array, Buffer, Opaque, Record, Scalar, Shape, leaves
from silad.lowering.abi.tangents import Values
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.batching.stacking import Loop, Stack, item, new_tensor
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
from silad.plans.steps import Batch


def _grid(shape: Shape) -> tuple[Scalar, list[int | None]] | None:
    """The numbers and the extents of what a buffer can stand for."""
    if isinstance(shape, Array):
        inner = _grid(shape.element)
        return inner and (inner[0], [None, *inner[1]])
    if isinstance(shape, Buffer):
        return shape.element, list(shape.extents)
    return (shape, []) if isinstance(shape, Scalar) else None


class _Mapped(NamedTuple):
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

        if isinstance(self.value.type, MemRefType):
            loop_nest(emit, up_to(emit, self._sizes(emit)), move)
        if self.value.type != rt.ref:
            numbering.discard(emit, used)


class _Parameters:
    """Adds those of the batched function. `parts` has the mapped ones, and the others' leaves."""

    def __init__(self, core: Core, wrapper: Wrapper, axes: Sequence[int | None]):
        self._core = core
        self.parts: list[_Mapped | SSAValue] = []
        for index, (field, span) in enumerate(zip(core.signature.parameters, core.leaf_ranges())):
            types, axis = core.parameter_types[span.start : span.stop], axes[index]
            if axis is None:
                self.parts += wrapper.parameter(field, types)
                continue
            pieces: list[tuple[Shape, Sequence[Attribute], int | None, Attribute]] = []
            shape = self._batched(index, field.shape, list(types), axis, pieces)
            outer = replace(field, shape=shape, has_own_tangent=False)
            values = wrapper.parameter(outer, [type for *_, type in pieces])
            for (own, inner, at, _), value in zip(pieces, values):
                self.parts.append(value if at is None else _Mapped(own, inner, at, index, value))
        self.mapped = [part for part in self.parts if isinstance(part, _Mapped)]
        if not self.mapped:
            raise ArgnumsError(f"in_axes maps nothing that {core.name} takes")

    def _batched(
        self,
        index: int,
        shape: Shape,
        remaining: list[Attribute],
        axis: int,
        pieces: list[tuple[Shape, Sequence[Attribute], int | None, Attribute]],
    ) -> Shape:
        """Takes the types of its leaves from `remaining`, and notes each leaf of the batch."""
        if isinstance(shape, Record):
            fields = (
                replace(field, shape=self._batched(index, field.shape, remaining, axis, pieces))
                for field in shape.fields
            )
            return Record(tuple(fields), shape.name)
        types = [remaining.pop(0) for _ in leaves(shape)]
        if isinstance(shape, Opaque):
            pieces += ((shape, [type], None, type) for type in types)
            return shape
        number, sizes = _grid(shape) or (None, [])
        if not -len(sizes) - 1 <= axis <= len(sizes):
            field = self._core.signature.parameters[index]
            raise ArgnumsError(
                f"in_axes names axis {axis} of {describe_parameter(index, field)}, but a batch of "
                f"{spell_shape(shape)} has {len(sizes) + 1}"
            )
        axis %= len(sizes) + 1
        if number is None:
            pieces.append((shape, types, axis, rt.ref))
            return Array(shape)
        sizes.insert(axis, None)
        element = leaf_type(number.type) if isinstance(shape, Array) else element_of(types[0])
        kind = MemRefType if index in self._core.written else TensorType
        type = kind(element, [DYNAMIC_INDEX if size is None else size for size in sizes])
        pieces.append((shape, types, axis, type))
        return Buffer(type.name.removeprefix("builtin."), number, tuple(sizes))

    def count(self, emit: Emitter) -> SSAValue:
        """The size of the batch, on which all mapped parts must agree."""
        first, *others = self.mapped
        count, fields = first.batch_size(emit), self._core.signature.parameters
        for other in others:
            names = {
                describe_parameter(p.parameter, fields[p.parameter]): 0 for p in (first, other)
            }
            message = f"the mapped axes of {' and '.join(names)} differ in size"
            emit.insert(rt.CheckOp(emit(other.batch_size(emit)).eq(count).value, message))
        return count


def _is_listed(shape: Shape) -> bool:
    """Whether a batch of results is an array of them. Nested arrays may be ragged."""
    return not isinstance(shape.element if isinstance(shape, Array) else shape, Scalar | Buffer)


def _batched_result(core: Core, shape: Shape) -> Shape:
    if isinstance(shape, Record):
        fields = (replace(f, shape=_batched_result(core, f.shape)) for f in shape.fields)
        return Record(tuple(fields), shape.name)
    if isinstance(shape, Opaque):
        raise compile_error(core.function, f"cannot return a batch of {shape.name}")
    if _is_listed(shape) or (grid := _grid(shape)) is None:
        return Array(shape)
    return Buffer("tensor", grid[0], (None, *grid[1]))


def _members(shape: Shape) -> list[Shape]:
    if not isinstance(shape, Record):
        return [shape]
    return [member for field in shape.fields for member in _members(field.shape)]


def _as_tensor(emit: Emitter, number: Shape, array: SSAValue) -> SSAValue:
    """Takes over the array."""
    length, elements = numbering.array_length(emit, array), Elements(number, array)

    def move(emit: Emitter, i: SSAValue, made: Leaves) -> Leaves:
        return [write(emit, elements.load(emit, emit.index_cast(i, i64), 0), made[0], [i])]

    empty = new_tensor(emit, leaf_type(elements.leaves[0]), [length.value])
    (made,) = emit.loop(emit.index(0), length, move, [empty]).results
    release(emit, [array])
    return made


def _in_a_loop(core: Core, emit: Emitter, parameters: _Parameters, count: SSAValue) -> Leaves:
    values, loop = Values(core.module), Loop(emit, count)
    inner, index = loop.emit, loop.counter
    items = [
        part.item(inner, values, index) if isinstance(part, _Mapped) else [part]
        for part in parameters.parts
    ]
    call = func.CallOp(core.symbol, [leaf for each in items for leaf in each], core.result_types)
    results = iter(inner.insert(call).results)
    for part, used in zip(parameters.parts, items):
        if isinstance(part, _Mapped):
            part.put_back(inner, index, used)
    lists: list[SSAValue | None] = []
    for shape in (member for result in core.signature.results for member in _members(result)):
        own = [next(results) for _ in leaves(shape)]
        if not _is_listed(shape):
            value = _as_tensor(inner, shape.element, *own) if isinstance(shape, Array) else own[0]
            loop.stack_item(value, Stack(count))
            lists.append(None)
            continue
        lists.append(array := values.new_array(emit, shape, emit.index_cast(count, i64)))
        for leaf, value in enumerate(own):
            Elements(shape, array).store(inner, inner.index_cast(index, i64), leaf, value)
    stacks = iter(loop.finish())
    return [array or next(stacks) for array in lists]


def _at_once(core: Core, emit: Emitter, parameters: _Parameters) -> Leaves:
    arguments = [part.value if isinstance(part, _Mapped) else part for part in parameters.parts]
    axes = [part.axis if isinstance(part, _Mapped) else None for part in parameters.parts]
    types = [TensorType(element_of(t), [DYNAMIC_INDEX, *shape_of(t)]) for t in core.result_types]
    return emit.insert(BatchOp(core.symbol, arguments, axes, types)).results


def _refuse_own_tangents(core: Core, axes: Sequence[int | None]) -> None:
    if core.tangents.results or any(axes[index] is not None for index in core.tangents.parameters):
        raise not_differentiable(
            core.function,
            f"a batch of '{core.name}' has no derivative, since it maps a type whose tangent has "
            "another form than its value; apply vmap to the derivative instead",
        )


def batch(core: Core, step: Batch, *, is_differentiated: bool) -> Core:
    core = by_value(core)
    axes = step.axes(len(core.signature.parameters), core.name)
    if is_differentiated:
        _refuse_own_tangents(core, axes)
    wrapper = Wrapper(core, "vmap")
    parameters = _Parameters(core, wrapper, axes)
    shapes = [_batched_result(core, shape) for shape in core.signature.results]
    count = parameters.count(wrapper.emit)
    if is_of_tensors(core):
        results = _at_once(core, wrapper.emit, parameters)
    else:
        results = _in_a_loop(core, wrapper.emit, parameters, count)
    return replace(wrapper.finish(shapes, results), written=core.written)
