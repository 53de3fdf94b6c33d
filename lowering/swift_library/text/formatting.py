"""Foundation's `String(format:)`, for a format that is a literal."""

import re
from collections.abc import Callable
from functools import cache

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32, i64

from ad_dialect import runtime as rt
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.opening import open_existential
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import element, length
from silad.lowering.swift_library.basics.numbers import bits, is_float, is_integer, is_signed
from silad.lowering.swift_library.text.strings import concatenate, is_text, known_text, owned

_DIRECTIVE = re.compile(r"(%%|%[-+ #0]*\d{0,3}(?:\.\d{0,3})?l{0,2}[diuxXoeEfFgG]|%@)")


@cache
def _converter(directive: str) -> Callable[[Context, Value], Value | None]:
    options, conversion = directive[:-1].rstrip("l"), directive[-1]

    def convert(c: Context, value: Value) -> Value | None:
        if conversion == "@" and is_text(value.type):
            return value
        if conversion in "eEfFgG" and is_float(value.type):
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
            return owned(c, rt.FormatOp(number, unsigned, specifier=f"{options}ll{conversion}"))
        return c.b.trap(f"The format '{directive}' does not suit a value of type '{value.type}'")

    return convert


@function("init(format:_:)", "init(format:arguments:)", on="String")
def formatted(c: Context, format: Value, arguments: Value) -> Value:
    if (text := known_text(format)) is None:
        raise Unsupported("a format that is not a literal is not supported")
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
        argument = element(c, arguments, c.b.i64(used)).load()
        pieces.append(open_existential(c, argument, _converter(part), result=c.result))
        used += 1
    return concatenate(c, *pieces)
