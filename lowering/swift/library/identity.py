"""The identity of class instances and of types."""

from ad_dialect import runtime as rt
from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.registry import function
from lowering.swift.types import Kind
from lowering.swift.values import Value


@function("===(_:_:)")
def identical(c: Context, x: Value, y: Value) -> Expr:
    """Both are optionals, and the reference in a nil is null."""
    return c(rt.SameOp(x["some"].ssa, y["some"].ssa))


@function("!==(_:_:)")
def distinct(c: Context, x: Value, y: Value) -> Expr:
    return ~identical(c, x, y)


def _of_types(c: Context, x: Value, y: Value) -> bool:
    return x.type.name == "Optional" and x.type.arguments[0].kind is Kind.METATYPE


@function("==(_:_:)", when=_of_types)
def same_type(c: Context, x: Value, y: Value) -> Expr:
    return c(x).eq(y.ssa) & c(x["some"]).eq(y["some"].ssa)


@function("!=(_:_:)", when=_of_types)
def other_type(c: Context, x: Value, y: Value) -> Expr:
    return ~same_type(c, x, y)
