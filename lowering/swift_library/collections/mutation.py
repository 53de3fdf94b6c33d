"""Changing arrays and their slices in place."""

from xdsl.dialects import arith

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Lend
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.collections.indexed import (
    Indexed,
    array_of,
    backwards,
    collect,
    indexed,
    read_past_end,
    stored,
    window,
    write_into,
)
from silad.lowering.swift_library.collections.indices import (
    by_index,
    checked_offset,
    count,
    first_index,
)
from silad.lowering.swift_library.collections.sequences import order
from silad.lowering.swift_library.collections.slices import by_range, offsets_of
from silad.lowering.swift_library.collections.sorting import sorted_view

MUTABLE = (*ARRAYS, "ArraySlice")


def _is_slice(place: Place) -> bool:
    return place.type.name == "ArraySlice"


def _storage(place: Place) -> Place:
    return place["base"] if _is_slice(place) else place


def _cell(c: Context, index: Value, place: Place) -> Place:
    array = buffers.make_unique(c, _storage(place))
    checked_offset(c, index, place.load())
    return buffers.element(c, array, index)


def _single(c: Context, value: Value) -> Indexed:
    return Indexed(c(c.b.i64(1)), lambda _: value)


def _truncate(c: Context, place: Place, count: Expr) -> None:
    array = buffers.make_unique(c, place)
    size = buffers.length(c, array)
    buffers.set_length(c, array, count)
    _destroy_elements(c, array, count, size)


def _destroy_elements(c: Context, array: Value, start: Expr, stop: Expr) -> None:
    if array.type.arguments[0].counted:
        for index in c.count(start, stop):
            buffers.element(c, array, index).destroy()


def _shift(c: Context, array: Value, start: Expr, stop: Expr, distance: Expr) -> None:
    """Moves the elements between two indices, each before another takes its place."""

    def move(index: Expr) -> None:
        buffers.element(c, array, index + distance).store(buffers.element(c, array, index).load())

    with c.when(distance < 0):
        for index in c.count(start, stop):
            move(index)
    with c.when(distance > 0):
        for step in c.count(0, stop - start):
            move(stop - 1 - step)


def splice(c: Context, place: Place, start: Expr, stop: Expr, new: Indexed | None = None) -> None:
    """Replaces the elements between two offsets, in place. A slice keeps its first index."""
    storage = _storage(place)
    if _is_slice(place):
        origin = c(place["start"].load())
        start, stop = origin + start, origin + stop
        _truncate(c, storage, c(place["end"].load()))
    size = buffers.length(c, storage.load())
    growth = start - stop if new is None else new.count - (stop - start)
    total = buffers.checked_capacity(c, storage.type, size + growth)
    array = buffers.reserve(c, storage, total.apply(arith.MaxSIOp, size))
    _destroy_elements(c, array, start, stop)
    _shift(c, array, stop, size, growth)
    if new is not None:
        write_into(c, new, array, start)
    buffers.set_length(c, array, total)
    if _is_slice(place):
        place["end"].assign(total)


def _replace_all(c: Context, place: Place, *new: Indexed) -> None:
    """By new storage, so that `new` may be a view of the old."""
    storage, origin = _storage(place), first_index(c, place.load())
    before = window(c, indexed(c, storage.load()), origin.like(0), origin)
    storage.assign(array := array_of(c, place.type.arguments[0], before, *new))
    if _is_slice(place):
        place["end"].assign(buffers.length(c, array))


def _incoming(c: Context, sequence: Value) -> Indexed:
    """Elements for `splice`, during which no closure may run or fail."""
    return indexed(c, stored(c, sequence))


@function("init(_:)", on="ArraySlice", witness="RangeReplaceableCollection")
@function("init(arrayLiteral:)", on="ArraySlice", witness="ExpressibleByArrayLiteral")
def whole_slice(c: Context, sequence: Value) -> tuple[Value, int, Expr]:
    array = collect(c, sequence)
    return array, 0, buffers.length(c, array)


@function("init()", on="ArraySlice", witness="RangeReplaceableCollection")
def empty_slice(c: Context) -> tuple[Value, int, int]:
    return buffers.new_array(c, c.result.field("base").type, 0), 0, 0


@function("init(repeating:count:)", on="ArraySlice", witness="RangeReplaceableCollection")
def repeating_slice(c: Context, value: Value, number: Value) -> tuple[Value, int, Value]:
    type = c.result.field("base").type
    array = buffers.tabulate(c, type, buffers.checked_capacity(c, type, number), lambda _: value)
    return array, 0, number


