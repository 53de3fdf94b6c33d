"""Memory in blocks of a few sizes, which a context keeps from one call to the next."""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import Block, Context, Status, Tape, Worker
from silad.lowering.llvm.emit.builder import LLVMBuilder, LLVMModule
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.routine import COLD, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc, size_classes, traps

_LARGEST_BLOCK = 1 << 46
_WITHIN_PAGE = (1 << 12) - 1
"""The bits of an address that are its place in a page."""
_STAGGER_STEP = 9 * Block.ALIGNMENT
_MALLOC_HEADER = 16
_HEADER = Block.SIZE + Block.ALIGNMENT
"""With the room to align what follows it."""
_GAP = _STAGGER_STEP - _HEADER - _MALLOC_HEADER
_HUGE = 8 << 20
_MADV_HUGEPAGE = 14
_KEPT_BYTES = 1 << 30
"""A context that holds more than this after a call gives it all back."""
_RECYCLED_BLOCKS = 1 << 12
"""With more blocks than this, giving them back is better than listing them as free."""
_ALLOCATING_PARTS = tuple(
    f"silad.{part}."
    for part in ("pool", "slabs", "tapes", "objects", "holds", "shadows", "text", "workers")
)
_FREE_LIST = "context.free_list"


def require_memory(b: LLVMBuilder, available: SSAValue) -> None:
    traps.require(b, available, "out of memory", Status.OUT_OF_MEMORY)


def aligned(b: LLVMBuilder, pointer: SSAValue, alignment: int = Block.ALIGNMENT) -> SSAValue:
    """The first address from `pointer` on that is a multiple of `alignment`."""
    last = b.add(b.address(pointer), alignment - 1)
    return b.offset(pointer, b.sub(alignment - 1, b.binary(llvm.URemOp, last, alignment)))


def padding(alignment: int) -> int:
    """The bytes that a block needs beyond its contents, for those to be aligned."""
    return 0 if Block.ALIGNMENT % alignment == 0 else alignment


def allocate_aligned(b: LLVMBuilder, size: Int, alignment: int) -> tuple[SSAValue, SSAValue]:
    """A block, and where its contents start."""
    if not padding(alignment):
        block = allocate(b, size)
        return block, block
    block = allocate(b, b.apply("uadd.sat", b.value(size), b.constant(padding(alignment))))
    return block, aligned(b, block, alignment)


def prefer_huge_pages(b: LLVMBuilder, memory: SSAValue, size: SSAValue) -> None:
    """Filling a large buffer for the first time is mostly page faults."""
    if not b.unit.options.darwin:
        with b.when(b.compare("uge", size, _HUGE)):
            before = b.both(b.address(memory), _WITHIN_PAGE)
            start = b.sub(b.address(memory), before)
            libc.madvise.run(b, start, b.add(size, before), _MADV_HUGEPAGE)


def _free_list(b: LLVMBuilder, size_class: SSAValue) -> SSAValue:
    return b.offset(b.offset(b.context, Context.FREE_LISTS), size_class, ptr)


def footprint(size: int) -> int:
    """About the bytes that an allocation of this many takes."""
    room = size_classes.rounded(size)
    return room + _HEADER + (0 if room & _WITHIN_PAGE else _GAP)


def _push(b: LLVMBuilder, block: SSAValue) -> None:
    head = _free_list(b, b.get(block, Block.SIZE_CLASS))
    b.set(block, Block.NEXT_FREE, b.load(head, ptr, _FREE_LIST))
    b.store(head, block, _FREE_LIST)


def _stagger(b: LLVMBuilder, room: SSAValue) -> SSAValue:
    """Blocks of whole pages start at different places in one, or they would share cache sets."""
    number = b.increase(b.context, Context.BLOCK_COUNT, 1)
    own_place = b.both(b.mul(number, _STAGGER_STEP), _WITHIN_PAGE)
    # Smaller ones follow each other on the heap, so their gaps add up.
    gap = b.select(b.compare("eq", b.both(room, _WITHIN_PAGE), 0), _GAP, 0)
    return b.select(b.compare("ult", room, size_classes.LARGEST_FINE), gap, own_place)


@routine(i64, i64, result=ptr, attributes=COLD)
def _new_block(b: LLVMBuilder, size_class: SSAValue, room: SSAValue) -> SSAValue:
    header = b.add(_stagger(b, room), Block.SIZE)
    size = b.add(b.add(room, header), Block.ALIGNMENT)
    memory = libc.malloc(b, size)
    require_memory(b, b.compare("ne", memory, 0))
    prefer_huge_pages(b, memory, size)
    block = aligned(b, b.offset(memory, header))
    b.set(block, Block.MALLOCED, memory)
    b.set(block, Block.SIZE_CLASS, size_class)
    b.set(block, Block.ROOM, room)
    b.set(block, Block.NEXT_FREE, 0)
    b.set(block, Block.NEXT, b.get(b.context, Context.BLOCKS))
    b.set(b.context, Context.BLOCKS, block)
    b.increase(b.context, Context.RETAINED_BYTES, size)
    return block


