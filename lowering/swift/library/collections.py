"""Counts, indices, subscripts and slices of collections."""

from xdsl.dialects import arith

from ad_dialect.support.emit import Expr
from lowering.swift.boundary import ARRAYS
from lowering.swift.context import Context, Lend
from lowering.swift.library import buffers
from lowering.swift.library.indexed import (
    array_of,
    each,
    growing,
    indexed,
    is_indexed,
    window,
)
from lowering.swift.library.sequences import gives_array, test
from lowering.swift.places import Place
from lowering.swift.registry import function
from lowering.swift.values import Value

_FROM_ZERO = (*ARRAYS, "Repeated")


def has_integer_indices(c: Context, *items: Value | Place) -> bool:
    type = items[-1].type
    is_range = type.name == "Range" and type.arguments[0] is c.types.int
    return is_indexed(type) and (is_range or type.name in (*_FROM_ZERO, "ArraySlice"))


def first_index(c: Context, collection: Value) -> Expr:
    if collection.type.name in _FROM_ZERO:
        return c(c.b.i64(0))
    return c(collection["start" if collection.type.name == "ArraySlice" else "lowerBound"])


@function("count", "underestimatedCount", on="Collection")
def count(c: Context, collection: Value) -> Expr:
    return indexed(c, collection).count


@function("isEmpty", on="Collection")
def is_empty(c: Context, collection: Value) -> Expr:
    return count(c, collection).eq(0)


@function("first", on="Collection")
def first(c: Context, collection: Value) -> Value:
    for item in each(c, collection):
        c.returns(c.b.case(c.result, "some", item))
    return c.b.case(c.result, "none")


@function("last", on="Collection")
def last(c: Context, collection: Value) -> Value:
    items = indexed(c, collection)
    with c.when(items.count.eq(0)):
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", items.at(items.count - 1))


function("startIndex", on="Collection", when=has_integer_indices)(first_index)


@function("endIndex", on="Collection", when=has_integer_indices)
def end_index(c: Context, collection: Value) -> Expr:
    return first_index(c, collection) + count(c, collection)


@function("indices", on="Collection", when=has_integer_indices)
def indices(c: Context, collection: Value) -> tuple[Expr, Expr]:
    return first_index(c, collection), end_index(c, collection)


def _indexed_by_int(c: Context, index: Value, *rest: Value) -> bool:
    return index.type is c.types.int


@function("index(after:)", on="Collection", when=_indexed_by_int, witness="Collection")
def after(c: Context, index: Value, collection: Value) -> Expr:
    return c(index) + 1


@function(
    "index(before:)", on="Collection", when=_indexed_by_int, witness="BidirectionalCollection"
)
def before(c: Context, index: Value, collection: Value) -> Expr:
    return c(index) - 1


@function("index(_:offsetBy:)", on="Collection", when=has_integer_indices)
def offset_by(c: Context, index: Value, offset: Value, collection: Value) -> Expr:
    return c(index) + c(offset)


@function("distance(from:to:)", on="Collection", when=has_integer_indices)
def distance(c: Context, start: Value, end: Value, collection: Value) -> Expr:
    return c(end) - c(start)


def _search(names: tuple[str, ...], from_end: bool) -> None:
    @function(*names, on="Collection", when=has_integer_indices)
    def search(c: Context, criterion: Value, collection: Value) -> Value:
        items = indexed(c, collection)
        for step in c.count(0, items.count):
            offset = items.count - 1 - step if from_end else step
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


def _part(c: Context, whole: Value, start: Expr, stop: Expr) -> object:
    """The elements between two offsets, as the type that the call gives."""
    if c.result.name in ARRAYS:
        return array_of(c, c.result.arguments[0], window(c, indexed(c, whole), start, stop))
    if c.result.name == "Range":
        at = indexed(c, whole).at
        return at(start), at(stop)
    if whole.type is c.result:
        return whole["base"], start + c(whole["start"]), stop + c(whole["start"])
    return whole, start, stop


def by_range(c: Context, *items: Value | Place) -> bool:
    return items[-2].type is not c.types.int and has_integer_indices(c, *items)


@function("subscript(_:)", on="Collection", when=by_range)
def slice_(c: Context, range: Value, collection: Value) -> object:
    return _part(c, collection, *offsets_of(c, range, collection))


def _has_parts(c: Context, *items: Value) -> bool:
    is_slice = c.result.name in ("ArraySlice", "Slice", "Range") and is_indexed(items[-1].type)
    return is_slice or c.result.name in ARRAYS


def _clamped(c: Context, number: Value, sequence: Value) -> tuple[Expr, Expr]:
    """As many as asked for, or as there are; and how many there are."""
    c.b.check(c(number) >= 0, "Can't take or drop a negative number of elements")
    size = count(c, sequence)
    return c(number).apply(arith.MinSIOp, size), size


@function("prefix(_:)", on="Sequence", when=_has_parts)
def prefix(c: Context, number: Value, sequence: Value) -> object:
    taken, _ = _clamped(c, number, sequence)
    return _part(c, sequence, taken.like(0), taken)


@function("suffix(_:)", on="Sequence", when=_has_parts)
def suffix(c: Context, number: Value, sequence: Value) -> object:
    taken, size = _clamped(c, number, sequence)
    return _part(c, sequence, size - taken, size)


@function("dropFirst(_:)", on="Sequence", when=_has_parts)
def drop_first(c: Context, number: Value, sequence: Value) -> object:
    return _part(c, sequence, *_clamped(c, number, sequence))


@function("dropLast(_:)", on="Sequence", when=_has_parts)
def drop_last(c: Context, number: Value, sequence: Value) -> object:
    dropped, size = _clamped(c, number, sequence)
    return _part(c, sequence, size.like(0), size - dropped)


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
def part_of_sequence(c: Context, number: Value, sequence: Value) -> tuple[Value, Value]:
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
