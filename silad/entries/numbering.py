"""
Emits code that goes through the real numbers of a tangent, each of which has a position.

Every case of a variant has its positions, whether or not the value is in that case.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, MemRefType, i64
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import INDEX, Emitter, Expr
from silad.entries import buffers
from silad.lowering.abi.leaves import Elements, Leaves, length_of, release, retain
from silad.lowering.abi.numbers import fixed_count, number_parts
from silad.lowering.abi.shapes import Array, Buffer, Scalar, Shape, leaves
from silad.lowering.abi.tangents import Values
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.expansions.indexing import (
    allocate,
    extents,
    is_tensor,
    loop_nest,
    read,
    up_to,
    write,
)
from silad.passes.expansions.sizes import index_product

Number = Callable[[Emitter, Expr, Attribute], SSAValue]
"""Gives the number at a position, in a type."""


def array_length(emit: Emitter, array: SSAValue) -> Expr:
    return emit(emit.index_cast(length_of(emit, array), INDEX))


def count(emit: Emitter, shape: Shape, value: Leaves) -> Expr:
    if (fixed := fixed_count(shape)) is not None:
        return emit(emit.index(fixed))
    total = emit(emit.index(0))
    for leaf, part in number_parts(shape):
        if not isinstance(part, Array):
            total += index_product(emit, extents(emit, value[leaf]))
        elif (each := fixed_count(part.element)) is not None:
            total += array_length(emit, value[leaf]) * each
        else:
            total = _count_elements(emit, part.element, value[leaf], total)
    return total


def _count_elements(emit: Emitter, element: Shape, array: SSAValue, start: Expr) -> Expr:
    def add(emit: Emitter, i: SSAValue, total: Sequence[SSAValue]) -> list[Expr]:
        loaded = Elements(element, array).load_all(emit, emit.index_cast(i, i64))
        return [count(emit, element, loaded) + total[0]]

    return emit(emit.loop(emit.index(0), array_length(emit, array), add, [start]).results[0])


def each_element(
    emit: Emitter,
    element: Shape,
    array: SSAValue,
    start: Expr,
    body: Callable[[Emitter, SSAValue, Leaves, Expr, Leaves], Leaves],
    carried: Leaves = (),
) -> Leaves:
    """`body` gets an `i64` index, that element, its first position, and the carried values."""
    fixed = fixed_count(element)

    def step(emit: Emitter, i: SSAValue, values: Sequence[SSAValue]) -> Leaves:
        index = emit.index_cast(i, i64)
        loaded = Elements(element, array).load_all(emit, index)
        if fixed is not None:
            return body(emit, index, loaded, emit(i) * fixed + start, values)
        *others, position = values
        following = count(emit, element, loaded) + position
        return [*body(emit, index, loaded, emit(position), others), following.value]

    initial = [*carried, *([start] if fixed is None else [])]
    loop = emit.loop(emit.index(0), array_length(emit, array), step, initial)
    return loop.results[: len(carried)]


def mapped_array(
    emit: Emitter,
    values: Values,
    source: tuple[Shape, SSAValue],
    start: Expr,
    element: Shape,
    make: Callable[[Emitter, Leaves, Expr], Leaves],
) -> SSAValue:
    """A new array with an `element` for each one of `source`, and for its first position."""
    array = Elements(element, values.new_array(emit, element, length_of(emit, source[1])))

    def fill(emit: Emitter, index: SSAValue, loaded: Leaves, at: Expr, _: Leaves) -> Leaves:
        for leaf, value in enumerate(make(emit, loaded, at)):
            array.store(emit, index, leaf, value)
        return ()

    each_element(emit, *source, start, fill)
    return array.array


def position_in(emit: Emitter, start: Expr, sizes: Leaves, indices: Leaves) -> Expr:
    """Of an element of a buffer, in row-major order."""
    offset = emit(emit.index(0))
    for size, index in zip(sizes, indices):
        offset = offset * size + index
    return offset + start


def as_type(emit: Emitter, number: SSAValue, type: Attribute) -> SSAValue:
    if number.type == type:
        return number
    assert isinstance(number.type, AnyFloat)
    assert isinstance(type, AnyFloat)
    kind = arith.ExtFOp if number.type.bitwidth < type.bitwidth else arith.TruncFOp
    return emit.value(kind(number, type))


def flatten(emit: Emitter, shape: Shape, value: Leaves, start: Expr, row: SSAValue) -> SSAValue:
    """Writes each number to its position in a tensor of one axis."""
    for leaf, part in number_parts(shape):
        row = _flatten_part(emit, part, value[leaf], start, row)
        start = count(emit, part, [value[leaf]]) + start
    return row


def _flatten_part(
    emit: Emitter, part: Scalar | Buffer | Array, value: SSAValue, start: Expr, row: SSAValue
) -> SSAValue:
    if isinstance(part, Array):

        def element(emit: Emitter, _: SSAValue, loaded: Leaves, at: Expr, row: Leaves) -> Leaves:
            return [flatten(emit, part.element, loaded, at, row[0])]

        return each_element(emit, part.element, value, start, element, [row])[0]
    sizes = extents(emit, value)

    def put(emit: Emitter, indices: Leaves, row: Leaves) -> Leaves:
        number = read(emit, value, indices) if isinstance(part, Buffer) else value
        position = position_in(emit, start, sizes, indices).value
        return [write(emit, as_type(emit, number, element_of(row[0].type)), row[0], [position])]

    return loop_nest(emit, up_to(emit, sizes), put, [row])[0]


def with_numbers(
    emit: Emitter, values: Values, shape: Shape, model: Leaves, start: Expr, number: Number
) -> list[SSAValue]:
    """A new value like `model`, but for its numbers. The caller must `discard` it."""
    made = list(model)
    changed: set[int] = set()
    for leaf, part in number_parts(shape):
        made[leaf] = _part_with_numbers(emit, values, part, model[leaf], start, number)
        start = count(emit, part, [model[leaf]]) + start
        changed.add(leaf)
    retain(emit, [made[leaf] for leaf in range(len(leaves(shape))) if leaf not in changed])
    return made


def _part_with_numbers(
    emit: Emitter,
    values: Values,
    part: Scalar | Buffer | Array,
    model: SSAValue,
    start: Expr,
    number: Number,
) -> SSAValue:
    if isinstance(part, Scalar):
        return number(emit, start, model.type)
    if isinstance(part, Array):

        def element(emit: Emitter, loaded: Leaves, at: Expr) -> Leaves:
            return with_numbers(emit, values, part.element, loaded, at, number)

        return mapped_array(emit, values, (part.element, model), start, part.element, element)
    sizes = extents(emit, model)
    made = allocate(emit, model.type, sizes)
    carried = [made] if is_tensor(made) else []

    def put(emit: Emitter, indices: Leaves, tensors: Leaves) -> Leaves:
        element = number(emit, position_in(emit, start, sizes, indices), element_of(made.type))
        written = write(emit, element, tensors[0] if tensors else made, indices)
        return [written] if tensors else []

    filled = loop_nest(emit, up_to(emit, sizes), put, carried)
    return filled[0] if filled else made


def discard(emit: Emitter, value: Leaves) -> None:
    """Releases the objects of a value, and frees its memrefs."""
    release(emit, value)
    buffers.free(emit, [leaf for leaf in value if isinstance(leaf.type, MemRefType)])
