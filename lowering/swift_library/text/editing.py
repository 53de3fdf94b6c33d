"""Changing a string or a substring at its indices."""

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.text.indices import (
    after,
    before,
    bounds,
    element,
    is_range,
    offset_by,
)
from silad.lowering.swift_library.text.strings import (
    STRINGS,
    append,
    as_string,
    between,
    concatenate,
    from_characters,
    literal,
    span,
    substring,
)


def _replace(c: Context, place: Place, start: Expr, stop: Expr, new: Value) -> None:
    """A substring keeps what precedes it, so that its indices stay valid."""
    text, first, end = span(c, place.load())
    head, tail = substring(c, text, start.like(0), start), between(c, text, stop, end)
    changed = concatenate(c, head, from_characters(c, new), tail)
    if place.type.name == "String":
        place.assign(changed)
    else:
        place.assign(changed, first, length(c, changed))


@function("replaceSubrange(_:with:)", on=STRINGS, when=is_range)
def replace(c: Context, range: Value, new: Value, place: Place) -> None:
    _replace(c, place, *bounds(c, range, place.load()), new)


@function("removeSubrange(_:)", on="String", when=is_range)
def remove_range(c: Context, range: Value, place: Place) -> None:
    replace(c, range, literal(c, ""), place)


@function("insert(_:at:)", "insert(contentsOf:at:)", on="String")
def insert(c: Context, new: Value, index: Value, place: Place) -> None:
    range = c.b.make(c.types.named("Range", index.type), index, index)
    replace(c, range, new, place)


@function("remove(at:)", on="String")
def remove(c: Context, index: Value, place: Place) -> Value:
    removed = element(c, index, place.load())
    _replace(c, place, c(index), c(after(c, index, place.load())), literal(c, ""))
    return removed


def _shorten(c: Context, count: Value, place: Place, from_end: bool) -> None:
    """The toolchain has these only as it has specialized them, for its own layout."""
    c.b.check(c(count) >= 0, "Number of elements to remove should be non-negative")
    base, start, end = span(c, place.load())
    edge, steps = (end, -c(count)) if from_end else (start, c(count))
    index, offset = (c.b.make(c.types.int, x) for x in (edge, steps))
    cut = c(offset_by(c, index, offset, place.load()))
    part = c.b.make(c.types.named("Substring"), base, (start, cut) if from_end else (cut, end))
    place.assign(as_string(c, part) if place.type.name == "String" else part)


@function("removeFirst(_:)", on=STRINGS)
def remove_first(c: Context, count: Value, place: Place) -> None:
    _shorten(c, count, place, from_end=False)


@function("removeLast(_:)", on=STRINGS)
def remove_last(c: Context, count: Value, place: Place) -> None:
    _shorten(c, count, place, from_end=True)


@function("_customRemoveLast()", on="Substring")
def pop_last(c: Context, place: Place) -> Value:
    text = place.load()
    last = element(c, before(c, c.b.make(c.types.int, span(c, text).end), text), text)
    remove_last(c, c.b.make(c.types.int, 1), place)
    return c.b.case(c.result, "some", last)


@function("removeAll(keepingCapacity:)", on="String")
def clear(c: Context, keeps_capacity: Value, place: Place) -> None:
    place.assign(literal(c, ""))


@function("removeAll(keepingCapacity:).default0", on="String")
def keeps_no_capacity(c: Context) -> bool:
    return False


@function("init()", on="Substring", witness="RangeReplaceableCollection")
def empty_part(c: Context) -> object:
    return literal(c, ""), 0, 0


@function("init(_:)", on="Substring", witness="RangeReplaceableCollection")
@function("init(stringLiteral:)", on="Substring", witness="ExpressibleByStringLiteral")
def whole(c: Context, characters: Value) -> object:
    return tuple(span(c, from_characters(c, characters)))


@function("init(stringInterpolation:)", on="Substring")
def interpolated(c: Context, text: Value) -> object:
    return tuple(span(c, text))


@function("append(contentsOf:)", on="Substring")
def extend_part(c: Context, tail: Value, place: Place) -> None:
    end = span(c, place.load()).end
    _replace(c, place, end, end, tail)


@function("init(_:)", on="Character", when=lambda c, text: text.type.name == "String")
def only_character(c: Context, text: Value) -> Value:
    c.b.check(length(c, text) > 0, "Can't form a Character from an empty String")
    is_single = length(c, text).eq(after(c, c.b.make(c.types.int, 0), text).ssa)
    c.b.check(is_single, "Can't form a Character from more than one extended grapheme cluster")
    return as_string(c, text)


@function("filter(_:)", on=STRINGS, when=lambda c, _, __: c.result.name == "String")
def kept(c: Context, keeps: Value, text: Value) -> Value:
    result = c.variable(c.result, literal(c, ""))
    for character in c.each(text):
        with c.when(c.apply(keeps, character)):
            append(c, result, character)
    return result.load()
