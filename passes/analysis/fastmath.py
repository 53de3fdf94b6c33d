"""Which liberties may be taken with a floating-point op."""

from xdsl.dialects import arith
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation


def allows(op: Operation, flag: FastMathFlag, fastmath: bool) -> bool:
    """Whether `op` has `flag`, or has no flags of its own and the global setting gives it."""
    flags = op.properties.get("fastmath")
    if isinstance(flags, arith.FastMathFlagsAttr) and flags.data:
        return flag in flags.data
    return fastmath
