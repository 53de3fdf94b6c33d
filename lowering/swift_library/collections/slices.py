"""Parts of collections and sequences: by a range, a number of elements or a predicate."""

from collections.abc import Callable

from xdsl.dialects import arith

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.numbers import limits
from silad.lowering.swift_library.collections.indexed import (
    array_of,
    each,
    growing,
    indexed,
    is_indexed,
    stored,
    window,
)
from silad.lowering.swift_library.collections.indices import (
    after,
    count,
    first_index,
    has_integer_indices,
)
from silad.lowering.swift_library.collections.ranges import RANGES, moved, span
from silad.lowering.swift_library.collections.sequences import gives_array
from silad.lowering.swift_library.collections.walks import Walk, walk
from silad.lowering.swift_library.numeric.integers import checked

_RANGE_EXPRESSIONS = (*RANGES, "PartialRangeFrom", "PartialRangeUpTo", "PartialRangeThrough")
_LAZY_PARTS = ("LazySequence", "LazyMapSequence", "LazyFilterSequence")
"""A part of one of these is the same view of a part of its base."""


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
    return items[-2].type.name in _RANGE_EXPRESSIONS and has_integer_indices(c, *items)


def _gives_modelled_part(c: Context, *items: Value) -> bool:
    return by_range(c, *items) and not c.result.is_users


@function("subscript(_:)", on="Collection", when=_gives_modelled_part)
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


def _is_part_of_range(c: Context, number: Value, range: Value) -> bool:
    return range.type.name in RANGES and _is_part(c.result, range.type)


def _from_the_end(c: Context, number: Value, range: Value) -> tuple[Expr, Expr]:
    """
    As many elements as were asked for, or as there are; and how many there are, unsigned. Swift
    measures backwards here, so there may be one more than `Int.max`.
    """
    _check_number(c, number)
    least = 1 if range.type.name == "ClosedRange" else 0
    size = span(c, range) + least
    fits = (size >= least) | size.eq(limits(c.types.int)[0])
    c.b.check(fits, "The range has more than Int.max elements")
    return c(number).apply(arith.MinUIOp, size), size


@function("suffix(_:)", on="BidirectionalCollection", when=_is_part_of_range)
def range_suffix(c: Context, number: Value, range: Value) -> object:
    (taken, size), upper = _from_the_end(c, number, range), range["upperBound"]
    if range.type.name == "ClosedRange":
        return range, size - taken, size
    return moved(c, upper, -taken), upper


@function("dropLast(_:)", on="BidirectionalCollection", when=_is_part_of_range)
def range_without_last(c: Context, number: Value, range: Value) -> object:
    dropped, size = _from_the_end(c, number, range)
    if range.type.name == "ClosedRange":
        return range, 0, size - dropped
    return range["lowerBound"], moved(c, range["upperBound"], -dropped)


def _by_number(name: str, bounds: Callable[[Expr, Expr], tuple[Expr, Expr]]) -> None:
    """`bounds` is given as many as were asked for, or as there are; and how many there are."""

    @function(f"{name}(_:)", on=("Sequence", "Collection"), when=_has_parts)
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
    "dropFirst(_:).default0",
    "dropLast(_:).default0",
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
