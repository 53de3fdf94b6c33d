"""Which differentiability witnesses stand in for the bodies of their functions."""

from collections.abc import Mapping

from xdsl.dialects.builtin import ModuleOp

from sil_dialect.erasure import (
    MISSING_JVP,
    is_missing_jvp,
    is_optimized,
    is_registration,
    may_mislead_swiftc,
    rotates_gradients,
)
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp


def as_registered(
    witness: DifferentiabilityWitnessOp, functions: Mapping[str, FuncOp], trusts_bodies: bool
) -> DifferentiabilityWitnessOp | None:
    """
    Without the JVP that only traps. None for one that swiftc has derived from a body which still
    says all that it did then: the engine's derivative of that has both modes, and is faster.
    """
    if MISSING_JVP not in functions or witness.jvp is None:
        return witness
    if not is_missing_jvp(functions[witness.jvp.string_value()]):
        return witness
    if witness.vjp is None:
        return None
    module = witness.parent_op()
    assert isinstance(module, ModuleOp)
    if not is_registration(functions[witness.vjp.string_value()]):
        if trusts_bodies or may_mislead_swiftc(module):
            return None
    elif rotates_gradients(witness, functions) and is_optimized(module):
        return None
    reverse_only = witness.clone()
    reverse_only.jvp, reverse_only.location = None, witness.location
    return reverse_only
