"""Splitting, trimming and replacing, as Foundation and `_StringProcessing` do them."""

from collections.abc import Callable, Iterator

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import INT_MAX, define
from silad.lowering.swift_library.collections.indexed import growing
from silad.lowering.swift_library.collections.walks import walk
from silad.lowering.swift_library.text.characters import UNCLEAR_TEXT, is_boundary, joins_back
from silad.lowering.swift_library.text.comparison import (
    Cut,
    each_occurrence,
    equal,
    foundation_may_cut,
)
from silad.lowering.swift_library.text.properties import is_member
from silad.lowering.swift_library.text.scalars import each_scalar, encoded_size, joining, scalar_at
from silad.lowering.swift_library.text.strings import (
    STRINGS,
    append,
    as_string,
    between,
    byte,
    is_any_text,
    literal,
    out_of_line,
    rest_from,
    span,
    string_type,
)

_Gaps = Iterator[tuple[Expr, Expr]]
"""Where each separator starts and stops."""

_REPLACING = "replacingOccurrences(of:with:options:range:)"
_RANGE_OF = "range(of:options:range:locale:)"
_SPLIT = "split(separator:maxSplits:omittingEmptySubsequences:)"


@representation("String.CompareOptions")
def no_options(types: Types) -> tuple[str, ...]:
    """Only the default can be made."""
    return ()


define(f"{_REPLACING}.default2", f"{_RANGE_OF}.default1", on="StringProtocol", body=lambda c: ())
define(
    "replacing(_:with:maxReplacements:).default2",
    "replace(_:with:maxReplacements:).default2",
    on="RangeReplaceableCollection",
    body=lambda c: INT_MAX,
)


def _pieces(c: Context, text: Value, gaps: _Gaps) -> Value:
    """What is left between the gaps."""
    pieces, start = growing(c, text.type), c.variable(c.types.int, 0)
    for first, stop in gaps:
        buffers.append(c, pieces, between(c, text, c(start.load()), first))
        start.assign(stop)
    buffers.append(c, pieces, rest_from(c, text, c(start.load())))
    return pieces.load()


def _cut_at_text(c: Context, separator: Value, text: Value) -> Value:
    return _pieces(c, text, each_occurrence(c, separator, text, is_boundary))


def _cut_at_set(c: Context, set: Value, text: Value) -> Value:
    def gaps() -> _Gaps:
        for position, scalar in each_scalar(c, text):
            with c.when(is_member(c, scalar, set)):
                yield position, position + encoded_size(scalar)

    return _pieces(c, text, gaps())


@function("components(separatedBy:)", on=STRINGS)
def components(c: Context, separator: Value, text: Value) -> Value:
    type, text = c.types.named("Array", string_type(c)), as_string(c, text)
    if separator.type.name == "CharacterSet":
        return out_of_line(c, _cut_at_set, separator, text, result=type)
    return out_of_line(c, _cut_at_text, as_string(c, separator), text, result=type)


def _split(c: Context, text: Value, most: Value, omits_empty: Value, gaps: _Gaps) -> Value:
    """As in Swift, the search for gaps ends with the last that may be used."""
    c.b.check(c(most) >= 0, "Must take zero or more splits")
    (base, origin, end), type = span(c, text), c.result.arguments[0]
    parts, start = growing(c, type), c.variable(c.types.int, origin)

    def add(stop: Expr) -> None:
        with c.unless(c(omits_empty) & stop.eq(start.load().ssa)):
            buffers.append(c, parts, c.b.make(type, base, start.load(), stop))

    with c.when(c(most) > 0):
        for first, stop in gaps:
            add(first)
            start.assign(stop)
            c.leave_unless(length(c, parts.load()) < c(most))
    add(end)
    return parts.load()


def _characters_where(c: Context, text: Value, separates: Callable[[Value], Number]) -> _Gaps:
    characters = walk(c, text)
    following = c.variable(c.types.int, characters.start())
    with c.loop():
        c.leave_unless(c(index := following.load()) < c(characters.end()))
        following.assign(stop := characters.after(index))
        character = between(c, span(c, text).text, c(index), c(stop))
        with c.when(separates(character.as_type(c.types.named("Character")))):
            yield c(index), c(stop)


def _at_text(c: Context, separator: Value, *rest: Value) -> bool:
    return is_any_text(separator.type)


@function(_SPLIT, on=STRINGS, when=_at_text)
def split(c: Context, separator: Value, most: Value, omits_empty: Value, text: Value) -> Value:
    if separator.type.name == "Character":
        gaps = _characters_where(c, text, lambda character: equal(c, character, separator))
    else:
        gaps = each_occurrence(c, separator, text, is_boundary, matches_nothing=True)
    return _split(c, text, most, omits_empty, gaps)


@function("split(maxSplits:omittingEmptySubsequences:whereSeparator:)", on=STRINGS)
def split_where(c: Context, most: Value, omits_empty: Value, test: Value, text: Value) -> Value:
    gaps = _characters_where(c, text, lambda character: c.apply(test, character))
    return _split(c, text, most, omits_empty, gaps)


