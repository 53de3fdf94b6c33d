"""The refusal of a program that can only read a global before it assigns it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import Notes, compile_error
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.order import ops_from


class Ledger:
    """For each part of a global, the ops that note that it is assigned and that check for it."""

    def __init__(self) -> None:
        self.assignments = defaultdict[Hashable, set[Operation]](set)
        self.checks = defaultdict[Hashable, dict[Operation, Notes]](dict)

    def refuse_certain_failures(self, module: ModuleOp, entries: Iterable[str]) -> None:
        if not self.checks:
            return
        graph = CallGraph(module)
        for entry in sorted(entries):
            for key, checks in self.checks.items():
                if check := self._first_check(graph, entry, key):
                    raise compile_error(check, check.message.data, checks[check])

    def _first_check(self, graph: CallGraph, entry: str, key: Hashable) -> rt.CheckOp | None:
        """One that a call reaches, if it reaches no assignment except through a check."""
        met: list[rt.CheckOp] = []

        def stops(op: Operation) -> bool:
            if isinstance(op, rt.CheckOp) and op in self.checks[key]:
                met.append(op)
                return True
            return False

        pending = [graph.functions[entry]]
        seen = set(pending)
        for function in pending:
            block = function.body.first_block
            for op in ops_from(block and block.first_op, stops):
                if op in self.assignments[key]:
                    return None
                pending += (callees := [f for f in graph.run_by(op) if f not in seen])
                seen.update(callees)
        return met[0] if met else None
