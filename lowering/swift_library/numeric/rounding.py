"""Rounding, remainders, extrema and the neighbours of a floating-point number."""

import math as python_math
from collections.abc import Callable, Sequence

from xdsl.dialects import math

from ad_dialect.emit import Expr, constant_value
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Item
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import (
    FLOATS,
    bits,
    takes_floats,
    takes_integer,
)
from silad.lowering.swift_library.numeric.elementary import call_libm
from silad.lowering.swift_library.numeric.special import is_finite, stopped, with_slope_of
from silad.passes.expansions.ties import halved_at_tie


def _away_from_zero(x: Expr) -> Expr:
    return (x < 0).select(x.apply(math.FloorOp), x.apply(math.CeilOp))


_RULES: dict[str, Callable[[Expr], Expr]] = {
    "toNearestOrAwayFromZero": lambda x: x.apply(math.RoundOp),
    "toNearestOrEven": lambda x: x.apply(math.RoundEvenOp),
    "up": lambda x: x.apply(math.CeilOp),
    "down": lambda x: x.apply(math.FloorOp),
    "towardZero": lambda x: x.apply(math.TruncOp),
    "awayFromZero": _away_from_zero,
}


@function("rounded(_:)", on=FLOATS)
def rounded(c: Context, rule: Value, x: Value) -> Expr:
    if (known := constant_value(rule.ssa)) is not None:
        return _RULES[rule.type.fields[int(known)].name](c(x))
    result = c(x)
    for name, compute in _RULES.items():
        result = c.is_case(rule, name).select(compute(c(x)), result)
    return result


def _remainder(name: str, method: str, *aliases: str) -> None:
    names = (f"{each}{width}(_:_:)" for each in (name, *aliases) for width in ("", "f"))

    @function(*names, when=takes_floats)
    def remainder(c: Context, x: Value, y: Value) -> Expr:
        dividend, divisor = stopped(c, x), stopped(c, y)
        rest = call_libm(c, name, dividend, divisor)
        times = ((dividend - rest) / divisor).apply(math.RoundOp)
        return with_slope_of(rest, c(x) - times * y.ssa)

    @function(f"{method}(dividingBy:)", on=FLOATS)
    def of_receiver(c: Context, y: Value, x: Value) -> Expr:
        return remainder(c, x, y)


_remainder("fmod", "truncatingRemainder")
_remainder("remainder", "remainder", "_stdlib_remainder")


@function("fdim(_:_:)", "fdimf(_:_:)", when=takes_floats)
def positive_difference(c: Context, x: Value, y: Value) -> Expr:
    difference = c(x) - c(y)
    chosen = (c(x) <= c(y)).select(0, difference)
    return halved_at_tie(chosen, difference, difference.like(0))


def _extremum(
    names: Sequence[str], keeps_first: Callable[[Expr, Expr], Expr], by_size: bool
) -> None:
    def extremum(c: Context, x: Value, y: Value) -> Expr:
        first, second = (c(z).apply(math.AbsFOp) if by_size else c(z) for z in (x, y))
        chosen = (keeps_first(first, second) | second.ne(second)).select(x.ssa, y.ssa)
        return halved_at_tie(chosen, c(x), c(y))

    method, *functions = (f"{name}(_:_:)" for name in names)
    function(method, on=FLOATS)(extremum)
    function(*functions, when=takes_floats)(extremum)


_extremum(("minimum", "fmin", "fminf"), Expr.__le__, by_size=False)
_extremum(("maximum", "fmax", "fmaxf"), Expr.__gt__, by_size=False)
_extremum(("minimumMagnitude",), Expr.__le__, by_size=True)
_extremum(("maximumMagnitude",), Expr.__gt__, by_size=True)


@function("init(signOf:magnitudeOf:)", on=FLOATS, witness="FloatingPoint")
def with_sign(c: Context, sign: Value, x: Value) -> Expr:
    return c(x).apply(math.CopySignOp, sign.ssa)


def _tries_float(c: Context, x: Value) -> bool:
    return takes_floats(c, x) and c.result is not c.self_type


@function("init(exactly:)", on=FLOATS, when=_tries_float, witness="BinaryFloatingPoint")
def exactly(c: Context, x: Value) -> Value:
    type = c.result.arguments[0]
    converted = c.method(type, "BinaryFloatingPoint.init", x)
    with c.unless(c(c.method(x.type, "BinaryFloatingPoint.init", converted)).eq(x.ssa)):
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", converted.as_type(type))


@function("init(exactly:)", on=FLOATS, when=takes_integer, witness="Numeric")
def exactly_from_integer(c: Context, x: Value) -> Value:
    converted = c.method(c.result.arguments[0], "FloatingPoint.init", x)
    back = c.method(x.type, "Numeric.init", converted, result=x.type.optional)
    with c.unless(c.is_case(back, "some") & c(back["some"]).eq(x.ssa)):
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", converted)


def _least_normal(x: Value) -> float:
    return 2.0**-1022 if bits(x.type) == 64 else 2.0**-126


@function("isNormal", on=FLOATS)
def is_normal(c: Context, x: Value) -> Expr:
    return is_finite(c(x)) & (c(x).apply(math.AbsFOp) >= _least_normal(x))


@function("isSubnormal", on=FLOATS)
def is_subnormal(c: Context, x: Value) -> Expr:
    return c(x).ne(0) & (c(x).apply(math.AbsFOp) < _least_normal(x))


def _neighbour(name: str, direction: float) -> None:
    @function(name, on=FLOATS)
    def neighbour(c: Context, x: Value) -> Expr:
        beside = call_libm(c, "nextafter", stopped(c, x), c(x).like(direction))
        return with_slope_of(beside, c(x))


@function("nextafter(_:_:)", "nextafterf(_:_:)", when=takes_floats)
def next_towards(c: Context, x: Value, goal: Value) -> Expr:
    return with_slope_of(call_libm(c, "nextafter", stopped(c, x), stopped(c, goal)), c(x))


@function("logb(_:)", "logbf(_:)", when=takes_floats)
def binary_exponent(c: Context, x: Value) -> Expr:
    return call_libm(c, "logb", stopped(c, x))


_neighbour("nextUp", python_math.inf)
_neighbour("nextDown", -python_math.inf)


@function("ulp", on=FLOATS)
def unit_in_last_place(c: Context, x: Value) -> Expr:
    size = stopped(c, x).apply(math.AbsFOp)
    above, below = (call_libm(c, "nextafter", size, size.like(to)) for to in (python_math.inf, 0))
    return is_finite(size).select(
        is_finite(above).select(above - size, size - below), python_math.nan
    )


def _mutating(name: str, requirement: str) -> None:
    """The in-place form of a method."""

    @function(name, on=FLOATS)
    def mutate(c: Context, *items: Item) -> None:
        *arguments, x = items
        assert isinstance(x, Place)
        x.assign(c.method(x.type, f"FloatingPoint.{requirement}", *arguments, x.load()))


_mutating("round()", "rounded")
_mutating("round(_:)", "rounded")
_mutating("formSquareRoot()", "squareRoot")
_mutating("addProduct(_:_:)", "addingProduct")
_mutating("formRemainder(dividingBy:)", "remainder")
_mutating("formTruncatingRemainder(dividingBy:)", "truncatingRemainder")


@function(
    "==(_:_:)", on=("FloatingPointClassification", "FloatingPointRoundingRule", "FloatingPointSign")
)
def same_case(c: Context, x: Value, y: Value) -> Expr:
    return c(x).eq(y.ssa)
