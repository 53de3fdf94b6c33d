"""The `ad-fuse-arrays` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays.borders import widen_pieces
from silad.passes.arrays.copies import copies_as_loops
from silad.passes.arrays.lengths import settle_lengths
from silad.passes.arrays.recomputing import fuse_into_reads
from silad.passes.arrays.rows import dissolve_rows
from silad.passes.arrays.sharing import copy_shared_arrays
from silad.passes.arrays.streams import stream_appends
from silad.passes.arrays.sums import join_sums
from silad.passes.arrays.temporaries import as_temporary
from silad.passes.simplify.dead_code import remove_dead_code
from silad.passes.simplify.fold import fold
from silad.passes.simplify.hoist import hoist
from silad.passes.simplify.inline import Inliner, remove_unreachable_functions
from silad.passes.simplify.pipeline import simplify_function
from silad.passes.simplify.promote_memory import promote_memory
from silad.passes.simplify.remove_refcounts import remove_refcounts

_MOST_ROUNDS = 6
"""Folding merges equal reads, after which an array may have only one."""


def _fuse(allocation: rt.AllocOp, program: ModuleSummary, may_repeat: bool) -> bool:
    if allocation.parent is None:
        return False
    changed = widen_pieces(allocation)
    while (temporary := as_temporary(allocation)) is not None:
        if not (
            dissolve_rows(temporary, program) or fuse_into_reads(temporary, program, may_repeat)
        ):
            break
        changed = True
        if not temporary.is_refilled:
            break
    return changed


def _sweep(function: func.FuncOp, program: ModuleSummary, may_repeat: bool) -> bool:
    """In program order, so that the cost of an element includes all that was fused into it."""
    ops = nested_ops(function.regions)
    allocations = [op for op in ops if type(op) is rt.AllocOp]
    with copies_as_loops(function, ops):
        if sum(_fuse(allocation, program, may_repeat) for allocation in allocations):
            return True
    if sum(stream_appends(allocation, program) for allocation in allocations):
        remove_dead_code(function, program)
        promote_memory(function, program)
        return True
    return join_sums(nested_ops(function.regions), program)


def fuse_arrays(function: func.FuncOp, program: ModuleSummary) -> bool:
    """Tells whether anything changed."""
    changed = False
    for prepare in (copy_shared_arrays, settle_lengths):
        if prepare(nested_ops(function.regions), program):
            changed = True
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


def _inline_and_fuse(module: ModuleOp) -> None:
    """A function that has become small is inlined, and then the array that it returns may go."""
    program = ModuleSummary(module)
    sizes = program.count_ops()

    def finish(function: func.FuncOp, program: ModuleSummary) -> None:
        if len(nested_ops(function.regions)) != sizes[function.sym_name.data]:
            simplify_function(function, program)
            fuse_arrays(function, program)

    Inliner(program).run(finish)
    remove_unreachable_functions(module)


@dataclass(frozen=True)
class FuseArraysPass(ModulePass):
    """
    Removes an array that one loop fills and later code only reads, by computing each element where
    it is read.
    """

    name = "ad-fuse-arrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        fused: set[str] = set()

        def fuse(function: func.FuncOp, program: ModuleSummary) -> None:
            if fuse_arrays(function, program) and program.users[function.sym_name.data]:
                fused.add(function.sym_name.data)

        program = ModuleSummary(op)
        program.for_each(fuse)
        if any(type(user) is func.CallOp for name in fused for user in program.users[name]):
            _inline_and_fuse(op)
