"""The `ad-mark-checkpoints` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ad_dialect.requests import CHECKPOINT, RequestOp
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.nesting import child_ops, nested_ops
from silad.passes.analysis.reachability import reachable


@dataclass(frozen=True)
class MarkCheckpointsPass(ModulePass):
    """
    Puts `ad.checkpoint` on the outermost `scf.for` loops of each function whose derivative is
    asked for, and of the functions that it calls outside those loops.
    """

    name = "ad-mark-checkpoints"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = CallGraph(op).functions

        def named(name: str) -> list[Operation]:
            return [functions[name]] if name in functions else []

        def run_outside_loops(outer: Operation) -> list[Operation]:
            if isinstance(outer, scf.ForOp):
                return []
            if isinstance(outer, func.CallOp):
                return named(outer.callee.string_value())
            return child_ops(outer)

        requests = [each for each in nested_ops(op.regions) if isinstance(each, RequestOp)]
        roots = [function for request in requests for function in named(request.function_name)]
        for reached in reachable(roots, run_outside_loops):
            if isinstance(reached, scf.ForOp):
                reached.attributes[CHECKPOINT] = UnitAttr()
