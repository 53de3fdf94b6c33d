"""The public functions of the `_Differentiation` module: differential operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sil_dialect.types.functions import FunctionType, Slot
from silad.lowering.sil_to_core.differentiation.bundles import BundlePart, call_part, is_derived
from silad.lowering.sil_to_core.differentiation.derived import push_forward, value_and_gradient
from silad.lowering.sil_to_core.differentiation.stopping import stopped
from silad.lowering.sil_to_core.differentiation.tangents.parts import tangent_type
from silad.lowering.swift_base.building.calls import Call, Callee
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Static, Value


def _at(name: str) -> list[str]:
    """The overloads of an operator for one, two and three arguments."""
    return [f"{name}(at:{'_:' * more}of:)" for more in range(3)]


def _result_of(c: Context, bundle: Value) -> Type:
    return c.types.of(bundle.type.function.results[0].type)


def with_map_type(c: Context, kind: str, bundle: Value, points: Sequence[Type]) -> Type:
    """That of a function's value and its linear map."""
    result = _result_of(c, bundle)
    takes, gives = (points, [result]) if kind == "jvp" else ([result], points)
    map_type = FunctionType(
        tuple(Slot(tangent_type(type).swift, "in_guaranteed") for type in takes),
        tuple(Slot(tangent_type(type).swift, "out") for type in gives),
        "callee_guaranteed",
    )
    return c.types.tuple(result, c.types.of(map_type))


def _with_map(c: Context, kind: str, *arguments: Value) -> Value:
    """The value and the linear map of the last argument, at the others."""
    *points, bundle = arguments
    both = with_map_type(c, kind, bundle, [point.type for point in points])
    return c.emit(lambda call: call_part(call, bundle, kind), points, both)


@function(*_at("valueWithPullback"))
def value_with_pullback(c: Context, *arguments: Value) -> Value:
    return _with_map(c, "vjp", *arguments)


@function(*_at("pullback"))
def pullback(c: Context, *arguments: Value) -> Value:
    return _with_map(c, "vjp", *arguments)[1]


@function(*_at("valueWithDifferential"))
def value_with_differential(c: Context, *arguments: Value) -> Value:
    return _with_map(c, "jvp", *arguments)


@function(*_at("differential"))
def differential(c: Context, *arguments: Value) -> Value:
    return _with_map(c, "jvp", *arguments)[1]


@function(*_at("valueWithGradient"))
def value_with_gradient(c: Context, *arguments: Value) -> tuple[Value, object]:
    *points, bundle = arguments
    if not is_derived(bundle):
        value, back = _with_map(c, "vjp", *arguments)
        return value, c.apply(back, c.b.make(value.type, 1))
    value, gradients = value_and_gradient(c.b, bundle, points, _result_of(c, bundle))
    return value, [c.own(gradient) for gradient in gradients]


@function(*_at("gradient"))
def gradient(c: Context, *arguments: Value) -> object:
    return value_with_gradient(c, *arguments)[1]


@function(*_at("valueWithDerivative"))
def value_with_derivative(c: Context, *arguments: Value) -> tuple[Value, object]:
    *points, bundle = arguments
    ones = [c.b.make(point.type, 1) for point in points]
    if not is_derived(bundle):
        value, forward = _with_map(c, "jvp", *arguments)
        return value, c.apply(forward, *ones)
    results = [_result_of(c, bundle)]
    value, tangents = push_forward(c.b, bundle, points, results, range(len(points)), [0], ones)
    return c.own(value), c.own(tangents[0])


@function(*_at("derivative"))
def derivative(c: Context, *arguments: Value) -> object:
    return value_with_derivative(c, *arguments)[1]


@dataclass(frozen=True)
class _Curried(Callee):
    """An operator that has its function, which is its only part, and waits for a point."""

    operator: Callable[..., object]

    def call(self, call: Call, this: Static) -> None:
        Context(call.with_values([*(a.item for a in call.arguments), *this.parts])).run(
            self.operator
        )


def _curry(name: str, operator: Callable[..., object]) -> None:
    @function(f"{name}(of:)")
    def curried(c: Context, bundle: Value) -> Static:
        return Static(_Curried(operator), c.result, (bundle,))


_curry("gradient", gradient)
_curry("valueWithGradient", value_with_gradient)
_curry("derivative", derivative)
_curry("valueWithDerivative", value_with_derivative)


@function("transpose(of:)")
def transpose(c: Context, bundle: Value) -> Static:
    return Static(BundlePart("transpose"), c.result, (bundle,))


@function("withoutDerivative(at:)")
def without_derivative(c: Context, value: Value) -> Value:
    return c.own(stopped(c.b, c.b.copy(value)))


@function("withoutDerivative(at:in:)")
def without_derivative_in(c: Context, value: Value, body: Value) -> Value:
    return c.apply(body, without_derivative(c, value))
