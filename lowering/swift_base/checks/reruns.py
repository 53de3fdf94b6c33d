"""
A differential runs its function again, which must then see and do what it did the first time.

Where it may not, the program is lowered anew, with differentials that transpose a pullback.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.requests import IN_DIFFERENTIAL
from silad.lowering.swift_base.checks.exclusivity import TrackedAccess
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.outside import acts_outside
from silad.passes.analysis.reachability import reachable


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


def refuse_endless_reruns(
    module: ModuleOp, reruns: Sequence[Rerun], dispatchers: Collection[func.FuncOp]
) -> None:
    """A function that calls its own differential. Through a dispatcher, only a run can tell."""
    if not reruns:
        return
    graph = CallGraph(module)

    def differentiated_callees(caller: func.FuncOp) -> list[func.FuncOp]:
        is_registered = caller.sym_name.data in graph.witnesses
        return [] if is_registered or caller in dispatchers else graph.callees(caller)

    for function in dict.fromkeys(graph.functions[rerun.symbol] for rerun in reruns):
        reached = reachable([function], differentiated_callees)
        for op in graph.users(function):
            if IN_DIFFERENTIAL in op.attributes and op.parent_op() in reached:
                raise not_differentiable(op, "derivatives are nested without end")
