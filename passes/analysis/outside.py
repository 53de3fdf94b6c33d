"""What a program does that a second run of it would not do unnoticed."""

from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.ir import Operation

from ad_dialect import runtime as rt


def draws(op: Operation, functions: Mapping[str, func.FuncOp]) -> bool:
    """Whether it gives another random number, or another line of input, each time."""
    if isinstance(op, rt.SystemOp):
        return op.service.data in (rt.Service.RANDOM, rt.Service.READ_LINE)
    if not isinstance(op, func.CallOp) or op.operands:
        return False
    # A C function without parameters, such as `drand48`, has state of its own.
    callee = functions.get(op.callee.string_value())
    return callee is not None and callee.is_declaration and callee.sym_name.data != "clock"


def reads_clock(op: Operation, functions: Mapping[str, func.FuncOp]) -> bool:
    if isinstance(op, rt.SystemOp):
        return op.service.data is rt.Service.CLOCK
    if not isinstance(op, func.CallOp) or op.callee.string_value() != "clock":
        return False
    return "clock" in functions and functions["clock"].is_declaration


def acts_outside(op: Operation, functions: Mapping[str, func.FuncOp]) -> bool:
    is_runtime = isinstance(op, rt.PrintOp | rt.SystemOp)
    return is_runtime or draws(op, functions) or reads_clock(op, functions)
