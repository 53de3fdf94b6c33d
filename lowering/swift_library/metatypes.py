"""The equality of types. Both sides are an optional `Any.Type`, whose payload is a tag."""

from ad_dialect.emit import Expr
from silad.lowering.sil_to_core.context import Context
from silad.lowering.sil_to_core.registry import function
from silad.lowering.sil_to_core.types import TypeKind
from silad.lowering.sil_to_core.values import Value


def _of_types(c: Context, x: Value, y: Value) -> bool:
    return x.type.name == "Optional" and x.type.arguments[0].kind is TypeKind.METATYPE


@function("==(_:_:)", when=_of_types)
def same_type(c: Context, x: Value, y: Value) -> Expr:
    return c(x).eq(y.ssa) & c(x["some"]).eq(y["some"].ssa)


@function("!=(_:_:)", when=_of_types)
def other_type(c: Context, x: Value, y: Value) -> Expr:
    return ~same_type(c, x, y)
