"""The storage of arrays: an object whose length counts the elements packed in its payload."""

from collections.abc import Callable, Iterable

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr
from silad.lowering.abi import shapes
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.emitters.context import Context, Item, Number
from silad.lowering.swift_base.emitters.registry import representation
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.leaves import as_plain_words
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value


@representation(*ARRAYS, "_ContiguousArrayBuffer", "_ArrayBuffer", "__ContiguousArrayStorageBase")
def one_reference(types: Types, *element: Type) -> str:
    return shapes.REF


@representation("_ArrayBody", "_SwiftArrayBodyStorage")
def count_alone(types: Types) -> str:
    """The header of an array's storage, of which the toolchain's bodies may read the count."""
    return "i64"


def has_int_subscript(c: Context, *items: Item) -> bool:
    """For `when`: the argument before `self` is an index, and not a range."""
    return items[-2].type is c.types.int


def length(c: Context, array: Value) -> Expr:
    return c(rt.LengthOp(array.ssa))


def set_length(c: Context, array: Value, count: Number) -> None:
    c.b.insert(rt.SetLengthOp(array.ssa, c(count).value))


def element(c: Context, array: Value, index: Number) -> Memory:
    """Without a check of bounds or of uniqueness."""
    return Memory(c.b, array.type.arguments[0], array.ssa).advanced(c(index).value)


def check_index(c: Context, array: Value, index: Number) -> None:
    in_range = arith.CmpiOp(c(index).value, length(c, array).value, "ult")
    c.b.check(c(in_range), "Index out of range")


def new_array(c: Context, type: Type, capacity: Number | int) -> Value:
    """An empty array of the current scope, with room for `capacity` elements."""
    element = type.arguments[0]
    leaves = as_plain_words(element.leaves)
    destructor = c.b.program.values.array_destructor(c.b, shapes.Opaque("", leaves))
    if isinstance(capacity, int):
        size = c.b.i64(capacity * element.stride)
    else:
        size = (c(capacity) * element.stride).value
    return c.own(Value(type, (c.b.value(rt.AllocOp(size, destructor)),)))


def checked_capacity(c: Context, type: Type, count: Number) -> Expr:
    """A count that comes from the program, and whose size in bytes must not overflow."""
    c.b.check(c(count) >= 0, "Can't construct Array with count < 0")
    c.b.check(c(count) <= 2**62 // max(1, type.arguments[0].stride), "The array is too large")
    return c(count)


def copy_elements(
    c: Context, source: Value, start: Number, target: Value, at: Number, count: Number
) -> None:
    """Into uninitialized storage."""
    type = source.type.arguments[0]
    if len(type.leaves) == 1 and not type.counted and type.leaves[0] != "i1":
        first = (c(start) * type.stride).value
        second = (c(at) * type.stride).value
        op = rt.CopyOp(source.ssa, first, target.ssa, second, c(count).value, type.core_types[0])
        c.b.insert(op)
        return
    for i in c.count(0, count):
        value = element(c, source, c(start) + i).load()
        element(c, target, c(at) + i).store(c.b.copy(value))


def tabulate(c: Context, type: Type, count: Number, make: Callable[[Expr], object]) -> Value:
    """The array of `make(i)`, as for `ValueBuilder.make`, for each index. `make` may throw."""
    array = new_array(c, type, count)
    is_counted = bool(type.arguments[0].counted)
    for i in c.count(0, count):
        element(c, array, i).store(c.b.copy(c.b.make(type.arguments[0], make(i))))
        if is_counted:
            set_length(c, array, i + 1)
    set_length(c, array, count)
    return array


def _copy_array(c: Context, array: Value, capacity: Value) -> Value:
    count, zero = length(c, array), c.b.i64(0)
    copy = new_array(c, array.type, capacity)
    copy_elements(c, array, zero, copy, zero, count)
    set_length(c, copy, count)
    return copy


def _replace_unless(
    c: Context,
    place: Place,
    array: Value,
    is_fit: SSAValue,
    capacity: Callable[[Emitter], SSAValue],
) -> Value:
    symbol = c.helper_symbol(_copy_array, [array.type, c.types.int], array.type, inline=False)

    def replaced(emit: Emitter) -> Iterable[SSAValue]:
        copy = emit.value(func.CallOp(symbol, [array.ssa, capacity(emit)], [rt.ref]))
        emit.insert(rt.ReleaseOp(array.ssa))
        return [copy]

    own = c.b.branch(is_fit, lambda _: [array.ssa], lambda emit: list(replaced(emit)))
    place.store(result := Value(array.type, tuple(own)))
    return result


def _is_unique(c: Context, array: Value) -> SSAValue:
    """The mark tells the optimizer that it may ask, and copy, earlier."""
    test = c.b.insert(rt.IsUniqueOp(array.ssa))
    test.attributes["copy_on_write"] = UnitAttr()
    return test.result


def make_unique(c: Context, place: Place) -> Value:
    """Copy on write: afterwards nothing else refers to the array in `place`."""
    array = place.load()
    return _replace_unless(
        c, place, array, _is_unique(c, array), lambda emit: emit.value(rt.LengthOp(array.ssa))
    )


def reserve(c: Context, place: Place, count: Number) -> Value:
    """As `make_unique`, with room for `count` elements, which is at least the length."""
    array, needed = place.load(), c(count).value
    has_room = c(needed) * array.type.arguments[0].stride <= c(rt.SizeOp(array.ssa))
    is_fit = has_room & _is_unique(c, array)

    def capacity(emit: Emitter) -> SSAValue:
        doubled = emit(rt.LengthOp(array.ssa)) * 2
        return doubled.apply(arith.MaxSIOp, needed).apply(arith.MaxSIOp, 4).value

    return _replace_unless(c, place, array, is_fit.value, capacity)


def append(c: Context, place: Place, value: Value) -> None:
    count = length(c, place.load())
    array = reserve(c, place, longer := count + 1)
    element(c, array, count).store(c.b.copy(value))
    set_length(c, array, longer)


def holds_elements_of(sequence: Type, collection: Type) -> bool:
    """Whether `sequence` is a sequence of the collection's elements, rather than one of them."""
    return sequence.conforms("Sequence") and sequence.member("Element") is collection.member(
        "Element"
    )
