"""Optionals, and the comparison of tuples, ranges and raw values."""

from collections.abc import Mapping, Sequence

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.operators import equal, holds, raw_value
from silad.lowering.swift_library.collections.ranges import RANGES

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


def _all_equal(c: Context, xs: Sequence[Value], ys: Sequence[Value]) -> Expr:
    """Compares no further than the first difference."""
    (x, *more_xs), (y, *more_ys) = xs, ys
    if not more_xs:
        return equal(c, x, y)
    return c(
        c.choose(
            equal(c, x, y), c.types.bool, lambda: _all_equal(c, more_xs, more_ys), lambda: False
        )
    )


@function("==(_:_:)", on=RANGES)
def same_range(c: Context, x: Value, y: Value) -> Expr:
    return _all_equal(c, list(x), list(y))


def _halves(items: Sequence[Value]) -> tuple[Sequence[Value], Sequence[Value]]:
    """Two tuples arrive as their elements."""
    return items[: len(items) // 2], items[len(items) // 2 :]


def _are_tuples(c: Context, *items: Value) -> bool:
    return len(items) > 2


def _tuple_order(relation: str) -> None:
    @function(f"{relation}(_:_:)", when=_are_tuples)
    def compare(c: Context, *items: Value) -> Expr:
        *leading, (last_x, last_y) = zip(*_halves(items))
        for x, y in leading:
            with c.unless(equal(c, x, y)):
                c.returns(holds(c, x, relation, y))
        return holds(c, last_x, relation, last_y)


for _relation in ("<", "<=", ">", ">="):
    _tuple_order(_relation)


def _has_equality(c: Context, *items: Value) -> bool:
    return _are_tuples(c, *items) or items[0].type.is_users


@function("==(_:_:)", when=_has_equality)
def same_parts(c: Context, *items: Value) -> Expr:
    if not _are_tuples(c, *items):
        items = tuple(raw_value(c, item) for item in items)
    return _all_equal(c, *_halves(items))


@function("!=(_:_:)", when=_has_equality)
def different_parts(c: Context, *items: Value) -> Expr:
    return ~same_parts(c, *items)
