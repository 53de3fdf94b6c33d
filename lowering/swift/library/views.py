"""Sequences that show other sequences: slices, `reversed`, `zip`, `enumerated`, `lazy` and more."""

from collections.abc import Mapping

from xdsl.dialects import arith

from ad_dialect.support.emit import Expr, constant_value
from lowering.swift.context import Context
from lowering.swift.library import buffers
from lowering.swift.library.indexed import (
    Indexed,
    array_view,
    collect,
    each,
    growing,
    indexed,
    is_indexed,
    plus,
    view_of,
    window,
)
from lowering.swift.library.integers import resized
from lowering.swift.library.numbers import is_integer, is_signed
from lowering.swift.library.ranges import iterate_closed_range, iterate_stride
from lowering.swift.registry import function, representation
from lowering.swift.types import Type, Types
from lowering.swift.values import Value
from sil_dialect.function_types import FormalFunctionType, Slot

Fields = Mapping[str, Type]


def _is_int(type: Type) -> bool:
    return type is type.table.int


def _first_is_indexed(base: Type, *others: Type) -> bool:
    return is_indexed(base)


def _counting(c: Context, start: Value, count: Expr, step: Value | None = None) -> Indexed:
    def at(offset: Expr) -> Value:
        offset = offset if step is None else offset * step.ssa
        number = plus(c, resized(c, start, c.types.int), offset)
        return resized(c, c.b.make(c.types.int, number), start.type)

    return Indexed(count, at)


@view_of("Range", when=is_integer)
def range_view(c: Context, range: Value) -> Indexed:
    lower, upper = (c(resized(c, bound, c.types.int)) for bound in range)
    count, known = upper - lower, constant_value(lower.value)
    if not is_signed(range.type.arguments[0]) or known is None or known < 0:
        c.b.check(count >= 0, "The range has more than Int.max elements")
    return _counting(c, range["lowerBound"], count)


@view_of("ClosedRange", when=is_integer)
def closed_range_view(c: Context, range: Value) -> Indexed:
    return _counting(c, range["lowerBound"], iterate_closed_range(c, range)[2])


@view_of("StrideTo", "StrideThrough", when=is_integer)
def stride_view(c: Context, stride: Value) -> Indexed:
    count = c(c.b.make(c.types.int, iterate_stride(c, stride)[2]))
    return _counting(c, stride["start"], count, stride["step"])


@representation("PartialRangeFrom")
def lower_bound(types: Types, bound: Type) -> Fields:
    return {"lowerBound": bound}


@representation("PartialRangeUpTo", "PartialRangeThrough")
def upper_bound(types: Types, bound: Type) -> Fields:
    return {"upperBound": bound}


@function("...(_:)", "..<(_:)", on="Comparable")
@function("lazy", "enumerated()", on="Sequence")
def wrapped(c: Context, value: Value) -> Value:
    return value


@view_of("PartialRangeFrom", when=_is_int)
def endless_view(c: Context, range: Value) -> Indexed:
    return _counting(c, range["lowerBound"], c(c.b.i64(2**62)))


@representation("ArraySlice")
def array_slice(types: Types, element: Type) -> Fields:
    return slice_of(types, types.named("Array", element))


@representation("Slice")
def slice_of(types: Types, base: Type) -> Fields:
    """The bounds are offsets from the start of the base."""
    return {"base": base, "start": types.int, "end": types.int}


@view_of("ArraySlice")
@view_of("Slice", when=is_indexed)
def slice_view(c: Context, slice: Value) -> Indexed:
    return window(c, indexed(c, slice["base"]), slice["start"], slice["end"])


@representation("Repeated")
def repeated(types: Types, element: Type) -> Fields:
    return {"repeatedValue": element, "count": types.int}


@function("repeatElement(_:count:)")
def repeat(c: Context, value: Value, count: Value) -> tuple[Value, Value]:
    c.b.check(c(count) >= 0, "Repetition count should be non-negative")
    return value, count


