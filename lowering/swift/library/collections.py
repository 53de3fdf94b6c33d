"""Counts, indices, subscripts and slices of collections."""

from collections.abc import Callable

from xdsl.dialects import arith

from ad_dialect.support.emit import Expr
from lowering.swift.boundary import ARRAYS
from lowering.swift.context import Context, Lend
from lowering.swift.library import buffers
from lowering.swift.library.indexed import (
    array_of,
    backwards,
    each,
    exact_count,
    growing,
    indexed,
    is_indexed,
    stored,
    window,
)
from lowering.swift.library.integers import checked
from lowering.swift.library.numbers import limits
from lowering.swift.library.ranges import RANGES, contains, moved, span
from lowering.swift.library.sequences import gives_array, test
from lowering.swift.library.walks import Walk, is_walkable, same_index, walk
from lowering.swift.places import Place
from lowering.swift.registry import function
from lowering.swift.types import Type
from lowering.swift.values import Value

_FROM_ZERO = (*ARRAYS, "Repeated")
_LAZY_PARTS = ("LazySequence", "LazyMapSequence", "LazyFilterSequence")
"""A part of one of these is the same view of a part of its base."""


def has_integer_indices(c: Context, *items: Value | Place) -> bool:
    type = items[-1].type
    is_range = type.name == "Range" and type.arguments[0] is c.types.int
    return is_indexed(type) and (is_range or type.name in (*_FROM_ZERO, "ArraySlice"))


def first_index(c: Context, collection: Value) -> Expr:
    if collection.type.name in _FROM_ZERO:
        return c(c.b.i64(0))
    return c(collection["start" if collection.type.name == "ArraySlice" else "lowerBound"])


def _is_librarys(c: Context, collection: Value) -> bool:
    return not collection.type.is_users


@function("count", on=("Collection", "EnumeratedSequence"), when=_is_librarys)
def count(c: Context, collection: Value) -> Expr:
    if is_indexed(collection.type):
        return exact_count(c, indexed(c, collection))
    return walk(c, collection).count()


@function("underestimatedCount", on="Collection")
def at_least(c: Context, collection: Value) -> Expr | int:
    type = collection.type
    if not is_walkable(type) or (type.name == "FlattenSequence" and not type.is_users):
        return 0
    return walk(c, collection).underestimate()


@function("isEmpty", on=("Collection", "EnumeratedSequence"), when=_is_librarys)
def is_empty(c: Context, collection: Value) -> Expr | bool:
    if is_walkable(collection.type):
        return walk(c, collection).is_empty()
    for _ in each(c, collection):
        c.returns(False)
    return True


@function("first", on="Collection")
def first(c: Context, collection: Value) -> Value:
    if is_walkable(collection.type):
        items = walk(c, collection)
        with c.unless(same_index(c, start := items.start(), items.end())):
            c.returns(c.b.case(c.result, "some", items.at(start)))
    else:
        for item in each(c, collection):
            c.returns(c.b.case(c.result, "some", item))
    return c.b.case(c.result, "none")


@function("last", on="Collection")
def last(c: Context, collection: Value) -> Value:
    items = walk(c, collection)
    with c.when(items.is_empty()):
        c.returns(c.b.case(c.result, "none"))
    if is_indexed(collection.type):
        return c.b.case(c.result, "some", backwards(c, indexed(c, collection)).at(c(c.b.i64(0))))
    return c.b.case(c.result, "some", items.at(items.before(items.end())))


@function("last(where:)", on="Sequence")
def last_where(c: Context, holds: Value, collection: Value) -> Value:
    items = walk(c, collection)
    index = c.variable((end := items.end()).type, end)
    with c.loop():
        c.leave_unless(~same_index(c, index.load(), items.start()))
        index.assign(items.before(index.load()))
        with c.when(c.apply(holds, items.at(index.load()))):
            c.returns(c.b.case(c.result, "some", items.at(index.load())))
    return c.b.case(c.result, "none")


function("startIndex", on="Collection", when=has_integer_indices)(first_index)


