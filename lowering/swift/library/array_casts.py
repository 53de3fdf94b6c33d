"""Conversions of an array to one of a wider or narrower element type."""

from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.existentials import cast_value
from lowering.swift.library.buffers import element, length, tabulate
from lowering.swift.registry import function
from lowering.swift.values import Value


@function("_arrayForceCast(_:)")
def forced(c: Context, array: Value) -> Value:
    def converted(index: Expr) -> Value:
        result = cast_value(c, element(c, array, index).load(), c.result.arguments[0])
        c.b.check(c.is_case(result, "some"), f"Could not cast '{array.type}' to '{c.result}'")
        return result["some"]

    return tabulate(c, c.result, length(c, array), converted)


@function("_arrayConditionalCast(_:)")
def conditional(c: Context, array: Value) -> Value:
    type = c.result.arguments[0]

    def converted(index: Expr) -> Value:
        result = cast_value(c, element(c, array, index).load(), type.arguments[0])
        with c.unless(c.is_case(result, "some")):
            c.returns(c.b.case(c.result, "none"))
        return result["some"]

    return c.b.case(c.result, "some", tabulate(c, type, length(c, array), converted))
