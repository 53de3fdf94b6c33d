"""`String`: an object whose length counts the UTF-8 bytes in its payload."""

from collections.abc import Callable, Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import StringAttr, i8, i64

from ad_dialect import runtime as rt
from ad_dialect.support.emit import Expr
from lowering.swift.context import Context, Number
from lowering.swift.library.buffers import element, length, set_length
from lowering.swift.literals import text_of
from lowering.swift.places import Place
from lowering.swift.registry import function, representation
from lowering.swift.types import Type, Types
from lowering.swift.values import Value

TEXTS = ("String", "Character")
"""A character is a string that holds just one."""

_FNV_BASIS, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3


@representation("Character", "DefaultStringInterpolation")
def wrapped_string(types: Types) -> Mapping[str, Type]:
    return {"text": types.named("String")}


def is_text(type: Type) -> bool:
    return type.name in TEXTS and not type.is_users


def string_type(c: Context) -> Type:
    return c.types.named("String")


def owned(c: Context, op: rt.AllocOp | rt.FormatOp | rt.StringOp) -> Value:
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


def _copy(c: Context, source: Value, start: Expr, target: Value, at: Expr, count: Expr) -> None:
    c.b.insert(rt.CopyOp(source.ssa, start.value, target.ssa, at.value, count.value, i8))
    set_length(c, target, at + count)


def substring(c: Context, string: Value, start: Expr, count: Expr) -> Value:
    part = owned(c, rt.AllocOp(count.value))
    _copy(c, string, start, part, c(c.b.i64(0)), count)
    return part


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
        _copy(c, tail, zero, old, used, added)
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
            value = literal(c, tail) if isinstance(tail, str) else tail.as_type(string)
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
    return is_text(tail.type)


@function("append(_:)", "append(contentsOf:)", "write(_:)", on="String", when=_adds_text)
@function("appendLiteral(_:)", on="DefaultStringInterpolation")
def extend(c: Context, tail: Value, place: Place) -> None:
    append(c, place, tail)


@function("+=(_:_:)", on="String")
def extend_in_place(c: Context, place: Place, tail: Value) -> None:
    append(c, place, tail)


def _both_text(c: Context, x: Value, y: Value) -> bool:
    return is_text(x.type) and is_text(y.type)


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
    is_later = c.variable(c.types.bool, 0)
    for piece in c.each(pieces):
        with c.when(is_later.load()):
            append(c, text, separator)
        is_later.assign(1)
        append(c, text, piece)
    return text.load()


function("joined(separator:).default0", on=_SEQUENCES)(empty)


@function("isEmpty", on="String")
def is_empty(c: Context, string: Value) -> Expr:
    return length(c, string).eq(0)


def _difference(c: Context, x: Value, y: Value) -> Expr:
    """Has the sign of `x - y`, in the order of their Unicode scalars."""
    for i in c.count(0, length(c, x).apply(arith.MinSIOp, length(c, y))):
        with c.when((gap := byte(c, x, i) - byte(c, y, i)).ne(0)):
            c.returns(gap)
    return length(c, x) - length(c, y)


def _compare(c: Context, x: Value, y: Value) -> Expr:
    string = string_type(c)
    return c(out_of_line(c, _difference, x.as_type(string), y.as_type(string), result=c.types.int))


@function("==(_:_:)", on=TEXTS)
def equal(c: Context, x: Value, y: Value) -> Expr:
    return _compare(c, x, y).eq(0)


@function("<(_:_:)", on=TEXTS)
def less(c: Context, x: Value, y: Value) -> Expr:
    return _compare(c, x, y) < 0


@function("hasPrefix(_:)", on="String")
def has_prefix(c: Context, prefix: Value, string: Value) -> Expr:
    count = length(c, prefix).apply(arith.MinSIOp, length(c, string))
    return equal(c, prefix, substring(c, string, c(c.b.i64(0)), count))


@function("hasSuffix(_:)", on="String")
def has_suffix(c: Context, suffix: Value, string: Value) -> Expr:
    count = length(c, suffix).apply(arith.MinSIOp, length(c, string))
    return equal(c, suffix, substring(c, string, length(c, string) - count, count))


@function("contains(_:)", on="String")
def contains(c: Context, part: Value, string: Value) -> bool:
    for start in c.count(0, length(c, string) - length(c, part) + 1):
        with c.when(equal(c, part, substring(c, string, start, length(c, part)))):
            c.returns(length(c, part) > 0)
    return False


def _hash(c: Context, string: Value) -> Value:
    state = c.variable(c.types.int, _FNV_BASIS)
    for i in c.count(0, length(c, string)):
        state.assign((c(state.load()) ^ byte(c, string, i)) * _FNV_PRIME)
    return state.load()


def _text_hash(c: Context, string: Value) -> Expr:
    return c(out_of_line(c, _hash, string.as_type(string_type(c)), result=c.types.int))


@representation("StaticString")
def fingerprint(types: Types) -> str:
    """SIL never destroys one, so it holds no object: only the hash of its text."""
    return "i64"


@function("init(_builtinStringLiteral:utf8CodeUnitCount:isASCII:)", on="StaticString")
def static_literal(c: Context, pointer: Value, count: Value, is_ascii: Value) -> int:
    state = _FNV_BASIS
    for unit in text_of(pointer).encode():
        state = (state ^ unit) * _FNV_PRIME % 2**64
    return state


@function("_findStringSwitchCase(cases:string:)")
def find_case(c: Context, cases: Value, string: Value) -> int:
    """The initializer of an enum from its raw value."""
    wanted = _text_hash(c, string)
    for i in c.count(0, length(c, cases)):
        with c.when(wanted.eq(element(c, cases, i).load().ssa)):
            c.returns(i)
    return -1
