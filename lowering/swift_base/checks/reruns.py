"""A differential runs its function again, which must then see and do what it did the first time."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import LocationAttr, ModuleOp

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error
from silad.lowering.swift_base.checks.exclusivity import TrackedAccess
from silad.passes.analysis.call_graph import CallGraph

NOT_REPEATABLE = "the differential of a function that can reach mutable state is not supported"


class Rerun(NamedTuple):
    symbol: str
    location: LocationAttr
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
        # A C function without parameters, such as `drand48`, has state of its own.
        if any(f.is_declaration and not f.function_type.inputs.data for f in reached):
            raise compile_error(rerun.location, NOT_REPEATABLE)
        for op in (op for function in reached for op in function.walk()):
            if isinstance(op, rt.SystemOp):
                raise compile_error(rerun.location, NOT_REPEATABLE, [(op, "it has an effect here")])
        for access in accesses:
            claim, is_reached = access.claim, access.begin.parent_op() in reached
            outlives_call = claim.is_global or rerun.has_shared_arguments
            if is_reached and outlives_call and any(map(claim.conflicts_with, changes)):
                notes = [(access.begin, f"it uses {claim.name} here")]
                raise compile_error(rerun.location, NOT_REPEATABLE, notes)
