"""`print`, interpolation, and the ways to ask for a description."""

from ad_dialect import runtime as rt
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import element, length
from silad.lowering.swift_library.text.descriptions import DESCRIBERS, describe
from silad.lowering.swift_library.text.strings import (
    append,
    is_text,
    joined,
    literal,
    out_of_line,
    string_type,
)


def _printer(name: str, debug: bool) -> None:
    def write(c: Context, items: Value, separator: Value, terminator: Value) -> None:
        line = c.variable(string_type(c), literal(c, ""))
        for i in c.count(0, length(c, items)):
            with c.when(i > 0):
                append(c, line, separator)
            append(c, line, describe(c, element(c, items, i).load(), debug))
        append(c, line, terminator)
        c.b.insert(rt.PrintOp(line.load().ssa))

    @function(f"{name}(_:separator:terminator:)")
    def call(c: Context, *items: Value) -> None:
        out_of_line(c, write, *items, result=c.types.void)

    @function(f"{name}(_:separator:terminator:).default1")
    def separator(c: Context) -> Value:
        return literal(c, " ")

    @function(f"{name}(_:separator:terminator:).default2")
    def terminator(c: Context) -> Value:
        return literal(c, "\n")


_printer("print", debug=False)
_printer("debugPrint", debug=True)


@function("appendInterpolation(_:)", on="DefaultStringInterpolation")
def interpolate(c: Context, value: Value, text: Place) -> None:
    append(c, text, value if is_text(value.type) else describe(c, value))


@function("init(describing:)", on="String")
@function("description", on=tuple(DESCRIBERS))
def description(c: Context, value: Value) -> Value:
    return describe(c, value)


@function("init(_:)", on="String")
def convert(c: Context, value: Value) -> Value:
    if value.type.conforms("Sequence") and not is_text(value.type):
        return joined(c, literal(c, ""), value)
    return describe(c, value)


@function("init(reflecting:)", on="String")
@function("debugDescription", on=tuple(DESCRIBERS))
def debug_description(c: Context, value: Value) -> Value:
    return describe(c, value, debug=True)
