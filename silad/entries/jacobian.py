"""Wraps a function in the one that gives its whole Jacobian."""

from ad_dialect.diagnostics import not_differentiable
from silad.entries.by_value import by_value, is_of_tensors
from silad.entries.core import Core
from silad.entries.request import Request
from silad.lowering.abi.numbers import number_types
from silad.plans.steps import Jacobian

_REAL = {"f32", "f64"}


def jacobian(core: Core, step: Jacobian) -> Core:
    request = Request(core, step.argnums)
    if not number_types(request.gradient_shape) | number_types(request.result_tangent) <= _REAL:
        reason = "a Jacobian is of real numbers by real numbers; use jvp or vjp"
        raise not_differentiable(core.function, f"cannot differentiate '{core.name}': {reason}")
    if is_of_tensors(core):
        from silad.entries.jacobian_tensors import jacobian_of_tensors

        return jacobian_of_tensors(core, step)
    from silad.entries.jacobian_loops import jacobian_in_loops

    return jacobian_in_loops(by_value(core), step)
