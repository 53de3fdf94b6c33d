"""A loop whose counter is too narrow for its number of trips gets a counter of 64 bits."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, constant_value
from ad_dialect.requests import CHECKPOINT
from silad.passes.analysis.loops import controls


def widen_counter(op: scf.ForOp, emit: Emitter) -> None:
    type, start = op.lb.type, constant_value(op.lb)
    if not isa(type, IntegerType) or type.bitwidth >= 64:
        return
    # From a start that is not negative, the count fits. The stride of checkpoints may not.
    if start is not None and start >= 0 and CHECKPOINT not in op.attributes:
        return
    op.operands = [*(emit.value(arith.ExtSIOp(v, i64)) for v in controls(op)), *op.iter_args]
    body = op.body.block
    narrow, wide = body.args[0], body.insert_arg(i64, 0)
    narrow.replace_all_uses_with(emit.at_start(body).value(arith.TruncIOp(wide, type)))
    body.erase_arg(narrow)
