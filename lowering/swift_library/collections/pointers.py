"""Typed pointers and buffer pointers: an object that they do not keep alive, and a place in it."""

from collections.abc import Mapping

from ad_dialect import runtime as rt
from sil_dialect.types import RAW_POINTER
from silad.lowering.swift_base.building.bindings import POINTERS, binding_of, pointer_to
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.emitters.context import Context, Item, Lend, Number
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.buffers import has_int_subscript
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.collections.indexed import Indexed, view_of

BUFFERS = ("UnsafeBufferPointer", "UnsafeMutableBufferPointer")


@representation(*POINTERS)
def address(types: Types, pointee: Type) -> Mapping[str, Type]:
    return {"_rawValue": types.of(RAW_POINTER)}


@representation("UnsafeBufferPointer")
def buffer(types: Types, element: Type) -> Mapping[str, Type]:
    return {"_position": types.named("UnsafePointer", element).optional, "count": types.int}


@representation("UnsafeMutableBufferPointer")
def mutable_buffer(types: Types, element: Type) -> Mapping[str, Type]:
    return {"_position": types.named("UnsafeMutablePointer", element).optional, "count": types.int}


def _memory(c: Context, pointer: Item, index: Number) -> Memory:
    """Unlike Swift, this checks that the cell lies within its object."""
    value = pointer.load() if isinstance(pointer, Place) else pointer
    first = value["_position"]["some"] if value.type.name in BUFFERS else value
    (object, offset, _), type = map(c.b.dynamic, first.atoms), value.type.arguments[0]
    if value.type.name in BUFFERS:
        c.b.check((c(index) >= 0) & (c(index) < c(value["count"])), "Index out of range")
    start = c(offset) + c(index) * type.stride
    c.b.check((start >= 0) & (start < c(rt.SizeOp(object))), "A pointer is out of bounds")
    return Memory(c.b, type, object, start.value)


@function("subscript(_:)", on=POINTERS + BUFFERS, when=has_int_subscript)
def get(c: Context, index: Value, pointer: Item) -> Value:
    return _memory(c, pointer, index).load()


@function("subscript(_:).read", on=BUFFERS, when=has_int_subscript)
def read(c: Context, index: Value, buffer: Item) -> Lend:
    return Lend(get(c, index, buffer))


@function("subscript(_:).modify", on=BUFFERS, when=has_int_subscript)
def modify(c: Context, index: Value, buffer: Item) -> Lend:
    return Lend(_memory(c, buffer, index))


@function("subscript(_:).setter", on=BUFFERS, when=has_int_subscript)
def set_(c: Context, value: Value, index: Value, buffer: Item) -> None:
    _memory(c, buffer, index).assign(value)


@function("subscript(_:).address", on=POINTERS + BUFFERS, when=has_int_subscript)
def address_at(c: Context, index: Value, pointer: Item) -> object:
    return pointer_to(_memory(c, pointer, index))


@function("pointee.address", on=POINTERS)
def address_of_pointee(c: Context, pointer: Item) -> object:
    return pointer_to(_memory(c, pointer, c.b.i64(0)))


@view_of(*BUFFERS)
def buffer_view(c: Context, buffer: Value) -> Indexed:
    return Indexed(c(buffer["count"]), lambda i: _memory(c, buffer, i).load())


define("startIndex", on=BUFFERS, body=lambda c, buffer: 0)
define("endIndex", on=BUFFERS, body=lambda c, buffer: buffer["count"])
define("indices", on=BUFFERS, body=lambda c, buffer: (0, buffer["count"]))
define("baseAddress", on=BUFFERS, body=lambda c, buffer: buffer["_position"])


@function("advanced(by:)", on=POINTERS)
def advanced(c: Context, count: Value, pointer: Value) -> object:
    object, offset, binding = map(c.b.dynamic, pointer.atoms)
    return object, c(offset) + c(count) * pointer.type.arguments[0].stride, binding


@function("+(_:_:)", on=POINTERS, when=lambda c, _, count: count.type is c.types.int)
def plus(c: Context, pointer: Value, count: Value) -> object:
    return advanced(c, count, pointer)


@function("init(unsafeUninitializedCapacity:initializingWith:)", on=ARRAYS)
def initializing(c: Context, capacity: Value, body: Value) -> Value:
    array = buffers.new_array(c, c.result, buffers.checked_capacity(c, c.result, capacity))
    type = c.types.named("UnsafeMutableBufferPointer", *array.type.arguments)
    start = c.b.case(type.fields[0].type, "some", array, 0, binding_of(type.arguments[0]))
    c.apply(body, c.variable(type, start, capacity), count := c.variable(c.types.int, 0))
    c.b.check(
        (c(count.load()) >= 0) & (c(count.load()) <= c(capacity)),
        "Initialized count set to greater than specified capacity",
    )
    buffers.set_length(c, array, count.load())
    return array


@function("allocate(capacity:)", on="UnsafeMutablePointer")
def allocate(c: Context, capacity: Value) -> object:
    size = buffers.checked_capacity(c, c.result, capacity) * c.result.arguments[0].stride
    return c(rt.AllocOp(size.value)), 0, binding_of(c.result.arguments[0])


@function("deallocate()", on=POINTERS)
def deallocate(c: Context, pointer: Value) -> None:
    c.b.release(c.b.dynamic(pointer.atoms[0]))


@function("initialize(repeating:count:)", on="UnsafeMutablePointer")
def fill(c: Context, value: Value, count: Value, pointer: Value) -> None:
    for i in c.count(0, count):
        _memory(c, pointer, i).store(c.b.copy(value))
