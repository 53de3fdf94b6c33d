"""What every collection offers: counts, indices, ends and slices."""

from collections.abc import Callable, Mapping

from xdsl.dialects import arith

from ad_dialect import runtime as rt
from ad_dialect.support.emit import Expr
from lowering.swift.context import Context, Item, Lend, Number
from lowering.swift.library.access import (
    at,
    exact_sum,
    first_index,
    has_int_indices,
    is_sized,
    none,
    random_access,
    size,
    sized,
    some,
)
from lowering.swift.library.operators import equal
from lowering.swift.library.ranges import advance
from lowering.swift.places import Place
from lowering.swift.registry import function, representation
from lowering.swift.types import Type, Types
from lowering.swift.values import Value

NO_WITNESS = "none"
"""For an overload that a witness call, which names no labels, could not tell from another."""

SLICES = ("ArraySlice", "Slice")
_PARTIAL_RANGES = {
    "PartialRangeFrom": "lowerBound",
    "PartialRangeUpTo": "upperBound",
    "PartialRangeThrough": "upperBound",
}


@representation("Slice")
def window(types: Types, base: Type) -> Mapping[str, Type]:
    """`start` and `end` are offsets into the base."""
    return {"base": base, "start": types.int, "end": types.int}


@representation("ArraySlice")
def array_window(types: Types, element: Type) -> Mapping[str, Type]:
    return window(types, types.named("Array", element))


random_access(
    *SLICES,
    size=lambda c, slice: c(slice["end"]) - c(slice["start"]),
    at=lambda c, slice, i: at(c, slice["base"], exact_sum(c, c(slice["start"]), i)),
    when=lambda type: is_sized(type.field("base").type),
)


@function(
    "makeIterator()",
    on="Sequence",
    when=lambda c, x: is_sized(x.type) and c.result.name == "IndexingIterator",
)
def iterate(c: Context, collection: Value) -> tuple[Value, int, Expr]:
    return collection, 0, size(c, collection)


@function(
    "next()",
    on="IndexingIterator",
    when=lambda c, _: (
        is_sized(c.self_type.arguments[0])
        and c.self_type.arguments[0].name not in ("Range", "ClosedRange")
    ),
)
def next_element(c: Context, iterator: Place) -> Value:
    collection, position, end = iterator.load()
    return some(c, at(c, collection, advance(c, iterator, c(position) < c(end))))


@function("count", "underestimatedCount", on="Sequence", when=sized)
def count(c: Context, collection: Value) -> Expr:
    return size(c, collection)


@function("count", on="Collection")
def count_by_walking(c: Context, collection: Value) -> Value:
    total = c.variable(c.types.int, 0)
    for _ in c.each(collection):
        total.assign(c(total.load()) + 1)
    return total.load()


@function("isEmpty", on="Range")
def range_is_empty(c: Context, range: Value) -> Expr:
    return equal(c, *range)


@function("isEmpty", on="Collection")
def is_empty(c: Context, collection: Value) -> Expr | bool:
    if is_sized(collection.type):
        return size(c, collection).eq(0)
    for _ in c.each(collection):
        c.returns(False)
    return True


@function("first", on="Collection")
def first(c: Context, collection: Value) -> Value:
    if not is_sized(collection.type):
        for x in c.each(collection):
            c.returns(some(c, x))
        return none(c)
    with c.when(size(c, collection).eq(0)):
        c.returns(none(c))
    return some(c, at(c, collection, c(c.b.i64(0))))


@function("last", on="Collection", when=sized)
def last(c: Context, collection: Value) -> Value:
    with c.when((count := size(c, collection)).eq(0)):
        c.returns(none(c))
    return some(c, at(c, collection, count - 1))


function("startIndex", on="Collection", when=has_int_indices)(first_index)


@function("endIndex", on="Collection", when=has_int_indices)
def end_index(c: Context, collection: Value) -> Expr:
    return first_index(c, collection) + size(c, collection)


