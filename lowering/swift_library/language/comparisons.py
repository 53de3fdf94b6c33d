"""The comparison of tuples, ranges and raw values, part by part."""

from collections.abc import Sequence

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.operators import equal, holds, raw_value
from silad.lowering.swift_library.collections.ranges import RANGES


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


@function("==(_:_:)", on="Result")
def same_result(c: Context, x: Value, y: Value) -> bool:
    """The compiler derives this, so the toolchain has no body for it."""
    for case in ("success", "failure"):
        with c.when(c.is_case(x, case) & c.is_case(y, case)):
            c.returns(equal(c, x[case], y[case]))
    return False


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
