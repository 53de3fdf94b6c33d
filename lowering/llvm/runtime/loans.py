"""Blocks that leave the pool to be the memory of a result in Python, and may come back."""

from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD, Block, Context
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import pool


@routine(ptr, attributes=("noinline",))
def lend(b: LLVMBuilder, frame: SSAValue) -> None:
    """
    The first word is a block in use. If it is this context's, the context forgets it, and the
    second word becomes what `malloc` gave for it.
    """
    block = b.load(frame, ptr)
    link = b.variable(b.offset(b.context, Context.BLOCKS.offset))
    with b.chain(b.get(b.context, Context.BLOCKS), Block.NEXT) as other:
        with b.when(b.compare("eq", other, block)):
            b.store(link.get(), b.get(block, Block.NEXT))
            for word in (Context.LIVE, Context.RETAINED_BYTES):
                b.increase(b.context, word, b.sub(0, pool.size_of(b, block)))
            b.store(b.offset(frame, WORD), b.get(block, Block.MALLOCED))
            b.ret()
        link.set(b.offset(other, Block.NEXT.offset))


@routine(ptr, attributes=("noinline",))
def take_back(b: LLVMBuilder, frame: SSAValue) -> None:
    """The first word is a block that some context has lent. It becomes a free one of this."""
    block = b.load(frame, ptr)
    b.set(block, Block.NEXT, b.get(b.context, Context.BLOCKS))
    b.set(b.context, Context.BLOCKS, block)
    for word in (Context.LIVE, Context.RETAINED_BYTES):
        b.increase(b.context, word, pool.size_of(b, block))
    pool.free.run(b, block)