@function("endIndex", on="Collection", when=has_integer_indices)
def end_index(c: Context, collection: Value) -> Expr:
    if collection.type.name == "Range":
        return c(collection["upperBound"])
    return first_index(c, collection) + count(c, collection)


@function("indices", on="Collection", when=has_integer_indices)
def indices(c: Context, collection: Value) -> tuple[Expr, Expr]:
    return first_index(c, collection), end_index(c, collection)


def _indexed_by_int(c: Context, index: Value, *rest: Value) -> bool:
    return index.type is c.types.int and is_indexed(rest[-1].type)


def _within(c: Context, index: Expr, collection: Value, or_end: bool) -> Expr:
    """Ranges and the like check the indices that they move. Arrays check only what they read."""
    name = collection.type.name
    if name in ("LazySequence", "LazyMapSequence", "Slice"):
        return _within(c, index, collection["base"], or_end)
    if name in ("Range", "Repeated"):
        end = end_index(c, collection)
        is_within = (index >= first_index(c, collection)) & (
            index <= end if or_end else index < end
        )
        c.b.check(is_within, "Index out of bounds")
    return index


@function("index(after:)", on="Collection", when=_indexed_by_int, witness="Collection")
def after(c: Context, index: Value, collection: Value) -> Expr:
    _within(c, c(index), collection, or_end=False)
    return checked(c, "add", index, c.b.make(index.type, 1))


@function(
    "index(before:)", on="Collection", when=_indexed_by_int, witness="BidirectionalCollection"
)
def before(c: Context, index: Value, collection: Value) -> Expr:
    return _within(c, checked(c, "sub", index, c.b.make(index.type, 1)), collection, or_end=False)


@function("index(_:offsetBy:)", on="Collection", when=has_integer_indices)
def offset_by(c: Context, index: Value, offset: Value, collection: Value) -> Expr:
    return _within(c, checked(c, "add", index, offset), collection, or_end=True)


@function("distance(from:to:)", on="Collection", when=has_integer_indices)
def distance(c: Context, start: Value, end: Value, collection: Value) -> Expr:
    if collection.type.name == "Repeated":
        for index in (start, end):
            _within(c, c(index), collection, or_end=True)
    return checked(c, "sub", end, start)


@function("firstIndex(of:)", "lastIndex(of:)", on="Range")
def own_index(c: Context, element: Value, range: Value) -> Value:
    with c.when(contains(c, element, range)):
        c.returns(c.b.case(c.result, "some", element))
    return c.b.case(c.result, "none")


def _search(names: tuple[str, ...], from_end: bool) -> None:
    @function(*names, on="Collection", when=has_integer_indices)
    def search(c: Context, criterion: Value, collection: Value) -> Value:
        items = indexed(c, collection)
        for step in c.count(0, items.count):
            offset = exact_count(c, items) - 1 - step if from_end else step
            with c.when(test(c, criterion, items.at(offset))):
                c.returns(c.b.case(c.result, "some", first_index(c, collection) + offset))
        return c.b.case(c.result, "none")


_search(("firstIndex(of:)", "firstIndex(where:)"), from_end=False)
_search(("lastIndex(of:)", "lastIndex(where:)"), from_end=True)


def checked_offset(c: Context, index: Value, collection: Value) -> Expr:
    offset = c(index) - first_index(c, collection)
    in_range = arith.CmpiOp(offset.value, count(c, collection).value, "ult")
    c.b.check(c(in_range), "Index out of range")
    return offset


def by_index(c: Context, *items: Value | Place) -> bool:
    return items[-2].type is c.types.int and has_integer_indices(c, *items)


@function("subscript(_:)", on="Collection", when=by_index)
def element(c: Context, index: Value, collection: Value) -> Value:
    if collection.type.name == "Range":
        c.b.check(contains(c, index, collection), "Index out of range")
        return index
    return indexed(c, collection).at(checked_offset(c, index, collection))


@function("subscript(_:).read", on="Collection", when=by_index)
def read(c: Context, index: Value, collection: Value) -> Lend:
    return Lend(element(c, index, collection))


