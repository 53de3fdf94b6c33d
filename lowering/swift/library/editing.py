"""Arrays and their slices: making them from sequences, and changing them in place."""

from collections.abc import Callable

from xdsl.dialects import arith

from ad_dialect.support.emit import Expr
from lowering.swift.boundary import ARRAYS, is_array
from lowering.swift.context import Context, Lend, Number
from lowering.swift.library import buffers
from lowering.swift.library.access import (
    array_of,
    at,
    collect,
    elements,
    empty_array,
    none,
    size,
    some,
)
from lowering.swift.library.buffers import element, length, tabulate
from lowering.swift.library.collections import by_index, by_range, offset_of, offsets_of, part
from lowering.swift.places import Place
from lowering.swift.registry import function
from lowering.swift.values import Value

EDITABLE = (*ARRAYS, "ArraySlice")


def _whole(c: Context, array: Value) -> object:
    """An array as the result, which may be a slice."""
    return array if is_array(c.result) else (array, 0, length(c, array))


@function("init(_:)", on=EDITABLE, witness="RangeReplaceableCollection")
@function("init(arrayLiteral:)", on="ArraySlice", witness="ExpressibleByArrayLiteral")
def from_sequence(c: Context, sequence: Value) -> object:
    return _whole(c, collect(c, sequence, array_of(c, c.result.arguments[0])))


@function("init()", on="ArraySlice", witness="RangeReplaceableCollection")
def empty_slice(c: Context) -> object:
    return _whole(c, buffers.new_array(c, array_of(c, c.result.arguments[0]), 0))


@function(
    "+(_:_:)",
    on=(*EDITABLE, "RangeReplaceableCollection"),
    when=lambda c, *_: c.result.name in EDITABLE,
)
def concatenate(c: Context, first: Value, second: Value) -> object:
    type, zero = array_of(c, c.result.arguments[0]), c.b.i64(0)
    head, tail = collect(c, first, type), collect(c, second, type)
    joined = buffers.new_array(c, type, count := length(c, head) + length(c, tail))
    buffers.copy_elements(c, head, zero, joined, zero, length(c, head))
    buffers.copy_elements(c, tail, zero, joined, length(c, head), length(c, tail))
    buffers.set_length(c, joined, count)
    return _whole(c, joined)


def _storage(c: Context, place: Place) -> tuple[Place, Expr]:
    """The array that holds the elements, and the offset in it of the first."""
    if is_array(place.type):
        return place, c(c.b.i64(0))
    return place["base"], c(place["start"].load())


def _splice(c: Context, low: Value, high: Value, new: Value, place: Place) -> None:
    count, added = length(c, place.load()), length(c, new)
    shift, following = added - (c(high) - c(low)), count - c(high)
    array = buffers.reserve(c, place, count + shift.apply(arith.MaxSIOp, 0))
    if array.type.arguments[0].counted:
        for i in c.count(low, high):
            element(c, array, i).destroy()
    for i in c.count(0, shift.eq(0).select(0, following)):
        source = (shift > 0).select(count - 1 - i, c(high) + i)
        element(c, array, source + shift).store(element(c, array, source).load())
    buffers.copy_elements(c, new, c.b.i64(0), array, low, added)
    buffers.set_length(c, array, count + shift)


def splice(c: Context, place: Place, low: Expr, high: Expr, new: Value | None = None) -> None:
    """Replaces the elements between two offsets by those of a sequence."""
    storage, start = _storage(c, place)
    added = collect(c, new, storage.type) if new else buffers.new_array(c, storage.type, 0)
    bounds = (c.b.make(c.types.int, start + offset) for offset in (low, high))
    c.helper(_splice, *bounds, added, storage, result=c.types.void)
    if storage is not place:
        place["end"].assign(c(place["end"].load()) + length(c, added) - (high - low))


def _is_contents(c: Context, argument: Value, place: Place) -> bool:
    """Tells `append(contentsOf:)` from `append(_:)`, where a call names no labels."""
    return buffers.holds_elements_of(argument.type, place.type)


@function("append(contentsOf:)", on=EDITABLE, when=_is_contents)
def append_contents(c: Context, sequence: Value, place: Place) -> None:
    if not is_array(place.type):
        return splice(c, place, end := size(c, place.load()), end, sequence)
    added, count = collect(c, sequence, place.type), length(c, place.load())
    array = buffers.reserve(c, place, longer := count + length(c, added))
    buffers.copy_elements(c, added, c.b.i64(0), array, count, length(c, added))
    buffers.set_length(c, array, longer)


@function("+=(_:_:)", on=EDITABLE)
def add_contents(c: Context, place: Place, sequence: Value) -> None:
    append_contents(c, sequence, place)


def _single(c: Context, value: Value) -> Value:
    return tabulate(c, array_of(c, value.type), c.b.i64(1), lambda _: value)


@function("append(_:)", on="ArraySlice")
def append_to_slice(c: Context, value: Value, place: Place) -> None:
    append_contents(c, _single(c, value), place)


@function(
    "insert(contentsOf:at:)", on=EDITABLE, when=lambda c, new, _, place: _is_contents(c, new, place)
)
def insert_contents(c: Context, sequence: Value, index: Value, place: Place) -> None:
    empty = c.b.make(c.types.named("Range", index.type), index, index)
    splice(c, place, *offsets_of(c, place.load(), empty), sequence)


@function("insert(_:at:)", on=EDITABLE)
def insert(c: Context, value: Value, index: Value, place: Place) -> None:
    insert_contents(c, _single(c, value), index, place)


@function("replaceSubrange(_:with:)", on=EDITABLE)
def replace(c: Context, range: Value, sequence: Value, place: Place) -> None:
    splice(c, place, *offsets_of(c, place.load(), range), sequence)


