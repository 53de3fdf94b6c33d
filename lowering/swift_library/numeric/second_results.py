"""The functions of libm that give a second result through a pointer."""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import i64

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.bytes import cells_at
from silad.lowering.swift_library.basics.numbers import integer_type
from silad.lowering.swift_library.numeric.elementary import call_libm
from silad.lowering.swift_library.numeric.exponents import fraction_and_exponent, whole_and_fraction
from silad.lowering.swift_library.numeric.special import (
    is_finite,
    logarithm_of_gamma,
    stopped,
    with_slope_of,
)


def _store(c: Context, pointer: Value, number: Expr) -> None:
    if pointer.type.name == "Optional":
        c.b.check(c.is_case(pointer, "some"), "A pointer is nil")
        pointer = pointer["some"]
    cell = cells_at(c, pointer, pointer.type.arguments[0], c.b.i64(1))
    if number.type != cell.type.core_types[0]:
        number = c(arith.TruncIOp(number.value, integer_type(cell.type)))
    cell.assign(number)


def _signed_as(c: Context, number: Expr, x: Value) -> Expr:
    """The sign of a zero, without a change of slope."""
    return with_slope_of(stopped(c, number).apply(math.CopySignOp, stopped(c, x)), number)


@function("modf(_:_:)", "modff(_:_:)")
def fraction(c: Context, x: Value, whole: Value) -> Expr:
    integer, rest = whole_and_fraction(c, x)
    _store(c, whole, integer)
    return c(x).ne(c(x)).select(c(x), _signed_as(c, rest, x))


@function("frexp(_:_:)", "frexpf(_:_:)")
def significand(c: Context, x: Value, exponent: Value) -> Expr:
    size, power = fraction_and_exponent(c, x)
    _store(c, exponent, power)
    return ((c(x) < 0) & is_finite(c(x))).select(-size, size)


@function("lgamma_r(_:_:)", "lgammaf_r(_:_:)")
def log_gamma_and_sign(c: Context, x: Value, sign: Value) -> Value:
    both = c.types.tuple(x.type, c.types.int)
    value, unit = c.emit(lambda call: Context(call).run(logarithm_of_gamma), [x], both)
    _store(c, sign, c(unit))
    return value


@function("sincos(_:_:_:)", "sincosf(_:_:_:)")
def sine_and_cosine(c: Context, x: Value, sine: Value, cosine: Value) -> None:
    _store(c, sine, c(x).apply(math.SinOp))
    _store(c, cosine, c(x).apply(math.CosOp))


@function("remquo(_:_:_:)", "remquof(_:_:_:)")
def remainder(c: Context, x: Value, y: Value, quotient: Value) -> Expr:
    """As in glibc, the quotient has the last three bits, and is 8 if rounding carries past them."""
    a, b = stopped(c, x), stopped(c, y)
    rest = call_libm(c, "remainder", a, b)
    size, unit = a.apply(math.AbsFOp), b.apply(math.AbsFOp)
    reduced = call_libm(c, "fmod", size, 8 * unit)
    left = (a < 0).select(-rest, rest)
    bits = (reduced / unit - left / unit).apply(math.RoundOp)
    signed = is_finite(bits).select(((a < 0) ^ (b < 0)).select(-bits, bits), 0)
    _store(c, quotient, c(arith.FPToSIOp(signed.value, i64)))
    return with_slope_of(rest, c(x) - ((a - rest) / b).apply(math.RoundOp) * c(y))
