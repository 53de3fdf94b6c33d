"""A long loop as a loop over pieces, of which only the starting states need to be taped."""

from collections.abc import Sequence

from xdsl.dialects import arith, math, scf
from xdsl.dialects.builtin import UnitAttr, f64, i64
from xdsl.ir import SSAValue

from ad_dialect.emit import INDEX, Emitter
from silad.passes.analysis.loops import emit_trip_count

PIECES = "ad.pieces"
"""Marks the outer loop, from the expansion until it is linearized."""


def split_into_pieces(op: scf.ForOp, emit: Emitter) -> Sequence[SSAValue]:
    """Pieces of √n iterations make the outer tape and the inner one equally small."""
    type = op.lb.type
    count = emit.index_cast(emit_trip_count(emit, op), i64)
    root = emit(arith.SIToFPOp(count, f64)).apply(math.SqrtOp)
    length = (emit(arith.FPToSIOp(root.value, i64)) + 1).value
    if type != i64:
        convert = arith.IndexCastOp if type == INDEX else arith.TruncIOp
        length = emit.value(convert.create(operands=[length], result_types=[type]))
    stride = emit(length) * op.step

    def piece(emit: Emitter, start: SSAValue, state: Sequence[SSAValue]) -> Sequence[SSAValue]:
        stop = (emit(op.ub) - start).apply(arith.MinSIOp, stride) + start
        body = op.body.detach_block(0)
        return emit.insert(scf.ForOp(start, stop.value, op.step, state, body)).results

    pieces = emit.loop(op.lb, op.ub, piece, op.iter_args, stride)
    pieces.attributes[PIECES] = UnitAttr()
    return pieces.results