@view_of("Repeated")
def repeated_view(c: Context, repeated: Value) -> Indexed:
    return Indexed(c(repeated["count"]), lambda _: repeated["repeatedValue"])


@representation("ReversedCollection")
def reversed_collection(types: Types, base: Type) -> Fields:
    """Swift never destroys a trivial value, so only one that is not can be given an array."""
    is_kept = is_indexed(base) or not base.counted
    return {"base": base if is_kept else types.named("Array", base.member("Element"))}


@function("reversed()", on="Sequence", when=lambda c, _: c.result.name == "ReversedCollection")
def reverse(c: Context, base: Value) -> Value:
    return base if c.result.field("base").type is base.type else collect(c, base)


def backwards(c: Context, items: Indexed) -> Indexed:
    last = items.count - 1
    return Indexed(items.count, lambda offset: items.at(last - offset))


@view_of("ReversedCollection")
def reversed_view(c: Context, reversed: Value) -> Indexed:
    return backwards(c, indexed(c, reversed["base"]))


@representation("EnumeratedSequence", "LazySequence")
def one_base(types: Types, base: Type) -> Fields:
    return {"base": base}


@view_of("LazySequence", when=is_indexed)
def base_view(c: Context, sequence: Value) -> Indexed:
    return indexed(c, sequence["base"])


@view_of("EnumeratedSequence", when=is_indexed)
def enumerated_view(c: Context, sequence: Value) -> Indexed:
    items, type = base_view(c, sequence), sequence.type.member("Element")
    return Indexed(items.count, lambda offset: c.b.make(type, offset, items.at(offset)))


@representation("Zip2Sequence")
def zipped(types: Types, first: Type, second: Type) -> Fields:
    return {"first": first, "second": second}


@function("zip(_:_:)")
def zip_(c: Context, first: Value, second: Value) -> tuple[Value, Value]:
    return first, second


@view_of("Zip2Sequence", when=is_indexed)
def zip_view(c: Context, sequence: Value) -> Indexed:
    first, second = (indexed(c, part) for part in sequence)
    type = sequence.type.member("Element")
    count = first.count.apply(arith.MinSIOp, second.count)
    return Indexed(count, lambda i: c.b.make(type, first.at(i), second.at(i)))


def _closure(types: Types, parameter: Type, result: Type) -> Type:
    return types.of(FormalFunctionType((Slot(parameter.swift),), result.swift))


@representation("LazyMapSequence")
def lazy_map(types: Types, base: Type, element: Type) -> Fields:
    return {"base": base, "transform": _closure(types, base.member("Element"), element)}


@representation("LazyFilterSequence")
def lazy_filter(types: Types, base: Type) -> Fields:
    return lazy_map(types, base, types.bool)


@function("map(_:)", "filter(_:)", on="LazySequenceProtocol")
def postpone(c: Context, transform: Value, base: Value) -> tuple[Value, Value]:
    return base, transform


@view_of("LazyMapSequence", when=_first_is_indexed)
def lazy_map_view(c: Context, sequence: Value) -> Indexed:
    items = base_view(c, sequence)
    return Indexed(items.count, lambda offset: c.apply(sequence["transform"], items.at(offset)))


@representation("FlattenSequence")
def flattened(types: Types, base: Type) -> Fields:
    return {"items": types.named("Array", base.member("Element").member("Element"))}


@view_of("FlattenSequence")
def flattened_view(c: Context, sequence: Value) -> Indexed:
    return array_view(c, sequence["items"])


@function(
    "joined()",
    on="Sequence",
    when=lambda c, rows: c.result.name == "FlattenSequence" and rows.type.counted,
)
def join(c: Context, rows: Value) -> Value:
    found = growing(c, c.result.member("Element"))
    for row in each(c, rows):
        for item in each(c, row):
            buffers.append(c, found, item)
    return found.load()


@representation("DropFirstSequence", "PrefixSequence")
def dropping(types: Types, base: Type) -> Fields:
    return {"base": base, "count": types.int}
