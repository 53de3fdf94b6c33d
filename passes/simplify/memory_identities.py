"""What is known of an object or a buffer from the op that made it."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.traits import allocates
from silad.passes.analysis.constants import integer
from silad.passes.simplify.identities import FoldEmitter, Identities

MEMORY_IDENTITIES = Identities()


@MEMORY_IDENTITIES.of(rt.SizeOp, rt.LengthOp)
def _size(op: Operation, build: FoldEmitter) -> SSAValue | None:
    source = op.operands[0].owner
    if type(source) is rt.NullOp:
        return build.constant(0, op.results[0].type)
    return source.operands[0] if type(source) is rt.AllocOp and type(op) is rt.SizeOp else None


@MEMORY_IDENTITIES.of(rt.SameOp)
def _same(op: rt.SameOp, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    known = all(allocates(v.owner) or type(v.owner) is rt.NullOp for v in (lhs, rhs))
    return build.constant(lhs is rhs, op.result.type) if known or lhs is rhs else None


@MEMORY_IDENTITIES.of(rt.ShadowOp)
def _shadow(op: rt.ShadowOp, build: FoldEmitter) -> SSAValue | None:
    return op.object if type(op.object.owner) is rt.NullOp else None


@MEMORY_IDENTITIES.of(memref.DimOp)
def _extent(op: memref.DimOp, build: FoldEmitter) -> SSAValue | None:
    buffer, axis = op.operands[0], integer(op.operands[1])
    if not isinstance(type_ := buffer.type, MemRefType) or axis is None:
        return None
    shape = type_.get_shape()
    if not 0 <= axis < len(shape):
        return None
    if shape[axis] != DYNAMIC_INDEX:
        return build.constant(shape[axis], op.results[0].type)
    if type(source := buffer.owner) is memref.AllocOp:
        return source.operands[shape[:axis].count(DYNAMIC_INDEX)]
    return None
