"""`String`: an object whose length counts the UTF-8 bytes in its payload."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import StringAttr, UnitAttr, i8, i64

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.literals import text_of
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length, set_length
from silad.passes.analysis.copy_on_write import IN_PLACE

TEXTS = ("String", "Character")
"""A character is a string that holds just one."""

STRINGS = ("String", "Substring")
_PARTS = ("Substring", "UTF8View", "UTF16View", "UnicodeScalarView")


@representation("Character", "DefaultStringInterpolation")
def wrapped_string(types: Types) -> Mapping[str, Type]:
    return {"text": types.named("String")}


@representation("String.Index")
def byte_offset(types: Types) -> str:
    return "i64"


@representation("Substring")
def part_of_string(types: Types) -> Mapping[str, Type]:
    return {"base": types.named("String"), "start": types.int, "end": types.int}


def is_any_text(type: Type) -> bool:
    return type.name in (*TEXTS, "Substring") and not type.is_users


def is_text(type: Type) -> bool:
    return type.name in TEXTS and not type.is_users


def string_type(c: Context) -> Type:
    return c.types.named("String")


def owned(c: Context, op: rt.AllocOp | rt.FormatOp | rt.FormatAsOp | rt.StringOp) -> Value:
    return c.own(Value(string_type(c), (c.b.value(op),)))


def literal(c: Context, text: str) -> Value:
    return owned(c, rt.StringOp(text))


def known_text(string: Value) -> str | None:
    """The contents of a string that is a literal."""
    op = string.ssa.owner
    return op.text.data if isinstance(op, rt.StringOp) and isinstance(op.text, StringAttr) else None


def byte(c: Context, string: Value, index: Number) -> Expr:
    """As an `Int`."""
    return c(arith.ExtUIOp(c.b.value(rt.LoadOp(string.ssa, c(index).value, i8)), i64))


def _copy(
    c: Context, source: Value, start: Expr, target: Value, at: Expr, count: Expr
) -> rt.CopyOp:
    copy = c.b.insert(rt.CopyOp(source.ssa, start.value, target.ssa, at.value, count.value, i8))
    set_length(c, target, at + count)
    return copy


def substring(c: Context, string: Value, start: Expr, count: Expr) -> Value:
    part = owned(c, rt.AllocOp(count.value))
    _copy(c, string, start, part, c(c.b.i64(0)), count)
    return part


def between(c: Context, string: Value, start: Expr, stop: Expr) -> Value:
    return substring(c, string, start, stop - start)


def rest_from(c: Context, string: Value, start: Expr) -> Value:
    return between(c, string, start, length(c, string))


class Span(NamedTuple):
    text: Value
    start: Expr
    end: Expr


def _is_part(type: Type) -> bool:
    return type.name.endswith(_PARTS) and not type.is_users


def span(c: Context, text: Value) -> Span:
    """The bytes of a string that some text, or a view of it, covers."""
    if _is_part(text.type):
        return Span(text["base"], c(text["start"]), c(text["end"]))
    return Span(text.as_type(string_type(c)), c(c.b.i64(0)), length(c, text))


def as_string(c: Context, text: Value) -> Value:
    """A part of a string is copied."""
    if not _is_part(text.type):
        return text.as_type(string_type(c))
    base, start, end = span(c, text)
    return between(c, base, start, end)


def out_of_line(c: Context, emitter: Callable[..., object], *values: Value, result: Type) -> Value:
    """Text is handled in many places and is seldom hot, so copies would only slow the compiler."""
    if c.b.reachable:
        c.helper_symbol(emitter, [value.type for value in values], result, inline=False)
    return c.helper(emitter, *values, result=result)


def _appended(c: Context, old: Value, tail: Value) -> Value:
    """May reuse `old`, so the caller replaces it with the result."""
    zero, used, added = c(c.b.i64(0)), length(c, old), length(c, tail)
    has_room = used + added <= c(rt.SizeOp(old.ssa))
    is_own = c(rt.IsUniqueOp(old.ssa)) & ~c(rt.SameOp(old.ssa, tail.ssa))
    with c.when(has_room & is_own):
        _copy(c, tail, zero, old, used, added).attributes[IN_PLACE] = UnitAttr()
        c.returns(old)
    new = owned(c, rt.AllocOp((2 * used + added).value))
    _copy(c, old, zero, new, zero, used)
    _copy(c, tail, zero, new, used, added)
    return new


def append(c: Context, place: Place, *tails: Value | str) -> None:
    string = string_type(c)
    text = place.part(string, 0)
    for tail in filter(lambda tail: tail != "", tails):
        with c.scope():
            value = literal(c, tail) if isinstance(tail, str) else as_string(c, tail)
            text.assign(out_of_line(c, _appended, text.load(), value, result=string))


def concatenate(c: Context, *parts: Value | str) -> Value:
    first, *rest = parts
    text = c.variable(string_type(c), literal(c, first) if isinstance(first, str) else first)
    append(c, text, *rest)
    return text.load()


@function(
    "init(_builtinStringLiteral:utf8CodeUnitCount:isASCII:)",
    on=TEXTS,
    witness="_ExpressibleByBuiltinStringLiteral",
)
@function("init(_builtinExtendedGraphemeClusterLiteral:utf8CodeUnitCount:isASCII:)", on=TEXTS)
def from_literal(c: Context, pointer: Value, count: Value, is_ascii: Value) -> Value:
    return literal(c, text_of(pointer))


@function("init(stringLiteral:)", on="String", witness="ExpressibleByStringLiteral")
@function("init(stringInterpolation:)", on="String")
def unchanged(c: Context, text: Value) -> Value:
    return text


@function("init()", on="String", witness="RangeReplaceableCollection")
@function("init(literalCapacity:interpolationCount:)", on="DefaultStringInterpolation")
def empty(c: Context, *capacities: Value) -> Value:
    return literal(c, "")


def _adds_text(c: Context, tail: Value, text: Value | Place) -> bool:
    return is_any_text(tail.type)


@function("append(_:)", "write(_:)", on="String", when=_adds_text)
@function("appendLiteral(_:)", on="DefaultStringInterpolation")
def extend(c: Context, tail: Value, place: Place) -> None:
    append(c, place, tail)


@function("+=(_:_:)", on="String")
def extend_in_place(c: Context, place: Place, tail: Value) -> None:
    append(c, place, from_characters(c, tail))


@function("append(contentsOf:)", on="String")
def extend_by_characters(c: Context, tail: Value, place: Place) -> None:
    extend_in_place(c, place, tail)


def _both_text(c: Context, x: Value, y: Value) -> bool:
    return is_any_text(x.type) and is_any_text(y.type) and is_text(c.result)


@function("+(_:_:)", on="String", when=_both_text)
def join_two(c: Context, x: Value, y: Value) -> Value:
    return concatenate(c, x, y)


@function("reserveCapacity(_:)", on="String")
def reserve(c: Context, capacity: Value, place: Place) -> None:
    """It is only a hint."""


@function("init(repeating:count:)", on="String")
def repeating(c: Context, piece: Value, count: Value) -> Value:
    c.b.check(c(count) >= 0, "Negative count not allowed")
    text = c.variable(string_type(c), literal(c, ""))
    for _ in c.count(0, count):
        append(c, text, piece)
    return text.load()


_SEQUENCES = ("Sequence", "BidirectionalCollection")


def _gives_text(c: Context, *items: Value) -> bool:
    return is_text(c.result)


@function("joined(separator:)", on=_SEQUENCES, when=_gives_text)
def joined(c: Context, separator: Value, pieces: Value) -> Value:
    text = c.variable(string_type(c), literal(c, ""))
    is_later = c.variable(c.types.bool, False)
    for piece in c.each(pieces):
        with c.when(is_later.load()):
            append(c, text, separator)
        is_later.assign(True)
        append(c, text, piece)
    return text.load()


def from_characters(c: Context, characters: Value) -> Value:
    """Any sequence of them as a string."""
    if is_text(characters.type) or _is_part(characters.type):
        return as_string(c, characters)
    return joined(c, literal(c, ""), characters)


function("joined(separator:).default0", on=_SEQUENCES)(empty)


@function("isEmpty", on=STRINGS)
def is_empty(c: Context, text: Value) -> Expr:
    _, start, end = span(c, text)
    return start.eq(end)
