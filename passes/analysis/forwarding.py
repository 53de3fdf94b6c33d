"""
The one step by which a reference gets another name within its function: through a view, a select, a
branch or an `scf` op. The alias analysis takes it backwards, and `BufferFlow` forwards.
"""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from ad_dialect.cfg import forwarded
from silad.passes.analysis.channels import channels
from silad.passes.analysis.views import viewed_by


def sources(value: SSAValue) -> Sequence[SSAValue] | None:
    """The values that may be handed on as this one, or `None` if it is not made that way."""
    if isinstance(value, BlockArgument):
        if value.block.prev_block is not None:
            return _passed_to(value)
        op = value.block.parent_op()
        return None if op is None else _channel_inputs(op, value)
    if not isinstance(value, OpResult):
        return None
    op = value.op
    if (buffer := viewed_by(op)) is not None:
        return [buffer] if value.index == 0 else None
    if type(op) is arith.SelectOp:
        return [op.lhs, op.rhs]
    return _channel_inputs(op, value) if op.regions else None


def _passed_to(argument: BlockArgument) -> Sequence[SSAValue] | None:
    passed: list[SSAValue] = []
    for edge in argument.block.uses:
        if edge.operation.parent is None:
            continue
        if not (groups := forwarded(edge.operation)):
            return None
        passed.append(groups[edge.index][argument.index])
    return passed


def _channel_inputs(op: Operation, value: BlockArgument | OpResult) -> Sequence[SSAValue] | None:
    for channel in channels(op):
        for target, first in channel.targets:
            if target is value.owner and value.index >= first:
                column = value.index - first
                return [source.operands[start + column] for source, start in channel.sources]
    return None


def receivers(op: Operation, operand: int) -> Sequence[SSAValue] | None:
    """The values that an op hands an operand on to, or `None` if it does anything else with it."""
    if viewed_by(op) is not None:
        return [op.results[0]] if operand == 0 else None
    if type(op) is arith.SelectOp:
        return op.results
    if op.successors:
        return _successor_arguments(op, op.operands[operand])
    if op.regions:
        return _channel_outputs(op, op, operand)
    if op.next_op is None and (parent := op.parent_op()) is not None:
        return _channel_outputs(parent, op, operand)
    return None


def _successor_arguments(branch: Operation, value: SSAValue) -> Sequence[SSAValue] | None:
    if not (groups := forwarded(branch)):
        return None
    return [
        argument
        for target, group in zip(branch.successors, groups)
        for argument, passed in zip(target.args, group)
        if passed is value
    ]


def _channel_outputs(op: Operation, user: Operation, operand: int) -> Sequence[SSAValue] | None:
    for channel in channels(op):
        for source, first in channel.sources:
            if source is user and operand >= first:
                column = operand - first
                return [_values_of(target)[start + column] for target, start in channel.targets]
    return None


def _values_of(owner: Operation | Block) -> Sequence[SSAValue]:
    return owner.args if isinstance(owner, Block) else owner.results
