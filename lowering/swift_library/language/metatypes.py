"""The equality of types. Both sides are an optional `Any.Type`, whose payload is a tag."""

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.types import TypeKind
from silad.lowering.swift_base.model.values import Value


def _of_types(c: Context, *items: Value) -> bool:
    """Two tuples arrive as their elements, which makes more than two items."""
    first = items[0].type
    is_optional_type = first.name == "Optional" and first.arguments[0].kind is TypeKind.METATYPE
    return is_optional_type and len(items) == 2


@function("==(_:_:)", when=_of_types)
def same_type(c: Context, x: Value, y: Value) -> Expr:
    return c(x).eq(y.ssa) & c(x["some"]).eq(y["some"].ssa)


@function("!=(_:_:)", when=_of_types)
def other_type(c: Context, x: Value, y: Value) -> Expr:
    return ~same_type(c, x, y)
