"""
Rows: the arrays, of an array of arrays, that differ from lane to lane.

No vector holds them. Whatever needs the row of one lane loads it again, which gives the same row
because a loop in lanes stores no reference.
"""

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect import tape
from ad_dialect.lanes import ElementsOp

_LANE_BY_LANE = (rt.LoadOp, rt.LengthOp, rt.SizeOp, rt.ShadowOp, ElementsOp)


def is_done_lane_by_lane(op: Operation, position: int = 0) -> bool:
    """Whether an op may get a row, or an offset that varies, as its operand at `position`."""
    return isinstance(op, _LANE_BY_LANE) or (isinstance(op, memref.DimOp) and position == 0)


def is_row(value: SSAValue) -> bool:
    """Whether this is an object, or a view of one, that can be found again for one lane."""
    op = value.owner
    if isinstance(op, rt.LoadOp | tape.ReadOp):
        return isinstance(value.type, rt.RefType)
    return isinstance(op, rt.ShadowOp | ElementsOp)
