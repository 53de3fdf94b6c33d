"""Calls and returns."""

from xdsl.dialects import func

from lowering.llvm.conversion import Conversion, Lowered, lowers


@lowers(func.CallOp)
def call(c: Conversion, op: func.CallOp) -> list[Lowered]:
    callee = c.functions.find(op.callee.string_value(), op)
    return c.join(op.result_types, c.functions.call(c.b, callee, c.split(op.arguments), op))


@lowers(func.ReturnOp)
def return_(c: Conversion, op: func.ReturnOp) -> None:
    c.leave_region(op.arguments)
