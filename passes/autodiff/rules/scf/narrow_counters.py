"""A loop whose counter is too narrow for its number of trips gets a counter of 64 bits."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, constant_value
from silad.passes.analysis.loops import controls


def may_overflow_count(op: scf.ForOp) -> bool:
    """From a start that is not negative, the number of trips fits the counter."""
    start = constant_value(op.lb)
    return start is None or start < 0


def widen_counter(op: scf.ForOp, emit: Emitter) -> None:
    type = op.lb.type
    if not isa(type, IntegerType) or type.bitwidth >= 64:
        return
    op.operands = [*(emit.value(arith.ExtSIOp(v, i64)) for v in controls(op)), *op.iter_args]
    body = op.body.block
    narrow, wide = body.args[0], body.insert_arg(i64, 0)
    narrow.replace_all_uses_with(emit.at_start(body).value(arith.TruncIOp(wide, type)))
    body.erase_arg(narrow)
