"""Conversions of a collection to one of another element type."""

from ad_dialect.emit import Expr
from silad.lowering.sil_to_core.context import Context
from silad.lowering.sil_to_core.existentials import cast_value
from silad.lowering.sil_to_core.registry import function
from silad.lowering.sil_to_core.types import Type
from silad.lowering.sil_to_core.values import Value
from silad.lowering.swift_library.buffers import element, length, tabulate
from silad.lowering.swift_library.hashing import empty_table


@function("_arrayForceCast(_:)")
def forced(c: Context, array: Value) -> Value:
    def converted(index: Expr) -> Value:
        result = cast_value(c, element(c, array, index).load(), c.result.arguments[0])
        c.b.check(c.is_case(result, "some"), f"Could not cast '{array.type}' to '{c.result}'")
        return result["some"]

    return tabulate(c, c.result, length(c, array), converted)


def _converted_or_return(c: Context, array: Value, type: Type) -> Value:
    """If an element cannot be cast, the call gives nil."""

    def converted(index: Expr) -> Value:
        result = cast_value(c, element(c, array, index).load(), type.arguments[0])
        with c.unless(c.is_case(result, "some")):
            c.returns(c.b.case(c.result, "none"))
        return result["some"]

    return tabulate(c, type, length(c, array), converted)


@function("_arrayConditionalCast(_:)")
def conditional(c: Context, array: Value) -> Value:
    return c.b.case(c.result, "some", _converted_or_return(c, array, c.result.arguments[0]))


def cast_by_elements(c: Context, value: Value) -> Value:
    """`value as? T` for another collection type, which succeeds if no element stands in the way."""
    source, target = value.type, c.result.arguments[0]
    if source.is_users or source.name != target.name:
        return c.b.case(c.result, "none")
    if source.name == "Array":
        return conditional(c, value)
    key, wanted = source.arguments[0], target.arguments[0]
    if key is wanted:
        values = _converted_or_return(c, value["values"], target.field("values").type)
        parts = [values if field.name == "values" else value[field.name] for field in target.fields]
        return c.b.case(c.result, "some", parts)
    with c.when(length(c, value["keys"]).eq(0)):
        c.returns(c.b.case(c.result, "some", empty_table(c, target).load()))
    _converted_or_return(c, value["keys"], target.field("keys").type)
    c.b.trap(f"A cast that changes the keys of '{source}' is not supported")
    return c.b.case(c.result, "none")
