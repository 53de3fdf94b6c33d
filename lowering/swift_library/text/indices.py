"""
Strings, substrings and their views as collections. An index counts bytes of the whole string.

These are the requirements of the protocols, from which the library's own code makes the rest.
"""

from collections.abc import Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import i8, i32

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Item, Lend
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.collections.indexed import Indexed, view_of
from silad.lowering.swift_library.collections.walks import WALKS, Walk
from silad.lowering.swift_library.text.characters import is_boundary
from silad.lowering.swift_library.text.scalars import each_scalar, is_continuation, scalar_at
from silad.lowering.swift_library.text.strings import (
    STRINGS,
    as_string,
    byte,
    part_of_string,
    span,
    substring,
)

BYTES = ("String.UTF8View", "Substring.UTF8View")
_SCALARS = ("String.UnicodeScalarView", "Substring.UnicodeScalarView")
_ALL = (*STRINGS, *BYTES, *_SCALARS)
_OUT_OF_BOUNDS = "String index is out of bounds"

representation(*BYTES, *_SCALARS, "String.UTF16View")(part_of_string)


class _Units(Walk):
    """Goes by characters, scalars or bytes, as the type says."""

    def _index(self, position: Expr) -> Value:
        return self.c.b.make(self.c.types.int, position)

    def start(self) -> Value:
        return self._index(span(self.c, self.collection).start)

    def end(self) -> Value:
        return self._index(span(self.c, self.collection).end)

    def _begins_unit(self, text: Value, position: Expr) -> Expr:
        if self.collection.type.name in STRINGS:
            return is_boundary(self.c, text, position)
        return ~is_continuation(byte(self.c, text, position))

    def _next(self, index: Value, direction: int) -> Value:
        c, (text, start, end) = self.c, span(self.c, self.collection)
        if self.collection.type.name in BYTES:
            return self._index(c(index) + direction)
        found = c.variable(c.types.int, index)
        with c.loop():
            found.assign(position := c(found.load()) + direction)
            c.leave_unless((position > start) & (position < end))
            c.leave_unless(~self._begins_unit(text, position))
        return found.load()

    def after(self, index: Value) -> Value:
        return self._next(index, 1)

    def before(self, index: Value) -> Value:
        return self._next(index, -1)

    def at(self, index: Value) -> Value:
        c, type, text = self.c, self.collection.type, span(self.c, self.collection).text
        if type.name in STRINGS:
            unit = substring(c, text, c(index), c(self.after(index)) - c(index))
        elif type.name in BYTES:
            unit = c(rt.LoadOp(text.ssa, index.ssa, i8))
        else:
            unit = c(arith.TruncIOp(scalar_at(c, text, c(index)).value, i32))
        return c.b.make(type.member("Element"), unit)


WALKS.update(dict.fromkeys((*STRINGS, *_SCALARS), _Units))


@view_of(*BYTES)
def bytes_view(c: Context, view: Value) -> Indexed:
    units, (_, start, end) = _Units(c, view), span(c, view)
    return Indexed(end - start, lambda offset: units.at(c.b.make(c.types.int, start + offset)))


@function("utf8", "unicodeScalars", on=(*STRINGS, "Character"))
@function("utf16", on="String")
def view(c: Context, text: Value) -> object:
    return tuple(span(c, text))


@function("count", on="String.UTF16View")
def count_of_halves(c: Context, view: Value) -> Value:
    total = c.variable(c.types.int, 0)
    for _, scalar in each_scalar(c, as_string(c, view)):
        total.assign(c(total.load()) + (scalar > 0xFFFF).select(2, scalar.like(1)))
    return total.load()


define("==(_:_:)", on="String.Index", body=lambda c, x, y: c(x).eq(y.ssa))
define("<(_:_:)", on="String.Index", body=lambda c, x, y: c(x) < c(y))
define("startIndex", on=_ALL, body=lambda c, text: span(c, text).start)
define("endIndex", on=_ALL, body=lambda c, text: span(c, text).end)
define("base", on="Substring", body=lambda c, part: part["base"])


def _checked(c: Context, index: Value, text: Value, allows_end: bool = False) -> Value:
    """Swift rounds an index that lies inside a scalar down to the scalar's start."""
    string, start, end = span(c, text)
    is_inside = c(index) <= end if allows_end else c(index) < end
    c.b.check((c(index) >= start) & is_inside, _OUT_OF_BOUNDS)
    position = c.variable(c.types.int, index)
    if text.type.name not in BYTES:
        with c.loop():
            c.leave_unless((c(position.load()) > start) & (c(position.load()) < end))
            c.leave_unless(is_continuation(byte(c, string, position.load())))
            position.assign(c(position.load()) - 1)
    return position.load()


@function("index(after:)", on=_ALL, witness="Collection")
def after(c: Context, index: Value, text: Value) -> Value:
    return _Units(c, text).after(_checked(c, index, text))


@function("index(before:)", on=_ALL, witness="BidirectionalCollection")
def before(c: Context, index: Value, text: Value) -> Value:
    index = _checked(c, index, text, allows_end=True)
    c.b.check(c(index) > span(c, text).start, _OUT_OF_BOUNDS)
    return _Units(c, text).before(index)


