"""An `scf.for` that compares its counter as unsigned is read as one that compares it as signed."""

from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, constant_value

UNSIGNED = "unsignedCmp"


def make_signed(loop: Operation) -> None:
    """Leaves alone what is no well-formed loop, for the checks that follow to refuse."""
    if not isinstance(loop, scf.ForOp) or len(loop.operands) < 3 or len(loop.regions) != 1:
        return
    body, (lower, upper, step, *carried) = loop.body.first_block, loop.operands
    type = step.type
    if body is None or {lower.type, upper.type, *body.arg_types[:1]} != {type} or not body.args:
        return
    del loop.attributes[UNSIGNED]
    emit = Emitter.before(loop)
    inside, counter = emit.at_start(body), body.args[0]
    restored: SSAValue
    if isa(type, IntegerType) and type.bitwidth < 64:
        bounds = [emit.value(arith.ExtUIOp(value, i64)) for value in (lower, upper, step)]
        restored = inside.value(arith.TruncIOp(body.insert_arg(i64, 0), type))
    else:
        # With the highest bit flipped, unsigned order is signed order.
        width = type.bitwidth if isa(type, IntegerType) else 64
        highest = emit.constant(-(1 << (width - 1)), type)
        if (constant_value(step) or 0) <= 0:
            message = "the step of an unsigned loop must be less than half the range of its type"
            emit.insert(cf.AssertOp((emit(step) > 0).value, message))
        bounds = [*(emit.value(arith.XOrIOp(value, highest)) for value in (lower, upper)), step]
        restored = inside.value(arith.XOrIOp(body.insert_arg(type, 0), highest))
    loop.operands = [*bounds, *carried]
    counter.replace_all_uses_with(restored)
    body.erase_arg(counter)
