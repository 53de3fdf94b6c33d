"""Lowers a SIL function, and all that it reaches, to core IR."""

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr

from lowering.swift.entry import lower_function, lower_main
from lowering.swift.pipeline import SILToCorePass
from lowering.swift.source import Source
from passes.sil.definite_init import DefiniteInitPass, resolve_initialization
from silad.compiler.core import Core
from silad.compiler.reachable import symbol_of
from silad.settings import Settings
from silad.steps import Target


def swift_entry(module: ModuleOp, target: Target, settings: Settings) -> Core:
    if settings.order == "early":
        raise NotImplementedError("the early order is not available")
    if target.symbol == "main":
        lowered = lower_main(module, resolve_initialization)
    else:
        lowered = lower_function(module, target.symbol, resolve_initialization)
    functions = {symbol_of(op): op for op in lowered.module.ops if isinstance(op, func.FuncOp)}
    for function in functions.values():
        function.sym_visibility = StringAttr("private")
    return Core(lowered.module, functions[lowered.symbol], lowered.signature, target.name)


def without_sil(context: Context, module: ModuleOp) -> ModuleOp:
    """A copy in which the SIL functions that other dialects call are core functions."""
    lowered = module.clone()
    DefiniteInitPass().apply(context, lowered)
    SILToCorePass(tuple(Source(lowered).imported_by_core)).apply(context, lowered)
    return lowered
