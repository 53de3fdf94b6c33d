"""Tidies a control-flow graph. Afterwards its only branches are `cf.br` and `cf.cond_br`."""

from xdsl.dialects import arith, cf
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.cfg import edges_into, sort_blocks
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import forwarded, terminator
from silad.passes.analysis.constants import integer
from silad.passes.analysis.effects import TRAPS, WRITES, class_flags
from silad.passes.analysis.nesting import BRANCHES, has_branches
from silad.passes.editing import bind, erase, jump, move_body, redirect

UNREACHABLE = "reached code that should be unreachable"
_LOST_IN_A_TRAP = (rt.RetainOp, rt.ReleaseOp)


def tidy_branches(region: Region) -> None:
    if not has_branches(region):
        return
    for block in list(region.blocks):
        if type(switch := block.last_op) is cf.SwitchOp:
            _expand_switch(switch, region)
    for block in reversed(sort_blocks(region)):
        if type(branch := block.last_op) is cf.ConditionalBranchOp:
            _skip_empty_targets(branch)
            _straighten(branch)
    order = sort_blocks(region)
    _forward_arguments(order)
    for block in order:
        if block.parent is not None:
            _absorb_successors(block)


def _expand_switch(switch: cf.SwitchOp, region: Region) -> None:
    flag, emit = switch.operands[0], Emitter.before(switch)
    numbers = () if switch.case_values is None else switch.case_values.get_values()
    default, *cases = zip(switch.successors, forwarded(switch))
    for number, (target, values) in zip(numbers, cases):
        region.add_block(rest := Block())
        matches = emit(flag).eq(number).value
        emit.insert(cf.ConditionalBranchOp(matches, target, values, rest, ()))
        emit = emit.at_end(rest)
    emit.insert(cf.BranchOp(default[0], *default[1]))
    erase(switch)


def _skip_empty_targets(branch: Operation) -> None:
    for index, target in enumerate(list(branch.successors)):
        onward = target.first_op
        if type(onward) is cf.BranchOp and not target.args and onward.successor is not target:
            redirect(branch, index, onward.successor, tuple(onward.operands))


def _trap_in(block: Block) -> Operation | None:
    """The op that traps, if nothing else of a block can be seen."""
    if type(block.last_op) is not rt.UnreachableOp:
        return None
    for op in block.ops:
        if type(op) is rt.CheckOp and integer(op.condition) == 0 and op.detail is None:
            return op
        if op is block.last_op:
            return op
        visible = op.regions or class_flags(type(op)) & (WRITES | TRAPS)
        if visible and type(op) not in _LOST_IN_A_TRAP:
            break
    return None


def _straighten(branch: cf.ConditionalBranchOp) -> None:
    condition, groups, emit = branch.operands[0], forwarded(branch), Emitter.before(branch)
    if (truth := integer(condition)) is not None:
        side = 0 if truth else 1
        return jump(branch, branch.successors[side], groups[side])
    if branch.successors[0] is branch.successors[1] and tuple(groups[0]) == tuple(groups[1]):
        return jump(branch, branch.successors[0], groups[0])
    for side in (0, 1):
        if (trap := _trap_in(branch.successors[1 - side])) is not None:
            emit.location = trap.location
            if side == 1:
                condition = emit.value(arith.XOrIOp(condition, emit.boolean(True)))
            message = trap.message.data if type(trap) is rt.CheckOp else UNREACHABLE
            emit.insert(rt.CheckOp(condition, message))
            return jump(branch, branch.successors[side], groups[side])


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
