"""What becomes of a dead object's memory: it is freed, unless a reverse sweep will come to it."""

from xdsl.ir import SSAValue

from silad.lowering.abi.records import Context, Hold, Object, Shadow, State, Tape
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import slabs


def has_state(b: LLVMBuilder, object: SSAValue, flag: int) -> SSAValue:
    return b.compare("ne", b.both(b.get(object, Object.STATE), flag), 0)


def add_state(b: LLVMBuilder, object: SSAValue, flag: int) -> None:
    b.set(object, Object.STATE, b.either(b.get(object, Object.STATE), flag))


def _leave_original(b: LLVMBuilder, shadow: SSAValue) -> None:
    original = b.get(shadow, Shadow.ORIGINAL)
    with b.when(b.compare("ne", original, 0)):
        first, rest = b.get(original, Object.SHADOW), b.get(shadow, Shadow.SIBLING)
        b.set(original, Object.SHADOW, b.select(b.compare("eq", first, shadow), rest, first))
        with b.chain(first, Shadow.SIBLING) as other:
            with b.when(b.compare("eq", b.get(other, Shadow.SIBLING), shadow)):
                b.set(other, Shadow.SIBLING, rest)


def _leave_tape(b: LLVMBuilder, shadow: SSAValue) -> None:
    older, newer = b.unlink(shadow, Shadow.OLDER, Shadow.NEWER)
    with b.when(b.compare("eq", newer, 0)):
        b.set(b.get(shadow, Shadow.TAPE), Tape.SHADOWS, older)


@routine(ptr, attributes=("noinline",))
def drop_shadow(b: LLVMBuilder, shadow: SSAValue) -> None:
    """Takes a shadow from its original and from its tape, which releases it."""
    _leave_original(b, shadow)
    _leave_tape(b, shadow)
    with b.when(b.compare("eq", b.increase(shadow, Object.COUNT, -1), 0)):
        b.set(shadow, Object.COUNT, Object.IMMORTAL)
        retire.run(b, shadow)


def _free_contents(b: LLVMBuilder, object: SSAValue) -> None:
    """Frees all that can go while the header stays."""
    with b.chain(b.get(object, Object.SHADOW), Shadow.SIBLING) as shadow:
        with b.when(b.compare("ne", b.get(shadow, Shadow.IS_TIED), 0)):
            drop_shadow.run(b, shadow)
    with b.when(has_state(b, object, State.IS_APART)):
        slabs.free.run(b, b.get(object, Object.PAYLOAD), b.get(object, Object.PAYLOAD_SIZE))
        b.set(object, Object.STATE, b.both(b.get(object, Object.STATE), ~State.IS_APART))
        add_state(b, object, State.IS_BARE)


def _free_whole(b: LLVMBuilder, object: SSAValue) -> None:
    """For an object whose payload follows its header."""
    header = b.sub(b.address(b.get(object, Object.PAYLOAD)), b.address(object))
    slabs.free.run(b, object, b.add(header, b.get(object, Object.PAYLOAD_SIZE)))


@routine(ptr, attributes=("noinline",))
def free_unless_pinned(b: LLVMBuilder, object: SSAValue) -> None:
    with b.when(b.invert(has_state(b, object, State.PINS_CONTENTS))):
        _free_contents(b, object)
    with b.when(has_state(b, object, State.IS_PINNED)):
        add_state(b, object, State.AWAITS_UNPIN)
        b.ret()
    with b.chain(b.get(object, Object.SHADOW), Shadow.SIBLING) as shadow:
        b.set(shadow, Shadow.ORIGINAL, 0)
    with b.when(has_state(b, object, State.IS_BARE)):
        slabs.free.run(b, object, Object.SIZE)
        b.ret()
    _free_whole(b, object)


def leave_with(b: LLVMBuilder, hold: SSAValue, object: SSAValue) -> SSAValue:
    """Gives a dead object to a hold, which may be null, and tells whether that took it."""

    def offer() -> SSAValue:
        was_alive = b.compare("ult", b.get(object, Object.BIRTH), b.get(hold, Hold.EPOCH))
        with b.when(was_alive):
            b.set(object, Object.NEXT_HELD, b.get(hold, Hold.DEAD))
            b.set(hold, Hold.DEAD, object)
        return was_alive

    exists = b.compare("ne", hold, 0)
    return b.unless(b.invert(exists), exists, offer)


@routine(ptr, attributes=("noinline",))
def retire(b: LLVMBuilder, object: SSAValue) -> None:
    with b.when(has_state(b, object, State.IS_NOTED)):
        b.call_pointer(b.get(b.context, Context.ON_NOTED_DEATH), (b.context, object))
        b.ret()
    with b.when(b.compare("ne", b.get(b.context, Context.HOLDERS), 0)):
        b.set(object, Object.NEXT_HELD, b.get(b.context, Context.HELD))
        b.set(b.context, Context.HELD, object)
        b.ret()
    with b.when(leave_with(b, b.get(b.context, Context.NEWEST_HOLD), object)):
        b.ret()
    ties = b.either(b.get(object, Object.STATE), b.address(b.get(object, Object.SHADOW)))
    with b.when(b.compare("ne", ties, 0)):
        free_unless_pinned.run(b, object)
        b.ret()
    _free_whole(b, object)
