"""Tapes. Each is one growing array, so a cell's address is a sum, and is reused when freed."""

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD, Block, Context, Status, Tape, Word
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.routine import COLD, Routine, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc, objects, pool, traps

CELL = "tape.cell"
"""The alias class of every cell."""

_FIRST_CAPACITY = 512


@routine(result=ptr, attributes=COLD)
def _create(b: LLVMBuilder) -> SSAValue:
    tape = libc.calloc(b, 1, Tape.SIZE)
    pool.require_memory(b, b.compare("ne", tape, 0))
    b.set(tape, Tape.NEXT, b.get(b.context, Context.TAPES))
    b.set(b.context, Context.TAPES, tape)
    return tape


@routine(result=ptr, attributes=("noinline",))
def _take(b: LLVMBuilder) -> SSAValue:
    spare = b.get(b.context, Context.SPARE_TAPES)
    tape = b.unless(b.compare("ne", spare, 0), spare, lambda: _create(b))
    b.set(b.context, Context.SPARE_TAPES, b.get(tape, Tape.NEXT_SPARE))
    return tape


def new(b: LLVMBuilder) -> SSAValue:
    b.increase(b.context, Context.LIVE, 1)
    return _take(b)


@routine(ptr, i64, attributes=COLD)
def _grow(b: LLVMBuilder, tape: SSAValue, needed: SSAValue) -> None:
    limit = b.unit.options.tape_limit
    message = f"the tape is past its limit of {limit} bytes"
    traps.require(b, b.compare("ule", needed, limit // WORD), message, Status.OUT_OF_MEMORY)
    old = b.get(tape, Tape.CAPACITY)
    doubled = b.add(b.mul(old, 2), _FIRST_CAPACITY)
    capacity = b.apply("umin", b.apply("umax", doubled, needed), b.constant(limit // WORD))
    previous = b.get(tape, Tape.MALLOCED)
    padding = b.sub(b.address(b.get(tape, Tape.CELLS)), b.address(previous))
    size = b.add(b.mul(capacity, WORD), Block.ALIGNMENT)
    memory = libc.realloc(b, previous, size)
    pool.require_memory(b, b.compare("ne", memory, 0))
    pool.prefer_huge_pages(b, memory, size)
    cells, moved = pool.aligned(b, memory), b.offset(memory, padding)
    with b.when(b.compare("ne", cells, moved)):
        b.move(cells, moved, b.mul(b.get(tape, Tape.LENGTH), WORD))
    b.set(tape, Tape.MALLOCED, memory)
    b.set(tape, Tape.CELLS, cells)
    b.set(tape, Tape.CAPACITY, capacity)
    b.increase(b.context, Context.RETAINED_BYTES, b.mul(b.sub(capacity, old), WORD))


def reserve(b: LLVMBuilder, tape: SSAValue, count: Int) -> SSAValue:
    position = b.get(tape, Tape.LENGTH)
    end = b.add(position, count)
    with b.when(b.compare("ugt", end, b.get(tape, Tape.CAPACITY))):
        _grow.run(b, tape, end)
    b.set(tape, Tape.LENGTH, end)
    return position


def cell(b: LLVMBuilder, tape: SSAValue, position: Int) -> SSAValue:
    return b.offset(b.get(tape, Tape.CELLS), position, i64)


def side_tape(b: LLVMBuilder, tape: SSAValue, word: Word) -> SSAValue:
    """The tape's `WIDE` or `OWNED` tape, which stays with it once it is made."""

    def attach() -> SSAValue:
        side = _take(b)
        b.set(tape, word, side)
        return side

    side = b.get(tape, word)
    return b.unless(b.compare("ne", side, 0), side, attach)


def add_owned(b: LLVMBuilder, tape: SSAValue, function: SSAValue, argument: SSAValue) -> SSAValue:
    """What `own` does, inline. Gives the position of the pair."""
    owned = side_tape(b, tape, Tape.OWNED)
    position = reserve(b, owned, 2)
    pair = cell(b, owned, position)
    b.store(pair, function, CELL)
    b.store(b.offset(pair, WORD), argument, CELL)
    return position


@routine(ptr, ptr, ptr, attributes=("noinline",))
def _defer(b: LLVMBuilder, tape: SSAValue, function: SSAValue, argument: SSAValue) -> None:
    add_owned(b, tape, function, argument)


def own(b: LLVMBuilder, tape: SSAValue, dispose: Routine, resource: Int) -> None:
    """Has `dispose(resource)` called when the tape is freed, in the reverse order of owning."""
    _defer.run(b, tape, dispose.pointer(b), resource)


def owned_pair(b: LLVMBuilder, owned: SSAValue, position: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The function and the resource that `own` recorded at a position of the `OWNED` tape."""
    pair = cell(b, owned, position)
    return b.load(pair, ptr, CELL), b.load(b.offset(pair, WORD), ptr, CELL)


# `_release_kept` knows this routine by its address, so it must not be inlined or copied.
@routine(ptr, attributes=("noinline",))
def _release(b: LLVMBuilder, object: SSAValue) -> None:
    objects.release.run(b, object)


def keep(b: LLVMBuilder, tape: SSAValue, object: SSAValue) -> None:
    own(b, tape, _release, object)


def _release_kept(b: LLVMBuilder, tape: SSAValue) -> None:
    """Releases the objects that the tape keeps, the latest first, and leaves null for each."""
    owned = b.get(tape, Tape.OWNED)
    with b.when(b.compare("ne", owned, 0)):
        length = b.get(owned, Tape.LENGTH)
        with b.count(0, b.shift_right(length, 1)) as index:
            position = b.sub(length, b.mul(b.add(index, 1), 2))
            dispose, object = owned_pair(b, owned, position)
            with b.when(b.compare("eq", dispose, _release.pointer(b))):
                b.store(cell(b, owned, b.add(position, 1)), b.zero(ptr), CELL)
                _release.run(b, object)


@routine(ptr)
def stop_holding(b: LLVMBuilder, tape: SSAValue) -> None:
    """Takes the tape off the list of those that keep the memory of dead objects, if it is on it."""
    first, rest = b.get(b.context, Context.HOLDERS), b.get(tape, Tape.NEXT_HOLDER)
    b.set(b.context, Context.HOLDERS, b.select(b.compare("eq", first, tape), rest, first))
    with b.chain(first, Tape.NEXT_HOLDER) as other:
        with b.when(b.compare("eq", b.get(other, Tape.NEXT_HOLDER), tape)):
            b.set(other, Tape.NEXT_HOLDER, rest)


def start_holding(b: LLVMBuilder, tape: SSAValue) -> None:
    stop_holding.run(b, tape)
    b.set(tape, Tape.NEXT_HOLDER, b.get(b.context, Context.HOLDERS))
    b.set(b.context, Context.HOLDERS, tape)


@routine(ptr, ptr, attributes=("noinline",))
def adopt(b: LLVMBuilder, owner: SSAValue, tape: SSAValue) -> None:
    """The owner takes over the tape's hold, or else each would wait for the other to be freed."""
    own(b, owner, free_owned, tape)
    with b.chain(b.get(b.context, Context.HOLDERS), Tape.NEXT_HOLDER) as holder:
        with b.when(b.compare("eq", holder, tape)):
            stop_holding.run(b, tape)
            start_holding(b, owner)
            b.ret()


@routine(ptr, attributes=("noinline",))
def free(b: LLVMBuilder, tape: SSAValue) -> None:
    """Null is ignored. If another tape holds dead objects, this one is freed only with that."""
    with b.when(b.compare("eq", tape, 0)):
        b.ret()
    stop_holding.run(b, tape)
    with b.when(b.compare("ne", b.get(b.context, Context.HOLDERS), 0)):
        # A kept object may own the holder. Its memory is held, so its death need not wait.
        _release_kept(b, tape)
    holder = b.get(b.context, Context.HOLDERS)
    with b.when(b.compare("ne", holder, 0)):
        own(b, holder, free_owned, tape)
        b.ret()
    owned = b.get(tape, Tape.OWNED)
    with b.when(b.compare("ne", owned, 0)):
        with b.loop(lambda: b.compare("ne", b.get(owned, Tape.LENGTH), 0)):
            dispose, resource = owned_pair(b, owned, b.increase(owned, Tape.LENGTH, -2))
            b.call_pointer(dispose, (b.context, resource))
    wide = b.get(tape, Tape.WIDE)
    with b.when(b.compare("ne", wide, 0)):
        b.set(wide, Tape.LENGTH, 0)
    b.set(tape, Tape.LENGTH, 0)
    b.set(tape, Tape.NEXT_SPARE, b.get(b.context, Context.SPARE_TAPES))
    b.set(b.context, Context.SPARE_TAPES, tape)
    b.increase(b.context, Context.LIVE, -1)


@routine(ptr)
def free_owned(b: LLVMBuilder, tape: SSAValue) -> None:
    traps.check_stack(b, "stack overflow while freeing a chain of tapes")
    free.run(b, tape)