# Neither this nor `free` may be inlined: LLVM would take a reused block for a different one.
@routine(i64, result=ptr, attributes=("noinline", "noalias"))
def allocate(b: LLVMBuilder, size: SSAValue) -> SSAValue:
    require_memory(b, b.compare("ule", size, _LARGEST_BLOCK))
    size_class, room = size_classes.any_class(b, b.apply("umax", size, b.constant(1)))
    head = _free_list(b, size_class)
    first = b.load(head, ptr, _FREE_LIST)
    block = b.unless(b.compare("ne", first, 0), first, lambda: _new_block(b, size_class, room))
    b.store(head, b.get(block, Block.NEXT_FREE), _FREE_LIST)
    b.set(block, Block.NEXT_FREE, block)
    b.increase(b.context, Context.LIVE, room)
    return block


def size_of(b: LLVMBuilder, block: SSAValue) -> SSAValue:
    return b.get(block, Block.ROOM)


def is_in_use(b: LLVMBuilder, block: SSAValue) -> SSAValue:
    return b.compare("eq", b.get(block, Block.NEXT_FREE), block)


@routine(ptr, attributes=("noinline",))
def free(b: LLVMBuilder, block: SSAValue) -> None:
    """Null is ignored."""
    with b.when(b.compare("ne", block, 0)):
        traps.require(b, is_in_use(b, block), "a buffer is deallocated twice")
        _push(b, block)
        b.increase(b.context, Context.LIVE, b.sub(0, size_of(b, block)))


@routine(ptr, attributes=("noinline",))
def free_once(b: LLVMBuilder, block: SSAValue) -> None:
    """Frees a block that may have been freed just before, under another name."""
    with b.when(b.compare("ne", block, 0)), b.when(is_in_use(b, block)):
        free.run(b, block)


@routine(ptr)
def discard(b: LLVMBuilder, block: SSAValue) -> None:
    """Leaves a block for the end of the call to free, without that counting as a leak."""
    with b.when(b.compare("ne", block, 0)):
        b.increase(b.context, Context.STRAYS, size_of(b, block))


def is_used(unit: LLVMModule) -> bool:
    """Whether the code so far can leave memory in its context."""
    return any(name.startswith(_ALLOCATING_PARTS) for name in unit.functions)


def _forget(b: LLVMBuilder) -> None:
    holds = (Context.HOLDERS, Context.HELD, Context.NEWEST_HOLD, Context.SEGMENT)
    for word in (Context.LIVE, Context.SPARE_TAPES, *holds, Context.SLAB_SIZE, Context.SLAB_USED):
        b.set(b.context, word, 0)
    b.clear(b.offset(b.context, Context.FREE_LISTS), Context.JUMP_BUFFER - Context.FREE_LISTS)


def end_thread(b: LLVMBuilder, worker: SSAValue) -> None:
    dismiss = b.get(worker, Worker.DISMISS)
    with b.when(b.compare("ne", dismiss, 0)):
        b.call_pointer(dismiss, [worker])


@routine(attributes=COLD)
def drain(b: LLVMBuilder) -> None:
    """Gives all of a context's memory back to the C library, and ends its threads."""
    with b.chain(b.get(b.context, Context.BLOCKS), Block.NEXT) as block:
        libc.free.run(b, b.get(block, Block.MALLOCED))
    with b.chain(b.get(b.context, Context.TAPES), Tape.NEXT) as tape:
        libc.free.run(b, b.get(tape, Tape.MALLOCED))
        libc.free.run(b, tape)
    with b.chain(b.get(b.context, Context.WORKERS), Worker.NEXT) as worker:
        end_thread(b, worker)
        b.call(drain.prototype, [worker])
        libc.free.run(b, worker)
    lists = (Context.BLOCKS, Context.TAPES, Context.WORKERS)
    for word in (*lists, Context.RETAINED_BYTES, Context.BLOCK_COUNT, Context.WORKER_COUNT):
        b.set(b.context, word, 0)
    _forget(b)


@routine(attributes=COLD)
def _recycle(b: LLVMBuilder) -> None:
    """Frees every block and tape, but keeps their memory."""
    with b.when(b.compare("ugt", b.get(b.context, Context.BLOCK_COUNT), _RECYCLED_BLOCKS)):
        drain.run(b)
    _forget(b)
    with b.chain(b.get(b.context, Context.BLOCKS), Block.NEXT) as block:
        _push(b, block)
    with b.chain(b.get(b.context, Context.TAPES), Tape.NEXT) as tape:
        for word in (Tape.LENGTH, Tape.WIDE, Tape.OWNED, Tape.SHADOWS, Tape.OWNS_SHADOWS):
            b.set(tape, word, 0)
        b.set(tape, Tape.NEXT_SPARE, b.get(b.context, Context.SPARE_TAPES))
        b.set(b.context, Context.SPARE_TAPES, tape)


@routine(attributes=("noinline",))
def settle(b: LLVMBuilder) -> None:
    """Readies the context for another call, whatever the last one left allocated."""
    b.set(b.context, Context.GLOBALS, 0)
    with b.when(b.compare("ugt", b.get(b.context, Context.RETAINED_BYTES), _KEPT_BYTES)):
        drain.run(b)
    b.set(b.context, Context.STRAYS, 0)
    with b.when(b.compare("ne", b.get(b.context, Context.LIVE), 0)):
        _recycle.run(b)
