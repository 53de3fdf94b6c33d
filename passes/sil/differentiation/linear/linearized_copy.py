"""Copies the body of a function, and finds its linear steps and its active calls."""

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import Symbol, SymbolKind
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.exclusivity import verify_exclusivity
from sil_dialect.types.functions import FunctionType
from silad.passes.rewriting import rewrite_ops
from silad.passes.sil.differentiation.context.accessors import (
    getter_beside,
    only_replaces,
    wrapped_accessor,
)
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.linear.builtin_rules import BUILTIN_RULES
from silad.passes.sil.differentiation.linear.call_rules import CALL_RULES
from silad.passes.sil.differentiation.linear.coalescing import fallback_of
from silad.passes.sil.differentiation.linear.expansion import expand
from silad.passes.sil.differentiation.linear.library_calls import CallLibrary
from silad.passes.sil.differentiation.linear.linearization import Linearization
from silad.passes.sil.differentiation.linear.memory_rules import MEMORY_RULES
from silad.passes.sil.differentiation.linear.object_rules import OBJECT_RULES
from silad.passes.sil.differentiation.linear.value_rules import VALUE_RULES
from silad.passes.sil.differentiation.linear.wrapped_getters import (
    printing_step,
    unsteady_step,
    without_printing,
)
from silad.passes.sil.differentiation.linear.wrapped_setters import SetterLinearization
from silad.passes.sil.editing.cloner import Cloner

_RULES = VALUE_RULES | MEMORY_RULES | CALL_RULES | OBJECT_RULES | BUILTIN_RULES


def linearized_copy(
    state: TransformState,
    original: FuncOp,
    copy: FuncOp,
    type: FunctionType,
    config: Config,
    demand: Demand,
) -> Linearization:
    """Fills `copy` with the original's body, of `type`, under the same-type requirements."""
    types, signature = state.types, type.signature
    state.effects.objects.settle(original)
    # The copy would hide an overlap, since its accessors become getters and setters.
    verify_exclusivity(original, state.functions)
    equated = [r for r in signature.requirements if r.relation == "=="] if signature else []
    sides = (
        side for requirement in equated for side in (requirement.subject, requirement.constraint)
    )
    substitution = {side: types.reduce(side, signature) for side in sides if not side.is_concrete}
    copy.region.add_block(Cloner(types, substitution).blocks(original.body))
    expand(state, copy)
    if reason := state.erasure.only_in(copy):
        raise demand.error(original, reason)
    plain = types.body_type(type).map(lambda part: types.reduce(part, signature))
    lin = Linearization(state, _RULES, original, copy, plain, config, demand)
    if varied := {op for op in copy.body.walk() if _has_active_fallback(lin, op)}:
        expand(state, copy, varied.__contains__)
        lin = Linearization(state, _RULES, original, copy, plain, config, demand)
    calls = CallLibrary(state, lin.activity.needs_linearizing)
    rewrite_ops(copy.body.walk(), [calls])
    if calls.has_matched:
        lin = Linearization(state, _RULES, original, copy, plain, config, demand)
    if accessor := wrapped_accessor(state, original):
        return _as_accessor(lin, original, accessor)
    lin.run()
    return lin


def _has_active_fallback(lin: Linearization, op: Operation) -> bool:
    closure = fallback_of(lin.state, op)
    return closure is not None and lin.activity.needs_linearizing(closure)


def _as_accessor(lin: Linearization, original: FuncOp, accessor: Symbol) -> Linearization:
    state, name, is_getter = lin.state, accessor.base_name, accessor.kind is SymbolKind.GETTER
    if (getter := original if is_getter else getter_beside(state, original)) is None:
        raise lin.demand.error(original, f"the wrapped property '{name}' has no getter here")
    if step := unsteady_step(state, getter):
        reason = f"the wrapper of '{name}' may change its value without an assignment"
        raise lin.demand.error(step, f"{reason}, which its TangentVector cannot follow")
    if is_getter or only_replaces(state, original):
        lin.run_as_accessor(accessor)
        return lin
    if not lin.type.parameters[-1].is_inout:
        reason = f"the setter of '{name}' changes an object, and does more than to store"
        raise lin.demand.error(original, f"{reason}, which its TangentVector cannot follow")
    reader = without_printing(state, getter)
    if step := printing_step(state, reader):
        reason = f"the derivative of the setter of '{name}' would run its getter, which prints"
        raise lin.demand.error(step, reason)
    setter = SetterLinearization(lin, _RULES, original, name, getter, reader)
    setter.run()
    return setter
