"""Branches, assertions and the ends of blocks that are never left."""

from collections.abc import Sequence

from xdsl.dialects import cf, ub
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from silad.lowering.llvm.conversion.walk import Conversion, lowers, trap_message
from silad.lowering.llvm.runtime import traps


def _edge(c: Conversion, target: Block, arguments: Sequence[SSAValue]) -> Block:
    return c.b.edge(c.blocks[target], c.split(arguments))


@lowers(cf.BranchOp)
def branch(c: Conversion, op: cf.BranchOp) -> None:
    c.b.jump(c.blocks[op.successor], c.split(op.arguments))


@lowers(cf.ConditionalBranchOp)
def conditional_branch(c: Conversion, op: cf.ConditionalBranchOp) -> None:
    then = _edge(c, op.then_block, op.then_arguments)
    c.b.branch(c[op.cond], then, _edge(c, op.else_block, op.else_arguments))


@lowers(cf.SwitchOp)
def switch(c: Conversion, op: cf.SwitchOp) -> None:
    values = () if op.case_values is None else op.case_values.get_values()
    cases: dict[int, Block] = {}
    for value, block, arguments in zip(values, op.case_blocks, op.case_operand):
        cases.setdefault(int(value), _edge(c, block, arguments))
    c.b.switch(c[op.flag], _edge(c, op.default_block, op.default_operands), list(cases.items()))


@lowers(cf.AssertOp)
def assertion(c: Conversion, op: cf.AssertOp) -> None:
    c.require(c[op.arg], op.msg.data)


@lowers(ub.UnreachableOp, rt.UnreachableOp)
def unreachable(c: Conversion, op: Operation) -> None:
    traps.trap(c.b, trap_message(op, "reached code that is marked unreachable"))
