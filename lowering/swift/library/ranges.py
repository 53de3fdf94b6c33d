"""Ranges and strides. Their iterators count upwards by one, which makes a loop a counted one."""

from collections.abc import Callable, Mapping

from xdsl.dialects import arith, math

from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.leaves import Unsupported
from lowering.swift.library.integers import compare, resized
from lowering.swift.library.numbers import is_float, is_integer
from lowering.swift.library.operators import equal, less
from lowering.swift.places import Place
from lowering.swift.registry import function, representation
from lowering.swift.types import Type, Types
from lowering.swift.values import Value

RANGES = ("Range", "ClosedRange")
STRIDES = ("StrideTo", "StrideThrough")
_MOST = 2**63 - 1
_EXACT = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])


@representation(*RANGES)
def bounds(types: Types, bound: Type) -> Mapping[str, Type]:
    return {"lowerBound": bound, "upperBound": bound}


def _range(c: Context, lower: Value, upper: Value) -> tuple[Value, Value]:
    ordered = c.method(lower.type, "Comparable.<=", lower, upper, result=c.types.bool)
    c.b.check(ordered.ssa, "Range requires lowerBound <= upperBound")
    return lower, upper


function("..<(_:_:)", "...(_:_:)", on="Comparable")(_range)


@function(
    "contains(_:)", on="RangeExpression", when=lambda c, x, range: x.type is range.type.arguments[0]
)
def contains(c: Context, x: Value, range: Value) -> Expr:
    def at_most(a: Value, b: Value) -> Expr:
        return c(c.method(a.type, "Comparable.<=", a, b, result=c.types.bool))

    bounds = {field.name: range[field.name] for field in range.type.fields}
    inside = at_most(bounds["lowerBound"], x) if "lowerBound" in bounds else c(c.b.boolean(True))
    if (upper := bounds.get("upperBound")) is None:
        return inside
    is_open = range.type.name in ("Range", "PartialRangeUpTo")
    return inside & (less(c, x, upper) if is_open else at_most(x, upper))


@function("~=(_:_:)", on="RangeExpression")
def matches(c: Context, range: Value, x: Value) -> Expr:
    return contains(c, x, range)


@function("isEmpty", on=RANGES)
def is_empty(c: Context, range: Value) -> Expr | bool:
    return range.type.name == "Range" and equal(c, *range)


@function("last", on="ClosedRange")
def last(c: Context, range: Value) -> Value:
    return c.b.case(c.result, "some", range["upperBound"])


@function("init(uncheckedBounds:)", on=RANGES)
def unchecked(c: Context, *bounds: Value) -> tuple[Value, ...]:
    return bounds


@representation("IndexingIterator")
def indexing_iterator(types: Types, collection: Type) -> Mapping[str, Type]:
    """Over a closed range, `position` counts from zero, so that it cannot overflow."""
    if collection.name == "ClosedRange":
        return {"start": collection.arguments[0], "position": types.int, "count": types.int}
    index = collection.arguments[0] if collection.name == "Range" else types.int
    index = collection.member("Index") if collection.is_users else index
    return {"elements": collection, "position": index, "end": index}


@function("makeIterator()", on="Range")
def iterate_range(c: Context, range: Value) -> tuple[Value, Value]:
    return range, range


def _steps(c: Context, distance: Expr, step: Expr | int) -> Expr:
    """How many multiples of `step`, from zero on, do not exceed `distance`. Both are unsigned."""
    whole = distance if step == 1 else distance.apply(arith.DivUIOp, step)
    return whole.apply(arith.MinUIOp, _MOST - 1) + 1


def _stride_of(bound: Type) -> Type:
    if not is_integer(stride := bound.member("Stride")):
        raise Unsupported(f"a range whose stride is '{stride}' is not supported")
    return stride


