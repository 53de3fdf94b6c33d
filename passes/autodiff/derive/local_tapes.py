"""A tape that lives within one block can often be replaced by plain buffers."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, IndexType, IntegerType, MemRefType
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from ad_dialect.tape import FreeTapeOp, OwnOp, ReadOp, ReserveOp, TapeOp, WriteOp
from silad.passes.analysis.channels import terminator

_POSITION_IN_WRITE, _POSITION_IN_READ = 2, 1
"""Which operand of the op is the position on the tape."""

_NAME = "taped"


def is_tape_buffer(buffer: SSAValue) -> bool:
    """Only for reports: a name is no more than a hint."""
    return buffer.name_hint == _NAME and isinstance(buffer.owner, memref.AllocOp)


def _cell_type(reserve: ReserveOp) -> Attribute | None:
    """The one type of number that the cells hold, if their position goes nowhere else."""
    types: set[Attribute | None] = set()
    for use in reserve.position.uses:
        match use.operation:
            case WriteOp(value=value) if use.index == _POSITION_IN_WRITE:
                types.add(value.type)
            case ReadOp(result=value) if use.index == _POSITION_IN_READ:
                types.add(value.type)
            case _:
                return None
    type = types.pop() if len(types) == 1 else None
    return type if isa(type, AnyFloat | IntegerType | IndexType) else None


def _to_buffer(reserve: ReserveOp, element: Attribute, end: Emitter) -> None:
    type = MemRefType(element, [DYNAMIC_INDEX])
    buffer = Emitter.before(reserve).value(memref.AllocOp([reserve.count], [], type))
    buffer.name_hint = _NAME
    for user in [use.operation for use in reserve.position.uses]:
        emit = Emitter.before(user)
        if isinstance(user, WriteOp):
            emit.insert(memref.StoreOp.get(user.value, buffer, [user.offset]))
        else:
            assert isinstance(user, ReadOp)
            user.result.replace_all_uses_with(emit.value(memref.LoadOp.get(buffer, [user.offset])))
        Rewriter.erase_op(user)
    Rewriter.erase_op(reserve)
    end.insert(memref.DeallocOp.get(buffer))


def close_tape(block: Block, tape: SSAValue, *, into_buffers: bool = False) -> None:
    """
    Frees, at the end of the block, what the tape was to own in it; and the tape too, if the block
    made it and still needs it.
    """
    end = Emitter.before(terminator(block))
    for op in [op for op in block.ops if tape in op.operands[:1]]:
        if isinstance(op, OwnOp) and isinstance(op.resource.type, MemRefType):
            end.insert(memref.DeallocOp.get(op.resource))
            Rewriter.erase_op(op)
        elif isinstance(op, ReserveOp) and into_buffers and (element := _cell_type(op)):
            _to_buffer(op, element, end)
    if isinstance(tape.owner, TapeOp):
        if tape.uses:
            end.insert(FreeTapeOp(tape))
        else:
            Rewriter.erase_op(tape.owner)
