"""Sequences that show other sequences: slices, `reversed`, `zip`, `enumerated`, `lazy` and more."""

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.dialects import arith

from sil_dialect.types.functions import FormalFunctionType, Slot
from silad.lowering.swift_base.building.calls import Call, Callee
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.numbers import INT_MAX
from silad.lowering.swift_library.collections.indexed import (
    Indexed,
    array_view,
    backwards,
    collect,
    each,
    growing,
    indexed,
    is_indexed,
    is_lazy,
    is_stored,
    reads_past_end,
    view_of,
    window,
)
from silad.lowering.swift_library.collections.walks import is_walkable

Fields = Mapping[str, Type]


def _first_is_indexed(base: Type, *others: Type) -> bool:
    return is_indexed(base)


@function("lazy", "enumerated()", on="Sequence")
def wrapped(c: Context, value: Value) -> Value:
    return value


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
    base, start, end = slice
    items = indexed(c, base)
    part = window(c, items, start, end)
    if base.type.name != "ClosedRange":
        return part
    # Its offsets are unsigned, and may lie one more than `Int.max` apart.
    return Indexed(
        part.count.apply(arith.MinUIOp, INT_MAX),
        part.at,
        from_end=lambda offset: items.at(c(end) - 1 - offset),
        is_capped=part.count < 0,
    )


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
    is_kept = is_walkable(base) or is_lazy(base) or not base.counted
    return {"base": base if is_kept else types.named("Array", base.member("Element"))}


@function("reversed()", on="ReversedCollection", when=lambda c, it: c.result is it["base"].type)
def unreverse(c: Context, reversed: Value) -> Value:
    return reversed["base"]


@function("reversed()", on="Sequence", when=lambda c, _: c.result.name == "ReversedCollection")
def reverse(c: Context, base: Value) -> Value:
    return base if c.result.field("base").type is base.type else collect(c, base)


def _is_read_by_offset(base: Type) -> bool:
    return is_indexed(base) or not is_walkable(base)


@view_of("ReversedCollection", when=_is_read_by_offset)
def reversed_view(c: Context, reversed: Value) -> Indexed:
    base = reversed["base"]
    if is_lazy(base.type) and not is_indexed(base.type):
        c.types.source.library.stop_modelling("ReversedCollection")
        raise Unsupported(f"reversing '{base.type}' is not supported")
    return backwards(c, indexed(c, base))


@representation("EnumeratedSequence", "LazySequence")
def one_base(types: Types, base: Type) -> Fields:
    return {"base": base}


@view_of("LazySequence", when=is_indexed)
def base_view(c: Context, sequence: Value) -> Indexed:
    return indexed(c, sequence["base"])


@view_of("EnumeratedSequence", when=is_indexed)
def enumerated_view(c: Context, sequence: Value) -> Indexed:
    items, type = base_view(c, sequence), sequence.type.member("Element")
    return Indexed(
        items.count,
        lambda offset: c.b.make(type, offset, items.at(offset)),
        is_capped=items.is_capped,
    )


@representation("Zip2Sequence")
def zipped(types: Types, first: Type, second: Type) -> Fields:
    return {"first": first, "second": second}


@function("zip(_:_:)")
def zip_(c: Context, first: Value, second: Value) -> tuple[Value, Value]:
    return first, second


def _zips_by_offset(first: Type, second: Type) -> bool:
    """Not a lazy first sequence, from which Swift reads once more if the second is shorter."""
    return is_stored(first) and is_indexed(second) and not reads_past_end(second)


@view_of("Zip2Sequence", when=_zips_by_offset)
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


@dataclass(frozen=True)
class _Chained(Callee):
    """The closures of two lazy maps or filters in a row, which are its parts, as one."""

    is_filter: bool

    def call(self, call: Call, this: Static) -> None:
        first, second = this.parts

        def both(c: Context, *items: Value) -> Value:
            found = c.apply(first, *items)
            if not self.is_filter:
                return c.apply(second, found)
            return c.choose(found, c.result, lambda: c.apply(second, *items), lambda: False)

        Context(call).run(both)


@function(
    "map(_:)",
    "filter(_:)",
    "flatMap(_:)",
    on="LazySequenceProtocol",
    when=lambda c, transform, base: c.result.name.startswith("Lazy"),
)
def postpone(c: Context, transform: Value, base: Value) -> tuple[Value, object]:
    is_alike = base.type.name == c.result.name and c.result.name != "LazySequence"
    if not is_alike or c.result.arguments[0] is base.type:
        return base, transform
    head, type = _Chained(c.result.name == "LazyFilterSequence"), c.result.field("transform").type
    return base["base"], Static(head, type, (base["transform"], transform))


@function("filter(_:)", on="LazyFilterSequence", when=lambda c, _, base: base.type.is_toolchains)
def filter_again(c: Context, keeps: Value, base: Value) -> tuple[Value, Static]:
    """The toolchain has no body for this."""
    first = base["_predicate"]
    return base["_base"], Static(_Chained(is_filter=True), first.type, (first, keeps))


@view_of("LazyMapSequence", when=_first_is_indexed)
def lazy_map_view(c: Context, sequence: Value) -> Indexed:
    items, transform = base_view(c, sequence), sequence["transform"]
    from_end = backwards(c, items).at
    return Indexed(
        items.count,
        lambda offset: c.apply(transform, items.at(offset)),
        from_end=lambda offset: c.apply(transform, from_end(offset)),
        is_capped=items.is_capped,
    )


def _is_flattened_at_once(rows: Type) -> bool:
    """Only a value that is not trivial can be given an array."""
    return bool(rows.counted) and is_stored(rows, rows.member("Element"))


@representation("FlattenSequence")
def flattened(types: Types, rows: Type) -> Fields:
    if not _is_flattened_at_once(rows):
        return {"base": rows}
    return {"items": types.named("Array", rows.member("Element").member("Element"))}


@view_of("FlattenSequence", when=_is_flattened_at_once)
def flattened_view(c: Context, sequence: Value) -> Indexed:
    return array_view(c, sequence["items"])


@function("joined()", on="Sequence", when=lambda c, _: c.result.name == "FlattenSequence")
@function("joined()", on="LazySequenceProtocol", when=lambda c, _: c.result.name == "LazySequence")
def join(c: Context, rows: Value) -> Value:
    if not _is_flattened_at_once(rows.type):
        return rows
    found = growing(c, c.result.member("Element"))
    for row in each(c, rows):
        for item in each(c, row):
            buffers.append(c, found, item)
    return found.load()


@representation("DropFirstSequence", "PrefixSequence")
def dropping(types: Types, base: Type) -> Fields:
    return {"base": base, "count": types.int}
