"""A loop that replaces its buffer in each iteration, as one that keeps the first."""

from xdsl.dialects import cf, func, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.forwarding import receivers
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.views import is_buffer
from silad.passes.editing import erase

_RESIZED = "cannot checkpoint this loop: the buffer that it carries changes its size"


def _keep_first(old: BlockArgument, end: Operation) -> bool:
    column, body = old.index - 1, old.block
    new, users = end.operands[column], (use.operation for use in old.uses)
    frees = [op for op in users if isinstance(op, memref.DeallocOp) and op.parent is body]
    if len(frees) != 1 or not isinstance(new.owner, memref.AllocOp) or new.owner.parent is not body:
        return False
    if not isa(old.type, MemRefType) or not isinstance(old.type.layout, NoneAttr):
        return False
    # Neither may live on under another name: in another column, in memory, or out of a call.
    names = reachable([old, new], lambda value: _names_within(value, end))
    users = {use.operation for name in names for use in name.uses}
    if sum(value in names for value in end.operands) > 1 or any(map(_hands_on_unseen, users)):
        return False
    emit = Emitter.before(end)
    for axis, extent in enumerate(old.type.get_shape()):
        if extent == DYNAMIC_INDEX:
            was, now = (emit(memref.DimOp(buffer, emit.index(axis))) for buffer in (old, new))
            emit.insert(cf.AssertOp(was.eq(now).value, _RESIZED))
    emit.insert(memref.CopyOp(new, old))
    emit.insert(memref.DeallocOp.get(new))
    end.operands[column] = old
    erase(frees[0])
    return True


def _names_within(value: SSAValue, end: Operation) -> list[SSAValue]:
    """The other names that a buffer gets before the iteration ends."""
    uses = (use for use in value.uses if use.operation is not end)
    return [name for use in uses for name in receivers(use.operation, use.index) or ()]


def _hands_on_unseen(op: Operation) -> bool:
    if isinstance(op, func.CallOp):
        return any(map(is_buffer, op.results))
    return isinstance(op, memref.StoreOp) and is_buffer(op.value)


def keep_first_buffers(loop: Operation) -> bool:
    """Tells whether there were any. A segment could not give its caller a buffer of its own."""
    if not isinstance(loop, scf.ForOp):
        return False
    body = loop.body.block
    changed = [_keep_first(argument, terminator(body)) for argument in body.args[1:]]
    return any(changed)
