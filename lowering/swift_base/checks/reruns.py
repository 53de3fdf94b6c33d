"""
A differential runs its function again, which must then see and do what it did the first time.

Where it may not, the program is lowered anew, with differentials that transpose a pullback.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from silad.lowering.swift_base.checks.exclusivity import TrackedAccess
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.outside import acts_outside


class MustNotRerun(Exception):
    """A function that a differential would run again has effects, or reaches mutable state."""


class Rerun(NamedTuple):
    symbol: str
    has_shared_arguments: bool
    """Whether it may be given an instance or a closure, inside an array or behind a tag."""


def require_repeatable(
    module: ModuleOp, reruns: Sequence[Rerun], accesses: Sequence[TrackedAccess]
) -> None:
    if not reruns:
        return
    graph = CallGraph(module)
    changes = {access.claim for access in accesses if access.claim.modifies}
    for rerun in reruns:
        function = graph.functions[rerun.symbol]
        needed = graph.needed_by(graph.callees(function))
        reached = {function, *(op for op in needed if isinstance(op, func.FuncOp))}
        if any(acts_outside(op, graph.functions) for each in reached for op in each.walk()):
            raise MustNotRerun
        for access in accesses:
            claim, is_reached = access.claim, access.begin.parent_op() in reached
            outlives_call = claim.is_global or rerun.has_shared_arguments
            if is_reached and outlives_call and any(map(claim.conflicts_with, changes)):
                raise MustNotRerun
