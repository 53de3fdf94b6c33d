"""The `stablehlo-to-linalg` pass."""

from dataclasses import dataclass
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block
from xdsl.passes import ModulePass

from ad_dialect.emit import Emitter
from silad.mlir_dialects.stablehlo.registration import is_stablehlo

_FAMILIES = (
    "bits",
    "complex_functions",
    "contractions",
    "control",
    "decompositions",
    "elementwise",
    "fft",
    "indexing",
    "linear_algebra",
    "movement",
    "reductions",
    "sorting",
    "special",
)
"""The files here that register lowerings."""


def register_lowerings() -> None:
    for family in _FAMILIES:
        import_module(f"silad.passes.stablehlo.{family}")


def lower_stablehlo(module: ModuleOp) -> None:
    """Imports nothing for a module that has none."""
    if not any(map(is_stablehlo, module.walk())):
        return
    from silad.passes.routines.library import Library
    from silad.passes.stablehlo.calls import inline_calls
    from silad.passes.stablehlo.conjugate_gradients import differentiate_solves_implicitly
    from silad.passes.stablehlo.kinks import remove_kinks
    from silad.passes.stablehlo.lost_rules import restore_lost_rules, restore_slopes_at_zero
    from silad.passes.stablehlo.odeint import resolve_sensitivities
    from silad.passes.stablehlo.refusals import refuse_what_cannot_be_lowered
    from silad.passes.stablehlo.walk import Walk

    register_lowerings()
    refuse_what_cannot_be_lowered(module)
    library = Library(module)
    restore_lost_rules(module, library)
    differentiate_solves_implicitly(module, library)
    resolve_sensitivities(module, library)
    inline_calls(module)
    restore_slopes_at_zero(module)
    remove_kinks(module)
    for op in list(module.ops):
        if is_stablehlo(op):
            module.body.block.erase_op(op)
        elif isinstance(op, func.FuncOp) and any(map(is_stablehlo, op.walk())):
            body = Walk(Emitter(Block(), None, op.location), library).rebuilt(op.body)
            op.detach_region(op.body).erase()
            op.add_region(body)


@dataclass(frozen=True)
class StableHLOToLinalgPass(ModulePass):
    """
    Lowers StableHLO and CHLO to `linalg`, `tensor` and `scf`. Functions keep their types. Within
    them, small tensors become numbers, and broadcasts and elementwise ops join their users.
    """

    name = "stablehlo-to-linalg"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower_stablehlo(op)
