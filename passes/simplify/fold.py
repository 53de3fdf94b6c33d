"""The `ad-fold` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from silad.passes.analysis.nesting import has_branches
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.simplify.branches import tidy_branches
from silad.passes.simplify.dead_code import remove_dead_code
from silad.passes.simplify.numbering import Numbering
from silad.passes.simplify.thread_jumps import thread_jumps

_MOST_SWEEPS = 4


def fold(function: func.FuncOp, program: ModuleSummary) -> None:
    body = function.body
    tidy_branches(body)
    for _ in range(_MOST_SWEEPS):
        again = Numbering(function, program).again
        remove_dead_code(function, program)
        if has_branches(body):
            tidy_branches(body)
            if thread_jumps(body):
                tidy_branches(body)
                again = True
        if not again:
            return


@dataclass(frozen=True)
class FoldPass(ModulePass):
    """
    Folds constants and identities, merges equal ops and repeated loads, straightens branches, and
    removes dead code.
    """

    name = "ad-fold"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(fold)
