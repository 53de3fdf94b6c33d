"""How sets combine with other sequences, and how they relate to them."""

from collections.abc import Callable

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.collections.indexed import indexed
from silad.lowering.swift_library.hashed.dictionaries import contains, insert_all, kept_where
from silad.lowering.swift_library.hashed.hashing import empty_table

_Combine = Callable[[Context, Value, Value], Value]


def _as_set(c: Context, sequence: Value, like: Value) -> Value:
    if sequence.type is like.type:
        return sequence
    insert_all(c, sequence, table := empty_table(c, like.type))
    return table.load()


def _intersection(c: Context, other: Value, table: Value) -> Value:
    return kept_where(c, table, lambda key: contains(c, key, other))


def _difference(c: Context, other: Value, table: Value) -> Value:
    return kept_where(c, table, lambda key: ~contains(c, key, other))


def _symmetric_difference(c: Context, other: Value, table: Value) -> Value:
    either = c.variable(table.type, _difference(c, other, table))
    insert_all(c, _difference(c, table, other), either)
    return either.load()


def _operation(name: str, in_place: str, combine: _Combine) -> None:
    @function(f"{name}(_:)", on="Set")
    def combined(c: Context, sequence: Value, table: Value) -> Value:
        return combine(c, _as_set(c, sequence, table), table)

    @function(f"{in_place}(_:)", on="Set")
    def update(c: Context, sequence: Value, table: Place) -> None:
        table.assign(combined(c, sequence, table.load()))


_operation("intersection", "formIntersection", _intersection)
_operation("subtracting", "subtract", _difference)
_operation("symmetricDifference", "formSymmetricDifference", _symmetric_difference)


def _relation(name: str, holds: Callable[[Expr, Expr, Expr], Expr]) -> None:
    """`holds` is given how many members the set has, the other, and both."""

    @function(name, on="Set")
    def relates(c: Context, sequence: Value, table: Value) -> Expr:
        other = _as_set(c, sequence, table)
        sets = (table, other, _intersection(c, other, table))
        return holds(*(indexed(c, members).count for members in sets))


_relation("isDisjoint(with:)", lambda own, other, both: both.eq(0))
_relation("isSubset(of:)", lambda own, other, both: both.eq(own))
_relation("isSuperset(of:)", lambda own, other, both: both.eq(other))
_relation("isStrictSubset(of:)", lambda own, other, both: both.eq(own) & (own < other))
_relation("isStrictSuperset(of:)", lambda own, other, both: both.eq(other) & (own > other))