@function("makeIterator()", on="ClosedRange")
def iterate_closed_range(c: Context, range: Value) -> tuple[Value, int, Expr]:
    if not is_integer(type := range.type.arguments[0]):
        lower, upper = range
        distance = c.method(type, "Strideable.distance", upper, lower, result=_stride_of(type))
        return lower, 0, _steps(c, c(resized(c, distance, c.types.int)), 1)
    lower, upper = (c(resized(c, bound, c.types.int)) for bound in range)
    return range["lowerBound"], 0, _steps(c, upper - lower, 1)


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
        iterator["position"].assign(_moved(c, kept, c.b.make(c.types.int, 1)))
        return c.b.case(c.result, "some", kept)
    has_more = compare(c, "lt", position, end)
    return c.b.case(c.result, "some", advance(c, iterator, has_more))


def _moved(c: Context, start: Value, offset: Value) -> Expr | Value:
    """An element of a range. It is known not to overflow, which lets checks leave the loop."""
    if not is_integer(start.type):
        step = resized(c, offset, _stride_of(start.type))
        return c.method(start.type, "Strideable.advanced", step, start)
    if start.type is not c.types.int:
        return c(start) + c(resized(c, offset, start.type))
    return c(arith.AddiOp(start.ssa, offset.ssa, overflow=_EXACT))


def _counted(c: Context, iterator: Place) -> Value:
    state = iterator.load()
    return c.b.make(c.types.int, advance(c, iterator, c(state["position"]) < c(state["count"])))


@function("next()", on="IndexingIterator", when=over("ClosedRange"))
def next_in_closed_range(c: Context, iterator: Place) -> Value:
    start = iterator["start"].load()
    return c.b.case(c.result, "some", _moved(c, start, _counted(c, iterator)))


@representation(*STRIDES)
def stride_sequence(types: Types, element: Type) -> Mapping[str, Type]:
    return {"start": element, "end": element, "step": element.member("Stride")}


@representation("StrideToIterator", "StrideThroughIterator")
def stride_iterator(types: Types, element: Type) -> Mapping[str, Type]:
    return {**stride_sequence(types, element), "position": types.int, "count": types.int}


def _of_numbers(c: Context, start: Value, *rest: Value) -> bool:
    return is_float(start.type) or is_integer(start.type)


@function("stride(from:to:by:)", "stride(from:through:by:)", when=_of_numbers)
def stride(c: Context, start: Value, end: Value, step: Value) -> tuple[Value, ...]:
    c.b.check(c(step).ne(0), "Stride size must not be zero")
    return start, end, step


@function("makeIterator()", on=STRIDES)
def iterate_stride(c: Context, stride: Value) -> tuple[Value, int, Expr | int]:
    start, end, step = stride
    if is_float(start.type):
        return stride, 0, _MOST
    rises = c(step) > 0
    low, high = (
        c.b.make(start.type, rises.select(a.ssa, b.ssa)) for a, b in ((start, end), (end, start))
    )
    is_open = stride.type.name == "StrideTo"
    distance = c(resized(c, high, c.types.int)) - c(resized(c, low, c.types.int))
    count = _steps(c, distance - 1 if is_open else distance, rises.select(c(step), -c(step)))
    return stride, 0, compare(c, "lt" if is_open else "le", low, high).select(count, 0)


@function("next()", on=("StrideToIterator", "StrideThroughIterator"))
def next_in_stride(c: Context, iterator: Place) -> Value:
    start, end, step, position, _ = iterator.load()
    if not is_float(start.type):
        product = arith.MuliOp(_counted(c, iterator).ssa, step.ssa, overflow=_EXACT)
        offset = c.b.make(c.types.int, c(product))
        return c.b.case(c.result, "some", _moved(c, start, offset))
    index = c(arith.SIToFPOp.create(operands=[position.ssa], result_types=[start.ssa.type]))
    value, rises = index.apply(math.FmaOp, step.ssa, start.ssa), c(step) > 0
    if c.self_type.name == "StrideToIterator":
        passed = rises.select(value >= c(end), value <= c(end))
    else:
        passed = rises.select(value > c(end), value < c(end))
    advance(c, iterator, ~passed)
    return c.b.case(c.result, "some", value)
