"""The three ways in which a tape keeps the memory of dead objects: one, the living, or all."""

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD, Context, Hold, Object, State, Tape
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import objects, remains, slabs, tapes


@routine(ptr, attributes=("noinline",))
def _end_pin(b: LLVMBuilder, object: SSAValue) -> None:
    """Null is ignored."""
    with b.when(b.compare("eq", object, 0)):
        b.ret()
    is_awaited = remains.has_state(b, object, State.AWAITS_UNPIN)
    b.set(object, Object.STATE, b.both(b.get(object, Object.STATE), State.OUTLAST_PIN))
    with b.when(is_awaited):
        remains.free_unless_pinned.run(b, object)


@routine(ptr, ptr, i64, attributes=("noinline",))
def pin(b: LLVMBuilder, tape: SSAValue, object: SSAValue, flags: SSAValue) -> None:
    with b.when(b.compare("eq", object, 0)):
        b.ret()
    is_pinned = remains.has_state(b, object, State.IS_PINNED)
    with b.when(b.either(is_pinned, objects.is_uncounted(b, object))):
        b.ret()
    position = tapes.add_owned(b, tape, _end_pin.pointer(b), object)
    state = b.either(b.either(b.get(object, Object.STATE), flags), State.IS_PINNED)
    b.set(object, Object.STATE, b.either(state, b.shift_left(position, State.POSITION_SHIFT)))


@routine(ptr, ptr, attributes=("noinline",))
def unpin(b: LLVMBuilder, tape: SSAValue, object: SSAValue) -> None:
    owned = b.get(tape, Tape.OWNED)
    with b.when(b.either(b.compare("eq", owned, 0), b.compare("eq", object, 0))):
        b.ret()
    position = b.shift_right(b.get(object, Object.STATE), State.POSITION_SHIFT)
    length = b.get(owned, Tape.LENGTH)
    with b.when(b.compare("uge", position, length)):
        b.ret()
    # The position may be one on another tape, or on none.
    dispose, pinned = tapes.owned_pair(b, owned, position)
    is_pin = b.compare("eq", dispose, _end_pin.pointer(b))
    with b.when(b.both(is_pin, b.compare("eq", pinned, object))):
        b.store(b.offset(tapes.cell(b, owned, position), WORD), b.zero(ptr), tapes.CELL)
        is_last = b.compare("eq", b.add(position, 2), length)
        b.set(owned, Tape.LENGTH, b.select(is_last, position, length))
        _end_pin.run(b, object)


@routine(ptr, attributes=("noinline",))
def _end_hold(b: LLVMBuilder, hold: SSAValue) -> None:
    """A dead object is with the newest hold that it was alive for, and goes on to older ones."""
    older, newer = b.unlink(hold, Hold.OLDER, Hold.NEWER)
    with b.when(b.compare("eq", newer, 0)):
        b.set(b.context, Context.NEWEST_HOLD, older)
    with b.chain(b.get(hold, Hold.DEAD), Object.NEXT_HELD) as dead:
        with b.when(b.invert(remains.leave_with(b, older, dead))):
            remains.free_unless_pinned.run(b, dead)
    slabs.free.run(b, hold, Hold.SIZE)


@routine(ptr, attributes=("noinline",))
def hold_living(b: LLVMBuilder, tape: SSAValue) -> None:
    epoch, newest = b.increase(b.context, Context.EPOCH, 1), b.get(b.context, Context.NEWEST_HOLD)
    with b.when(b.compare("ne", newest, 0)):
        with b.when(b.compare("eq", b.get(newest, Hold.TAPE), tape)):
            b.set(newest, Hold.EPOCH, epoch)
            b.ret()
    hold = slabs.allocate(b, Hold.SIZE)
    b.clear(hold, Hold.SIZE)
    b.set(hold, Hold.TAPE, tape)
    b.set(hold, Hold.EPOCH, epoch)
    b.set(hold, Hold.OLDER, newest)
    with b.when(b.compare("ne", newest, 0)):
        b.set(newest, Hold.NEWER, hold)
    b.set(b.context, Context.NEWEST_HOLD, hold)
    tapes.own(b, tape, _end_hold, hold)


@routine(ptr)
def _free_held(b: LLVMBuilder, _: SSAValue) -> None:
    held = b.get(b.context, Context.HELD)
    b.set(b.context, Context.HELD, 0)
    with b.chain(held, Object.NEXT_HELD) as dead:
        remains.retire.run(b, dead)


@routine(ptr, attributes=("noinline",))
def hold_all(b: LLVMBuilder, tape: SSAValue) -> None:
    tapes.start_holding(b, tape)
    tapes.own(b, tape, _free_held, 0)
