"""Recognizes running sums, maxima and minima, whose terms may be combined in any order."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, scf
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue, Use

from ad_dialect import tangents
from silad.passes.loops.lanes.ops import allows

_KINDS: dict[type[Operation], str] = {
    tangents.AddOp: "add",
    arith.AddfOp: "add",
    arith.SubfOp: "add",
    arith.AddiOp: "add",
    arith.SubiOp: "add",
    arith.MaxnumfOp: "maxnumf",
    arith.MinnumfOp: "minnumf",
    arith.MaximumfOp: "maximumf",
    arith.MinimumfOp: "minimumf",
    arith.MaxSIOp: "maxsi",
    arith.MinSIOp: "minsi",
}


@dataclass(frozen=True)
class Chain:
    """All that happens to a value until `end` is that terms are combined into it."""

    kind: str
    """As `vector.reduction` names it."""
    steps: Sequence[Operation]
    end: Use

    def may_reorder(self, fastmath: bool) -> bool:
        return all(
            allows(step, FastMathFlag.REASSOC, fastmath)
            for step in self.steps
            if isinstance(step, arith.AddfOp | arith.SubfOp)
        )


def _merge(use: Use) -> tuple[Sequence[SSAValue], Sequence[SSAValue]] | None:
    """Where control flow passes a value on: all that may arrive there, and what it becomes."""
    op, position = use.operation, use.index
    if isinstance(op, arith.SelectOp) and position > 0:
        return (op.lhs, op.rhs), op.results
    if isinstance(op, scf.YieldOp):
        op = op.parent_op()
    else:
        position -= 3
    if position < 0 or not isinstance(op, scf.ForOp | scf.IfOp):
        return None
    arriving = [yielded(region.block.last_op)[position] for region in op.regions]
    if isinstance(op, scf.IfOp):
        return arriving, [op.results[position]]
    carried = op.body.block.args[position + 1]
    return [*arriving, op.iter_args[position]], [carried, op.results[position]]


def yielded(terminator: Operation | None) -> Sequence[SSAValue]:
    assert terminator is not None
    return terminator.operands


def follow(start: SSAValue) -> Chain | None:
    """The chain from `start` to its only other use, which is in the block that defines `start`."""
    home = start.owner.parent if isinstance(start.owner, Operation) else start.owner
    members, pending = {start}, [start]
    steps: list[Use] = []
    ends: list[Use] = []
    merged: list[SSAValue] = []
    while pending:
        for use in pending.pop().uses:
            op = use.operation
            if type(op) in _KINDS:
                steps.append(use)
                following: Sequence[SSAValue] = op.results
            elif not (isinstance(op, scf.YieldOp) and op.parent is home) and (flow := _merge(use)):
                arriving, following = flow
                merged += arriving
            elif ends or op.parent is not home:
                return None
            else:
                ends.append(use)
                continue
            pending += [value for value in following if value not in members]
            members.update(following)
    kinds = {_KINDS[type(use.operation)] for use in steps}
    if len(kinds) != 1 or not ends or not members.issuperset(merged):
        return None
    for use in steps:
        subtracted = use.index == 1 and isinstance(use.operation, arith.SubfOp | arith.SubiOp)
        if subtracted or use.operation.operands[1 - use.index] in members:
            return None
    return Chain(kinds.pop(), [use.operation for use in steps], ends[0])
