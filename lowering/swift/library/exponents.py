"""A floating-point number taken apart into its exponent and significand, and put together."""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import i64

from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.library.elementary import call_libm, scaled
from lowering.swift.library.numbers import FLOATS, is_float, limits
from lowering.swift.library.special import is_finite, stopped
from lowering.swift.registry import function
from lowering.swift.values import Value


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


@function("frexp(_:)", when=lambda c, x: is_float(x.type))
def fraction_and_exponent(c: Context, x: Value) -> tuple[Expr, Expr]:
    """Unlike C's, Swift's gives a positive fraction."""
    is_ordinary = _is_ordinary(c, x)
    fraction = is_ordinary.select(significand(c, x) / 2, x.ssa)
    return fraction, is_ordinary.select(_power(c, x) + 1, 0)


@function("init(sign:exponent:significand:)", on=FLOATS, witness="FloatingPoint")
def composed(c: Context, sign: Value, power: Value, x: Value) -> Expr:
    value = scaled(c, x, power)
    return c.is_case(sign, "minus").select(-value, value)
