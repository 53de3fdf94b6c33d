"""Sequences that are views of others: zipped, enumerated, reversed, lazy and the like."""

from collections.abc import Mapping

from xdsl.dialects import arith

from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.library import buffers
from lowering.swift.library.access import (
    at,
    elements,
    empty_array,
    is_sized,
    none,
    random_access,
    size,
    some,
)
from lowering.swift.library.numbers import (
    is_integer,
)
from lowering.swift.places import Place
from lowering.swift.registry import function, representation
from lowering.swift.types import Type, Types
from lowering.swift.values import Value
from sil_dialect.function_types import FormalFunctionType, Slot


def _all_sized(type: Type) -> bool:
    return all(map(is_sized, type.arguments))


def _base_sized(type: Type) -> bool:
    return is_sized(type.arguments[0])


def _base_size(c: Context, view: Value) -> Expr:
    return size(c, view["base"])


def _iterator(c: Context, sequence: Value) -> Value:
    type = sequence.type
    return c.method(type, "Sequence.makeIterator", sequence, result=type.member("Iterator"))


def _next(c: Context, iterator: Place) -> Value:
    """The next element of an inner iterator. At its end the current call returns nil."""
    return c.next(iterator, iterator.type.member("Element"), lambda: c.returns(none(c)))


@representation("EnumeratedSequence", "ReversedCollection", "LazySequence")
def view(types: Types, base: Type) -> Mapping[str, Type]:
    return {"base": base}


@function("enumerated()", "lazy", on="Sequence")
@function("reversed()", on="Sequence", when=lambda c, _: c.result.name == "ReversedCollection")
@function("makeIterator()", on="Sequence", when=lambda c, sequence: c.result is sequence.type)
def same_leaves(c: Context, sequence: Value) -> Value:
    return sequence


random_access(
    "EnumeratedSequence",
    size=_base_size,
    at=lambda c, x, i: (i, at(c, x["base"], i)),
    when=_base_sized,
)
random_access(
    "ReversedCollection",
    size=_base_size,
    at=lambda c, x, i: at(c, x["base"], _base_size(c, x) - 1 - i),
    when=_base_sized,
)
random_access(
    "LazySequence", size=_base_size, at=lambda c, x, i: at(c, x["base"], i), when=_base_sized
)


@representation("EnumeratedSequence.Iterator")
def counting_iterator(types: Types, base: Type) -> Mapping[str, Type]:
    return {"base": base.member("Iterator"), "count": types.int}


@function("makeIterator()", on="EnumeratedSequence")
def iterate_enumerated(c: Context, sequence: Value) -> tuple[Value, int]:
    return _iterator(c, sequence["base"]), 0


@function("next()", on="EnumeratedSequence.Iterator")
def next_enumerated(c: Context, iterator: Place) -> Value:
    x, count = _next(c, iterator["base"]), c(iterator["count"].load())
    iterator["count"].assign(count + 1)
    return some(c, count, x)


@representation("Zip2Sequence")
def pair(types: Types, first: Type, second: Type) -> Mapping[str, Type]:
    return {"first": first, "second": second}


@representation("Zip2Sequence.Iterator")
def pair_of_iterators(types: Types, first: Type, second: Type) -> Mapping[str, Type]:
    return pair(types, first.member("Iterator"), second.member("Iterator"))


@function("zip(_:_:)", "repeatElement(_:count:)")
def paired(c: Context, first: Value, second: Value) -> tuple[Value, Value]:
    if c.result.name == "Repeated":
        c.b.check(c(second) >= 0, "Repetition count should be non-negative")
    return first, second


random_access(
    "Zip2Sequence",
    size=lambda c, x: size(c, x["first"]).apply(arith.MinSIOp, size(c, x["second"])),
    at=lambda c, x, i: [at(c, side, i) for side in x],
    when=_all_sized,
)


@function("makeIterator()", on="Zip2Sequence")
def iterate_pairs(c: Context, sequence: Value) -> list[Value]:
    return [_iterator(c, side) for side in sequence]


@function("next()", on="Zip2Sequence.Iterator")
def next_pair(c: Context, iterator: Place) -> Value:
    return some(c, _next(c, iterator["first"]), _next(c, iterator["second"]))


@representation("Repeated")
def repeated(types: Types, element: Type) -> Mapping[str, Type]:
    return {"repeatedValue": element, "count": types.int}


random_access("Repeated", size=lambda c, x: c(x["count"]), at=lambda c, x, i: x["repeatedValue"])


@representation("PartialRangeFrom.Iterator")
def open_range_iterator(types: Types, bound: Type) -> Mapping[str, Type]:
    return {"current": bound}


function("makeIterator()", on="PartialRangeFrom")(same_leaves)


