"""Ranges. Their iterators count upwards by one, which makes a loop a counted one."""

from collections.abc import Callable, Mapping

from xdsl.dialects import arith

from ad_dialect.emit import Expr, constant_value
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import INT_MAX, is_float, is_integer, is_signed
from silad.lowering.swift_library.basics.operators import equal, holds, less, pick
from silad.lowering.swift_library.collections.indexed import Indexed, minus, plus, view_of
from silad.lowering.swift_library.numeric.integers import compare, resized

RANGES = ("Range", "ClosedRange")
_ENDLESS = 2**62
"""Stands for the count of `start...`: more elements than any run can go through."""


@representation(*RANGES)
def bounds(types: Types, bound: Type) -> Mapping[str, Type]:
    return {"lowerBound": bound, "upperBound": bound}


def _range(c: Context, lower: Value, upper: Value) -> tuple[Value, Value]:
    c.b.check(holds(c, lower, "<=", upper), "Range requires lowerBound <= upperBound")
    return lower, upper


function("..<(_:_:)", "...(_:_:)", on="Comparable")(_range)


@representation("PartialRangeFrom")
def lower_bound(types: Types, bound: Type) -> Mapping[str, Type]:
    return {"lowerBound": bound}


@representation("PartialRangeUpTo", "PartialRangeThrough")
def upper_bound(types: Types, bound: Type) -> Mapping[str, Type]:
    return {"upperBound": bound}


@function("...(_:)", "..<(_:)", on="Comparable")
def partial_range(c: Context, bound: Value) -> Value:
    c.b.check(equal(c, bound, bound), "Range cannot have an unordered bound")
    return bound


@function(
    "contains(_:)", on="RangeExpression", when=lambda c, x, range: x.type is range.type.arguments[0]
)
def contains(c: Context, x: Value, range: Value) -> Expr:
    kind = range.type.name

    def from_below() -> Expr:
        if kind == "ClosedRange":
            return holds(c, x, ">=", range["lowerBound"])
        return holds(c, range["lowerBound"], "<=", x)

    def from_above() -> Expr:
        is_open = kind in ("Range", "PartialRangeUpTo")
        return holds(c, x, "<" if is_open else "<=", range["upperBound"])

    if kind not in RANGES:
        return from_below() if kind == "PartialRangeFrom" else from_above()
    if is_integer(x.type) or is_float(x.type):
        return from_below() & from_above()
    return c(c.choose(from_below(), c.types.bool, from_above, lambda: False))


@function("~=(_:_:)", on="RangeExpression")
def matches(c: Context, range: Value, x: Value) -> Expr:
    return contains(c, x, range)


@function("isEmpty", on=RANGES)
def is_empty(c: Context, range: Value) -> Expr | bool:
    return range.type.name == "Range" and equal(c, *range)


@function("clamped(to:)", on=RANGES)
def clamp(c: Context, limits: Value, range: Value) -> list[Value]:
    lower, upper = limits
    return [
        pick(c, holds(c, lower, ">", x), lower, pick(c, holds(c, upper, "<", x), upper, x))
        for x in range
    ]


@function("overlaps(_:)", on=RANGES)
def overlaps(c: Context, first: Value, second: Value) -> Expr:
    one, other = first["lowerBound"], second["lowerBound"]
    start = pick(c, less(c, one, other), other, one)

    def reaches(range: Value) -> Expr:
        end = range["upperBound"]
        return less(c, start, end) if range.type.name == "Range" else ~less(c, end, start)

    return reaches(first) & reaches(second)


@function("init(uncheckedBounds:)", on=RANGES)
def unchecked(c: Context, *bounds: Value) -> tuple[Value, ...]:
    """A debug build checks them all the same."""
    return _range(c, *bounds)


@representation("IndexingIterator")
def indexing_iterator(types: Types, collection: Type) -> Mapping[str, Type]:
    """Over a closed range, `position` counts from zero, so that it cannot overflow."""
    if collection.name == "ClosedRange":
        return {"start": collection.arguments[0], "position": types.int, "count": types.int}
    index = collection.arguments[0] if collection.name == "Range" else types.int
    if collection.is_users:
        return {"elements": collection, "position": collection.member("Index")}
    return {"elements": collection, "position": index, "end": index}


@function("makeIterator()", on="Range")
def iterate_range(c: Context, range: Value) -> tuple[Value, Value]:
    return range, range


def count_steps(c: Context, distance: Expr, step: Expr | int) -> Expr:
    """How many multiples of `step`, from zero on, do not exceed `distance`. Both are unsigned."""
    whole = distance if step == 1 else distance.apply(arith.DivUIOp, step)
    return whole.apply(arith.MinUIOp, INT_MAX - 1) + 1


