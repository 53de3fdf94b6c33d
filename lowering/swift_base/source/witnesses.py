"""Which differentiability witnesses stand in for the bodies of their functions."""

from collections.abc import Iterable, Iterator, Mapping

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr

from ad_dialect.diagnostics import compile_error
from sil_dialect.canonical.blind_spots import BlindSpots
from sil_dialect.canonical.contents import (
    MISSING_JVP,
    is_missing_jvp,
    is_optimized,
    is_registration,
    rotates_gradients,
)
from sil_dialect.canonical.erasure import Erasure
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp


def usable_witnesses(
    witnesses: Iterable[DifferentiabilityWitnessOp],
    module: ModuleOp,
    functions: Mapping[str, FuncOp],
    erasure: Erasure,
) -> Iterator[DifferentiabilityWitnessOp]:
    """
    Those that swiftc has filled lose the JVP that only traps. One that it has derived is left out
    if the body still says all that it did then, since the engine's derivative has both modes.
    """
    if MISSING_JVP not in functions:
        yield from witnesses
        return
    optimized, blind_spots = is_optimized(module), BlindSpots(module)

    def function_named(witness: DifferentiabilityWitnessOp, symbol: SymbolRefAttr) -> FuncOp:
        if (name := symbol.string_value()) not in functions:
            raise compile_error(witness, f"there is no function @{name}")
        return functions[name]

    def is_wanted(witness: DifferentiabilityWitnessOp, vjp: FuncOp) -> bool:
        if is_registration(vjp):
            return not (optimized and rotates_gradients(witness, functions))
        original = function_named(witness, witness.original)
        may_know_more = optimized or erasure.of(original) is not None
        return may_know_more and not blind_spots.may_spoil(original)

    for witness in witnesses:
        if witness.jvp is None or not is_missing_jvp(function_named(witness, witness.jvp)):
            yield witness
        elif witness.vjp and is_wanted(witness, function_named(witness, witness.vjp)):
            reverse_only = witness.clone()
            reverse_only.jvp, reverse_only.location = None, witness.location
            yield reverse_only
