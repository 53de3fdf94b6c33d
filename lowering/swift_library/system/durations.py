"""`Duration`: attoseconds in 128 bits, for which the C library has no division or conversion."""

from collections.abc import Mapping, Sequence

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType, f64, i64
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define, is_float, is_signed
from silad.lowering.swift_library.text.descriptions import DESCRIBERS, describe
from silad.lowering.swift_library.text.strings import out_of_line

_WIDE = IntegerType(128)
_SECOND = 10**18
NANOSECOND = 10**9
_OVERFLOW = "The duration is out of range"


@representation("Duration")
def halves(types: Types) -> Mapping[str, Type]:
    return {"_low": types.named("UInt64"), "_high": types.named("Int64")}


def _attoseconds(c: Context, duration: Value) -> Expr:
    low, high = (c(arith.ExtUIOp(c.b.dynamic(atom), _WIDE)) for atom in duration.atoms)
    return high.apply(arith.ShLIOp, 64) | low


def _narrow(c: Context, wide: Expr) -> Expr:
    return c(arith.TruncIOp(wide.value, i64))


def widened(c: Context, number: Expr, signed: bool = True) -> Expr:
    return c((arith.ExtSIOp if signed else arith.ExtUIOp)(number.value, _WIDE))


def duration(c: Context, attoseconds: Expr) -> Value:
    high = attoseconds.apply(arith.ShRUIOp, 64)
    return c.b.make(c.types.named("Duration"), _narrow(c, attoseconds), _narrow(c, high))


def _size(x: Expr) -> Expr:
    return (x < 0).select(-x, x)


def _divide(c: Context, dividend: Value, divisor: Value) -> Value:
    """Towards zero, one bit at a time."""
    x, y = _attoseconds(c, dividend), _attoseconds(c, divisor)
    c.b.check(y.ne(0), "Division by zero")
    size = _size(y)

    def step(emit: Emitter, _: SSAValue, state: Sequence[SSAValue]) -> list[SSAValue]:
        bits, rest = map(emit, state)
        rest = rest.apply(arith.ShLIOp, 1) | bits.apply(arith.ShRUIOp, 127)
        fits, bits = rest >= size.value, bits.apply(arith.ShLIOp, 1)
        return [fits.select(bits | 1, bits).value, fits.select(rest - size.value, rest).value]

    start = [_size(x).value, x.like(0).value]
    quotient = c(c.b.loop(c.b.i64(0), c.b.i64(128), step, start).results[0])
    return duration(c, ((x ^ y) < 0).select(-quotient, quotient))


def _quotient(c: Context, x: Expr, y: Expr) -> Expr:
    dividend, divisor = duration(c, x), duration(c, y)
    return _attoseconds(c, out_of_line(c, _divide, dividend, divisor, result=dividend.type))


def _as_real(c: Context, wide: Expr) -> Expr:
    """The bits that do not fit a word still count in its last, so that it is rounded once."""
    size = _size(wide)
    high = _narrow(c, size.apply(arith.ShRUIOp, 64))
    shift = 64 - high.apply(math.CountLeadingZerosOp)
    top = size.apply(arith.ShRUIOp, widened(c, shift))
    is_exact = top.apply(arith.ShLIOp, widened(c, shift)).eq(size)
    word = _narrow(c, is_exact.select(top, top | 1))
    scale = c(arith.BitcastOp((shift + 1023).apply(arith.ShLIOp, 52).value, f64))
    real = c(arith.UIToFPOp(word.value, f64)) * scale
    return (wide < 0).select(-real, real)


def _as_wide(c: Context, real: Expr) -> Expr:
    """Towards zero. It takes the bits apart, so a derivative through it is refused and not lost."""
    c.b.check(real.apply(math.AbsFOp) < 2.0**127, _OVERFLOW)
    bits = c(arith.BitcastOp(real.value, i64))
    significand = widened(c, bits & (2**52 - 1) | 2**52)
    exponent = (bits.apply(arith.ShRUIOp, 52) & 0x7FF) - 1075
    left = exponent.apply(arith.MaxSIOp, 0)
    right = (left - exponent).apply(arith.MinSIOp, 64)
    wide = significand.apply(arith.ShLIOp, widened(c, left)).apply(arith.ShRUIOp, widened(c, right))
    return (real < 0).select(-wide, wide)


def _product(c: Context, x: Expr, y: Expr) -> Value:
    c.b.check((_as_real(c, x) * _as_real(c, y)).apply(math.AbsFOp) < 2.0**127, _OVERFLOW)
    return duration(c, x * y)