@function(
    "indices", on="Collection", when=lambda c, x: has_int_indices(c, x) and c.result.name == "Range"
)
def indices(c: Context, collection: Value) -> tuple[Expr, Expr]:
    return first_index(c, collection), end_index(c, collection)


def _checked(c: Context, operation: rt.Checked, x: Value, y: Number) -> Expr:
    return c(rt.CheckedOp(operation, x.ssa, c(y).value))


@function("index(after:)", on="Collection", when=has_int_indices, witness="Collection")
def index_after(c: Context, index: Value, collection: Value) -> Expr:
    return _checked(c, rt.Checked.SADD, index, c.b.i64(1))


@function("index(before:)", on="Collection", when=has_int_indices, witness=NO_WITNESS)
def index_before(c: Context, index: Value, collection: Value) -> Expr:
    return _checked(c, rt.Checked.SSUB, index, c.b.i64(1))


@function("index(_:offsetBy:)", on="Collection", when=has_int_indices)
def index_offset(c: Context, index: Value, distance: Value, collection: Value) -> Expr:
    return _checked(c, rt.Checked.SADD, index, distance)


@function("distance(from:to:)", on="Collection", when=has_int_indices)
def distance(c: Context, start: Value, end: Value, collection: Value) -> Expr:
    return _checked(c, rt.Checked.SSUB, end, start)


def offset_of(c: Context, collection: Value, index: Value) -> Expr:
    """The offset of the element at an index, which is checked."""
    offset = c(index) - first_index(c, collection)
    c.b.check(c(arith.CmpiOp(offset.value, size(c, collection).value, "ult")), "Index out of range")
    return offset


def by_index(c: Context, *items: Item) -> bool:
    return items[-2].type is c.types.int and has_int_indices(c, *items) and not c.self_type.is_users


def by_range(c: Context, *items: Item) -> bool:
    return items[-2].type is not c.types.int and has_int_indices(c, *items)


@function("subscript(_:)", on="Collection", when=by_index)
def get(c: Context, index: Value, collection: Value) -> Value:
    return at(c, collection, offset_of(c, collection, index))


@function("subscript(_:).read", on="Collection", when=by_index)
def read(c: Context, index: Value, collection: Value) -> Lend:
    return Lend(get(c, index, collection))


def offsets_of(c: Context, collection: Value, range: Value) -> tuple[Expr, Expr]:
    """The offsets at which a range of indices of any kind starts and stops, which are checked."""
    names = [field.name for field in range.type.fields]
    start, count = first_index(c, collection), size(c, collection)
    low = c(range["lowerBound"]) - start if "lowerBound" in names else count.like(0)
    high = c(range["upperBound"]) - start if "upperBound" in names else count
    if range.type.name in ("ClosedRange", "PartialRangeThrough"):
        high += 1
    c.b.check((low >= 0) & (low <= high) & (high <= count), "Range out of bounds")
    return low, high


def part(c: Context, collection: Value, low: Expr, high: Expr, type: Type | None = None) -> Value:
    """The `SubSequence` between two offsets."""
    type = type or c.result
    if collection.type is not type:
        return c.b.make(type, collection, low, high)
    if type.name == "Range":
        return c.b.make(type, at(c, collection, low), at(c, collection, high))
    return c.b.make(
        type, collection["base"], c(collection["start"]) + low, c(collection["start"]) + high
    )


@function("subscript(_:)", on="Collection", when=by_range)
def get_slice(c: Context, range: Value, collection: Value) -> Value:
    return part(c, collection, *offsets_of(c, collection, range))


def _slices(c: Context, *items: Item) -> bool:
    return sized(c, *items) and c.result.name in (*SLICES, "Range")


