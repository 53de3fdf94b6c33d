"""Typed pointers and buffer pointers: an object that they do not keep alive, and a byte offset."""

from collections.abc import Mapping

from ad_dialect import runtime as rt
from sil_dialect.types import RAW_POINTER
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

POINTERS = ("UnsafePointer", "UnsafeMutablePointer")
BUFFERS = ("UnsafeBufferPointer", "UnsafeMutableBufferPointer")


@representation(*POINTERS)
def address(types: Types, pointee: Type) -> Mapping[str, Type]:
    return {"_rawValue": types.of(RAW_POINTER)}


@representation(*BUFFERS)
def address_and_count(types: Types, element: Type) -> Mapping[str, Type]:
    return {"start": types.named("UnsafePointer", element), "count": types.int}


def _memory(c: Context, pointer: Item, index: Number) -> Memory:
    """Unlike Swift, this checks that the cell lies within its object."""
    value = pointer.load() if isinstance(pointer, Place) else pointer
    (object, offset), type = map(c.b.dynamic, value.atoms[:2]), value.type.arguments[0]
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
    return _memory(c, pointer, index).address()


@function("pointee.address", on=POINTERS)
def address_of_pointee(c: Context, pointer: Item) -> object:
    return _memory(c, pointer, c.b.i64(0)).address()


@view_of(*BUFFERS)
def buffer_view(c: Context, buffer: Value) -> Indexed:
    return Indexed(c(buffer["count"]), lambda i: _memory(c, buffer, i).load())


define("startIndex", on=BUFFERS, body=lambda c, buffer: 0)
define("endIndex", on=BUFFERS, body=lambda c, buffer: buffer["count"])
define("indices", on=BUFFERS, body=lambda c, buffer: (0, buffer["count"]))
define(
    "baseAddress", on=BUFFERS, body=lambda c, buffer: c.b.case(c.result, "some", buffer["start"])
)


@function("advanced(by:)", on=POINTERS)
def advanced(c: Context, count: Value, pointer: Value) -> object:
    object, offset = map(c.b.dynamic, pointer.atoms)
    return object, c(offset) + c(count) * pointer.type.arguments[0].stride


@function("+(_:_:)", on=POINTERS, when=lambda c, _, count: count.type is c.types.int)
def plus(c: Context, pointer: Value, count: Value) -> object:
    return advanced(c, count, pointer)


@function("withUnsafeBufferPointer(_:)", on=ARRAYS)
def with_buffer(c: Context, body: Value, array: Value) -> Value:
    type = c.types.named("UnsafeBufferPointer", *array.type.arguments)
    return c.apply(body, c.b.make(type, array, 0, buffers.length(c, array)))


@function("withUnsafeMutableBufferPointer(_:)", on=ARRAYS)
def with_mutable_buffer(c: Context, body: Value, place: Place) -> Value:
    array = buffers.make_unique(c, place)
    type = c.types.named("UnsafeMutableBufferPointer", *array.type.arguments)
    return c.apply(body, c.variable(type, array, 0, buffers.length(c, array)))


def _of_plain_data(c: Context, *items: Item) -> bool:
    return not c.result.arguments[0].counted


@function("init(unsafeUninitializedCapacity:initializingWith:)", on=ARRAYS, when=_of_plain_data)
def initializing(c: Context, capacity: Value, body: Value) -> Value:
    array = buffers.new_array(c, c.result, buffers.checked_capacity(c, c.result, capacity))
    type = c.types.named("UnsafeMutableBufferPointer", *array.type.arguments)
    c.apply(body, c.variable(type, array, 0, capacity), count := c.variable(c.types.int, 0))
    c.b.check(
        (c(count.load()) >= 0) & (c(count.load()) <= c(capacity)),
        "Initialized count set to greater than specified capacity",
    )
    buffers.set_length(c, array, count.load())
    return array


def _of_plain_pointee(c: Context, *items: Item) -> bool:
    return not c.self_type.arguments[0].counted


@function("allocate(capacity:)", on="UnsafeMutablePointer", when=_of_plain_pointee)
def allocate(c: Context, capacity: Value) -> object:
    size = buffers.checked_capacity(c, c.result, capacity) * c.result.arguments[0].stride
    return c(rt.AllocOp(size.value)), 0


@function("deallocate()", on=POINTERS)
def deallocate(c: Context, pointer: Value) -> None:
    c.b.release(c.b.dynamic(pointer.atoms[0]))


@function("initialize(repeating:count:)", on="UnsafeMutablePointer", when=_of_plain_pointee)
def fill(c: Context, value: Value, count: Value, pointer: Value) -> None:
    for i in c.count(0, count):
        _memory(c, pointer, i).store(value)