def offsets_of(c: Context, range: Value, collection: Value) -> tuple[Expr, Expr]:
    """Where a range of any kind starts and stops, counted from the start of the collection."""
    origin, size = first_index(c, collection), count(c, collection)
    bounds = {field.name: c(range[field.name]) - origin for field in range.type.fields}
    start, stop = bounds.get("lowerBound", origin.like(0)), bounds.get("upperBound", size)
    if range.type.name in ("ClosedRange", "PartialRangeThrough"):
        stop = stop + 1
    c.b.check((start >= 0) & (start <= stop) & (stop <= size), "Range out of bounds")
    return start, stop


def _part(c: Context, whole: Value, start: Expr, stop: Expr, type: Type | None = None) -> object:
    """The elements between two offsets, by default as the type that the call gives."""
    type = type or c.result
    if type.name in ARRAYS:
        return array_of(c, type.arguments[0], window(c, indexed(c, whole), start, stop))
    if type.name == "Range":
        at = indexed(c, whole).at
        return at(start), at(stop)
    if type.name in _LAZY_PARTS:
        base, *closure = whole
        return _part(c, base, start, stop, type.arguments[0]), closure
    if whole.type is type:
        return whole["base"], start + c(whole["start"]), stop + c(whole["start"])
    return whole, start, stop


def _subrange(c: Context, range: Value, whole: Value) -> tuple[Expr, Expr]:
    """A range's indices are its elements, and Swift does not compare these with its bounds."""
    given = {field.name: range[field.name] for field in range.type.fields}
    lower, upper = (given.get(name) or whole[name] for name in ("lowerBound", "upperBound"))
    is_closed = range.type.name in ("ClosedRange", "PartialRangeThrough")
    stop = after(c, upper, whole) if is_closed else c(upper)
    c.b.check(c(lower) <= stop, "Range requires lowerBound <= upperBound")
    return c(lower), stop


def by_range(c: Context, *items: Value | Place) -> bool:
    return items[-2].type is not c.types.int and has_integer_indices(c, *items)


@function("subscript(_:)", on="Collection", when=by_range)
def slice_(c: Context, range: Value, collection: Value) -> object:
    if collection.type.name == "Range":
        return _subrange(c, range, collection)
    return _part(c, collection, *offsets_of(c, range, collection))


def _is_part(part: Type, whole: Type) -> bool:
    if part.name in _LAZY_PARTS:
        return part.name == whole.name and _is_part(part.arguments[0], whole.arguments[0])
    return part.name in ("ArraySlice", "Slice", "Range") and is_indexed(whole)


def _has_parts(c: Context, *items: Value) -> bool:
    whole = items[-1].type
    return (is_indexed(whole) and _is_part(c.result, whole)) or c.result.name in ARRAYS


def _has_filtered_parts(c: Context, number: Value, whole: Value) -> bool:
    return _is_part(c.result, whole.type) and not is_indexed(whole.type)


def _check_number(c: Context, number: Value) -> None:
    c.b.check(c(number) >= 0, "Can't take or drop a negative number of elements")


def _index_after(c: Context, number: Value, items: Walk) -> Expr:
    """That many elements from the start, or the end."""
    _check_number(c, number)
    index = c.variable(c.types.int, items.start())
    for _ in c.count(0, number):
        c.leave_unless(c(index.load()).ne(items.end().ssa))
        index.assign(items.after(index.load()))
    return c(index.load())


@function("prefix(_:)", on="Collection", when=_has_filtered_parts)
def filtered_prefix(c: Context, number: Value, collection: Value) -> object:
    stop = _index_after(c, number, items := walk(c, collection))
    start = c(items.start())
    c.b.check(start <= stop, "Range requires lowerBound <= upperBound")
    return _part(c, collection, start, stop)


@function("dropFirst(_:)", on="Collection", when=_has_filtered_parts)
def filtered_rest(c: Context, number: Value, collection: Value) -> object:
    items = walk(c, collection)
    return _part(c, collection, _index_after(c, number, items), c(items.end()))


