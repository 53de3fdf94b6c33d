"""Traces a function value back through its conversions, to what it was made from."""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ad_dialect.functions import DifferentiableFunctionExtractOp
from sil_dialect.ops.aggregates import DestructureTupleOp, TupleExtractOp
from sil_dialect.ops.calls import ApplyOp, PartialApplyOp, TryApplyOp
from sil_dialect.ops.lifetimes import ArgumentOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from silad.passes.sil.closures import SAME_CLOSURE
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.editing.builder import function_type


class Origin(NamedTuple):
    value: SSAValue
    """A bundle, a function reference, a method, or a value that cannot be traced further."""
    applications: list[PartialApplyOp]
    """Those that bind its captures, innermost first."""


def is_bundle(value: SSAValue) -> bool:
    return function_type(value).bundle_kind() == "differentiable"


def origin_of(state: TransformState, value: SSAValue) -> Origin:
    applications: list[PartialApplyOp] = []
    while not is_bundle(value):
        op = value.owner
        if isinstance(op, PartialApplyOp) and state.callees.reabstracts(op):
            value = op.arguments[0]
        elif isinstance(op, PartialApplyOp):
            applications.insert(0, op)
            value = op.callee
        elif isinstance(op, SAME_CLOSURE):
            value = op.operands[0]
        elif isinstance(op, DifferentiableFunctionExtractOp) and op.part.data == "original":
            value = op.operand
        else:
            break
    return Origin(value, applications)


def _call_that_gives(value: SSAValue) -> ApplyOp | TryApplyOp | None:
    if isinstance(owner := value.owner, Operation):
        return owner if isinstance(owner, ApplyOp) else None
    edge = owner.get_unique_use()
    call = edge.operation if edge else None
    return call if isinstance(call, TryApplyOp) and call.normal is owner else None


def producing_call(
    state: TransformState, closure: SSAValue
) -> tuple[ApplyOp | TryApplyOp, FuncOp] | None:
    """The call of a known function whose last direct result the closure is, and that function."""
    returned = closure
    if isinstance(parts := closure.owner, DestructureTupleOp) and closure is parts.results[-1]:
        returned = parts.operand
        if sum(not isinstance(use.operation, ArgumentOp) for use in returned.uses) != 1:
            return None
    elif isinstance(parts, TupleExtractOp):
        if parts.index.data != len(type_of(parts.operand).children) - 1:
            return None
        returned = parts.operand
    op = _call_that_gives(returned)
    if op is None or (returned is not closure and len(op.callee_type.direct_results) < 2):
        return None
    callee = state.functions.get(called_symbol(op) or "")
    if callee is None or callee.is_declaration:
        return None
    result = state.types.body_type(callee.function_type).results[-1]
    if not isinstance(result.type, FunctionType) or result.is_indirect:
        return None
    return op, callee