@function("subscript(_:).setter", on=EDITABLE, when=by_range)
def set_slice(c: Context, slice: Value, range: Value, place: Place) -> None:
    replace(c, range, slice, place)


@function("subscript(_:).modify", on=EDITABLE, when=by_range)
def modify_slice(c: Context, range: Value, place: Place) -> Lend:
    type, (low, high) = place.type.member("SubSequence"), offsets_of(c, place.load(), range)
    slice = c.variable(type, part(c, place.load(), low, high, type))
    return Lend(slice, lambda: splice(c, place, low, high, slice.load()))


def cell(c: Context, place: Place, offset: Expr) -> Place:
    """The element at an offset that is known to be in range, ready to be written."""
    storage, start = _storage(c, place)
    return element(c, buffers.make_unique(c, storage), start + offset)


@function("subscript(_:).modify", on="ArraySlice", when=by_index)
def modify(c: Context, index: Value, place: Place) -> Lend:
    return Lend(cell(c, place, offset_of(c, place.load(), index)))


@function("subscript(_:).setter", on="ArraySlice", when=by_index)
def set_(c: Context, value: Value, index: Value, place: Place) -> None:
    cell(c, place, offset_of(c, place.load(), index)).assign(value)


def _swap(c: Context, place: Place, i: Expr, j: Expr) -> None:
    storage, start = _storage(c, place)
    array = buffers.make_unique(c, storage)
    x, y = element(c, array, start + i), element(c, array, start + j)
    first, second = x.load(), y.load()
    x.store(second)
    y.store(first)


@function("swapAt(_:_:)", on=EDITABLE)
def swap_at(c: Context, i: Value, j: Value, place: Place) -> None:
    _swap(c, place, offset_of(c, place.load(), i), offset_of(c, place.load(), j))


@function("reverse()", on=EDITABLE)
def reverse(c: Context, place: Place) -> None:
    count = size(c, place.load())
    for i in c.count(0, count / 2):
        _swap(c, place, i, count - 1 - i)


@function("removeSubrange(_:)", on=EDITABLE)
def remove_range(c: Context, range: Value, place: Place) -> None:
    splice(c, place, *offsets_of(c, place.load(), range))


def _kept(c: Context, place: Place, offset: Expr) -> Value:
    return c.own(c.b.copy(at(c, place.load(), offset)))


@function("remove(at:)", on=EDITABLE)
def remove(c: Context, index: Value, place: Place) -> Value:
    removed = _kept(c, place, offset := offset_of(c, place.load(), index))
    splice(c, place, offset, offset + 1)
    return removed


def _enough(c: Context, place: Place, amount: Number) -> Expr:
    count = size(c, place.load())
    c.b.check(
        (c(amount) >= 0) & (c(amount) <= count),
        "Can't remove more items from a collection than it has",
    )
    return count


@function("removeFirst(_:)", on=EDITABLE)
def remove_leading(c: Context, amount: Number, place: Place) -> None:
    count = _enough(c, place, amount)
    if is_array(place.type):
        splice(c, place, count.like(0), c(amount))
    else:
        place["start"].assign(c(place["start"].load()) + c(amount))


@function("removeLast(_:)", on=EDITABLE)
def remove_trailing(c: Context, amount: Number, place: Place) -> None:
    count = _enough(c, place, amount)
    if not is_array(place.type):
        return place["end"].assign(c(place["end"].load()) - c(amount))
    array = buffers.make_unique(c, place)
    if array.type.arguments[0].counted:
        for i in c.count(count - c(amount), count):
            element(c, array, i).destroy()
    buffers.set_length(c, array, count - c(amount))


@function("removeFirst()", on=EDITABLE)
def remove_first(c: Context, place: Place) -> Value:
    removed = _kept(c, place, _enough(c, place, c.b.i64(1)).like(0))
    remove_leading(c, c.b.i64(1), place)
    return removed


@function("removeLast()", on=EDITABLE)
def remove_last(c: Context, place: Place) -> Value:
    removed = _kept(c, place, _enough(c, place, c.b.i64(1)) - 1)
    remove_trailing(c, c.b.i64(1), place)
    return removed


def _popping(name: str, remove: Callable[[Context, Place], Value]) -> None:
    @function(name, on=EDITABLE)
    def pop(c: Context, place: Place) -> Value:
        with c.when(size(c, place.load()).eq(0)):
            c.returns(none(c))
        return some(c, remove(c, place))


_popping("popLast()", remove_last)
_popping("popFirst()", remove_first)


@function(
    "removeAll(keepingCapacity:)", on=EDITABLE, when=lambda c, keep, _: keep.type is c.types.bool
)
def remove_all(c: Context, keep: Value, place: Place) -> None:
    remove_trailing(c, size(c, place.load()), place)


@function(
    "removeAll(keepingCapacity:).default0",
    on=(*EDITABLE, "RangeReplaceableCollection", "Dictionary", "Set", "String"),
)
def keeps_nothing(c: Context) -> bool:
    return False


@function("removeAll(where:)", on=EDITABLE)
def remove_where(c: Context, test: Value, place: Place) -> None:
    kept = empty_array(c, array_of(c, place.type.arguments[0]))
    for x in elements(c, place.load()):
        with c.unless(c.apply(test, x)):
            buffers.append(c, kept, x)
    splice(c, place, c(c.b.i64(0)), size(c, place.load()), kept.load())


@function("reserveCapacity(_:)", on=ARRAYS)
def reserve(c: Context, capacity: Value, place: Place) -> None:
    wanted = c(capacity).apply(arith.MaxSIOp, length(c, place.load()))
    buffers.reserve(c, place, buffers.checked_capacity(c, place.type, wanted))
