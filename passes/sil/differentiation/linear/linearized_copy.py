"""Copies the body of a function, and finds its linear steps and its active calls."""

from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.exclusivity import verify_exclusivity
from sil_dialect.types.functions import FunctionType
from silad.passes.rewriting import rewrite_ops
from silad.passes.sil.differentiation.context.accessors import computing_step, wrapped_accessor
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.linear.builtin_rules import BUILTIN_RULES
from silad.passes.sil.differentiation.linear.call_rules import CALL_RULES
from silad.passes.sil.differentiation.linear.expansion import expand
from silad.passes.sil.differentiation.linear.library_calls import CallLibrary
from silad.passes.sil.differentiation.linear.linearization import Linearization
from silad.passes.sil.differentiation.linear.memory_rules import MEMORY_RULES
from silad.passes.sil.differentiation.linear.object_rules import OBJECT_RULES
from silad.passes.sil.differentiation.linear.value_rules import VALUE_RULES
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
    plain = types.body_type(type).map(lambda part: types.reduce(part, signature))
    lin = Linearization(state, _RULES, original, copy, plain, config, demand)
    calls = CallLibrary(state, lin.activity.needs_linearizing)
    rewrite_ops(copy.body.walk(), [calls])
    if calls.has_matched:
        lin = Linearization(state, _RULES, original, copy, plain, config, demand)
    if accessor := wrapped_accessor(state, original):
        if step := computing_step(state, original):
            raise demand.error(
                step,
                f"the wrapper of '{accessor.base_name}' does more than store it, "
                "which its TangentVector cannot follow",
            )
        lin.run_as_accessor(accessor)
    else:
        lin.run()
    return lin
