"""`split`, and `KeyValuePairs`: two more ways to hold the elements of an array."""

from collections.abc import Callable, Mapping

from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.basics.operators import equal
from silad.lowering.swift_library.collections.indexed import (
    Indexed,
    array_view,
    collect,
    growing,
    view_of,
)

_SPLITS = (
    "split(maxSplits:omittingEmptySubsequences:whereSeparator:)",
    "split(separator:maxSplits:omittingEmptySubsequences:)",
)
_OWNERS = ("Sequence", "Collection")

define(f"{_SPLITS[0]}.default0", f"{_SPLITS[1]}.default1", on=_OWNERS, body=lambda c: 2**63 - 1)
define(f"{_SPLITS[0]}.default1", f"{_SPLITS[1]}.default2", on=_OWNERS, body=lambda c: True)


def _split(
    c: Context,
    sequence: Value,
    most: Value,
    omits_empty: Value,
    separates: Callable[[Value], Number],
) -> Value:
    if sequence.type.name == "ArraySlice":
        base, first, end = sequence
    else:
        base = collect(c, sequence)
        first, end = c.b.i64(0), buffers.length(c, base)
    c.b.check(c(most) >= 0, "Must take zero or more splits")
    type = c.result.arguments[0]
    parts, start = growing(c, type), c.variable(c.types.int, first)

    def add(stop: Number) -> None:
        with c.unless(c(omits_empty) & c(start.load()).eq(c(stop))):
            buffers.append(c, parts, c.b.make(type, base, start.load(), stop))

    for i in c.count(first, end):
        c.leave_unless(buffers.length(c, parts.load()) < c(most))
        with c.when(separates(buffers.element(c, base, i).load())):
            add(i)
            start.assign(i + 1)
    add(end)
    return parts.load()


def _gives_slices(c: Context, *items: Value) -> bool:
    return c.result.arguments[0].name == "ArraySlice"


def _at_element(c: Context, separator: Value, *rest: Value) -> bool:
    return _gives_slices(c) and separator.type is c.result.arguments[0].arguments[0]


@function(_SPLITS[0], on="Sequence", when=_gives_slices)
def split_where(c: Context, most: Value, omits_empty: Value, test: Value, sequence: Value) -> Value:
    return _split(c, sequence, most, omits_empty, lambda x: c.apply(test, x))


@function(
    _SPLITS[1],
    on="Sequence",
    when=_at_element,
)
def split_at(
    c: Context, separator: Value, most: Value, omits_empty: Value, sequence: Value
) -> Value:
    return _split(c, sequence, most, omits_empty, lambda x: equal(c, x, separator))


@representation("KeyValuePairs")
def pairs(types: Types, key: Type, value: Type) -> Mapping[str, Type]:
    return {
        "pairs": types.named("Array", types.named("KeyValuePairs", key, value).member("Element"))
    }


define("init(dictionaryLiteral:)", on=("KeyValuePairs",), body=lambda c, pairs: pairs)


@view_of("KeyValuePairs")
def pairs_view(c: Context, pairs: Value) -> Indexed:
    return array_view(c, pairs["pairs"])
