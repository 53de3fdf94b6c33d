"""Which of the derivatives that swiftc has left in canonical SIL cannot be run."""

from sil_dialect.canonical.blind_spots import BlindSpots
from sil_dialect.canonical.contents import (
    MISSING_JVP,
    is_missing_jvp,
    is_optimized,
    is_registration,
)
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp
from silad.passes.sil.differentiation.context.state import TransformState


def forget_unfit_derivatives(
    state: TransformState, entry: DifferentiabilityWitnessOp, needs_jvps: bool
) -> None:
    """
    Takes out of their witnesses the JVPs, which only trap, and the VJPs that may be wrong. They are
    made anew: from the body if that can be trusted, and otherwise from the VJP. `sil-to-core` sees
    to the `entry`, where it can do more.
    """
    if MISSING_JVP not in state.functions:
        return
    blind_spots = BlindSpots(state.module)
    trusts_bodies = not is_optimized(state.module) and state.erasure.anywhere is None
    for name, witnesses in state.witnesses.items():
        for witness in witnesses:
            if witness is entry or not witness.jvp or not witness.vjp:
                continue
            jvp, vjp = (state.functions[part.string_value()] for part in (witness.jvp, witness.vjp))
            if not is_missing_jvp(jvp):
                continue
            original = state.functions[name]
            has_better = needs_jvps and trusts_bodies and not state.erasure.only_in(original)
            if not is_registration(vjp) and (has_better or blind_spots.may_spoil(original)):
                state.remove_property(witness, "jvp")
                state.remove_property(witness, "vjp")
            elif needs_jvps:
                state.remove_property(witness, "jvp")
        if not any(witness.jvp or witness.vjp for witness in witnesses):
            state.registered.discard(name)
