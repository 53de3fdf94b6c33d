"""Comparing and searching text, which Swift does by characters and by canonical equivalence."""

import unicodedata
from collections.abc import Callable, Iterator

from xdsl.dialects import arith

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.literals import text_of
from silad.lowering.swift_base.model.types import Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import element, length
from silad.lowering.swift_library.text.characters import UNCLEAR_TEXT, is_boundary, joins_back
from silad.lowering.swift_library.text.scalars import joining, normalized, scalar_at
from silad.lowering.swift_library.text.strings import (
    STRINGS,
    TEXTS,
    as_string,
    byte,
    is_any_text,
    out_of_line,
    span,
)

Cut = Callable[[Context, Value, Expr], Expr]

_FNV_BASIS, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3


def _byte_difference(c: Context, x: Value, y: Value) -> Expr:
    for i in c.count(0, length(c, x).apply(arith.MinSIOp, length(c, y))):
        with c.when((gap := byte(c, x, i) - byte(c, y, i)).ne(0)):
            c.returns(gap)
    return length(c, x) - length(c, y)


def _difference(c: Context, x: Value, y: Value) -> Value:
    """Has the sign of `x - y`."""
    with c.when(c(c.helper(_byte_difference, x, y, result=c.result)).eq(0)):
        c.returns(0)
    return c.helper(_byte_difference, normalized(c, x), normalized(c, y), result=c.result)


def _compare(c: Context, x: Value, y: Value) -> Expr:
    return c(out_of_line(c, _difference, as_string(c, x), as_string(c, y), result=c.types.int))


@function("==(_:_:)", "~=(_:_:)", on=(*TEXTS, "Substring"))
def equal(c: Context, x: Value, y: Value) -> Expr:
    return _compare(c, x, y).eq(0)


@function("<(_:_:)", on=(*TEXTS, "Substring"))
def less(c: Context, x: Value, y: Value) -> Expr:
    return _compare(c, x, y) < 0


@function("!=(_:_:)", on="StringProtocol")
def unequal(c: Context, x: Value, y: Value) -> Expr:
    return _compare(c, x, y).ne(0)


def _matches_bytes(c: Context, part: Value, string: Value, position: Value) -> bool:
    with c.when((c(position) < 0) | (c(position) + length(c, part) > length(c, string))):
        c.returns(False)
    for i in c.count(0, length(c, part)):
        with c.when(byte(c, part, i).ne(byte(c, string, c(position) + i))):
            c.returns(False)
    return True


def _occurs(
    c: Context, part: Value, string: Value, start: Expr, may_cut: Cut = is_boundary
) -> Value:
    """Both are in normal form."""
    at = c.b.make(c.types.int, start)
    return c.choose(
        c.helper(_matches_bytes, part, string, at, result=c.types.bool),
        c.types.bool,
        lambda: may_cut(c, string, start) & may_cut(c, string, start + length(c, part)),
        lambda: False,
    )


def foundation_may_cut(c: Context, string: Value, position: Expr) -> Expr:
    """Foundation has rules of its own. They part CR from LF, and no letter from its accent."""

    def within_character() -> Expr:
        following = scalar_at(c, string, position)
        is_accent = (following >= 0x300) & (following < 0x370)
        c.b.check(following.eq(ord("\n")) | is_accent, UNCLEAR_TEXT)
        return ~is_accent

    return c(
        c.choose(is_boundary(c, string, position), c.types.bool, lambda: True, within_character)
    )


def _is_normal(c: Context, text: Value) -> Expr:
    string = as_string(c, text)
    return c(c.helper(_byte_difference, string, normalized(c, string), result=c.types.int)).eq(0)


