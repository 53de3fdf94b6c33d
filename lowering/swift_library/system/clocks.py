"""The clocks of the standard library, of Dispatch and of C, and sleeping."""

from collections.abc import Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import f64, i32, i64

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from ad_dialect.runtime.system import Clock
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.numeric.integers import checked
from silad.lowering.swift_library.system.durations import NANOSECOND, duration, subtract, widened
from silad.lowering.swift_library.system.services import ask, tell

_BILLION = 10**9
_UNITS = {"seconds": _BILLION, "milliseconds": 10**6, "microseconds": 1000, "nanoseconds": 1}
_CLOCKS = {"ContinuousClock": Clock.SINCE_BOOT, "SuspendingClock": Clock.AWAKE}


def seconds_of(c: Context, clock: Clock) -> Expr:
    now = ask(c, rt.Service.CLOCK, clock)
    whole, rest = (c(arith.SIToFPOp(x.value, f64)) for x in (now / _BILLION, now % _BILLION))
    return whole + rest / 1e9


@representation(*_CLOCKS)
def stateless(types: Types) -> tuple[str, ...]:
    return ()


define("init()", on=tuple(_CLOCKS), body=lambda c: ())
define("continuous", "suspending", on="Clock", body=lambda c: ())


@function("now", on=(*_CLOCKS, *(f"{name}.Instant" for name in _CLOCKS)))
def now(c: Context, *clock: Value) -> Value:
    nanoseconds = ask(c, rt.Service.CLOCK, _CLOCKS[c.self_type.name.partition(".")[0]])
    return duration(c, widened(c, nanoseconds) * NANOSECOND)


@function("measure(_:)", on=tuple(_CLOCKS))
def measure(c: Context, work: Value, clock: Value) -> Value:
    start = now(c)
    c.apply(work)
    return subtract(c, now(c), start)


@representation("DispatchTime")
def nanoseconds_awake(types: Types) -> Mapping[str, Type]:
    return {"rawValue": types.named("UInt64")}


define("now()", on="DispatchTime", body=lambda c: ask(c, rt.Service.CLOCK, Clock.AWAKE))
define("uptimeNanoseconds", on="DispatchTime", body=lambda c, time: time)
define("==(_:_:)", on="DispatchTime", body=lambda c, x, y: c(x).eq(y.ssa))
define("<(_:_:)", on="DispatchTime", body=lambda c, x, y: c(arith.CmpiOp(x.ssa, y.ssa, "ult")))
define("systemUptime", on="ProcessInfo", body=lambda c, process: seconds_of(c, Clock.AWAKE))


def _nanoseconds(c: Context, seconds: Value) -> Expr:
    c.b.check((c(seconds) > -9e9) & (c(seconds) < 9e9), "The time interval is out of range")
    return c(arith.FPToSIOp((c(seconds) * 1e9).value, i64))


@function("+(_:_:)", when=lambda c, time, _: time.type.name == "DispatchTime")
def deadline(c: Context, time: Value, wait: Value) -> Expr | int:
    if wait.type.name == "Double":
        return c(time) + _nanoseconds(c, wait)
    for name, unit in _UNITS.items():
        with c.when(c.is_case(wait, name)):
            c.returns(c(time) + checked(c, "mul", wait[name], c.b.make(c.types.int, unit)))
    # It is `never`, which is the greatest time.
    return -1


@representation("timespec")
def with_nanoseconds(types: Types) -> Mapping[str, Type]:
    return {"tv_sec": types.int, "tv_nsec": types.int}


@representation("timeval")
def with_microseconds(types: Types) -> Mapping[str, Type]:
    return {"tv_sec": types.int, "tv_usec": types.int}


def _fill(c: Context, pointer: Value, *parts: Expr) -> None:
    if pointer.type.name == "Optional":
        with c.when(c.is_case(pointer, "some")):
            _fill(c, pointer["some"], *parts)
        return
    object, offset, _ = map(c.b.dynamic, pointer.atoms)
    Memory(c.b, pointer.type.arguments[0], object, offset).assign(*parts)


@function("clock_gettime(_:_:)")
def read_clock(c: Context, clock: Value, time: Value) -> int:
    nanoseconds = ask(c, rt.Service.CLOCK, c(arith.ExtSIOp(clock.ssa, i64)))
    with c.when(nanoseconds < 0):
        c.returns(-1)
    _fill(c, time, nanoseconds / _BILLION, nanoseconds % _BILLION)
    return 0


@function("gettimeofday(_:_:)")
def time_of_day(c: Context, time: Value, zone: Value) -> int:
    nanoseconds = ask(c, rt.Service.CLOCK, Clock.REAL_TIME)
    _fill(c, time, nanoseconds / _BILLION, nanoseconds % _BILLION / 1000)
    return 0


@function("time(_:)")
def whole_seconds(c: Context, copy: Value) -> Expr:
    seconds = ask(c, rt.Service.CLOCK, Clock.REAL_TIME) / _BILLION
    _fill(c, copy, seconds)
    return seconds


def _sleep(name: str, unit: int) -> None:
    @function(name)
    def sleep(c: Context, count: Value) -> Expr:
        tell(c, rt.Service.SLEEP, c(arith.ExtUIOp(count.ssa, i64)) * unit)
        return c(c.b.constant(0, i32))


_sleep("sleep(_:)", _BILLION)
_sleep("usleep(_:)", 1000)


@function("sleep(forTimeInterval:)", on="Thread", when=lambda c, it: it.type.name == "Double")
def sleep_for(c: Context, seconds: Value) -> None:
    tell(c, rt.Service.SLEEP, _nanoseconds(c, seconds))
