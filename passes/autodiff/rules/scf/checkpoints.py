"""A long loop as a loop over pieces, of which only the starting states need to be taped."""

from collections.abc import Sequence

from xdsl.dialects import arith, math, scf
from xdsl.dialects.builtin import UnitAttr, f64, i64
from xdsl.ir import SSAValue

from ad_dialect.emit import INDEX, Emitter
from ad_dialect.requests import CHECKPOINT
from silad.passes.analysis.loops import emit_trip_count
from silad.passes.analysis.reductions import carries_sum
from silad.passes.autodiff.rules.scf.narrow_counters import widen_counter
from silad.passes.editing import replace

PIECES = "ad.pieces"
"""Marks a loop whose iterations are pieces, until it is linearized."""


def _pieces(op: scf.ForOp, emit: Emitter, count: SSAValue) -> Sequence[SSAValue]:
    """Pieces of √n iterations make the outer tape and the inner one equally small."""
    type = op.lb.type
    root = emit(arith.SIToFPOp(count, f64)).apply(math.SqrtOp)
    length = (emit(arith.FPToSIOp(root.value, i64)) + 1).value
    if type != i64:
        convert = arith.IndexCastOp if type == INDEX else arith.ExtSIOp
        length = emit.value(convert.create(operands=[length], result_types=[type]))
    stride = emit(length) * op.step

    def piece(emit: Emitter, start: SSAValue, state: Sequence[SSAValue]) -> Sequence[SSAValue]:
        stop = (emit(op.ub) - start).apply(arith.MinSIOp, stride) + start
        body = op.body.detach_block(0)
        return emit.insert(scf.ForOp(start, stop.value, op.step, state, body)).results

    pieces = emit.loop(op.lb, op.ub, piece, op.iter_args, stride)
    pieces.attributes[PIECES] = UnitAttr()
    return pieces.results


def run_in_pieces(op: scf.ForOp, few: int) -> None:
    """If `few` is not zero, a recurrence stays whole when it has no more trips than that."""
    emit = Emitter.before(op)
    op.attributes.pop(CHECKPOINT, None)
    if all(carries_sum(op, result.index) for result in op.results):
        # It has no state to tape, so each iteration is a piece.
        op.attributes[PIECES] = UnitAttr()
        return
    widen_counter(op, emit)  # The stride of the pieces might not fit a narrow one.
    count = emit.index_cast(emit_trip_count(emit, op), i64)
    if not few:
        replace(op, _pieces(op, emit, count))
        return
    results = emit.branch(
        emit(count) <= few,
        lambda emit: emit.insert(op.clone()).results,
        lambda emit: _pieces(op, emit, count),
    )
    replace(op, results)
