"""Generic functions and the defaults of protocols, in terms of requirements."""

from collections.abc import Callable
from itertools import chain

from xdsl.dialects import math

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import element, length
from silad.lowering.swift_library.basics.numbers import NUMBERS, is_float
from silad.lowering.swift_library.basics.ties import one_of, one_of_many


def less(c: Context, x: Value, y: Value) -> Expr:
    return holds(c, x, "<", y)


def equal(c: Context, x: Value, y: Value) -> Expr:
    return c(c.method(x.type, "Equatable.==", x, y, result=c.types.bool))


def holds(c: Context, x: Value, relation: str, y: Value) -> Expr:
    """`relation` is "<", "<=", ">" or ">=", which a type may each define."""
    return c(c.method(x.type, f"Comparable.{relation}", x, y, result=c.types.bool))


def pick(c: Context, condition: Expr, then: Value, otherwise: Value) -> Value:
    """One of two values that are both at hand."""
    if then.type.counted:
        return c.choose(condition, then.type, lambda: then, lambda: otherwise)
    pairs = zip(map(c.b.dynamic, then.atoms), map(c.b.dynamic, otherwise.atoms))
    return c.b.make(then.type, [condition.select(x, y) for x, y in pairs])


def _compound(name: str, protocol: str) -> None:
    @function(f"{name}=(_:_:)", on=(*NUMBERS, protocol))
    def compound(c: Context, x: Place, y: Value) -> None:
        x.assign(c.method(x.type, f"{protocol}.{name}", x.load(), y))


for _name, _protocol in {
    "+": "AdditiveArithmetic",
    "-": "AdditiveArithmetic",
    "*": "Numeric",
    "/": "FloatingPoint",
    "%": "BinaryInteger",
}.items():
    _compound(_name, _protocol)


@function("zero", on=NUMBERS)
@function("init()", on=NUMBERS)
def zero(c: Context) -> int:
    return 0


@function("+(_:)", on=(*NUMBERS, "AdditiveArithmetic"))
def positive(c: Context, x: Value) -> Value:
    return x


@function("!=(_:_:)", on="Equatable")
def unequal(c: Context, x: Value, y: Value) -> Expr:
    return ~equal(c, x, y)


@function("~=(_:_:)")
def matches(c: Context, x: Value, y: Value) -> Expr:
    return equal(c, x, y)


@function(">(_:_:)", on="Comparable")
def greater(c: Context, x: Value, y: Value) -> Expr:
    return less(c, y, x)


@function("<=(_:_:)", on="Comparable")
def at_most(c: Context, x: Value, y: Value) -> Expr:
    return ~less(c, y, x)


@function(">=(_:_:)", on="Comparable")
def at_least(c: Context, x: Value, y: Value) -> Expr:
    return ~less(c, x, y)


@function("min(_:_:)")
def minimum(c: Context, x: Value, y: Value) -> Value:
    return one_of(c, pick(c, less(c, y, x), y, x), (x, y))


@function("max(_:_:)")
def maximum(c: Context, x: Value, y: Value) -> Value:
    takes_second = c(c.method(x.type, "Comparable.>=", y, x, result=c.types.bool))
    return one_of(c, pick(c, takes_second, y, x), (x, y))


def _of_many(name: str, better: Callable[[Context, Value, Value], Value]) -> None:
    @function(f"{name}(_:_:_:_:)")
    def best_of(c: Context, x: Value, y: Value, z: Value, rest: Value) -> Value:
        best = c.variable(x.type, better(c, better(c, x, y), z))
        for i in c.count(0, length(c, rest)):
            best.assign(better(c, best.load(), element(c, rest, i).load()))
        if not is_float(x.type):
            return best.load()
        others = (element(c, rest, i).load() for i in c.count(0, length(c, rest)))
        return one_of_many(c, best.load(), chain((x, y, z), others))


_of_many("min", minimum)
_of_many("max", maximum)


@function(
    "zero",
    on="AdditiveArithmetic",
    when=lambda c: c.self_type.conforms("ExpressibleByIntegerLiteral"),
)
def zero_from_literal(c: Context) -> Value:
    return _literal_zero(c, c.self_type)


def _literal_zero(c: Context, type: Type) -> Value:
    literal = c.b.make(type.member("IntegerLiteralType"), 0)
    return c.method(type, "ExpressibleByIntegerLiteral.init", literal)


@function("-(_:)", on="SignedNumeric", when=lambda c, x: x.type.is_users)
def negated(c: Context, x: Value) -> Value:
    c.method(x.type, "SignedNumeric.negate", result := c.variable(x.type, x), result=c.types.void)
    return result.load()


@function("negate()", on="SignedNumeric")
def negate(c: Context, x: Place) -> None:
    x.assign(c.method(x.type, "AdditiveArithmetic.-", _literal_zero(c, x.type), x.load()))


@function("abs(_:)")
def absolute(c: Context, x: Value) -> object:
    if is_float(x.type):
        return c(x).apply(math.AbsFOp)
    if x.type.member("Magnitude") is x.type:
        return c.method(x.type, "Numeric.magnitude.getter", x)
    is_negative = less(c, x, _literal_zero(c, x.type))
    return c.choose(is_negative, x.type, lambda: c.method(x.type, "SignedNumeric.-", x), lambda: x)


@function("swap(_:_:)")
def swap(c: Context, x: Place, y: Place) -> None:
    first, second = x.load(), y.load()
    x.store(second)
    y.store(first)


@function("??(_:_:)")
def coalesce(c: Context, x: Value, fallback: Value) -> Value:
    with c.when(c.is_case(x, "some")):
        c.returns(x if len(x.atoms) == len(c.result.leaves) else x["some"])
    return c.apply(fallback)


@function(
    "_diagnoseUnexpectedNilOptional(_filenameStart:_filenameLength:_filenameIsASCII:_line:_isImplicitUnwrap:)"
)
def unwrapped_nil(c: Context, *position: Value) -> None:
    c.b.trap("Unexpectedly found nil while unwrapping an Optional value")


def _by_stride(name: str, compare: Callable[[Context, Value, Value], Expr]) -> None:
    @function(f"{name}(_:_:)", on="Strideable", when=lambda c, x, _: x.type.is_users)
    def by_distance(c: Context, x: Value, y: Value) -> Expr:
        stride = x.type.member("Stride")
        distance = c.method(x.type, "Strideable.distance", y, x, result=stride)
        return compare(c, c.method(stride, "AdditiveArithmetic.zero.getter"), distance)


_by_stride("<", less)
_by_stride("==", equal)


def raw_value(c: Context, value: Value) -> Value:
    type = value.type.member("RawValue")
    return c.method(value.type, "RawRepresentable.rawValue.getter", value, result=type)
