"""
Gives the derivative of each `move(by:)` callees of its own.

A `move(by:)` often calls functions with registered derivatives in the very tangent that it is to
explain. Their witnesses would need its derivative in turn, so it calls copies that have none.
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr

from silad.lowering.swift_base.building.program import CoreModule
from silad.passes.analysis.call_graph import CallGraph


def separate_moves(program: CoreModule) -> None:
    """Once all of the program's code has been emitted."""
    charts = program.charts
    if not charts.moves or not charts.dependents:
        return
    graph = CallGraph(program.module)
    affected = graph.leading_to(graph.functions[name] for name in charts.dependents)
    copies: dict[str, SymbolRefAttr] = {}
    pending = [graph.functions[name] for name in sorted(charts.moves)]
    for function in pending:
        for call in [op for op in function.walk() if isinstance(op, func.CallOp)]:
            name = call.callee.string_value()
            if graph.functions[name] not in affected:
                continue
            if name not in copies:
                copy = graph.functions[name].clone()
                copy.sym_name = StringAttr(f"{name}.in_move")
                program.module.body.block.add_op(copy)
                copies[name] = SymbolRefAttr(copy.sym_name)
                pending.append(copy)
            call.callee = copies[name]
