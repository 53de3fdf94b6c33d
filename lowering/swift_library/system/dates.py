"""Foundation's `Date`: the seconds since 2001 began."""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import i64

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from ad_dialect.runtime.system import Clock
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.basics.static_properties import static_constant
from silad.lowering.swift_library.hashed.hashing import combine
from silad.lowering.swift_library.system.clocks import seconds_of
from silad.lowering.swift_library.text.descriptions import DESCRIBERS, Pieces
from silad.lowering.swift_library.text.strings import owned

_SINCE_1970 = 978_307_200.0
_DISTANT_PAST, _DISTANT_FUTURE = -63_114_076_800.0, 63_113_904_000.0
_DAY = 86_400
_DAYS_BEFORE = 730_791 + 146_097
"""From the first of March of the year -400, with which a cycle of leap years begins."""


@representation("Date")
def seconds(types: Types) -> str:
    return "f64"


@function("init()", "now", on="Date")
def now(c: Context) -> Expr:
    return seconds_of(c, Clock.REAL_TIME) - _SINCE_1970


@function("timeIntervalSinceReferenceDate", on="Date")
def since_2001(c: Context, date: Value | None = None) -> object:
    """The static property is of the present."""
    return now(c) if date is None else date


static_constant("distantPast", "Date", lambda types: types.named("Double"), _DISTANT_PAST)
static_constant("distantFuture", "Date", lambda types: types.named("Double"), _DISTANT_FUTURE)

define("init(timeIntervalSinceReferenceDate:)", on="Date", body=lambda c, time: time)
define("init(timeIntervalSince1970:)", on="Date", body=lambda c, time: c(time) - _SINCE_1970)
define("init(timeIntervalSinceNow:)", on="Date", body=lambda c, time: now(c) + time.ssa)
define("timeIntervalSince1970", on="Date", body=lambda c, date: c(date) + _SINCE_1970)
define("timeIntervalSinceNow", on="Date", body=lambda c, date: c(date) - now(c))
define("timeIntervalSince(_:)", on="Date", body=lambda c, other, date: c(date) - other.ssa)
define("-(_:_:)", "distance(to:)", on="Date", body=lambda c, x, y: c(x) - y.ssa)
define(
    "+(_:_:)",
    "addingTimeInterval(_:)",
    "advanced(by:)",
    "init(timeInterval:since:)",
    on="Date",
    body=lambda c, x, y: c(x) + y.ssa,
)
define("==(_:_:)", on="Date", body=lambda c, x, y: c(x).eq(y.ssa))
define(">(_:_:)", on="Date", body=lambda c, x, y: c(x) > y.ssa)
define("<(_:_:)", on="Date", body=lambda c, x, y: c(x) < y.ssa)


@function("hash(into:)", on="Date")
def hash_date(c: Context, hasher: Place, date: Value) -> None:
    combine(c, date.as_type(c.types.named("Double")), hasher)


@function("+=(_:_:)", on="Date")
def move(c: Context, date: Place, time: Value) -> None:
    date.assign(c(date.load()) + time.ssa)


def calendar_text(c: Context, time: Expr) -> Pieces:
    """The day and the time to the second, in UTC."""
    is_near = (time >= _DISTANT_PAST) & (time <= _DISTANT_FUTURE)
    c.b.check(is_near, "A date so far away cannot be printed")
    total = c(arith.FPToSIOp(time.apply(math.FloorOp).value, i64)) + _DAYS_BEFORE * _DAY
    days, second = total / _DAY, total % _DAY
    # A year that begins in March ends with its leap day.
    cycles, rest = days / 146_097, days % 146_097
    years = (rest - rest / 1460 + rest / 36_524 - rest / 146_096) / 365
    day = rest - (years * 365 + years / 4 - years / 100)
    months = (day * 5 + 2) / 153
    year = cycles * 400 + years - 400 + (months + 2) / 12
    month, day = (months + 2) % 12 + 1, day - (months * 153 + 2) / 5 + 1

    def digits(number: Expr, count: int = 2) -> Value:
        return owned(c, rt.FormatOp(number.value, specifier=f"%0{count}lld"))

    clock = [digits(second / 3600), ":", digits(second / 60 % 60), ":", digits(second % 60)]
    return [digits(year, 4), "-", digits(month), "-", digits(day), " ", *clock]


DESCRIBERS["Date"] = lambda c, date, debug: [*calendar_text(c, c(date)), " +0000"]
