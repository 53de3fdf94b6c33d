"""Compares and builds the function types of derivatives and their linear maps."""

from dataclasses import replace

from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import expect
from sil_dialect.typesystem.context import TypeContext


def linear_map_function_type(
    types: TypeContext, closure: FunctionType, captured: Slot, scope: FuncOp
) -> FunctionType:
    """Of a function that gives this closure when it is applied to one capture in `scope`."""
    plain = types.instantiate(closure)
    return replace(
        plain,
        parameters=(*plain.parameters, captured),
        representation="thin",
        noescape=False,
        signature=scope.function_type.signature,
    )


def same_conventions(types: TypeContext, first: FunctionType, second: FunctionType) -> bool:
    """Swift's verifier tells conventions apart even where the type is trivial."""

    def outline(type: FunctionType) -> list[str]:
        return [slot.convention for slot in (*type.parameters, *type.results)]

    first, second = types.body_type(first), types.body_type(second)
    return len(first.results) == len(second.results) and outline(first) == outline(second)


def linear_map_of(types: TypeContext, derivative: FunctionType) -> FunctionType:
    return expect(types.body_type(derivative).results[-1].type, FunctionType, "a linear map")