def _stride_of(bound: Type) -> Type:
    if not is_integer(stride := bound.member("Stride")):
        raise Unsupported(f"a range whose stride is '{stride}' is not supported")
    return stride


def span(c: Context, range: Value) -> Expr:
    """From one bound to the other, as an unsigned number."""
    lower, upper = range
    if is_integer(type := lower.type):
        return c(resized(c, upper, c.types.int)) - c(resized(c, lower, c.types.int))
    distance = c.method(type, "Strideable.distance", upper, lower, result=_stride_of(type))
    return c(resized(c, distance, c.types.int))


def _is_countable(bound: Type) -> bool:
    return is_integer(bound) or bound.is_users


@view_of(*RANGES, when=_is_countable)
def range_view(c: Context, range: Value) -> Indexed:
    (lower, upper), size = range, span(c, range)
    is_open = range.type.name == "Range"

    def at(offset: Expr) -> Value:
        return moved(c, lower, offset)

    def from_end(offset: Expr) -> Value:
        last = c.b.i64(-1 if is_open else 0)
        return moved(c, upper, minus(c, last, offset))

    if not is_open:
        is_capped = c(arith.CmpiOp(size.value, c.b.i64(INT_MAX), "uge"))
        return Indexed(count_steps(c, size, 1), at, None, from_end, is_capped)
    known = constant_value(lower.ssa) if is_signed(lower.type) else None
    if known is not None and known >= 0:
        return Indexed(size, at, None, from_end)
    return Indexed(size.apply(arith.MinUIOp, INT_MAX), at, None, from_end, size < 0)


def _is_int(bound: Type) -> bool:
    return bound is bound.table.int


@view_of("PartialRangeFrom", when=_is_int)
def endless_view(c: Context, range: Value) -> Indexed:
    start = range["lowerBound"]

    def at(offset: Expr) -> Value:
        # Swift's iterator is one step ahead, so it overflows when it gives `Int.max`. The offset
        # is checked and not the element, which `moved` declares to be free of overflow.
        room = INT_MAX - c(start).apply(arith.MaxSIOp, 0)
        c.b.check(offset < room, "Arithmetic overflow")
        return moved(c, start, offset)

    return Indexed(c(c.b.i64(_ENDLESS)), at)


@function("makeIterator()", on="ClosedRange")
def iterate_closed_range(c: Context, range: Value) -> tuple[Value, int, Expr]:
    return range["lowerBound"], 0, count_steps(c, span(c, range), 1)


def over(*collections: str) -> Callable[..., bool]:
    """For `when`: the receiver is an iterator over one of these library types."""

    def matches(c: Context, *items: Value | Place) -> bool:
        collection = c.self_type.arguments[0]
        return collection.name in collections and not collection.is_users

    return matches


def advance(c: Context, iterator: Place, has_more: Expr) -> Expr:
    """Returns nil at the end. Otherwise gives the position, and moves it on."""
    position = c(iterator["position"].load())
    with c.unless(has_more):
        c.returns(c.b.case(c.result, "none"))
    iterator["position"].assign(position + 1)
    return position


@function("next()", on="IndexingIterator", when=over("Range"))
def next_in_range(c: Context, iterator: Place) -> Value:
    _, position, end = iterator.load()
    if not is_integer(position.type):
        with c.when(equal(c, position, end)):
            c.returns(c.b.case(c.result, "none"))
        kept = c.own(c.b.copy(position))
        iterator["position"].assign(moved(c, kept, c.b.i64(1)))
        return c.b.case(c.result, "some", kept)
    has_more = compare(c, "lt", position, end)
    return c.b.case(c.result, "some", advance(c, iterator, has_more))


def moved(c: Context, start: Value, offset: Number) -> Value:
    """An element of a range. It is known not to overflow, which lets checks leave the loop."""
    distance = c.b.make(c.types.int, c(offset))
    if not is_integer(start.type):
        step = resized(c, distance, _stride_of(start.type))
        return c.method(start.type, "Strideable.advanced", step, start)
    if start.type is not c.types.int:
        return c.b.make(start.type, c(start) + c(resized(c, distance, start.type)))
    return c.b.make(start.type, plus(c, start, offset))


def counted(c: Context, iterator: Place) -> Expr:
    """`advance`, for an iterator that has a `count`."""
    state = iterator.load()
    return advance(c, iterator, c(state["position"]) < c(state["count"]))


@function("next()", on="IndexingIterator", when=over("ClosedRange"))
def next_in_closed_range(c: Context, iterator: Place) -> Value:
    start = iterator["start"].load()
    return c.b.case(c.result, "some", moved(c, start, counted(c, iterator)))