@function("formIndex(after:)", on=_ALL, witness="Collection")
def step_on(c: Context, index: Place, text: Value) -> None:
    index.assign(after(c, index.load(), text))


@function("formIndex(before:)", on=_ALL, witness="BidirectionalCollection")
def step_back(c: Context, index: Place, text: Value) -> None:
    index.assign(before(c, index.load(), text))


def _stepped(c: Context, index: Value, steps: Value, text: Value, limit: Value | None) -> Value:
    """Returns nil from the function if the limit is in the way."""
    position = c.variable(c.types.int, _checked(c, index, text, allows_end=True))
    for count, step in ((c(steps), after), (-c(steps), before)):
        for _ in c.count(0, count):
            if limit is not None:
                with c.when(c(position.load()).eq(limit.ssa)):
                    c.returns(c.b.case(c.result, "none"))
            position.assign(step(c, position.load(), text))
    return position.load()


@function("index(_:offsetBy:)", on=_ALL)
def offset_by(c: Context, index: Value, steps: Value, text: Value) -> Value:
    return _stepped(c, index, steps, text, None)


@function("index(_:offsetBy:limitedBy:)", on=_ALL)
def offset_within(c: Context, index: Value, steps: Value, limit: Value, text: Value) -> Value:
    return c.b.case(c.result, "some", _stepped(c, index, steps, text, limit))


@function("distance(from:to:)", on=_ALL)
def distance(c: Context, start: Value, end: Value, text: Value) -> Expr:
    first, last = (c(_checked(c, index, text, allows_end=True)) for index in (start, end))
    position = c.variable(c.types.int, first.apply(arith.MinSIOp, last))
    steps = c.variable(c.types.int, 0)
    with c.loop():
        c.leave_unless(c(position.load()) < first.apply(arith.MaxSIOp, last))
        position.assign(_Units(c, text).after(position.load()))
        steps.assign(c(steps.load()) + 1)
    return (first <= last).select(steps.load().ssa, -c(steps.load()))


def _by_index(c: Context, index: Value, text: Item) -> bool:
    return index.type.name == "String.Index"


@function("subscript(_:)", on=_ALL, when=_by_index)
def element(c: Context, index: Value, text: Value) -> Value:
    return _Units(c, text).at(_checked(c, index, text))


def is_range(c: Context, range: Value, *rest: Item) -> bool:
    return range.type.name.startswith(("Range", "ClosedRange", "PartialRange"))


def bounds(c: Context, range: Value, text: Value) -> tuple[Expr, Expr]:
    """Where a range of any kind starts and stops."""
    _, start, stop = span(c, text)
    given = {field.name: range[field.name] for field in range.type.fields}
    if "lowerBound" in given:
        start = c(_checked(c, given["lowerBound"], text, allows_end=True))
    if range.type.name in ("ClosedRange", "PartialRangeThrough"):
        stop = c(after(c, given["upperBound"], text))
    elif "upperBound" in given:
        stop = c(_checked(c, given["upperBound"], text, allows_end=True))
    return start, stop


@function("subscript(_:)", on=_ALL, when=is_range)
def part(c: Context, range: Value, text: Value) -> Value:
    type = text.type.member("SubSequence")
    return c.b.make(type, span(c, text).text, *bounds(c, range, text))


@function("subscript(_:).read", on=_ALL)
def read(c: Context, where: Value, text: Value) -> Lend:
    return Lend((part if is_range(c, where) else element)(c, where, text))


@representation("String.Iterator", "String.UnicodeScalarView.Iterator")
def iterator(types: Types) -> Mapping[str, Type]:
    """As an `IndexingIterator`, over the part that is the whole."""
    return {"elements": types.named("Substring"), "position": types.int, "end": types.int}


@function("makeIterator()", on=(*STRINGS, *_SCALARS))
def iterate(c: Context, text: Value) -> object:
    whole = span(c, text)
    return tuple(whole), whole.start, whole.end


def _next_unit(c: Context, iterator: Place, type: Type) -> Value:
    elements, position, end = iterator.load()
    with c.when(c(position) >= c(end)):
        c.returns(c.b.case(c.result, "none"))
    units = _Units(c, elements.as_type(type))
    iterator["position"].assign(units.after(position))
    return c.b.case(c.result, "some", units.at(position))


def _goes_through_text(c: Context, iterator: Place) -> bool:
    return iterator.type.arguments[0].name in ("Substring", *_SCALARS)


@function("next()", on="String.Iterator")
def next_character(c: Context, iterator: Place) -> Value:
    return _next_unit(c, iterator, c.types.named("Substring"))


@function("next()", on="String.UnicodeScalarView.Iterator")
def next_scalar(c: Context, iterator: Place) -> Value:
    return _next_unit(c, iterator, c.types.named("String").member("UnicodeScalarView"))


@function("next()", on="IndexingIterator", when=_goes_through_text)
def next_in_part(c: Context, iterator: Place) -> Value:
    return _next_unit(c, iterator, iterator.type.arguments[0])
