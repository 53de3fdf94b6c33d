"""`split`, which gives slices of one array."""

from collections.abc import Callable

from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.numbers import INT_MAX, define
from silad.lowering.swift_library.basics.operators import equal
from silad.lowering.swift_library.collections.indexed import (
    collect,
    growing,
)

_SPLIT_WHERE = "split(maxSplits:omittingEmptySubsequences:whereSeparator:)"
_SPLIT_AT = "split(separator:maxSplits:omittingEmptySubsequences:)"
_OWNERS = ("Sequence", "Collection")

# By default there is no limit to the splits, and empty parts are left out.
define(f"{_SPLIT_WHERE}.default0", f"{_SPLIT_AT}.default1", on=_OWNERS, body=lambda c: INT_MAX)
define(f"{_SPLIT_WHERE}.default1", f"{_SPLIT_AT}.default2", on=_OWNERS, body=lambda c: True)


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


@function(_SPLIT_WHERE, on="Sequence", when=_gives_slices)
def split_where(c: Context, most: Value, omits_empty: Value, test: Value, sequence: Value) -> Value:
    return _split(c, sequence, most, omits_empty, lambda x: c.apply(test, x))


@function(
    _SPLIT_AT,
    on="Sequence",
    when=_at_element,
)
def split_at(
    c: Context, separator: Value, most: Value, omits_empty: Value, sequence: Value
) -> Value:
    return _split(c, sequence, most, omits_empty, lambda x: equal(c, x, separator))