def _is_found_by_bytes(c: Context, part: Value, text: Value) -> bool:
    """Whether all that is equal to `part` within `text` has its very bytes."""
    for position in c.count(0, length(c, part)):
        # These are the only characters of ASCII that another scalar stands for.
        unit = byte(c, part, position)
        with c.when((unit >= 0x80) | unit.eq(ord("K")) | unit.eq(ord(";")) | unit.eq(ord("`"))):
            c.returns(_is_normal(c, part) & _is_normal(c, text))
    return True


def each_occurrence(
    c: Context, part: Value, text: Value, may_cut: Cut, matches_nothing: bool = False
) -> Iterator[tuple[Expr, Expr]]:
    """The indices of `text` around each. With `matches_nothing`, an empty part is everywhere."""
    part, (base, origin, end) = as_string(c, part), span(c, text)
    is_plain = out_of_line(c, _is_found_by_bytes, part, text, result=c.types.bool)
    c.b.check(c(is_plain), "Text that is not in normal form cannot be searched for this")
    size, following = length(c, part), c.variable(c.types.int, origin)
    last = end - size
    with c.loop():
        start = c(following.load())
        c.leave_unless(start <= last if matches_nothing else (start <= last) & (size > 0))
        following.assign(start + 1)
        with c.when(_occurs(c, part, base, start, may_cut)):
            following.assign(start + size.apply(arith.MaxSIOp, 1))
            yield start, start + size


def _of_text(c: Context, part: Value, string: Value) -> bool:
    return is_any_text(part.type)


@function("hasPrefix(_:)", on=STRINGS)
def has_prefix(c: Context, prefix: Value, string: Value) -> Value:
    return _occurs(c, normalized(c, prefix), normalized(c, string), c(c.b.i64(0)))


@function("hasSuffix(_:)", on=STRINGS)
def has_suffix(c: Context, suffix: Value, string: Value) -> Value:
    suffix, string = normalized(c, suffix), normalized(c, string)
    return _occurs(c, suffix, string, length(c, string) - length(c, suffix))


@function("contains(_:)", on=STRINGS, when=_of_text)
def contains(c: Context, part: Value, string: Value) -> bool:
    may_cut = foundation_may_cut if part.type.name in STRINGS else is_boundary
    part, string = normalized(c, part), normalized(c, string)
    with c.when(length(c, part).eq(0)):
        c.returns(False)
    if may_cut is foundation_may_cut:
        c.b.check(~joins_back(joining(c, scalar_at(c, part, c(c.b.i64(0))))), UNCLEAR_TEXT)
    for start in c.count(0, length(c, string)):
        with c.when(_occurs(c, part, string, start, may_cut)):
            c.returns(True)
    return False


def _hash(c: Context, string: Value) -> Value:
    state, string = c.variable(c.types.int, _FNV_BASIS), normalized(c, string)
    for i in c.count(0, length(c, string)):
        state.assign((c(state.load()) ^ byte(c, string, i)) * _FNV_PRIME)
    return state.load()


def text_hash(c: Context, string: Value) -> Expr:
    return c(out_of_line(c, _hash, as_string(c, string), result=c.types.int))


@representation("StaticString")
def fingerprint(types: Types) -> str:
    """SIL never destroys one, so it holds no object: only the hash of its text."""
    return "i64"


@function("init(_builtinStringLiteral:utf8CodeUnitCount:isASCII:)", on="StaticString")
def static_literal(c: Context, pointer: Value, count: Value, is_ascii: Value) -> int:
    return literal_hash(text_of(pointer))


def literal_hash(text: str) -> int:
    state = _FNV_BASIS
    for unit in unicodedata.normalize("NFC", text).encode():
        state = (state ^ unit) * _FNV_PRIME % 2**64
    return state


@function("_findStringSwitchCase(cases:string:)")
def find_case(c: Context, cases: Value, string: Value) -> int:
    """The initializer of an enum from its raw value."""
    wanted = text_hash(c, string)
    for i in c.count(0, length(c, cases)):
        with c.when(wanted.eq(element(c, cases, i).load().ssa)):
            c.returns(i)
    return -1