def _trimmed(c: Context, set: Value, text: Value) -> Value:
    start, stop = c.variable(c.types.int, -1), c.variable(c.types.int, 0)
    for position, scalar in each_scalar(c, text):
        with c.unless(is_member(c, scalar, set)):
            start.assign((c(start.load()) < 0).select(position, start.load().ssa))
            stop.assign(position + encoded_size(scalar))
        # Foundation goes backwards by UTF-16 units, and mistakes a pair of them.
        is_last = length(c, text).eq(position + encoded_size(scalar))
        with c.when(is_last & (scalar > 0xFFFF)):
            c.b.check(~is_member(c, scalar, set), "This text cannot be trimmed")
    with c.when(c(start.load()) < 0):
        c.returns(literal(c, ""))
    return between(c, text, c(start.load()), c(stop.load()))


@function("trimmingCharacters(in:)", on=STRINGS)
def trimmed(c: Context, set: Value, text: Value) -> Value:
    return out_of_line(c, _trimmed, set, as_string(c, text), result=c.result)


def _replacer(may_cut: Cut, matches_nothing: bool) -> Callable[..., Value]:
    def replaced(c: Context, old: Value, new: Value, most: Value, text: Value) -> Value:
        result, start = c.variable(text.type, literal(c, "")), c.variable(c.types.int, 0)
        left = c.variable(c.types.int, most)
        for first, stop in each_occurrence(c, old, text, may_cut, matches_nothing):
            with c.when(c(left.load()) > 0):
                append(c, result, between(c, text, c(start.load()), first), new)
                start.assign(stop)
                left.assign(c(left.load()) - 1)
        append(c, result, rest_from(c, text, c(start.load())))
        return result.load()

    return replaced


def _may_cut_search(c: Context, text: Value, position: Expr) -> Expr:
    """A search by Foundation may join a mark to a line feed, which no character does."""
    with c.when((position > 0) & (position < length(c, text))):
        with c.when((byte(c, text, position - 1) < 0x20) & (byte(c, text, position) >= 0x80)):
            c.b.check(~joins_back(joining(c, scalar_at(c, text, position))), UNCLEAR_TEXT)
    return foundation_may_cut(c, text, position)


_by_foundation = _replacer(_may_cut_search, matches_nothing=False)
_by_characters = _replacer(is_boundary, matches_nothing=True)


def _require_whole(c: Context, range: Value) -> None:
    c.b.check(c.is_case(range, "none"), "A search within a range is not supported")


@function(_REPLACING, on=STRINGS)
def replacing_occurrences(
    c: Context, old: Value, new: Value, options: Value, range: Value, text: Value
) -> Value:
    _require_whole(c, range)
    old, new, text = (as_string(c, x) for x in (old, new, text))
    most = c.b.make(c.types.int, INT_MAX)
    return out_of_line(c, _by_foundation, old, new, most, text, result=c.result)


def _by_text(c: Context, old: Value, new: Value, *rest: Value) -> bool:
    return is_any_text(old.type) and is_any_text(new.type)


@function("replacing(_:with:maxReplacements:)", on=STRINGS, when=_by_text)
def replacing(c: Context, old: Value, new: Value, most: Value, text: Value) -> object:
    old, new, text = (as_string(c, x) for x in (old, new, text))
    result = out_of_line(c, _by_characters, old, new, most, text, result=text.type)
    return result if c.result is text.type else tuple(span(c, result))


@function("replace(_:with:maxReplacements:)", on="String", when=_by_text)
def replace(c: Context, old: Value, new: Value, most: Value, place: Place) -> None:
    old, new = as_string(c, old), as_string(c, new)
    place.assign(out_of_line(c, _by_characters, old, new, most, place.load(), result=place.type))


@function(_RANGE_OF, on=STRINGS)
def range_of(
    c: Context, part: Value, options: Value, range: Value, locale: Value, text: Value
) -> Value:
    _require_whole(c, range)
    for first, stop in each_occurrence(c, part, text, _may_cut_search):
        c.returns(c.b.case(c.result, "some", first, stop))
    return c.b.case(c.result, "none")


@function("enumerateLines(invoking:)", on=STRINGS)
def each_line(c: Context, body: Value, text: Value) -> None:
    text, start = as_string(c, text), c.variable(c.types.int, 0)
    stops = c.variable(c.types.bool, False)
    for position, scalar in each_scalar(c, text):
        is_separator = scalar.eq(0x85) | scalar.eq(0x2028) | scalar.eq(0x2029)
        with c.when(is_separator | scalar.eq(ord("\n")) | scalar.eq(ord("\r"))):
            # The line feed of CR LF ends no line of its own.
            with c.when(is_boundary(c, text, position)):
                c.apply(body, between(c, text, c(start.load()), position), stops)
            with c.when(stops.load()):
                c.returns()
            start.assign(position + encoded_size(scalar))
    with c.when(c(start.load()) < length(c, text)):
        c.apply(body, rest_from(c, text, c(start.load())), stops)
