"""Arrays and their slices, lent as buffers."""

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.collections.indexed import array_of, indexed
from silad.lowering.swift_library.collections.mutation import MUTABLE
from silad.lowering.swift_library.collections.sequences import order
from silad.lowering.swift_library.collections.sorting import sorted_view


def _buffer(c: Context, name: str, collection: Value) -> Value:
    items, element = indexed(c, collection), collection.type.arguments[0]
    assert items.storage is not None
    array, start = items.storage
    return c.b.make(c.types.named(name, element), array, start * element.stride, items.count)


@function("withUnsafeBufferPointer(_:)", on="ArraySlice")
def with_buffer(c: Context, body: Value, collection: Value) -> Value:
    return c.apply(body, _buffer(c, "UnsafeBufferPointer", collection))


@function("withUnsafeMutableBufferPointer(_:)", on="ArraySlice")
def with_mutable_buffer(c: Context, body: Value, place: Place) -> Value:
    buffers.make_unique(c, place["base"] if place.type.name == "ArraySlice" else place)
    buffer = _buffer(c, "UnsafeMutableBufferPointer", place.load())
    return c.apply(body, c.variable(buffer.type, buffer))


@function("withContiguousStorageIfAvailable(_:)", on=MUTABLE)
def with_storage(c: Context, body: Value, collection: Value) -> Value:
    return c.b.case(c.result, "some", with_buffer(c, body, collection))


@function("withContiguousMutableStorageIfAvailable(_:)", on=MUTABLE)
def with_mutable_storage(c: Context, body: Value, place: Place) -> Value:
    return c.b.case(c.result, "some", with_mutable_buffer(c, body, place))


@function("capacity", on=ARRAYS)
def capacity(c: Context, array: Value) -> Expr:
    return c(rt.SizeOp(array.ssa)) / array.type.arguments[0].stride


@function("_stableSortImpl(by:)", on="UnsafeMutableBufferPointer")
def sort_buffer(c: Context, precedes: Value, place: Place) -> None:
    """Swift's own moves the elements about as bytes."""
    buffer, element = place.load(), place.type.arguments[0]
    in_order = array_of(c, element, sorted_view(c, indexed(c, buffer), order(c, precedes)))
    object, offset = map(c.b.dynamic, buffer.atoms[:2])
    for index in c.count(0, buffer["count"]):
        cell = Memory(c.b, element, object, offset).advanced(index.value)
        cell.assign(buffers.element(c, in_order, index).load())
