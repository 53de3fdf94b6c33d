"""The `ad-simplify` pass: all simplifications, in an order that suits code from Swift."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ad_dialect import requests
from ad_dialect.tangents import WithSlopeOp
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import erase
from silad.passes.simplify.counted_loops import count_loops
from silad.passes.simplify.fold import fold
from silad.passes.simplify.hoist import hoist, hoist_from_tests
from silad.passes.simplify.hoist_copies import hoist_copies
from silad.passes.simplify.inline import Inliner, remove_unreachable_functions
from silad.passes.simplify.join_updates import join_updates
from silad.passes.simplify.promote_memory import promote_memory
from silad.passes.simplify.raise_loops import raise_branches
from silad.passes.simplify.remove_refcounts import remove_refcounts
from silad.passes.simplify.unroll import unroll_short_loops

_MOST_PROMOTIONS = 4
"""Promoting an object can reveal that another, whose address it held, does not escape."""

_MOST_UNROLLINGS = 4
"""Unrolling and folding can make the loop around a loop short enough in turn."""


def _promote(function: func.FuncOp, program: ModuleSummary) -> None:
    for _ in range(_MOST_PROMOTIONS):
        remove_refcounts(function, program)
        if not promote_memory(function, program):
            return
        fold(function, program)


def simplify_function(function: func.FuncOp, program: ModuleSummary) -> None:
    """Everything but inlining."""
    promote_memory(function, program)
    fold(function, program)
    _promote(function, program)
    if raise_branches(function):
        fold(function, program)
        _promote(function, program)
    counted = count_loops(function, program)
    # A limit such as `a.count` must leave a loop before that loop can be counted.
    if hoist_from_tests(function, program):
        counted |= count_loops(function, program)
    if counted:
        fold(function, program)
    if hoist_copies(function, program):
        fold(function, program)
    for _ in range(_MOST_UNROLLINGS):
        if not unroll_short_loops(function):
            break
        fold(function, program)
        _promote(function, program)
    if join_updates(function):
        fold(function, program)
    hoist(function, program)


def _forget_derivatives(module: ModuleOp) -> None:
    if any(isinstance(op, requests.RequestOp) for op in nested_ops(module.regions)):
        return
    for op in module.ops:
        op.attributes.pop(requests.OPAQUE, None)
        if isinstance(op, requests.WitnessOp):
            erase(op)
    for op in [op for op in nested_ops(module.regions) if isinstance(op, WithSlopeOp)]:
        op.result.replace_all_uses_with(op.value)
        erase(op)


def simplify(module: ModuleOp, *, final: bool = False) -> None:
    """
    Simplifies the public functions and what they reach, and removes the other functions.

    `final` promises that no derivative will be asked for later. Unless a request remains, witnesses
    are then dropped, and their functions treated like any other.
    """
    if final:
        _forget_derivatives(module)
    Inliner(ModuleSummary(module)).run(simplify_function)
    remove_unreachable_functions(module)


@dataclass(frozen=True)
class SimplifyPass(ModulePass):
    """
    Inlines, promotes memory, folds, raises loops, removes reference counting and hoists. With
    `final`, registered derivatives are dropped once no request remains.
    """

    name = "ad-simplify"
    final: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        simplify(op, final=self.final)