@function(
    "next()", on="PartialRangeFrom.Iterator", when=lambda c, _: is_integer(c.result.arguments[0])
)
def next_in_open_range(c: Context, iterator: Place) -> Value:
    current = iterator["current"].load()
    iterator.assign(
        c.method(current.type, "AdditiveArithmetic.+", current, c.b.make(current.type, 1))
    )
    return some(c, current)


@representation("PrefixSequence", "DropFirstSequence")
def limited(types: Types, base: Type) -> Mapping[str, Type]:
    return {"base": base, "limit": types.int}


representation("PrefixSequence.Iterator")(counting_iterator)


@function(
    "prefix(_:)",
    "dropFirst(_:)",
    on="Sequence",
    when=lambda c, *_: c.result.name in ("PrefixSequence", "DropFirstSequence"),
)
def limit(c: Context, amount: Value, sequence: Value) -> tuple[Value, Expr]:
    c.b.check(c(amount) >= 0, "Can't take a negative number of elements of a sequence")
    if sequence.type is not c.result:
        return sequence, c(amount)
    combine = arith.MinSIOp if c.result.name == "PrefixSequence" else arith.AddiOp
    return sequence["base"], c(amount).apply(combine, sequence["limit"].ssa)


@function("makeIterator()", on="PrefixSequence")
def iterate_prefix(c: Context, sequence: Value) -> tuple[Value, Value]:
    return _iterator(c, sequence["base"]), sequence["limit"]


@function("next()", on="PrefixSequence.Iterator")
def next_in_prefix(c: Context, iterator: Place) -> Value:
    with c.when((count := c(iterator["count"].load())).eq(0)):
        c.returns(none(c))
    iterator["count"].assign(count - 1)
    return some(c, _next(c, iterator["base"]))


@function("makeIterator()", on="DropFirstSequence")
def iterate_rest(c: Context, sequence: Value) -> Value:
    iterator = c.variable(c.result, _iterator(c, sequence["base"]))
    for _ in c.count(0, sequence["limit"]):
        c.next(iterator, c.result.member("Element"), c.leave)
    return iterator.load()


@representation("FlattenSequence")
def flattened(types: Types, base: Type) -> Mapping[str, Type]:
    """The elements are gathered at once."""
    return {"base": types.named("Array", base.member("Element").member("Element"))}


@function("joined()", on="Sequence", when=lambda c, _: c.result.name == "FlattenSequence")
def joined(c: Context, sequences: Value) -> Value:
    array = empty_array(c, c.result.fields[0].type)
    for sequence in elements(c, sequences):
        for x in elements(c, sequence):
            buffers.append(c, array, x)
    return array.load()


random_access("FlattenSequence", size=_base_size, at=lambda c, x, i: at(c, x["base"], i))


def _with_closure(types: Types, base: Type, element: Type, result: Type) -> Mapping[str, Type]:
    formal = FormalFunctionType((Slot(element.swift),), result.swift)
    return {"base": base, "closure": types.of(types.context.lower(formal, opaque=True))}


@representation("LazyMapSequence")
def lazy_map(types: Types, base: Type, result: Type) -> Mapping[str, Type]:
    return _with_closure(types, base, base.member("Element"), result)


@representation("LazyMapSequence.Iterator")
def lazy_map_iterator(types: Types, base: Type, result: Type) -> Mapping[str, Type]:
    return lazy_map(types, base.member("Iterator"), result)


@representation("LazyFilterSequence")
def lazy_filter(types: Types, base: Type) -> Mapping[str, Type]:
    return lazy_map(types, base, types.bool)


@representation("LazyFilterSequence.Iterator")
def lazy_filter_iterator(types: Types, base: Type) -> Mapping[str, Type]:
    return lazy_filter(types, base.member("Iterator"))


@function(
    "map(_:)",
    "filter(_:)",
    on="Sequence",
    when=lambda c, _, sequence: (
        c.result.name.startswith("Lazy") and c.result.arguments[0].leaves == sequence.type.leaves
    ),
)
def defer(c: Context, closure: Value, sequence: Value) -> tuple[Value, Value]:
    return sequence, closure


random_access(
    "LazyMapSequence",
    size=_base_size,
    at=lambda c, x, i: c.apply(x["closure"], at(c, x["base"], i)),
    when=_base_sized,
)


@function("makeIterator()", on=("LazySequence", "LazyMapSequence", "LazyFilterSequence"))
def iterate_lazily(c: Context, sequence: Value) -> tuple[Value, ...]:
    base, *closure = sequence
    return _iterator(c, base), *closure


@function("next()", on="LazyMapSequence.Iterator")
def next_mapped(c: Context, iterator: Place) -> Value:
    return some(c, c.apply(iterator["closure"].load(), _next(c, iterator["base"])))


@function("next()", on="LazyFilterSequence.Iterator")
def next_passing(c: Context, iterator: Place) -> None:
    with c.loop():
        x = _next(c, iterator["base"])
        with c.when(c.apply(iterator["closure"].load(), x)):
            c.returns(some(c, x))
