"""Recognizes the test that code from Swift makes before it writes to an array."""

from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from silad.passes.analysis.constants import integer
from silad.passes.analysis.integers import predicate

COPY_ON_WRITE = "copy_on_write"
"""A unit attribute on `rt.is_unique`: the branch on it yields the object or an equal copy."""

IN_PLACE = "in_place"
"""A unit attribute on `rt.copy`: another path makes the same result in a new object."""


class CopyOnWrite(NamedTuple):
    """An `scf.if` that replaces an array by an equal one, unless it is unique and large enough."""

    branch: Operation
    array: SSAValue
    needed: SSAValue | None
    """The number of elements that there must be room for."""
    stride: int


def as_copy(op: Operation | Block | None) -> CopyOnWrite | None:
    if type(op) is not scf.IfOp or len(op.results) != 1:
        return None
    kept, condition = op.true_region.block.first_op, op.operands[0].owner
    if type(kept) is not scf.YieldOp:
        return None
    array, room = kept.operands[0], None
    if type(condition) is arith.AndIOp:
        room, condition = (operand.owner for operand in condition.operands)
    if type(condition) is not rt.IsUniqueOp or condition.object is not array:
        return None
    if COPY_ON_WRITE not in condition.attributes:
        return None
    if room is None:
        return CopyOnWrite(op, array, None, 0)
    if type(room) is not arith.CmpiOp or predicate(room) != "sle":
        return None
    product, size = (operand.owner for operand in room.operands)
    if type(size) is not rt.SizeOp or size.object is not array or type(product) is not arith.MuliOp:
        return None
    stride = integer(product.operands[1])
    return CopyOnWrite(op, array, product.operands[0], stride) if stride else None
