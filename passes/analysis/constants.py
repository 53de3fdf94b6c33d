"""Recognizes constants, as cheaply as a pass that looks at every op needs it done."""

from math import copysign

from xdsl.dialects import arith, ub
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.tangents import ZeroOp

CONSTANTS = frozenset[type[Operation]]({arith.ConstantOp, rt.NullOp, ub.PoisonOp})


def integer(value: SSAValue) -> int | None:
    """The value of an integer constant, read as signed: a true `i1` is -1."""
    op = value.owner
    if type(op) is arith.ConstantOp and type(number := op.properties["value"]) is IntegerAttr:
        return number.value.data
    return None


def real(value: SSAValue) -> float | None:
    """The value of a floating-point constant."""
    op = value.owner
    if type(op) is arith.ConstantOp and type(number := op.properties["value"]) is FloatAttr:
        return number.value.data
    return None


def is_positive_zero(value: SSAValue) -> bool:
    """Whether this is a zero tangent or the floating-point constant +0."""
    number = real(value)
    return isinstance(value.owner, ZeroOp) or (number == 0 and copysign(1, number) > 0)
