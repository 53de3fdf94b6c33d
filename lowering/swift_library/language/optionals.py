"""`Optional`."""

from collections.abc import Mapping

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.operators import equal

NIL = "_OptionalNilComparisonType"


@representation(NIL)
def nothing(types: Types) -> Mapping[str, Type]:
    return {}


@function("init(nilLiteral:)", on=(NIL, "Optional"), witness="ExpressibleByNilLiteral")
def nil(c: Context, *literal: Value) -> Value:
    return c.b.zeros(c.result)


@function("init(_:)", on="Optional")
def some(c: Context, value: Value) -> Value:
    return c.b.case(c.result, "some", value)


@function("==(_:_:)", "~=(_:_:)", on="Optional")
def same(c: Context, x: Value, y: Value) -> Expr:
    if NIL in (x.type.name, y.type.name):
        return c.is_case(y if x.type.name == NIL else x, "none")
    both = c.is_case(x, "some") & c.is_case(y, "some")
    return c(
        c.choose(both, c.types.bool, lambda: equal(c, x["some"], y["some"]), lambda: c(x).eq(y.ssa))
    )


@function("!=(_:_:)", on="Optional")
def different(c: Context, x: Value, y: Value) -> Expr:
    return ~same(c, x, y)


@function("flatMap(_:)", on="Optional")
def flat_map(c: Context, transform: Value, optional: Value) -> Value:
    with c.when(c.is_case(optional, "none")):
        c.returns(c.b.case(c.result, "none"))
    return c.apply(transform, optional["some"])


@function("map(_:)", on="Optional")
def map_(c: Context, transform: Value, optional: Value) -> Value:
    return c.b.case(c.result, "some", flat_map(c, transform, optional))