@function("reserveCapacity(_:)", on="ArraySlice")
def reserve_in_slice(c: Context, capacity: Value, place: Place) -> None:
    """It is only a hint."""


@function("subscript(_:).modify", on="ArraySlice", when=by_index)
def modify(c: Context, index: Value, place: Place) -> Lend:
    return Lend(_cell(c, index, place))


@function("subscript(_:).setter", on="ArraySlice", when=by_index)
def set_(c: Context, value: Value, index: Value, place: Place) -> None:
    _cell(c, index, place).assign(value)


@function("replaceSubrange(_:with:)", on=MUTABLE)
def replace_range(c: Context, range: Value, new: Value, place: Place) -> None:
    splice(c, place, *offsets_of(c, range, place.load()), _incoming(c, new))


@function("subscript(_:).setter", on=MUTABLE, when=by_range)
def set_range(c: Context, new: Value, range: Value, place: Place) -> None:
    replace_range(c, range, new, place)


@function("subscript(_:).modify", on=MUTABLE, when=by_range)
def modify_range(c: Context, range: Value, place: Place) -> Lend:
    value, type = place.load(), place.type.member("SubSequence")
    start, stop = offsets_of(c, range, value)
    origin = first_index(c, value)
    slice = c.variable(type, _storage(place).load(), origin + start, origin + stop)
    return Lend(slice, lambda: splice(c, place, start, stop, indexed(c, slice.load())))


def _takes_elements(c: Context, *items: Value | Place) -> bool:
    """A witness is called without labels, so this tells `contentsOf:` from one element."""
    return buffers.holds_elements_of(items[0].type, items[-1].type)


def _takes_one(c: Context, *items: Value | Place) -> bool:
    return not _takes_elements(c, *items)


@function("append(contentsOf:)", on=MUTABLE, when=_takes_elements)
def extend(c: Context, sequence: Value, place: Place) -> None:
    if _is_slice(place):
        items, size = _incoming(c, sequence), count(c, place.load())
        return splice(c, place, size, size, items)
    items, size = indexed(c, sequence), count(c, place.load())
    total = buffers.checked_capacity(c, place.type, size + items.count)
    array = buffers.reserve(c, place, total)
    write_into(c, items, array, size)
    buffers.set_length(c, array, total)
    read_past_end(c, sequence)


@function("append(_:)", on="ArraySlice", when=_takes_one)
def append(c: Context, value: Value, place: Place) -> None:
    size = count(c, place.load())
    splice(c, place, size, size, _single(c, value))


@function("+=(_:_:)", on=MUTABLE)
def add_in_place(c: Context, place: Place, sequence: Value) -> None:
    extend(c, sequence, place)


@function("+(_:_:)", on=MUTABLE)
def concatenate(c: Context, first: Value, second: Value) -> Value:
    if c.result.name in ARRAYS:
        array = array_of(c, c.result.arguments[0], indexed(c, first), indexed(c, second))
        read_past_end(c, first)
        read_past_end(c, second)
        return array
    result = c.variable(c.result, first if first.type is c.result else whole_slice(c, first))
    extend(c, second, result)
    return result.load()


@function("reserveCapacity(_:)", on=ARRAYS)
def reserve(c: Context, capacity: Value, place: Place) -> None:
    """An empty array is made anew, so that a loop which fills it is seen to start from nothing."""
    wanted = buffers.checked_capacity(c, place.type, c(capacity).apply(arith.MaxSIOp, 0))
    held = count(c, place.load())
    with c.when(held.eq(0)):
        room = c(rt.SizeOp(place.load().ssa)) / max(1, place.type.arguments[0].stride)
        place.assign(buffers.new_array(c, place.type, wanted.apply(arith.MaxSIOp, room)))
        c.returns()
    with c.when(wanted > held):
        buffers.reserve(c, place, wanted)
        c.returns()
    # The library counts on this before it gives out a pointer to the elements.
    buffers.make_unique(c, place)


def _insert(c: Context, items: Indexed, index: Value, place: Place) -> None:
    value = place.load()
    offset = c(index) - first_index(c, value)
    c.b.check((offset >= 0) & (offset <= count(c, value)), "Index out of range")
    splice(c, place, offset, offset, items)


@function("insert(_:at:)", on=MUTABLE, when=_takes_one)
def insert(c: Context, value: Value, index: Value, place: Place) -> None:
    _insert(c, _single(c, value), index, place)


@function("insert(contentsOf:at:)", on=MUTABLE, when=_takes_elements)
def insert_all(c: Context, sequence: Value, index: Value, place: Place) -> None:
    _insert(c, _incoming(c, sequence), index, place)


