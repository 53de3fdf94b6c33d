"""Copies of linear functions, whose pullbacks come from their bodies whatever is registered."""

from collections.abc import Mapping

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.functions import DifferentiableFunctionOp
from sil_dialect.ops.calls import ApplyOp, PartialApplyOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from silad.passes.sil.closures import BOOKKEEPING, SAME_CLOSURE
from silad.passes.sil.differentiation.context.addresses import written_by
from silad.passes.sil.differentiation.context.config import (
    Config,
)
from silad.passes.sil.differentiation.context.origins import origin_of
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.linear.expansion import expand
from silad.passes.sil.differentiation.linear.linearity import Linearity
from silad.passes.sil.editing.builder import SILBuilder
from silad.passes.sil.editing.cloner import Cloner
from silad.passes.sil.editing.ownership_removal import remove_ownership


def _unregistered_copies(
    state: TransformState, functions: Mapping[str, FuncOp], demand: Demand
) -> dict[str, str]:
    """The names of copies that call each other, and have no registered derivatives."""
    copies = {
        name: state.create(
            f"AD__{name}__body", f.function_type, "private", f.ownership_flags, f.location
        )
        for name, f in functions.items()
    }
    names = {name: copy.sym_name.data for name, copy in copies.items()}
    for name, copy in copies.items():
        copy.region.add_block(Cloner(state.types, {}).blocks(functions[name].body))
        expand(state, copy)
        remove_ownership(copy, state.types)
        ops = list(copy.body.walk())
        bundles = (op for op in ops if isinstance(op, DifferentiableFunctionOp))
        differentiated = {origin_of(state, op.original).value for op in bundles}
        for op in ops:
            if isinstance(op, FunctionRefOp) and op.result not in differentiated:
                callee = op.callee.string_value()
                op.callee = SymbolRefAttr(names.get(callee, callee))
    state.reach(copies.values(), demand)
    return names


def prove_linear(
    state: TransformState, function: SSAValue, config: Config, where: Operation, demand: Demand
) -> dict[str, str]:
    """
    A registered pullback need not be the transpose of its function's body. If the proof has met
    one, this gives the functions to differentiate instead.
    """
    proof = Linearity(state, demand)
    proof.require(function, config, where)
    if state.registered.isdisjoint(proof.relied_on):
        return {}
    return _unregistered_copies(state, proof.relied_on, demand)


def _serves_only(state: TransformState, closure: Operation, bundle: Operation) -> bool:
    """Whether the closure is used for the bundle alone, also once it is reabstracted."""
    for use in closure.results[0].uses:
        user = use.operation
        is_thunk = isinstance(user, PartialApplyOp) and state.callees.reabstracts(user)
        if is_thunk or (isinstance(user, SAME_CLOSURE) and not use.index):
            if not _serves_only(state, user, bundle):
                return False
        elif user is not bundle and not isinstance(user, BOOKKEEPING):
            return False
    return True


def take_from_stand_in(
    state: TransformState,
    closure: SSAValue,
    bundle: Operation,
    stand_ins: Mapping[str, str],
    demand: Demand,
) -> None:
    """Redirects the call that returns the closure. Any other use needs what is registered."""
    call = closure.owner
    if not isinstance(call, ApplyOp) or written_by(call) or not _serves_only(state, call, bundle):
        reason = "it uses a function with a registered derivative, and its call has other uses"
        raise demand.error(bundle, f"cannot transpose this function: {reason}")
    stand_in = state.functions[stand_ins[called_symbol(call) or ""]]
    call.operands[0] = SILBuilder(call, state.types).reference(stand_in)
