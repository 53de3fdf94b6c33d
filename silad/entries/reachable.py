"""Copies the part of a module that one function needs."""

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr

from silad.passes.analysis.call_graph import CallGraph


def reachable_copy(module: ModuleOp, symbol: str) -> ModuleOp:
    """Every function in the copy is private, so that passes may drop or change it."""
    graph = CallGraph(module)
    copies = [op.clone() for op in graph.needed_by([graph.symbols[symbol]])]
    for copy in copies:
        if isinstance(copy, func.FuncOp):
            copy.sym_visibility = StringAttr("private")
    result = ModuleOp(copies, dict(module.attributes))
    result.location = module.location
    return result