def _whole(c: Context, number: Value) -> Expr:
    return widened(c, c(number), is_signed(number.type))


def _unit(name: str, scale: int) -> None:
    @function(f"{name}(_:)", on="Duration")
    def of_units(c: Context, count: Value) -> Value:
        if not is_float(count.type):
            return duration(c, _whole(c, count) * scale)
        whole = c(count).apply(math.TruncOp)
        rest = _as_wide(c, ((c(count) - whole) * float(scale)).apply(math.RoundOp))
        return duration(
            c, _attoseconds(c, _product(c, _as_wide(c, c(count)), rest.like(scale))) + rest
        )


_unit("seconds", _SECOND)
_unit("milliseconds", 10**15)
_unit("microseconds", 10**12)
_unit("nanoseconds", NANOSECOND)

define("zero", on="Duration", body=lambda c: (0, 0))


@function("init(secondsComponent:attosecondsComponent:)", on="Duration")
def from_components(c: Context, seconds: Value, attoseconds: Value) -> Value:
    return duration(c, _whole(c, seconds) * _SECOND + _whole(c, attoseconds))


@function("components", on="Duration")
def components(c: Context, time: Value) -> tuple[Expr, Expr]:
    total = _attoseconds(c, time)
    seconds = _quotient(c, total, total.like(_SECOND))
    c.b.check(widened(c, _narrow(c, seconds)).eq(seconds), _OVERFLOW)
    return _narrow(c, seconds), _narrow(c, total - seconds * _SECOND)


INSTANTS = ("ContinuousClock.Instant", "SuspendingClock.Instant")
"""An instant is the duration since its clock began."""
representation(*INSTANTS)(halves)
_TIMES = ("Duration", *INSTANTS)


@function("+(_:_:)", on=_TIMES)
@function("advanced(by:)", on=INSTANTS)
def add(c: Context, first: Value, second: Value) -> Value:
    x, y = _attoseconds(c, first), _attoseconds(c, second)
    c.b.check(((x ^ (x + y)) & (y ^ (x + y))) >= 0, _OVERFLOW)
    return duration(c, x + y)


@function("-(_:_:)", on=_TIMES)
@function("duration(to:)", on=INSTANTS)
def subtract(c: Context, first: Value, second: Value) -> Value:
    return add(c, first, duration(c, -_attoseconds(c, second)))


@function("*(_:_:)", on="Duration")
def multiply(c: Context, time: Value, factor: Value) -> Value:
    if is_float(factor.type):
        return duration(c, _as_wide(c, _as_real(c, _attoseconds(c, time)) * factor.ssa))
    return _product(c, _attoseconds(c, time), _whole(c, factor))


@function("/(_:_:)", on="Duration")
def divide(c: Context, time: Value, divisor: Value) -> object:
    total = _attoseconds(c, time)
    if divisor.type is time.type:
        return _as_real(c, total) / _as_real(c, _attoseconds(c, divisor))
    if is_float(divisor.type):
        return duration(c, _as_wide(c, _as_real(c, total) / divisor.ssa))
    return duration(c, _quotient(c, total, _whole(c, divisor)))


@function("+=(_:_:)", on=_TIMES)
def increase(c: Context, time: Place, step: Value) -> None:
    time.assign(add(c, time.load(), step))


@function("-=(_:_:)", on=_TIMES)
def decrease(c: Context, time: Place, step: Value) -> None:
    time.assign(subtract(c, time.load(), step))


@function("*=(_:_:)", on="Duration")
def scale_up(c: Context, time: Place, factor: Value) -> None:
    time.assign(multiply(c, time.load(), factor))


@function("/=(_:_:)", on="Duration")
def scale_down(c: Context, time: Place, divisor: Value) -> None:
    time.assign(divide(c, time.load(), divisor))


define("==(_:_:)", on=_TIMES, body=lambda c, x, y: _attoseconds(c, x).eq(_attoseconds(c, y)))
define("<(_:_:)", on=_TIMES, body=lambda c, x, y: _attoseconds(c, x) < _attoseconds(c, y))


def _in_seconds(c: Context, time: Value, debug: bool) -> list[Value | str]:
    seconds = _as_real(c, _attoseconds(c, time)) / float(_SECOND)
    return [describe(c, c.b.make(c.types.named("Double"), seconds)), " seconds"]


DESCRIBERS["Duration"] = _in_seconds
