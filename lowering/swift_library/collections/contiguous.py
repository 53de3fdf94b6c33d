"""Arrays and their slices, lent as buffers, bytes and spans."""

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from sil_dialect.types import RAW_POINTER
from silad.lowering.swift_base.building.bindings import pointer_to
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.emitters.context import Context, Item
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.swift_layout import require_shared_layout
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.collections.indexed import array_of, indexed
from silad.lowering.swift_library.collections.mutation import MUTABLE
from silad.lowering.swift_library.collections.sequences import order
from silad.lowering.swift_library.collections.sorting import sorted_view


def storage_of(c: Context, item: Item) -> tuple[Value, Expr]:
    """A raw pointer to the first element, and the count. A place is given storage of its own."""
    is_slice = item.type.name == "ArraySlice"
    array = item["base"] if is_slice else item
    array = buffers.make_unique(c, array) if isinstance(array, Place) else array
    start, stop = c(c.b.i64(0)), buffers.length(c, array)
    if is_slice:
        slice = item.load() if isinstance(item, Place) else item
        start, stop = c(slice["start"]), c(slice["end"])
    return c.b.make(
        c.types.of(RAW_POINTER), pointer_to(buffers.element(c, array, start))
    ), stop - start


def _with_count(c: Context, type: Type, pointer: Value, count: Expr) -> Value:
    """A span or a typed buffer."""
    return c.b.make(type, c.b.case(type.fields[0].type, "some", pointer), count)


@function("span", "mutableSpan", on=MUTABLE)
def span(c: Context, array: Item) -> Value:
    return _with_count(c, c.result, *storage_of(c, array))


def _parameter(c: Context, body: Value) -> Type:
    return c.types.of(body.type.function.parameters[0].type)


@function("withUnsafeBufferPointer(_:)", on=MUTABLE)
def with_buffer(c: Context, body: Value, array: Value) -> Value:
    return c.apply(body, _with_count(c, _parameter(c, body), *storage_of(c, array)))


@function("withUnsafeMutableBufferPointer(_:)", on=MUTABLE)
def with_mutable_buffer(c: Context, body: Value, array: Place) -> Value:
    buffer = _with_count(c, _parameter(c, body), *storage_of(c, array))
    return c.apply(body, c.variable(buffer.type, buffer))


@function("withUnsafeBytes(_:)", "withUnsafeMutableBytes(_:)", on=MUTABLE)
def with_bytes(c: Context, body: Value, array: Item) -> Value:
    stride, type = require_shared_layout(array.type.arguments[0]).stride, _parameter(c, body)
    pointer, count = storage_of(c, array)
    object, offset, binding = pointer.atoms
    end = object, c(c.b.dynamic(offset)) + count * stride, binding
    bounds = (c.b.case(type.fields[0].type, "some", bound) for bound in (pointer, end))
    return c.apply(body, c.b.make(type, *bounds))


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
    object, offset, _ = map(c.b.dynamic, buffer["_position"]["some"].atoms)
    for index in c.count(0, buffer["count"]):
        cell = Memory(c.b, element, object, offset).advanced(index.value)
        cell.assign(buffers.element(c, in_order, index).load())
