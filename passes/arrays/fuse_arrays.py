"""The `ad-fuse-arrays` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays.copies import copies_as_loops
from silad.passes.arrays.lengths import settle_lengths
from silad.passes.arrays.recomputing import fuse_into_reads
from silad.passes.arrays.rows import dissolve_rows
from silad.passes.arrays.temporaries import as_temporary
from silad.passes.simplify.fold import fold
from silad.passes.simplify.hoist import hoist
from silad.passes.simplify.remove_refcounts import remove_refcounts

_MOST_ROUNDS = 4
"""Folding merges equal reads, after which an array may have only one."""


def _fuse(allocation: rt.AllocOp, program: ModuleSummary, may_repeat: bool) -> bool:
    changed = False
    while allocation.parent is not None and (temporary := as_temporary(allocation)) is not None:
        if not (
            dissolve_rows(temporary, program) or fuse_into_reads(temporary, program, may_repeat)
        ):
            break
        changed = True
    return changed


def _sweep(function: func.FuncOp, program: ModuleSummary, may_repeat: bool) -> bool:
    """In program order, so that the cost of an element includes all that was fused into it."""
    ops = nested_ops(function.regions)
    allocations = [op for op in ops if type(op) is rt.AllocOp]
    if not allocations:
        return False
    with copies_as_loops(function, ops):
        fused = [_fuse(allocation, program, may_repeat) for allocation in allocations]
    return any(fused)


def fuse_arrays(function: func.FuncOp, program: ModuleSummary) -> bool:
    """Tells whether anything changed."""
    changed = settle_lengths(nested_ops(function.regions), program)
    if changed:
        fold(function, program)
    for may_repeat in (False, True):
        for _ in range(_MOST_ROUNDS):
            if not _sweep(function, program, may_repeat):
                break
            changed = True
            fold(function, program)
    if changed:
        remove_refcounts(function, program)
        hoist(function, program)
    return changed


@dataclass(frozen=True)
class FuseArraysPass(ModulePass):
    """
    Removes an array that one loop fills and later code only reads, by computing each element where
    it is read.
    """

    name = "ad-fuse-arrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(fuse_arrays)
