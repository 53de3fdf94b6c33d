"""The rule that `silad.rules.partials` attaches."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import TensorType, i1
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter, Expr
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Elementwise, Partial, Partials
from silad.passes.extensions.blame import blaming


class Formula(Elementwise):
    """
    The partial derivatives of another package's op. They are checked, and they see tensors whole:
    the op and its lowering may be defined for nothing else.
    """

    def expand(self, op: Operation, emit: Emitter) -> Sequence[SSAValue] | None:
        return None

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        if len(op.results) != 1:
            reason = f"partials are for one result, and '{op.name}' has {len(op.results)}"
            raise not_differentiable(op, reason)
        super().linearize(op, lin)

    def evaluate(self, op: Operation, lin: Linearizer) -> Partials:
        with blaming(op, f"the formula for the partials of '{op.name}'"):
            found = super().evaluate(op, lin)
        if not isinstance(cast(object, found), Sequence) or len(found) != len(op.operands):
            count = len(op.operands)
            reason = f"the partials of '{op.name}' must be a tuple of {count}, one for each operand"
            raise not_differentiable(op, reason)
        return [_in_shape_of_result(op, partial, lin) for partial in found]

    def tangent(self, op: Operation, operand: SSAValue, lin: Linearizer) -> SSAValue:
        (result,) = op.results
        tangent = lin.tangent(operand)
        if isa(result.type, TensorType):
            tangent = lin.linear.spread(tangent, result.type, lin.primal.tensor_extents(result))
        if tangent.type != lin.rules.tangent_type(result.type):
            raise not_differentiable(
                op,
                f"partials are for an op that acts on each element, but '{op.name}' takes "
                f"{operand.type} to {result.type}; give it an OpRule with `expand`",
            )
        return tangent


def _in_shape_of_result(op: Operation, partial: Partial, lin: Linearizer) -> Partial:
    (result,) = op.results
    if partial is None:
        return None
    if isinstance(partial, int | float):
        is_tensor = isinstance(result.type, TensorType)
        return lin.primal(result).like(partial) if is_tensor and partial != 1 else partial
    if not isinstance(partial, Expr):
        reason = f"a partial of '{op.name}' must be an Expr, a number or None, not {partial!r}"
        raise not_differentiable(op, reason)
    if get_element_type_or_self(partial.type) == i1:
        return partial
    partial = partial.spread_over(result)
    if partial.type != (expected := lin.rules.tangent_type(result.type)):
        raise not_differentiable(
            op,
            f"a partial of '{op.name}' has type {partial.type}, not {expected}; an op that does "
            "not act on each element needs an OpRule with `expand`",
        )
    return partial
