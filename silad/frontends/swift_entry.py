"""Lowers a SIL function, and all that it reaches, to core IR."""

from contextlib import AbstractContextManager, nullcontext

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr

from silad.entries.core import Core
from silad.lowering.sil_to_core.entry import lower_function, lower_main
from silad.lowering.sil_to_core.pipeline import SILToCorePass
from silad.lowering.swift_base.source.entities import SILEntities
from silad.passes.analysis.call_graph import symbol_of
from silad.passes.sil.definite_init import DefiniteInitPass, resolve_initialization
from silad.plans.settings import Settings
from silad.plans.steps import Pushforward, Target


def _differentiated_early(module: ModuleOp, target: Target) -> AbstractContextManager[None]:
    """Meanwhile the function has a witness, whose JVP or VJP the first step will find."""
    from silad.passes.sil.differentiation.transform import differentiated_entry

    argnums = target.steps[0].argnums if target.steps else ()
    arguments = (argnums,) if isinstance(argnums, int) else argnums
    if len(target.steps) != 1:
        return differentiated_entry(module, target.symbol, arguments)
    part = "jvp" if isinstance(target.steps[0], Pushforward) else "vjp"
    return differentiated_entry(module, target.symbol, arguments, (part,))


def swift_entry(module: ModuleOp, target: Target, settings: Settings) -> Core:
    with _differentiated_early(module, target) if settings.order == "early" else nullcontext():
        if target.symbol == "main":
            lowered = lower_main(module, resolve_initialization)
        else:
            lowered = lower_function(module, target.symbol, resolve_initialization)
    functions = {symbol_of(op): op for op in lowered.module.ops if isinstance(op, func.FuncOp)}
    for function in functions.values():
        function.sym_visibility = StringAttr("private")
    return Core(lowered.module, functions[lowered.symbol], lowered.signature, target.name)


def require_own_state(module: ModuleOp, symbol: str) -> None:
    """Refuses a function that depends on a global which an app may change in its own copy."""
    lower_function(module, symbol, resolve_initialization, is_part_of_app=True)


def without_sil(context: Context, module: ModuleOp) -> ModuleOp:
    """A copy in which the SIL functions that other dialects call are core functions."""
    lowered = module.clone()
    DefiniteInitPass().apply(context, lowered)
    SILToCorePass(tuple(SILEntities(lowered).imported_by_core)).apply(context, lowered)
    return lowered