def _trimming(name: str, bounds: Callable[[Expr, Expr], tuple[Expr, Expr]]) -> None:
    @function(f"{name}(_:)", on="Collection", when=_slices)
    def trim(c: Context, amount: Value, collection: Value) -> Value:
        c.b.check(c(amount) >= 0, "Can't take a negative number of elements of a collection")
        count = size(c, collection)
        return part(c, collection, *bounds(c(amount).apply(arith.MinSIOp, count), count))


_trimming("dropFirst", lambda k, count: (k, count))
_trimming("dropLast", lambda k, count: (k.like(0), count - k))
_trimming("prefix", lambda k, count: (k.like(0), k))
_trimming("suffix", lambda k, count: (count - k, count))


@function(
    "dropFirst(_:).default0",
    "dropLast(_:).default0",
    on=("Sequence", "Collection", "BidirectionalCollection"),
)
def one(c: Context) -> int:
    return 1


def _cutting(name: str, kind: str) -> None:
    @function(name, on="Collection", when=has_int_indices)
    def cut(c: Context, index: Value, collection: Value) -> Value:
        return get_slice(c, index.as_type(c.types.named(kind, index.type)), collection)


_cutting("prefix(upTo:)", "PartialRangeUpTo")
_cutting("prefix(through:)", "PartialRangeThrough")
_cutting("suffix(from:)", "PartialRangeFrom")


def _leading(c: Context, test: Value, collection: Value) -> Expr:
    count = c.variable(c.types.int, 0)
    for i in c.count(0, size(c, collection)):
        c.leave_unless(c.apply(test, at(c, collection, i)))
        count.assign(i + 1)
    return c(count.load())


@function("prefix(while:)", on="Collection", when=_slices)
def prefix_while(c: Context, test: Value, collection: Value) -> Value:
    return part(c, collection, c(c.b.i64(0)), _leading(c, test, collection))


@function("drop(while:)", on="Collection", when=_slices)
def drop_while(c: Context, test: Value, collection: Value) -> Value:
    return part(c, collection, _leading(c, test, collection), size(c, collection))


def _searching(name: str, backwards: bool, gives_index: bool) -> None:
    @function(name, on="Collection", when=has_int_indices if gives_index else sized)
    def search(c: Context, wanted: Value, collection: Value) -> Value:
        count = size(c, collection)
        for i in c.count(0, count):
            x = at(c, collection, offset := count - 1 - i if backwards else i)
            with c.when(c.apply(wanted, x) if "where" in name else equal(c, x, wanted)):
                c.returns(some(c, first_index(c, collection) + offset if gives_index else x))
        return none(c)


for _label in ("of", "where"):
    _searching(f"firstIndex({_label}:)", backwards=False, gives_index=True)
    _searching(f"lastIndex({_label}:)", backwards=True, gives_index=True)
_searching("last(where:)", backwards=True, gives_index=False)


def _partial_range(name: str, bound: str) -> None:
    @representation(name)
    def fields(types: Types, type: Type) -> Mapping[str, Type]:
        return {bound: type}


for _name, _bound in _PARTIAL_RANGES.items():
    _partial_range(_name, _bound)


@function("...(_:)", "..<(_:)", on="Comparable")
@function("init(_:)", "lowerBound", "upperBound", on=tuple(_PARTIAL_RANGES))
def partial_range(c: Context, bound: Value) -> Value:
    return bound


@function("contains(_:)", on=tuple(_PARTIAL_RANGES))
def range_contains(c: Context, x: Value, range: Value) -> Expr:
    found = c(c.b.boolean(True))
    for field, bound in zip(range.type.fields, range):
        is_open = range.type.name in ("Range", "PartialRangeUpTo")
        operator = ">=" if field.name == "lowerBound" else "<" if is_open else "<="
        found &= c(c.method(x.type, f"Comparable.{operator}", x, bound, result=c.types.bool))
    return found


@function("~=(_:_:)", on="RangeExpression", when=lambda c, range, _: not range.type.is_users)
def range_matches(c: Context, range: Value, x: Value) -> Expr:
    return range_contains(c, x, range)
