"""`AnyDerivative` and `AnyDifferentiable`: a value in a box. The zero derivative holds `()`."""

from collections.abc import Mapping

from ad_dialect.emit import Expr
from sil_dialect.types import ExistentialType
from silad.lowering.swift_base.building.existentials import box, type_tag, unbox
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.opening import open_existential
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value

DERIVATIVE = "AnyDerivative"
ERASED = (DERIVATIVE, "AnyDifferentiable")

_MISMATCH = "Derivative type mismatch"


@representation(*ERASED)
def erased(types: Types) -> Mapping[str, Type]:
    return {"base": types.of(ExistentialType(()))}


def _boxed(c: Context, value: Value) -> Value:
    return c.own(box(c.b, c.b.copy(value), erased(c.types)["base"]))


def _holds(c: Context, base: Value, type: Type) -> Expr:
    return c(c.b.tag_of(base.ssa)).eq(type_tag(c.b, type))


def _is_zero(c: Context, derivative: Value) -> Expr:
    return _holds(c, derivative["base"], c.types.void)


def _contents(c: Context, base: Value, type: Type) -> Value:
    c.b.check(_holds(c, base, type), _MISMATCH)
    return unbox(c.b, base, type)


def _is_derivative(type: Type) -> bool:
    return type.conforms("Differentiable") and type.member("TangentVector") is type


@function("init(_:)", on=ERASED)
def erase(c: Context, value: Value) -> Value:
    return _boxed(c, value)


@function("base", on=ERASED)
def base(c: Context, value: Value) -> Value:
    return value


@function("zero", on=DERIVATIVE)
def zero(c: Context) -> Value:
    return _boxed(c, c.b.make(c.types.void))


def _arithmetic(operator: str) -> None:
    def with_contents(c: Context, right: Value, left: Value) -> Value | None:
        if not _is_derivative(type := right.type):
            return c.b.trap(_MISMATCH)
        first = c.choose(
            _is_zero(c, left),
            type,
            lambda: c.method(type, "AdditiveArithmetic.zero.getter"),
            lambda: _contents(c, left["base"], type),
        )
        return _boxed(c, c.method(type, f"AdditiveArithmetic.{operator}", first, right))

    @function(f"{operator}(_:_:)", on=DERIVATIVE)
    def combined(c: Context, left: Value, right: Value) -> Value:
        with c.when(_is_zero(c, right)):
            c.returns(left)
        if operator == "+":
            with c.when(_is_zero(c, left)):
                c.returns(right)
        return open_existential(c, right["base"], with_contents, left, result=c.result)


_arithmetic("+")
_arithmetic("-")


def _equals(c: Context, contents: Value, other: Value) -> Value | bool:
    type = contents.type
    with c.unless(_holds(c, other, type)):
        c.returns(False)
    if not _is_derivative(type):
        return type is c.types.void
    return c.method(type, "Equatable.==", contents, unbox(c.b, other, type), result=c.result)


@function("==(_:_:)", on=DERIVATIVE)
def equal(c: Context, x: Value, y: Value) -> Value:
    return open_existential(c, x["base"], _equals, y["base"], result=c.types.bool)


def _moved(c: Context, contents: Value, offset: Value) -> Value | None:
    type = contents.type
    if not type.conforms("Differentiable"):
        return c.b.trap(_MISMATCH)
    moved, step = c.variable(type, contents), _contents(c, offset, type.member("TangentVector"))
    c.method(type, "Differentiable.move", step, moved, result=c.types.void)
    return _boxed(c, moved.load())


@function("move(by:)", on=ERASED)
def move(c: Context, offset: Value, place: Place) -> None:
    if place.type.name == DERIVATIVE:
        with c.when(_is_zero(c, place.load())):
            place.assign(offset)
            c.returns()
        with c.when(_is_zero(c, offset)):
            c.returns()
    contents = place.load()["base"]
    place.assign(open_existential(c, contents, _moved, offset["base"], result=place.type))
