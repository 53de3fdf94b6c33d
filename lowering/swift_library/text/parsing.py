"""Numbers from text."""

from xdsl.dialects import arith

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import INTEGERS, define, float_type, limits
from silad.lowering.swift_library.numeric.integers import resized
from silad.lowering.swift_library.text.comparison import equal
from silad.lowering.swift_library.text.strings import STRINGS, as_string, byte, literal, out_of_line

_LOSSLESS = "LosslessStringConvertible"


def _of_text(c: Context, text: Value) -> bool:
    return text.type.name in STRINGS


@function("init(_:)", on=("Double", "Float"), when=_of_text, witness=_LOSSLESS)
def real(c: Context, text: Value) -> Value:
    parsed = c.b.insert(rt.ParseOp(as_string(c, text).ssa, float_type(c.self_type)))
    with c.unless(parsed.is_number):
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", parsed.number)


def _digit(unit: Expr) -> Expr:
    """Its value, which is no less than any radix if it is no digit."""
    letter = (unit | 0x20) - ord("a")
    as_letter = ((letter >= 0) & (letter < 26)).select(letter + 10, 36)
    return ((unit >= ord("0")) & (unit <= ord("9"))).select(unit - ord("0"), as_letter)


def _parse_integer(c: Context, text: Value, radix: Value) -> Value:
    type, none = c.result.arguments[0], c.b.case(c.result, "none")
    with c.when(length(c, text).eq(0)):
        c.returns(none)
    first = byte(c, text, c.b.i64(0))
    is_negative = first.eq(ord("-"))
    start = (is_negative | first.eq(ord("+"))).select(1, first.like(0))
    with c.when(start.eq(length(c, text))):
        c.returns(none)
    least, greatest = limits(type)
    most, size = is_negative.select(-least, first.like(greatest)), c.variable(c.types.int, 0)
    for position in c.count(start, length(c, text)):
        digit, so_far = _digit(byte(c, text, position)), c(size.load())
        room = (most - digit).apply(arith.DivUIOp, radix.ssa)
        is_too_large = c(arith.CmpiOp(digit.value, most.value, "ugt"))
        is_too_large |= c(arith.CmpiOp(so_far.value, room.value, "ugt"))
        with c.when((digit >= c(radix)) | is_too_large):
            c.returns(none)
        size.assign(so_far * radix.ssa + digit)
    number = is_negative.select(-c(size.load()), size.load().ssa)
    return c.b.case(c.result, "some", resized(c, c.b.make(c.types.int, number), type))


@function("init(_:radix:)", on=INTEGERS)
def integer(c: Context, text: Value, radix: Value) -> Value:
    c.b.check((c(radix) >= 2) & (c(radix) <= 36), "Radix not in range 2...36")
    return out_of_line(c, _parse_integer, as_string(c, text), radix, result=c.result)


define("init(_:radix:).default1", on="FixedWidthInteger", body=lambda c: 10)


@function("init(_:)", on=INTEGERS, when=_of_text, witness=_LOSSLESS)
def decimal(c: Context, text: Value) -> Value:
    return integer(c, text, c.b.make(c.types.int, 10))


@function("init(_:)", on="Bool", when=_of_text, witness=_LOSSLESS)
def truth(c: Context, text: Value) -> Value:
    for word, meaning in (("true", True), ("false", False)):
        with c.when(equal(c, text, literal(c, word))):
            c.returns(c.b.case(c.result, "some", meaning))
    return c.b.case(c.result, "none")
