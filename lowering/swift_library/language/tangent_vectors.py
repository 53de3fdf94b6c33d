"""The `_Differentiation` module's conformances: tangent types of the library, and `move(by:)`."""

from collections.abc import Mapping

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Lend
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.buffers import element, length, tabulate

VIEW = "Array.DifferentiableView"
OPTIONAL_TANGENT = "Optional.TangentVector"
_WRAPPERS = (VIEW, OPTIONAL_TANGENT)


@representation(VIEW)
def view(types: Types, element: Type) -> Mapping[str, Type]:
    return {"base": types.named("Array", element)}


@representation(OPTIONAL_TANGENT)
def optional_tangent(types: Types, wrapped: Type) -> Mapping[str, Type]:
    return {"value": wrapped.member("TangentVector").optional}


def _is_wrapped_type(c: Context, value: Value) -> bool:
    """A program may make a view a collection, which has an `init` from any sequence."""
    return value.type is c.result.fields[0].type


@function("init(_:)", on=_WRAPPERS, when=_is_wrapped_type)
@function("init(arrayLiteral:)", on=VIEW, witness="ExpressibleByArrayLiteral")
@function("base", on=VIEW)
@function("value", on=OPTIONAL_TANGENT)
def same_leaves(c: Context, value: Value) -> Value:
    return value


@function("base.setter", on=VIEW)
@function("value.setter", on=OPTIONAL_TANGENT)
def set_contents(c: Context, value: Value, wrapper: Place) -> None:
    wrapper.assign(value)


@function("base.modify", on=VIEW)
@function("value.modify", on=OPTIONAL_TANGENT)
def modify_contents(c: Context, wrapper: Place) -> Lend:
    return Lend(wrapper[0])


def _zero(c: Context, type: Type) -> Value:
    return c.method(type, "AdditiveArithmetic.zero.getter")


@function("zero", on=VIEW)
def zero_view(c: Context) -> Value:
    return buffers.new_array(c, c.result.fields[0].type, 0)


@function("zero", on=OPTIONAL_TANGENT)
def zero_optional(c: Context) -> Value:
    optional = c.result.fields[0].type
    return c.b.case(optional, "some", _zero(c, optional.arguments[0]))


def _arithmetic(operator: str) -> None:
    def combined(c: Context, x: Value, y: Value) -> Value:
        return c.method(x.type, f"AdditiveArithmetic.{operator}", x, y)

    def second_alone(c: Context, y: Value) -> Value:
        return y if operator == "+" else combined(c, _zero(c, y.type), y)

    def of_views(c: Context, left: Value, right: Value) -> Value:
        """An empty view is zero."""
        x, y = left["base"], right["base"]
        count = length(c, y)
        with c.when(count.eq(0)):
            c.returns(x)
        with c.when(length(c, x).eq(0)):
            c.returns(
                tabulate(c, y.type, count, lambda i: second_alone(c, element(c, y, i).load()))
            )
        c.b.check(length(c, x).eq(count), "Count mismatch between two tangent arrays")
        return tabulate(
            c, x.type, count, lambda i: combined(c, *(element(c, a, i).load() for a in (x, y)))
        )

    @function(f"{operator}(_:_:)", on=VIEW)
    def views(c: Context, left: Value, right: Value) -> Value:
        return c.helper(of_views, left, right, result=c.result)

    @function(f"{operator}(_:_:)", on=OPTIONAL_TANGENT)
    def optionals(c: Context, left: Value, right: Value) -> Value:
        x, y = left["value"], right["value"]
        with c.when(c.is_case(y, "none")):
            c.returns(x)
        with c.when(c.is_case(x, "none")):
            c.returns(c.b.case(y.type, "some", second_alone(c, y["some"])))
        return c.b.case(x.type, "some", combined(c, x["some"], y["some"]))


_arithmetic("+")
_arithmetic("-")


@function("==(_:_:)", on=_WRAPPERS)
def equal(c: Context, x: Value, y: Value) -> Value:
    return c.method(x[0].type, "Equatable.==", x[0], y[0], result=c.types.bool)


def _move(c: Context, place: Place, offset: Value) -> None:
    c.method(place.type, "Differentiable.move", offset, place, result=c.types.void)


def _is_own_tangent(c: Context, offset: Value, place: Place) -> bool:
    return offset.type is place.type


@function("move(by:)", on="Differentiable", when=_is_own_tangent)
def move_along_itself(c: Context, offset: Value, place: Place) -> None:
    place.assign(c.method(place.type, "AdditiveArithmetic.+", place.load(), offset))


@function("move(by:)", on=("Array", VIEW))
def move_array(c: Context, offset: Value, place: Place) -> None:
    steps, count = offset["base"], length(c, offset["base"])
    with c.when(count.ne(0)):
        array = buffers.make_unique(c, place[0] if place.type.name == VIEW else place)
        c.b.check(length(c, array).eq(count), "Count mismatch between an array and its tangent")
        for i in c.count(0, count):
            _move(c, element(c, array, i), element(c, steps, i).load())


@function("move(by:)", on=("Optional", OPTIONAL_TANGENT))
def move_optional(c: Context, offset: Value, place: Place) -> None:
    optional, step = place[0] if place.type.name == OPTIONAL_TANGENT else place, offset["value"]
    with c.when(c.is_case(optional.load(), "some") & c.is_case(step, "some")):
        _move(c, optional["some"], step["some"])


@function("differentiableMap(_:)", on="Array")
def differentiable_map(c: Context, transform: Value, array: Value) -> Value:
    def transformed(index: Expr) -> Value:
        return c.apply(transform, element(c, array, index).load())

    return tabulate(c, c.result, length(c, array), transformed)


@function("differentiableReduce(_:_:)", on="Array")
def differentiable_reduce(c: Context, initial: Value, combine: Value, array: Value) -> Value:
    total = c.variable(c.result, initial)
    for i in c.count(0, length(c, array)):
        total.assign(c.apply(combine, total.load(), element(c, array, i).load()))
    return total.load()
