"""The `ad-mark-checkpoints` pass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, UnitAttr, i64
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ad_dialect.cfg import blocks_on_cycles
from ad_dialect.requests import CHECKPOINT, ConfiguredOp, GradientOp, JVPOp, VJPOp, WitnessOp
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.nesting import nested_ops
from silad.passes.autodiff.strategy.forward_over_reverse import (
    is_by_few_numbers,
    replace_by_directions,
)
from silad.passes.simplify.raise_loops import raise_branches


def _asks_for_reverse_mode(op: Operation) -> bool:
    if isinstance(op, WitnessOp):
        return not op.derivatives
    return isinstance(op, ConfiguredOp) and not isinstance(op, JVPOp)


def _reverse_requests(graph: CallGraph) -> dict[Operation, func.FuncOp]:
    return {
        op: graph.functions[op.function_name]
        for op in nested_ops(graph.module.regions)
        if isinstance(op, ConfiguredOp) and _asks_for_reverse_mode(op)
        if op.function_name in graph.functions
    }


def _prefer_forward_mode_outside(graph: CallGraph) -> None:
    """For the requests whose functions take a derivative that is to have checkpoints."""
    requests = _reverse_requests(graph)
    if len(requests) < 2:
        return
    repeated = _repeated_ops(graph, list(requests.values()))
    inner = {op for op, f in requests.items() if op not in repeated and _repeated_ops(graph, [f])}
    outer = [
        request
        for request, function in requests.items()
        if isinstance(request, GradientOp | VJPOp) and is_by_few_numbers(request, function)
        if not inner.isdisjoint(_ops_of(graph.needed_by([function])))
    ]
    for request in outer:
        replace_by_directions(request)


def _repeated_ops(graph: CallGraph, roots: list[func.FuncOp]) -> set[Operation]:
    """Those that run inside a loop or a recursion of what the roots reach."""
    reached = [node for node in graph.needed_by(roots) if isinstance(node, func.FuncOp)]
    loops = (op for op in _ops_of(reached) if isinstance(op, scf.ForOp | scf.WhileOp))
    repeated = {op for loop in loops for op in nested_ops(loop.regions)}
    called = [function for op in repeated for function in graph.run_by(op)]
    return repeated.union(_ops_of(graph.needed_by([*called, *graph.bottom_up(roots).cycle_heads])))


def _ops_of(nodes: Iterable[Operation]) -> Iterator[Operation]:
    return (op for node in nodes for op in nested_ops(node.regions))


@dataclass(frozen=True)
class MarkCheckpointsPass(ModulePass):
    """
    Puts `ad.checkpoint` on each function whose derivative in reverse mode is asked for, and makes
    `scf` loops of the cycles that it reaches. A derivative that is taken inside a loop of such a
    function is left to the checkpoints of that loop. A second derivative by a few numbers is taken
    in forward mode.
    """

    name = "ad-mark-checkpoints"

    segment_bytes: int | None = None
    """How much a segment tapes at the least."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        graph = CallGraph(op)
        for node in graph.needed_by(_reverse_requests(graph).values()):
            if isinstance(node, func.FuncOp) and blocks_on_cycles(node.body):
                raise_branches(node)
        _prefer_forward_mode_outside(CallGraph(op))
        size, graph = self.segment_bytes, CallGraph(op)
        requests = _reverse_requests(graph)
        repeated = _repeated_ops(graph, list(requests.values()))
        for request, function in requests.items():
            if request not in repeated:
                mark = UnitAttr() if size is None else IntegerAttr(size, i64)
                function.attributes[CHECKPOINT] = mark
