"""The equality of types. Both sides are an optional `Any.Type`, whose payload is a tag."""

from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.registry import function
from lowering.swift.types import Kind
from lowering.swift.values import Value


def _of_types(c: Context, x: Value, y: Value) -> bool:
    return x.type.name == "Optional" and x.type.arguments[0].kind is Kind.METATYPE


@function("==(_:_:)", when=_of_types)
def same_type(c: Context, x: Value, y: Value) -> Expr:
    return c(x).eq(y.ssa) & c(x["some"]).eq(y["some"].ssa)


@function("!=(_:_:)", when=_of_types)
def other_type(c: Context, x: Value, y: Value) -> Expr:
    return ~same_type(c, x, y)
