"""Keeps the marks of computed zeros (see `ad.scale`) through the sums that vectorization adds."""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.dialects import arith, scf, vector
from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.tangents import AddOp
from silad.passes.analysis.fastmath import allows

_SIGNED_ZEROS = arith.FastMathFlagsAttr([FastMathFlag.REASSOC])


def _negated(emit: Emitter, value: SSAValue) -> SSAValue:
    return emit.value(arith.NegfOp(value, _SIGNED_ZEROS))


def _keep_marks(op: Operation) -> None:
    if isinstance(op, AddOp):
        op.marks = UnitAttr()
    elif isinstance(op, vector.ReductionOp) and op.kind.data is vector.CombiningKindFlag.ADD:
        if not allows(op, FastMathFlag.REASSOC, fastmath=False):
            return
        op.properties["fastmath"] = _SIGNED_ZEROS
        op.operands = [_negated(Emitter.before(op), operand) for operand in op.operands]
        uses = list(op.dest.uses)
        total = _negated(Emitter.after(op), op.dest)
        for use in uses:
            use.operation.operands[use.index] = total


@contextmanager
def keeping_marks(nest: scf.ForOp) -> Generator[None]:
    """Around a rewrite of the nest in its place."""
    block, before, after = nest.parent, nest.prev_op, nest.next_op
    has_marks = any(isinstance(op, AddOp) and op.marks is not None for op in nest.walk())
    yield
    if block is None or not has_marks:
        return
    emitted: list[Operation] = []
    op = block.first_op if before is None else before.next_op
    while op is not None and op is not after:
        emitted += op.walk()
        op = op.next_op
    for op in emitted:
        _keep_marks(op)
