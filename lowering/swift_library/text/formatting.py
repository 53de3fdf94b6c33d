"""Foundation's `String(format:)`."""

import re
from collections.abc import Callable
from functools import cache

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32, i64

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from sil_dialect.types import ExistentialType
from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.emitters.opening import open_existential
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import element, length
from silad.lowering.swift_library.basics.numbers import bits, is_float, is_integer, is_signed
from silad.lowering.swift_library.text.properties import is_among
from silad.lowering.swift_library.text.strings import (
    append,
    as_string,
    between,
    byte,
    concatenate,
    is_any_text,
    known_text,
    literal,
    out_of_line,
    owned,
    substring,
)

_DIRECTIVE = re.compile(r"(%%|%[-+ #0]*\d{0,3}(?:\.\d{0,3})?l{0,2}[diuxXoeEfFgG]|%@)")


@cache
def _converter(directive: str) -> Callable[..., Value | None]:
    """Given a `specifier`, it formats with that, and the directive only says of what kind it is."""
    options, conversion = directive[:-1].rstrip("l"), directive[-1]

    def convert(c: Context, value: Value, specifier: Value | None = None) -> Value | None:
        if conversion == "@" and is_any_text(value.type):
            return as_string(c, value)
        if conversion in "eEfFgG" and is_float(value.type):
            if specifier is not None:
                return owned(c, rt.FormatAsOp(value.ssa, specifier.ssa))
            return owned(c, rt.FormatOp(value.ssa, specifier=options + conversion))
        if value.type is c.types.bool:
            value = c.b.make(c.types.named("Int32"), c(arith.ExtUIOp(value.ssa, i32)))
        if conversion in "diuxXo" and is_integer(value.type):
            number, unsigned = value.ssa, conversion not in "di"
            # Without an `l`, C reads 32 bits.
            if bits(value.type) < 32:
                widen = arith.ExtSIOp if is_signed(value.type) else arith.ExtUIOp
                number = c.b.value(widen(number, i32))
            elif bits(value.type) > 32 and "l" not in directive:
                number = c.b.value(arith.TruncIOp(number, i32))
            # With one, it reads a word whose upper half Swift has left zero.
            if bits(value.type) <= 32 and "l" in directive:
                number = c.b.value(arith.ExtUIOp(number, i64))
            if specifier is not None:
                if number.type != i64:
                    number = c.b.value((arith.ExtUIOp if unsigned else arith.ExtSIOp)(number, i64))
                return owned(c, rt.FormatAsOp(number, specifier.ssa))
            return owned(c, rt.FormatOp(number, unsigned, specifier=f"{options}ll{conversion}"))
        return c.b.trap(f"The format '{directive}' does not suit a value of type '{value.type}'")

    return convert


def _argument(c: Context, arguments: Value, index: Number) -> Value:
    """As `Any`: it is Foundation that makes a string a `CVarArg`, which the toolchain omits."""
    return element(c, arguments, index).load().as_type(c.types.of(ExistentialType(())))


def _past(c: Context, text: Value, start: Expr, fits: Callable[[Expr], Expr]) -> Expr:
    """The position of the first byte from `start` on that does not fit."""
    position = c.variable(c.types.int, start)
    with c.loop():
        c.leave_unless(c(position.load()) < length(c, text))
        c.leave_unless(fits(byte(c, text, position.load())))
        position.assign(c(position.load()) + 1)
    return c(position.load())


def _converted(c: Context, options: Value, is_long: Value, letter: Value, value: Value) -> None:
    unit = byte(c, letter, c.b.i64(0))
    for letters in ("@", "feEFgG", "di", "uxXo"):
        is_integer_kind = letters[0] in "du"
        with c.when(is_among(unit, letters)):
            specifier = concatenate(c, options, "ll" if is_integer_kind else "", letter)
            for prefix in ("l", "") if is_integer_kind else ("",):
                with c.when(is_long if prefix else c.b.boolean(True)):
                    convert = _converter(f"%{prefix}{letters[0]}")
                    c.returns(open_existential(c, value, convert, specifier, result=c.result))
    c.b.trap("This format is not supported", options.ssa)


def _formatted_by_any(c: Context, format: Value, arguments: Value) -> Value:
    text = c.variable(format.type, literal(c, ""))
    position, used = c.variable(c.types.int, 0), c.variable(c.types.int, 0)
    with c.loop():
        start = c(position.load())
        percent = _past(c, format, start, lambda unit: unit.ne(ord("%")))
        append(c, text, between(c, format, start, percent))
        c.leave_unless(percent < length(c, format))
        size = _past(c, format, percent + 1, lambda unit: is_among(unit, "-+ #.0123456789"))
        last = _past(c, format, size, lambda unit: unit.eq(ord("l")))
        c.b.check(last < length(c, format), "The format ends within a directive")
        position.assign(last + 1)
        is_percent = byte(c, format, last).eq(ord("%"))
        with c.when(is_percent):
            append(c, text, "%")
        with c.unless(is_percent):
            c.b.check(length(c, arguments) > c(used.load()), "The format has too few arguments")
            options = between(c, format, percent, size)
            is_long, letter = (
                c.b.make(c.types.bool, last > size),
                substring(c, format, last, last.like(1)),
            )
            value = _argument(c, arguments, used.load())
            append(c, text, c.helper(_converted, options, is_long, letter, value, result=c.result))
            used.assign(c(used.load()) + 1)
    return text.load()


@function("init(format:_:)", "init(format:arguments:)", on="String")
def formatted(c: Context, format: Value, arguments: Value) -> Value:
    if (text := known_text(format)) is None:
        return out_of_line(c, _formatted_by_any, format, arguments, result=format.type)
    pieces: list[Value | str] = []
    used = 0
    for index, part in enumerate(_DIRECTIVE.split(text)):
        # Plain text and directives alternate.
        is_plain = index % 2 == 0
        if is_plain and "%" in part:
            raise Unsupported(f"the format '{part[part.index('%') :]}' is not supported")
        if is_plain or part == "%%":
            pieces.append(part.replace("%%", "%"))
            continue
        c.b.check(length(c, arguments) > used, "The format has too few arguments")
        argument = _argument(c, arguments, c.b.i64(used))
        pieces.append(open_existential(c, argument, _converter(part), result=format.type))
        used += 1
    return concatenate(c, *pieces)
