"""Bypasses a join whose branch each way in decides, as for the tag of an optional."""

from itertools import islice

from xdsl.dialects import cf
from xdsl.ir import Block, Operation, Region, SSAValue, Use

from ad_dialect.cfg import Dominance, edges_into, forwarded
from ad_dialect.emit import Emitter
from silad.passes.analysis import integers
from silad.passes.analysis.channels import append_arguments, terminator
from silad.passes.analysis.constants import integer
from silad.passes.analysis.nesting import BRANCHES, has_branches, nested_ops
from silad.passes.editing import redirect

_MOST_OPS = 12
"""A join is copied for each way in, so it must be short."""


def thread_jumps(region: Region) -> bool:
    """
    Tells whether anything changed. Threading only some edges of a join would leave a graph that is
    harder to give structure, so it is all or none.
    """
    if not has_branches(region):
        return False
    dominance: Dominance | None = None
    changed = False
    for block in list(region.blocks):
        if (sides := _decided_sides(block)) is None:
            continue
        dominance = dominance or Dominance(region)
        if _heads_loop(block, dominance) or not _pass_values_on(block, dominance):
            continue
        for (branch, index), side in sides:
            _bypass(block, branch, index, side)
        region.detach_block(block).drop_all_references()
        changed = True
    return changed


def _decided_sides(join: Block) -> list[tuple[tuple[Operation, int], int]] | None:
    end = join.last_op
    if type(end) is not cf.ConditionalBranchOp or not join.args or not join.has_more_than_one_use():
        return None
    ops = list(islice(join.ops, _MOST_OPS))
    if ops[-1] is not end or nested_ops(region for op in ops for region in op.regions):
        return None
    sides: list[tuple[tuple[Operation, int], int]] = []
    for branch, index in edges_into(join):
        if type(branch) not in BRANCHES:
            return None
        known: dict[SSAValue, int | None] = {}
        for argument, value in zip(join.args, forwarded(branch)[index]):
            is_tested = type(branch) is cf.ConditionalBranchOp and value is branch.operands[0]
            if is_tested:
                # The first edge is taken if the condition is true, which as an `i1` is -1.
                known[argument] = -1 if index == 0 else 0
            else:
                known[argument] = integer(value)
        for op in ops:
            if type(op) in integers.EVALUATED:
                given = (known.get(value, integer(value)) for value in op.operands)
                numbers = [number for number in given if number is not None]
                if len(numbers) == len(op.operands):
                    known[op.results[0]] = integers.evaluate(op, numbers)
        if (truth := known.get(end.operands[0])) is None:
            return None
        sides.append(((branch, index), 0 if truth else 1))
    return sides


def _dominates(dominance: Dominance, a: Block, b: Block) -> bool:
    return a in dominance.children and b in dominance.children and dominance.dominates(a, b)


def _heads_loop(block: Block, dominance: Dominance) -> bool:
    return any(_dominates(dominance, block, source) for source in block.predecessors())


def _pass_values_on(join: Block, dominance: Dominance) -> bool:
    """Makes later blocks take the join's values as arguments, if each use is on one side."""
    end, region = terminator(join), join.parent
    assert region is not None
    later: list[dict[SSAValue, list[Use]]] = [{}, {}]
    for value in (*join.args, *(result for op in join.ops for result in op.results)):
        for use in value.uses:
            assert use.operation.parent is not None
            user = region.find_ancestor_block_in_region(use.operation.parent)
            if user is None or user is join:
                continue
            for target, uses in zip(end.successors, later):
                if target.has_one_use() and _dominates(dominance, target, user):
                    uses.setdefault(value, []).append(use)
                    break
            else:
                return False
    for side, uses in enumerate(later):
        target = end.successors[side]
        arguments = append_arguments(target, [value.type for value in uses])
        for argument, found in zip(arguments, uses.values()):
            for use in found:
                use.operation.operands[use.index] = argument
        redirect(end, side, target, [*forwarded(end)[side], *uses])
    return True


def _bypass(join: Block, branch: Operation, index: int, side: int) -> None:
    end = terminator(join)
    mapping = dict[SSAValue, SSAValue](zip(join.args, forwarded(branch)[index]))
    copy = Block(op.clone_without_regions(mapping) for op in join.ops if op is not end)
    values = [mapping.get(value, value) for value in forwarded(end)[side]]
    Emitter(copy, None, end.location).insert(cf.BranchOp(end.successors[side], *values))
    assert join.parent is not None
    join.parent.insert_block_before(copy, join)
    redirect(branch, index, copy, ())
