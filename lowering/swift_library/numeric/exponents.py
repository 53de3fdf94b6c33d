"""A floating-point number taken apart into its exponent and significand, and put together."""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType, i64

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import FLOATS, bits, is_float, limits, takes_floats
from silad.lowering.swift_library.numeric.elementary import call_libm
from silad.lowering.swift_library.numeric.integers import resized
from silad.lowering.swift_library.numeric.special import is_finite, stopped

_FORMATS = {32: (23, 127), 64: (52, 1023)}
"""By width: the bits of the fraction, and the greatest exponent."""


def _power_of_two(c: Context, power: Expr, like: Value) -> Expr:
    """For the exponent of a normal number."""
    fraction, greatest = _FORMATS[bits(like.type)]
    pattern = (power + greatest).apply(arith.ShLIOp, fraction)
    if bits(like.type) < 64:
        pattern = c(arith.TruncIOp(pattern.value, IntegerType(bits(like.type))))
    return c(arith.BitcastOp(pattern.value, like.ssa.type))


@function(
    "ldexp(_:_:)",
    "ldexpf(_:_:)",
    "scalbn(_:_:)",
    "scalbnf(_:_:)",
    "scalbln(_:_:)",
    "scalblnf(_:_:)",
    when=lambda c, x, _: is_float(x.type),
)
def scaled(c: Context, x: Value, exponent: Value) -> Expr:
    """
    In three steps, since the whole power of two may not be representable. C's function, whose
    exponent is an `Int32`, rounds once; Swift's steps go further down, and may each round.
    """
    fraction, greatest = _FORMATS[bits(x.type)]
    least = 1 - greatest
    step_down = least if exponent.type is c.types.int else least + fraction + 1
    power, result = c(resized(c, exponent, c.types.int)), c(x)
    for _ in range(2):
        step = (power > greatest).select(greatest, (power < least).select(step_down, power.like(0)))
        result *= _power_of_two(c, step, x)
        power -= step
    last = power.apply(arith.MinSIOp, greatest).apply(arith.MaxSIOp, least)
    return result * _power_of_two(c, last, x)


def _is_ordinary(c: Context, x: Value) -> Expr:
    return is_finite(c(x)) & c(x).ne(0)


def _power(c: Context, x: Value) -> Expr:
    """The exponent, but 0 for a zero, an infinity or a NaN."""
    logarithm = _is_ordinary(c, x).select(call_libm(c, "logb", stopped(c, x)), 0)
    return c(arith.FPToSIOp(logarithm.value, i64))


def _times_power(c: Context, x: Value, power: Expr) -> Expr:
    return scaled(c, x, c.b.make(c.types.int, power))


@function("exponent", on=FLOATS)
def exponent(c: Context, x: Value) -> Expr:
    least, greatest = limits(c.types.int)
    return c(x).eq(0).select(least, is_finite(c(x)).select(_power(c, x), greatest))


@function("significand", on=FLOATS)
def significand(c: Context, x: Value) -> Expr:
    return _times_power(c, x, -_power(c, x)).apply(math.AbsFOp)


@function("binade", on=FLOATS)
def binade(c: Context, x: Value) -> Expr:
    """Swift masks the bits, through which no derivative can pass."""
    unit = c.b.make(x.type, c(x).like(1).apply(math.CopySignOp, stopped(c, x)))
    return _is_ordinary(c, x).select(_times_power(c, unit, _power(c, x)), stopped(c, x) * 0)


@function("frexp(_:)", when=takes_floats)
def fraction_and_exponent(c: Context, x: Value) -> tuple[Expr, Expr]:
    """Unlike C's, Swift's gives a positive fraction."""
    is_ordinary = _is_ordinary(c, x)
    fraction = is_ordinary.select(significand(c, x) / 2, x.ssa)
    return fraction, is_ordinary.select(_power(c, x) + 1, 0)


@function("init(sign:exponent:significand:)", on=FLOATS, witness="FloatingPoint")
def composed(c: Context, sign: Value, power: Value, x: Value) -> Expr:
    value = scaled(c, x, power)
    return c.is_case(sign, "minus").select(-value, value)


@function("modf(_:)", when=takes_floats)
def whole_and_fraction(c: Context, x: Value) -> tuple[Expr, Expr]:
    whole = c(x).apply(math.TruncOp)
    return whole, is_finite(c(x)).select(c(x) - whole, 0)
