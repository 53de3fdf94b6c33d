"""
Recognizes running sums, maxima and minima, whose terms may be combined in any order. The running
value may be carried by an `scf.for`, be an output of a `linalg.generic`, or be loaded from a cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import arith, math, scf
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, TensorType, VectorType
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Block, Operation, SSAValue, Use
from xdsl.utils.hints import isa

from ad_dialect.tangents import StopGradientOp
from silad.passes.analysis.channels import Column, channels, terminator
from silad.passes.analysis.fastmath import allows
from silad.passes.analysis.scopes import defining_block


class _Step(NamedTuple):
    kind: str
    running_operands: tuple[int, ...] = (0, 1)
    """Which operands may be the running value: `s - x` adds to `s`, and `x - s` does not."""


# By name, so that no dialect is loaded for the sake of this table.
_STEPS = {
    "ad.add": _Step("add"),
    "arith.addf": _Step("add"),
    "arith.addi": _Step("add"),
    "arith.subf": _Step("add", (0,)),
    "arith.subi": _Step("add", (0,)),
    "complex.add": _Step("add"),
    "complex.sub": _Step("add", (0,)),
    "math.fma": _Step("add", (2,)),
    "arith.maximumf": _Step("maximumf"),
    "arith.maxnumf": _Step("maxnumf"),
    "arith.maxsi": _Step("maxsi"),
    "arith.minimumf": _Step("minimumf"),
    "arith.minnumf": _Step("minnumf"),
    "arith.minsi": _Step("minsi"),
}


def step_kind(op: Operation) -> str | None:
    """How an op would combine a term into a running value, as `vector.reduction` names it."""
    return _STEPS[op.name].kind if op.name in _STEPS else None


@dataclass(frozen=True)
class Chain:
    """All that happens to a value until `end` is that terms are combined into it."""

    kind: str
    """As `vector.reduction` names it."""
    steps: Sequence[Operation]
    end: Use
    members: frozenset[SSAValue]
    """The running value at each point."""
    is_straight: bool
    """Whether the value passes through no `select`, conditional or inner loop."""

    def may_reorder(self, fastmath: bool) -> bool:
        rounding = (op for op in self.steps if isinstance(op, arith.AddfOp | arith.SubfOp))
        return all(allows(step, FastMathFlag.REASSOC, fastmath) for step in rounding)

    @property
    def is_sequence(self) -> bool:
        """Whether each step takes the result of the one before, and the last's arrives at `end`."""
        users = [*self.steps[1:], self.end.operation]
        in_turn = all(step.results[0] in user.operands for step, user in zip(self.steps, users))
        arriving = self.end.operation.operands[self.end.index]
        return self.is_straight and in_turn and arriving.owner is self.steps[-1]

    @property
    def only_step(self) -> Operation | None:
        """The step, if there is just one and its result is what arrives at `end`."""
        return self.steps[0] if len(self.steps) == 1 and self.is_sequence else None

    def term(self, step: Operation) -> SSAValue:
        """What a step with two operands combines into the running value."""
        (term,) = (operand for operand in step.operands if operand not in self.members)
        return term


def _junction(use: Use) -> Column | None:
    """Where control flow passes a value on: all that may arrive there, and what it becomes."""
    user = use.operation
    if isinstance(user, arith.SelectOp):
        return None if use.index == 0 else Column((user.lhs, user.rhs), user.results)
    structured = user.parent_op() if isinstance(user, scf.YieldOp) else user
    if not isinstance(structured, scf.ForOp | scf.IfOp):
        return None
    (channel,) = channels(structured)
    for source, first_operand in channel.sources:
        if source is user and use.index >= first_operand:
            return channel.column(use.index - first_operand)
    return None


def follow(start: SSAValue, *, through_fma: bool = False) -> Chain | None:
    """
    The chain from `start` to its only other use, which is in the block that defines `start`.
    `through_fma` is for callers that need not take a step apart into a term and an addition.
    """
    home = defining_block(start)
    members, pending = {start}, [start]
    steps: list[Use] = []
    ends: list[Use] = []
    joined: list[SSAValue] = []
    while pending:
        for use in pending.pop().uses:
            op = use.operation
            leaves_home = op.parent is home and isinstance(op, scf.YieldOp)
            if op.name in _STEPS and (through_fma or not isinstance(op, math.FmaOp)):
                steps.append(use)
                following: Sequence[SSAValue] = op.results
            elif not leaves_home and (junction := _junction(use)):
                joined += junction.inputs
                following = junction.outputs
            elif op.parent is home and not ends:
                ends.append(use)
                following = ()
            else:
                return None
            pending += [value for value in following if value not in members]
            members.update(following)
    kinds = {_STEPS[use.operation.name].kind for use in steps}
    if len(kinds) != 1 or not ends or not members.issuperset(joined):
        return None
    if not all(_takes_a_term(use, members) for use in steps):
        return None
    operations = [use.operation for use in steps]
    return Chain(kinds.pop(), operations, ends[0], frozenset(members), is_straight=not joined)


def _takes_a_term(use: Use, members: set[SSAValue]) -> bool:
    """Whether a step combines the running value with operands that do not depend on it."""
    step = use.operation
    is_used_once = sum(operand in members for operand in step.operands) == 1
    return is_used_once and use.index in _STEPS[step.name].running_operands


def _carried_chain(body: Block, running: SSAValue, position: int) -> Chain | None:
    """The chain from an argument of a body to the operand of its terminator at `position`."""
    chain = follow(running, through_fma=True)
    if chain is None or chain.end.operation is not terminator(body) or chain.end.index != position:
        return None
    return chain


def is_running_sum(body: Block, running: SSAValue, position: int) -> bool:
    """Whether a body yields at `position` its argument `running`, with any terms added to it."""
    if terminator(body).operands[position] is running:
        return running.has_one_use()
    chain = _carried_chain(body, running, position)
    return chain is not None and chain.kind == "add"


def carries_sum(loop: scf.ForOp, position: int) -> bool:
    """Whether a result of a loop is a sum of numbers other than integers."""
    body = loop.body.block
    running = body.args[1 + position]
    type = running.type
    number = type.get_element_type() if isa(type, VectorType | TensorType) else type
    if isinstance(number, IntegerType | IndexType):
        return False
    return is_running_sum(body, running, position)


def extremum_step(body: Block) -> Operation | None:
    """
    The op that keeps the greatest or least term so far in the last argument of a body that yields
    one number. Terms that have no derivative do not count.
    """
    running = body.args[-1]
    if not isinstance(running.type, AnyFloat):
        return None
    chain = _carried_chain(body, running, 0)
    if chain is None or chain.kind == "add" or (step := chain.only_step) is None:
        return None
    is_constant = any(isinstance(operand.owner, StopGradientOp) for operand in step.operands)
    return None if is_constant else step
