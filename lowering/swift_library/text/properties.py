"""What kind of character or scalar one is, and Foundation's sets of scalars."""

from collections.abc import Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import i8, i64

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.literals import number_of
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.text import unicode_tables
from silad.lowering.swift_library.text.descriptions import DESCRIBERS, Pieces, numbered, text
from silad.lowering.swift_library.text.scalars import each_scalar, encoded, look_up, scalar_at
from silad.lowering.swift_library.text.strings import (
    as_string,
    byte,
    concatenate,
    literal,
    out_of_line,
    string_type,
)
from silad.lowering.swift_library.text.unicode_tables import Kind

_NEWLINES = "\n\v\f\r\x85\u2028\u2029"
_SPACES = " \t\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_BLANKS = _SPACES + "\u200b"
"""Foundation counts the space that has no width, which Unicode does not."""
_SCALAR = "Unicode.Scalar"


@representation(_SCALAR)
def code_point(types: Types) -> str:
    return "i32"


def _number(c: Context, scalar: Value) -> Expr:
    return c(arith.ExtUIOp(scalar.ssa, i64))


def _first(c: Context, character: Value) -> Expr:
    return scalar_at(c, as_string(c, character), c(c.b.i64(0)))


def is_among(scalar: Expr, members: str) -> Expr:
    found = scalar.eq(ord(members[0]))
    for member in members[1:]:
        found |= scalar.eq(ord(member))
    return found


def _optional(c: Context, is_some: Expr, payload: Expr) -> Value:
    with c.unless(is_some):
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", payload)


def _kind_table(c: Context) -> Value:
    return literal(c, unicode_tables.kinds())


def _kinds(c: Context, scalar: Expr) -> Expr:
    return look_up(c, out_of_line(c, _kind_table, result=string_type(c)), scalar)


def _test(name: str, kind: Kind) -> None:
    @function(name, on="Character")
    def test(c: Context, character: Value) -> Expr:
        kinds = _kinds(c, _first(c, character))
        c.b.check((kinds & Kind.UNCLEAR).eq(0), f"'{name}' is not known for this character")
        return (kinds & kind).ne(0)


_test("isLetter", Kind.LETTER)
_test("isNumber", Kind.NUMBER)
_test("isUppercase", Kind.UPPER)
_test("isLowercase", Kind.LOWER)
_test("isPunctuation", Kind.PUNCTUATION)

define("isNewline", on="Character", body=lambda c, it: is_among(_first(c, it), _NEWLINES))
define(
    "isWhitespace", on="Character", body=lambda c, it: is_among(_first(c, it), _SPACES + _NEWLINES)
)


@function("isASCII", on="Character")
def is_ascii(c: Context, character: Value) -> Expr:
    first = _first(c, character)
    return (first < 0x80) & (length(c, character).eq(1) | first.eq(ord("\r")))


@function("asciiValue", on="Character")
def ascii_value(c: Context, character: Value) -> Value:
    """That of CR LF is the line feed's."""
    last = byte(c, character, length(c, character) - 1)
    return _optional(c, is_ascii(c, character), c(arith.TruncIOp(last.value, i8)))


@function("wholeNumberValue", on="Character")
def digit_value(c: Context, character: Value) -> Value:
    digit = (first := _first(c, character)) - ord("0")
    is_known = (first < 0x80) | (_kinds(c, first) & (Kind.NUMBER | Kind.UNCLEAR)).eq(0)
    c.b.check(is_known, "The value of a number that is not ASCII is not known")
    return _optional(c, length(c, character).eq(1) & (digit >= 0) & (digit <= 9), digit)


define("value", on=_SCALAR, body=lambda c, scalar: scalar)
define("isASCII", on=_SCALAR, body=lambda c, scalar: c(scalar) < 0x80)
define("==(_:_:)", on=_SCALAR, body=lambda c, x, y: c(x).eq(y.ssa))
define("<(_:_:)", on=_SCALAR, body=lambda c, x, y: c(x) < c(y))


@function("init(_builtinUnicodeScalarLiteral:)", on=_SCALAR)
def scalar_literal(c: Context, number: Value) -> object:
    return number_of(number) if number.static else number


@function("init(_:)", on="Character", when=lambda c, it: it.type.name == _SCALAR)
def from_scalar(c: Context, scalar: Value) -> Value:
    return encoded(c, _number(c, scalar))


def _described(c: Context, scalar: Value, debug: bool) -> Pieces:
    def escaped() -> Value:
        return concatenate(c, '"', numbered(c, _number(c, scalar)), '"')

    def plain() -> Value:
        return concatenate(c, *text(c, from_scalar(c, scalar), debug))

    return [c.choose(c(scalar) < 0x80, string_type(c), plain, escaped) if debug else plain()]


DESCRIBERS[_SCALAR] = _described


@representation("CharacterSet")
def character_set(types: Types) -> Mapping[str, Type]:
    return {"members": types.named("String"), "kinds": types.int, "is_inverted": types.bool}


def _listed(name: str, members: str, kinds: int = 0) -> None:
    define(name, on="CharacterSet", body=lambda c: (literal(c, members), kinds, False))


_listed("newlines", _NEWLINES)
_listed("whitespaces", _BLANKS)
_listed("whitespacesAndNewlines", _NEWLINES + _BLANKS)
_listed("decimalDigits", "", Kind.DIGIT.value)
_listed("punctuationCharacters", "", Kind.PUNCTUATION.value)
_listed("letters", "", (Kind.LETTER | Kind.MARK).value)
_listed("alphanumerics", "", (Kind.LETTER | Kind.MARK | Kind.NUMBER).value)


@function("init(charactersIn:)", on="CharacterSet", when=lambda c, it: it.type.name == "String")
def set_of_text(c: Context, members: Value) -> object:
    return members, 0, False


@function("init(arrayLiteral:)", on=("CharacterSet",), witness="ExpressibleByArrayLiteral")
def set_of_scalars(c: Context, scalars: Value) -> object:
    members = c.variable(string_type(c), literal(c, ""))
    for scalar in c.each(scalars):
        members.assign(concatenate(c, members.load(), from_scalar(c, scalar)))
    return members.load(), 0, False


@function("inverted", on="CharacterSet")
def inverted(c: Context, set: Value) -> object:
    return set["members"], set["kinds"], ~c(set["is_inverted"])


@function("union(_:)", on="CharacterSet")
def union(c: Context, x: Value, y: Value) -> object:
    is_plain = ~(c(x["is_inverted"]) | c(y["is_inverted"]))
    c.b.check(is_plain, "A union with an inverted character set is not supported")
    return concatenate(c, x["members"], y["members"]), c(x["kinds"]) | c(y["kinds"]), False


def _holds(c: Context, scalar: Value, set: Value) -> Expr:
    is_inverted = c(set["is_inverted"])
    for _, member in each_scalar(c, set["members"]):
        with c.when(member.eq(scalar.ssa)):
            c.returns(~is_inverted)
    with c.when(c(set["kinds"]).eq(0)):
        c.returns(is_inverted)
    return (_kinds(c, c(scalar)) & set["kinds"].ssa).ne(0) ^ is_inverted


def is_member(c: Context, scalar: Expr, set: Value) -> Expr:
    return c(out_of_line(c, _holds, c.b.make(c.types.int, scalar), set, result=c.types.bool))


@function("contains(_:)", on="CharacterSet")
def set_contains(c: Context, scalar: Value, set: Value) -> Expr:
    return is_member(c, _number(c, scalar), set)
