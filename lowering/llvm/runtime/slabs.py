"""
The memory of objects: pieces without a header, cut from blocks of the pool. Whoever frees one says
how large it was.
"""

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import Context, Piece
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import COLD, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import pool, size_classes

_FIRST_SLAB = 4 << 10
_LARGEST_SLAB = 8 << 20
_WRITE_TO_DATA_CACHE = (1, 3, 1)
"""The operands of `llvm.prefetch`."""
_FREE_LIST = "context.free_pieces"


def footprint(size: int) -> int:
    """The bytes that an allocation of this many takes."""
    return pool.footprint(size) if size > Piece.LARGEST else size_classes.rounded(size)


def _is_large(b: LLVMBuilder, size: SSAValue) -> SSAValue:
    """Whether a size gets a block to itself."""
    return b.compare("ugt", size, Piece.LARGEST)


def _size_class(b: LLVMBuilder, size: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The head of the free list for a size above zero, and the size of the pieces on it."""
    number, rounded = size_classes.fine_class(b, size)
    return b.offset(b.offset(b.context, Context.FREE_PIECES), number, ptr), rounded


@routine(i64, attributes=COLD)
def _new_slab(b: LLVMBuilder, needed: SSAValue) -> None:
    """Each is twice the last, so that a small call takes little and a large one has huge pages."""
    doubled = b.apply("umax", b.mul(b.get(b.context, Context.SLAB_SIZE), 2), b.value(_FIRST_SLAB))
    size = b.apply("umax", b.apply("umin", doubled, b.value(_LARGEST_SLAB)), needed)
    slab = pool.allocate(b, size)
    b.set(b.context, Context.SLAB, slab)
    b.set(b.context, Context.SLAB_SIZE, size)
    b.set(b.context, Context.SLAB_USED, 0)
    # Its pieces are counted instead.
    b.increase(b.context, Context.LIVE, b.sub(0, pool.size_of(b, slab)))


@routine(i64, result=ptr, attributes=("noinline",))
def _cut(b: LLVMBuilder, size: SSAValue) -> SSAValue:
    end = b.add(b.get(b.context, Context.SLAB_USED), size)
    with b.when(b.compare("ugt", end, b.get(b.context, Context.SLAB_SIZE))):
        _new_slab.run(b, size)
    start = b.sub(b.increase(b.context, Context.SLAB_USED, size), size)
    return b.offset(b.get(b.context, Context.SLAB), start)


# Neither this nor `free` may be inlined: LLVM would take a reused piece for a different one.
@routine(i64, result=ptr, attributes=("noinline", "noalias"))
def allocate(b: LLVMBuilder, size: SSAValue) -> SSAValue:
    """The size is not zero."""
    with b.when(_is_large(b, size)):
        b.ret(pool.allocate(b, size))
    head, rounded = _size_class(b, size)
    b.increase(b.context, Context.LIVE, rounded)
    first = b.load(head, ptr, _FREE_LIST)
    with b.when(b.compare("eq", first, 0)):
        b.ret(_cut(b, rounded))
    second = b.get(first, Piece.NEXT_FREE)
    b.store(head, second, _FREE_LIST)
    # What a forward sweep pins does not come back, so it goes through a long list of cold pieces.
    hints = (b.constant(hint, i32) for hint in _WRITE_TO_DATA_CACHE)
    b.intrinsic("prefetch", (second, *hints), None, (ptr,))
    return first


@routine(ptr, i64, attributes=("noinline",))
def free(b: LLVMBuilder, piece: SSAValue, size: SSAValue) -> None:
    with b.when(_is_large(b, size)):
        pool.free.run(b, piece)
        b.ret()
    head, rounded = _size_class(b, size)
    b.set(piece, Piece.NEXT_FREE, b.load(head, ptr, _FREE_LIST))
    b.store(head, piece, _FREE_LIST)
    b.increase(b.context, Context.LIVE, b.sub(0, rounded))
