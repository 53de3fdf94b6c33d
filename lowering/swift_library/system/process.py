"""The arguments and the environment of the process, and `exit`."""

from collections.abc import Iterator

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32, i64

from ad_dialect import runtime as rt
from silad.lowering.swift_base.building.bindings import leaf_binding
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.basics.static_properties import static_constant
from silad.lowering.swift_library.collections.indexed import growing
from silad.lowering.swift_library.hashed import hashing
from silad.lowering.swift_library.system.services import ask_bytes, tell
from silad.lowering.swift_library.text.comparison import equal
from silad.lowering.swift_library.text.encodings import c_string, repaired
from silad.lowering.swift_library.text.strings import (
    between,
    byte,
    concatenate,
    out_of_line,
    rest_from,
    string_type,
    substring,
)


@representation("ProcessInfo")
def stateless(types: Types) -> tuple[str, ...]:
    return ()


static_constant("processInfo", "ProcessInfo", lambda types: types.void)


def _entries(c: Context, service: rt.Service) -> Iterator[Value]:
    bytes, start = ask_bytes(c, service), c.variable(c.types.int, 0)
    for position in c.count(0, length(c, bytes)):
        with c.when(byte(c, bytes, position).eq(0)):
            first = c(start.load())
            start.assign(position + 1)
            yield repaired(c, between(c, bytes, first, position))


def _arguments(c: Context) -> Value:
    words = growing(c, string_type(c))
    for word in _entries(c, rt.Service.ARGUMENTS):
        buffers.append(c, words, word)
    return words.load()


@function("arguments", on=("CommandLine", "ProcessInfo"))
def arguments(c: Context, *process: Value) -> Value:
    return out_of_line(c, _arguments, result=c.types.named("Array", string_type(c)))


define(
    "argc", on="CommandLine", body=lambda c: c(arith.TruncIOp(length(c, arguments(c)).value, i32))
)


def _variables(c: Context) -> Iterator[tuple[Value, Value]]:
    for entry in _entries(c, rt.Service.ENVIRONMENT):
        for position in c.count(0, length(c, entry)):
            with c.when(byte(c, entry, position).eq(ord("="))):
                name, start = substring(c, entry, position.like(0), position), position + 1
                yield name, rest_from(c, entry, start)
                c.leave()


def _environment(c: Context) -> Value:
    table = hashing.empty_table(c, c.result)
    for name, value in _variables(c):
        with c.when(hashing.find(c, name, table.load()) < 0):
            hashing.add(c, name, value, table)
    return table.load()


@function("environment", on="ProcessInfo")
def environment(c: Context, process: Value) -> Value:
    return out_of_line(c, _environment, result=c.result)


def _variable(c: Context, wanted: Value) -> Value:
    for name, value in _variables(c):
        with c.when(equal(c, name, wanted)):
            c.returns(c.b.case(c.result, "some", value))
    return c.b.case(c.result, "none")


def variable(c: Context, name: Value) -> Value:
    """Its value, or nil."""
    return out_of_line(c, _variable, name, result=name.type.optional)


@function("getenv(_:)")
def pointer_to_variable(c: Context, name: Value) -> Value:
    value = variable(c, c_string(c, name))
    with c.unless(c.is_case(value, "some")):
        c.returns(c.b.case(c.result, "none"))
    # The pointer stays valid to the end of the call from outside.
    type = c.types.named("Array", string_type(c))
    destructor = c.b.program.destructor((0,), c.b.location)
    kept = Memory(c.b, type, c.b.value(rt.GlobalOp("swift.getenv", type.stride, destructor)))
    buffers.append(c, kept, copy := concatenate(c, value["some"], "\0"))
    return c.b.case(c.result, "some", copy, 0, leaf_binding("i8"))


@function("exit(_:)", "_exit(_:)")
def exit_(c: Context, status: Value) -> None:
    tell(c, rt.Service.EXIT, c(arith.ExtSIOp(status.ssa, i64)))
    c.b.terminate(rt.UnreachableOp())


define("abort()", body=lambda c: c.b.trap("the program called abort()"))
