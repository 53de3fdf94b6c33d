"""`OptionSet`, in terms of the bits of its raw value."""

from collections.abc import Callable

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.basics.operators import raw_value
from silad.lowering.swift_library.collections.indexed import each

_OWNER = ("OptionSet",)


def _raw(c: Context, options: Value) -> Expr:
    return c(raw_value(c, options))


def _options(c: Context, raw: Expr | Value | int) -> Value:
    return c.method(c.self_type, "OptionSet.init", c.b.make(c.self_type.member("RawValue"), raw))


define("init()", on=_OWNER, body=lambda c: _options(c, 0))
define("isEmpty", on=_OWNER, body=lambda c, options: _raw(c, options).eq(0))
define("isDisjoint(with:)", on=_OWNER, body=lambda c, x, y: (_raw(c, x) & _raw(c, y)).eq(0))
define("isSubset(of:)", on=_OWNER, body=lambda c, other, options: contains(c, options, other))


@function("init(arrayLiteral:)", on=_OWNER)
def from_literal(c: Context, members: Value) -> Value:
    raw = c.variable(c.self_type.member("RawValue"), 0)
    for member in each(c, members):
        raw.assign(c(raw.load()) | _raw(c, member))
    return _options(c, raw.load())


@function("contains(_:)", "isSuperset(of:)", on=_OWNER)
def contains(c: Context, other: Value, options: Value) -> Expr:
    return (_raw(c, other) & ~_raw(c, options)).eq(0)


def _operation(name: str, in_place: str, combine: Callable[[Expr, Expr], Expr]) -> None:
    @function(f"{name}(_:)", on=_OWNER)
    def combined(c: Context, other: Value, options: Value) -> Value:
        return _options(c, combine(_raw(c, options), _raw(c, other)))

    @function(f"{in_place}(_:)", on=_OWNER)
    def change(c: Context, other: Value, place: Place) -> None:
        place.assign(combined(c, other, place.load()))


_operation("union", "formUnion", Expr.__or__)
_operation("intersection", "formIntersection", Expr.__and__)
_operation("symmetricDifference", "formSymmetricDifference", Expr.__xor__)
_operation("subtracting", "subtract", lambda x, y: x & ~y)


@function("insert(_:)", on=_OWNER)
def insert(c: Context, member: Value, place: Place) -> tuple[Expr, Value]:
    is_new = ~contains(c, member, place.load())
    place.assign(_options(c, _raw(c, place.load()) | _raw(c, member)))
    return is_new, member


@function("remove(_:)", on=_OWNER)
def remove(c: Context, member: Value, place: Place) -> Value:
    old, removed = _raw(c, place.load()), _raw(c, member)
    with c.when((old & removed).eq(0)):
        c.returns(c.b.case(c.result, "none"))
    place.assign(_options(c, old & ~removed))
    return c.b.case(c.result, "some", _options(c, old & removed))
