"""
Breaks circles of requests that no run follows. A call of an unknown closure has a case for each
closure of its type, the linear map of the very function that makes the call among them. That would
nest the function's derivative in itself, so it is taken of a copy in which that case traps.
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ad_dialect import runtime as rt
from ad_dialect.requests import IN_DIFFERENTIAL, PullbackOp, RequestOp, WitnessOp
from silad.passes.analysis.call_graph import CallGraph, symbol_of
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.symbols import Symbols

_NESTED = "derivatives are nested without end"


def _is_linear_map(op: Operation) -> bool:
    return isinstance(op, PullbackOp) or IN_DIFFERENTIAL in op.attributes


def _trap_requests(node: Operation, name: str) -> None:
    for op in list(nested_ops(node.regions)):
        if isinstance(op, RequestOp) and op.function_name == name:
            trap = rt.UnsupportedOp(_NESTED, (), op.result_types)
            trap.location = op.location
            Rewriter.replace_op(op, trap)


def _rename(node: Operation, names: dict[str, str]) -> None:
    if (name := symbol_of(node)) is not None:
        node.properties["sym_name"] = StringAttr(names[name])
    for op in node.walk():
        for key, value in op.properties.items():
            if isinstance(value, SymbolRefAttr) and value.string_value() in names:
                op.properties[key] = SymbolRefAttr(names[value.string_value()])


def _cut(module: ModuleOp, name: str) -> bool:
    graph = CallGraph(module)
    function = graph.functions[name]
    requests = [op for op in graph.users(function) if isinstance(op, RequestOp)]
    needed = graph.needed_by([function])
    inside = set(needed)
    asking = {op: node for node in needed for op, to in graph.references(node) if to is function}
    inner = [op for op in requests if op in asking]
    if not inner or not all(map(_is_linear_map, inner)):
        return False

    def users(node: Operation) -> list[Operation]:
        if isinstance(node, WitnessOp):
            return [graph.functions[node.function_name]]
        witnesses = graph.witnesses.get(symbol_of(node) or "", ())
        return [*witnesses, *(user for user in graph.callers(node) if user in inside)]

    copied = reachable([asking[op] for op in inner], users)
    nodes = [node for node in needed if node in copied]
    if not all(isinstance(node, func.FuncOp | WitnessOp) for node in nodes):
        return False
    symbols = Symbols(module)
    names = {old: symbols.fresh(old) for node in nodes if (old := symbol_of(node))}
    for node in nodes:
        copy = node.clone()
        _trap_requests(copy, name)
        _rename(copy, names)
        module.body.block.add_op(copy)
    for op in requests:
        op.properties["callee"] = SymbolRefAttr(names[name])
    return True


def cut_false_circle(module: ModuleOp, requests: list[RequestOp]) -> bool:
    """For requests that all wait for one another. Whether some have got another function."""
    names = dict.fromkeys(op.function_name for op in requests)
    return any(_cut(module, name) for name in names)
