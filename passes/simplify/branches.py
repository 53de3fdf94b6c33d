"""Tidies a control-flow graph. Afterwards its only branches are `cf.br` and `cf.cond_br`."""

from xdsl.dialects import cf
from xdsl.ir import Block, Region, SSAValue

from ad_dialect.cfg import edges_into, forwarded, sort_blocks
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.nesting import BRANCHES, has_branches
from silad.passes.editing import bind, erase, move_body
from silad.passes.rewriting import rewrite_ops
from silad.passes.simplify.branch_patterns import (
    BypassEmptyBlock,
    ExpandSwitch,
    FoldEqualEdges,
    FoldKnownCondition,
    TurnTrapIntoCheck,
    only_jumps,
)

_BRANCH_FOLDS = [BypassEmptyBlock(), FoldKnownCondition(), FoldEqualEdges(), TurnTrapIntoCheck()]


def tidy_branches(region: Region) -> None:
    if not has_branches(region):
        return
    switches = [end for block in region.blocks if type(end := block.last_op) is cf.SwitchOp]
    if switches:
        rewrite_ops(switches, [ExpandSwitch()])
    ends = [terminator(block) for block in reversed(sort_blocks(region))]
    foldable = [end for end in ends if type(end) is cf.ConditionalBranchOp or only_jumps(end)]
    rewrite_ops(foldable, _BRANCH_FOLDS)
    order = sort_blocks(region)
    _forward_arguments(order)
    for block in order:
        if block.parent is not None:
            _absorb_successors(block)


def _forward_arguments(blocks: list[Block]) -> None:
    """Replaces each block argument that only ever receives one value."""
    pending = {block: None for block in reversed(blocks[1:]) if block.args}
    while pending:
        block, _ = pending.popitem()
        edges = list(edges_into(block))
        if not all(type(branch) in BRANCHES for branch, _ in edges):
            continue
        columns = zip(*(forwarded(branch)[index] for branch, index in edges))
        replaced: set[SSAValue] = set()
        for argument, column in zip(block.args, columns):
            values = set[SSAValue](column) - {argument}
            if len(values) != 1 or not argument.uses or values & replaced:
                continue
            for use in argument.uses:
                pending.update((target, None) for target in use.operation.successors)
            argument.replace_all_uses_with(values.pop())
            replaced.add(argument)


def _absorb_successors(block: Block) -> None:
    while type(branch := block.last_op) is cf.BranchOp:
        target = branch.successors[0]
        if target is block or not target.has_one_use():
            return
        bind(target, tuple(branch.operands))
        erase(branch)
        move_body(target, Emitter(block))
        block.add_op(target.detach_op(terminator(target)))
        assert target.parent is not None
        target.parent.detach_block(target)
