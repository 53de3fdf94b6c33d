"""Functions of libm for which the `math` dialect has no op, and their derivatives."""

import math as python_math

from xdsl.dialects import math
from xdsl.dialects.builtin import AnyFloat, ComplexType

from ad_dialect.emit import Expr
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import is_float, takes_floats
from silad.lowering.swift_library.numeric.elementary import call_libm
from silad.passes.expansions.special import log_gamma


def stopped(c: Context, x: Number) -> Expr:
    return c(StopGradientOp(c(x).value))


def is_finite(x: Expr) -> Expr:
    return x.apply(math.AbsFOp) < python_math.inf


def with_slope_of(value: Expr, formula: Expr) -> Expr:
    """libm's accurate value, with the derivatives of a formula."""
    return value.apply(WithSlopeOp, formula)


@function("hypot(_:_:)", "hypotf(_:_:)", when=takes_floats)
def hypotenuse(c: Context, x: Value, y: Value) -> Expr:
    from xdsl.dialects import complex

    from silad.passes.expansions.complex_numbers import Complex, create

    assert isinstance(part := x.ssa.type, AnyFloat)
    point = Complex(c.b, create(c.b, x.ssa, y.ssa, ComplexType(part)))
    size = call_libm(c, "hypot", stopped(c, x), stopped(c, y))
    return with_slope_of(size, point.real(complex.AbsOp))


@function("erfc(_:)", "erfcf(_:)", when=takes_floats)
def complementary_error(c: Context, x: Value) -> Expr:
    return with_slope_of(call_libm(c, "erfc", stopped(c, x)), -c(x).apply(math.ErfOp))


@function("lgamma(_:)", "lgammaf(_:)", "gamma(_:)", "gammaf(_:)", when=takes_floats)
def logarithm_of_gamma(c: Context, x: Value) -> object:
    """One overload also gives the sign of the gamma function."""
    fixed = stopped(c, x)
    value = with_slope_of(call_libm(c, "lgamma", fixed), log_gamma(c(x)))
    if is_float(c.result):
        return value
    is_pole = fixed.apply(math.FloorOp).eq(fixed)
    is_minus_zero = (1 / fixed < 0) & fixed.eq(0)
    is_odd = (fixed / 2).apply(math.FloorOp).ne(fixed.apply(math.FloorOp) / 2)
    is_negative = ((fixed < 0) & is_odd & ~is_pole) | is_minus_zero
    return value, is_negative.select(-1, c.b.i64(1))


@function("tgamma(_:)", "tgammaf(_:)", when=takes_floats)
def gamma(c: Context, x: Value) -> Expr:
    value, logarithm = call_libm(c, "tgamma", stopped(c, x)), log_gamma(c(x))
    # This is one, with all the derivatives of gamma(x + h) / gamma(x).
    ratio = with_slope_of(value.like(0), logarithm).apply(math.ExpOp)
    return with_slope_of(value, value * ratio)


@function("lround(_:)", "lroundf(_:)", "llround(_:)", when=takes_floats)
def nearest_integer(c: Context, x: Value) -> Expr:
    return call_libm(c, "llround", stopped(c, x), result=c.result.core_types[0])


def _whole(name: str, leaf: str) -> None:
    def is_from_c(c: Context, x: Value) -> bool:
        """Swift has an `ilogb` of its own, which gives an `Int`."""
        return is_float(x.type) and c.result.leaves == (leaf,)

    @function(f"{name}(_:)", f"{name}f(_:)", when=is_from_c)
    def whole(c: Context, x: Value) -> Expr:
        return call_libm(c, name, stopped(c, x), result=c.result.core_types[0])


_whole("ilogb", "i32")
_whole("lrint", "i64")
_whole("llrint", "i64")