def _kept(c: Context, place: Place, offset: Expr) -> Value:
    return c.own(c.b.copy(indexed(c, place.load()).at(offset)))


@function("remove(at:)", on=MUTABLE)
def remove(c: Context, index: Value, place: Place) -> Value:
    offset = checked_offset(c, index, place.load())
    removed = _kept(c, place, offset)
    splice(c, place, offset, offset + 1)
    return removed


@function("removeSubrange(_:)", on=MUTABLE)
def remove_range(c: Context, range: Value, place: Place) -> None:
    splice(c, place, *offsets_of(c, range, place.load()))


def _size_at_least(c: Context, number: Expr, place: Place) -> Expr:
    size = count(c, place.load())
    c.b.check((number >= 0) & (number <= size), "Can't remove more elements than there are")
    return size


@function("removeFirst(_:)", on=MUTABLE)
def remove_leading(c: Context, number: Value, place: Place) -> None:
    size = _size_at_least(c, c(number), place)
    if _is_slice(place):
        place["start"].assign(c(place["start"].load()) + c(number))
    else:
        splice(c, place, size.like(0), c(number))


@function("removeLast(_:)", on=MUTABLE)
def remove_trailing(c: Context, number: Value, place: Place) -> None:
    size = _size_at_least(c, c(number), place)
    if _is_slice(place):
        return place["end"].assign(c(place["end"].load()) - c(number))
    _truncate(c, place, size - c(number))


def _removal_at_one_end(name: str, is_last: bool) -> None:
    @function(f"remove{name}()", on=MUTABLE)
    def remove_one(c: Context, place: Place) -> Value:
        one = c.b.make(c.types.int, 1)
        size = _size_at_least(c, c(one), place)
        removed = _kept(c, place, size - 1 if is_last else size.like(0))
        remove_some = remove_trailing if is_last else remove_leading
        remove_some(c, one, place)
        return removed

    @function(f"pop{name}()", on=MUTABLE)
    def pop(c: Context, place: Place) -> Value:
        with c.when(count(c, place.load()).eq(0)):
            c.returns(c.b.case(c.result, "none"))
        return c.b.case(c.result, "some", remove_one(c, place))


_removal_at_one_end("First", is_last=False)
_removal_at_one_end("Last", is_last=True)


@function("removeAll(keepingCapacity:)", on=MUTABLE, when=lambda c, x, _: x.type is c.types.bool)
def clear(c: Context, keeps_capacity: Value, place: Place) -> None:
    if _is_slice(place):
        with c.unless(keeps_capacity):
            place["start"].assign(0)
    _replace_all(c, place)


@function(
    "removeAll(keepingCapacity:).default0",
    on=(*MUTABLE, "RangeReplaceableCollection", "Dictionary", "Set"),
)
def gives_up_capacity(c: Context) -> bool:
    return False


@function("removeAll(where:)", on=MUTABLE, when=lambda c, x, _: x.type is not c.types.bool)
def remove_where(c: Context, goes: Value, place: Place) -> None:
    """Swaps those that stay to the front, which shows if `goes` throws."""
    size = count(c, place.load())
    origin, kept = first_index(c, place.load()), c.variable(c.types.int, 0)
    for offset in c.count(0, size):
        with c.unless(c.apply(goes, indexed(c, place.load()).at(offset))):
            i, j = (c.b.make(c.types.int, origin + x) for x in (c(kept.load()), offset))
            swap_at(c, i, j, place)
            kept.assign(c(kept.load()) + 1)
    splice(c, place, c(kept.load()), size)


@function("swapAt(_:_:)", on=MUTABLE)
def swap_at(c: Context, i: Value, j: Value, place: Place) -> None:
    with c.when(c(i).ne(j.ssa)):
        first = _cell(c, i, place)
        checked_offset(c, j, place.load())
        second = buffers.element(c, _storage(place).load(), j)
        x, y = first.load(), second.load()
        first.store(y)
        second.store(x)


@function("reverse()", on=MUTABLE)
def reverse(c: Context, place: Place) -> None:
    _replace_all(c, place, backwards(c, indexed(c, place.load())))


@function("sort()", on=MUTABLE)
def sort(c: Context, place: Place) -> None:
    _replace_all(c, place, sorted_view(c, indexed(c, place.load()), order(c)))


@function("sort(by:)", on=MUTABLE)
def sort_by(c: Context, precedes: Value, place: Place) -> None:
    _replace_all(c, place, sorted_view(c, indexed(c, place.load()), order(c, precedes)))