@function("suffix(_:)", on=RANGES, when=lambda c, n, range: _has_parts(c, range))
def range_suffix(c: Context, number: Value, range: Value) -> object:
    """Swift measures backwards, so there may be one more element than `Int.max`."""
    _check_number(c, number)
    size = span(c, range) + (is_closed := range.type.name == "ClosedRange")
    fits = (size >= is_closed) | size.eq(limits(c.types.int)[0])
    c.b.check(fits, "The range has more than Int.max elements")
    taken, upper = c(number).apply(arith.MinUIOp, size), range["upperBound"]
    return (range, size - taken, size) if is_closed else (moved(c, upper, -taken), upper)


def _by_number(name: str, bounds: Callable[[Expr, Expr], tuple[Expr, Expr]]) -> None:
    """`bounds` is given as many as were asked for, or as there are; and how many there are."""

    @function(f"{name}(_:)", on="Sequence", when=_has_parts)
    def part(c: Context, number: Value, sequence: Value) -> object:
        _check_number(c, number)
        if c.result.name in ARRAYS:
            if name == "suffix":
                with c.when(c(number).eq(0)):
                    c.returns(buffers.new_array(c, c.result, 0))
            sequence = stored(c, sequence)
        size = count(c, sequence)
        return _part(c, sequence, *bounds(c(number).apply(arith.MinSIOp, size), size))


_by_number("prefix", lambda taken, size: (size.like(0), taken))
_by_number("suffix", lambda taken, size: (size - taken, size))
_by_number("dropFirst", lambda dropped, size: (dropped, size))
_by_number("dropLast", lambda dropped, size: (size.like(0), size - dropped))


@function(
    *("dropFirst(_:).default0", "dropLast(_:).default0"),
    on=("Sequence", "Collection", "BidirectionalCollection"),
)
def one(c: Context) -> int:
    return 1


@function("prefix(_:)", on="Sequence", when=lambda c, _, __: c.result.name == "PrefixSequence")
@function(
    "dropFirst(_:)", on="Sequence", when=lambda c, _, __: c.result.name == "DropFirstSequence"
)
def part_of_sequence(c: Context, number: Value, sequence: Value) -> tuple[Value, object]:
    if c.result is sequence.type and c.result.name == "DropFirstSequence":
        total = c.b.make(number.type, checked(c, "add", sequence["count"], number))
        sequence, number = sequence["base"], total
    _check_number(c, number)
    if c.result is sequence.type:
        return sequence["base"], c(number).apply(arith.MinSIOp, sequence["count"].ssa)
    return sequence, number


def _leading(c: Context, holds: Value, sequence: Value) -> Expr:
    taken = c.variable(c.types.int, 0)
    for item in each(c, sequence):
        c.leave_unless(c.apply(holds, item))
        taken.assign(c(taken.load()) + 1)
    return c(taken.load())


@function("prefix(while:)", on="Sequence", when=gives_array)
def gather_while(c: Context, holds: Value, sequence: Value) -> Value:
    """Reads no further than it must, as the sequence may be endless."""
    found = growing(c, c.result.arguments[0])
    for item in each(c, sequence):
        c.leave_unless(c.apply(holds, item))
        buffers.append(c, found, item)
    return found.load()


@function("prefix(while:)", on="Sequence", when=_has_parts)
def prefix_while(c: Context, holds: Value, sequence: Value) -> object:
    taken = _leading(c, holds, sequence)
    return _part(c, sequence, taken.like(0), taken)


@function("drop(while:)", on="Sequence", when=_has_parts)
def drop_while(c: Context, holds: Value, sequence: Value) -> object:
    return _part(c, sequence, _leading(c, holds, sequence), count(c, sequence))


def _by_bound(name: str, range: str) -> None:
    @function(name, on="Collection", when=has_integer_indices)
    def part(c: Context, bound: Value, collection: Value) -> object:
        return slice_(c, bound.as_type(c.types.named(range, bound.type)), collection)


_by_bound("prefix(upTo:)", "PartialRangeUpTo")
_by_bound("prefix(through:)", "PartialRangeThrough")
_by_bound("suffix(from:)", "PartialRangeFrom")
