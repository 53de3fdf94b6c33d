"""`print`, interpolation, and the ways to ask for a description."""

from collections.abc import Iterator
from itertools import chain

from ad_dialect import runtime as rt
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import element, length
from silad.lowering.swift_library.text.descriptions import DESCRIBERS, describe
from silad.lowering.swift_library.text.strings import (
    append,
    from_characters,
    is_text,
    literal,
    out_of_line,
    string_type,
)


def _printer(name: str, debug: bool) -> None:
    plain, streaming = f"{name}(_:separator:terminator:)", f"{name}(_:separator:terminator:to:)"

    def pieces(c: Context, items: Value, separator: Value, terminator: Value) -> Iterator[Value]:
        for i in c.count(0, length(c, items)):
            with c.when(i > 0):
                yield separator
            yield describe(c, element(c, items, i).load(), debug)
        yield terminator

    def write(c: Context, items: Value, separator: Value, terminator: Value) -> None:
        line = c.variable(string_type(c), literal(c, ""))
        for piece in pieces(c, items, separator, terminator):
            append(c, line, piece)
        c.b.insert(rt.PrintOp(line.load().ssa))

    @function(plain)
    def call(c: Context, *items: Value) -> None:
        out_of_line(c, write, *items, result=c.types.void)

    @function(streaming)
    def stream(c: Context, items: Value, separator: Value, terminator: Value, to: Place) -> None:
        """Swift begins with a write of nothing."""
        for piece in chain([literal(c, "")], pieces(c, items, separator, terminator)):
            c.method(to.type, "TextOutputStream.write", piece, to, result=c.types.void)

    @function(f"{plain}.default1", f"{streaming}.default1")
    def separator(c: Context) -> Value:
        return literal(c, " ")

    @function(f"{plain}.default2", f"{streaming}.default2")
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


def _cannot_fail(c: Context, value: Value) -> bool:
    return c.result is c.self_type


@function("init(_:)", on="String", when=_cannot_fail, witness="RangeReplaceableCollection")
def convert(c: Context, value: Value) -> Value:
    if value.type.conforms("Sequence"):
        return from_characters(c, value)
    return describe(c, value)


@function("init(reflecting:)", on="String")
@function("debugDescription", on=tuple(DESCRIBERS))
def debug_description(c: Context, value: Value) -> Value:
    return describe(c, value, debug=True)
