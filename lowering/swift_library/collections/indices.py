"""Counts, indices and subscripts of collections."""

from xdsl.dialects import arith

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Lend
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import has_int_subscript
from silad.lowering.swift_library.collections.indexed import (
    backwards,
    each,
    exact_count,
    indexed,
    is_indexed,
)
from silad.lowering.swift_library.collections.ranges import contains
from silad.lowering.swift_library.collections.sequences import test
from silad.lowering.swift_library.collections.walks import is_walkable, same_index, walk
from silad.lowering.swift_library.numeric.integers import checked

_FROM_ZERO = (*ARRAYS, "Repeated", "Data")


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
        is_from_start = index >= first_index(c, collection)
        is_up_to_end = index <= end if or_end else index < end
        c.b.check(is_from_start & is_up_to_end, "Index out of bounds")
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
    return has_int_subscript(c, *items) and has_integer_indices(c, *items)


@function("subscript(_:)", on="Collection", when=by_index)
def element(c: Context, index: Value, collection: Value) -> Value:
    if collection.type.name == "Range":
        c.b.check(contains(c, index, collection), "Index out of range")
        return index
    return indexed(c, collection).at(checked_offset(c, index, collection))


@function("subscript(_:).read", on="Collection", when=by_index)
def read(c: Context, index: Value, collection: Value) -> Lend:
    return Lend(element(c, index, collection))
