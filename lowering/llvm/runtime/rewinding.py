"""Takes tapes back to the start of a segment, and frees what they have come to keep since."""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import Context, Hold, Object, Shadow, Tape, Word
from silad.lowering.abi.segment_records import Ledger, Mark, Segment
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import remains, tapes


def tape_slot(b: LLVMBuilder, ledger: SSAValue, index: SSAValue | int) -> SSAValue:
    return b.offset(b.offset(ledger, Ledger.TAPE.offset), index, ptr)


@contextmanager
def _each_tape(b: LLVMBuilder, segment: SSAValue) -> Generator[tuple[SSAValue, SSAValue]]:
    """A tape, and the segment's mark for it."""
    ledger = b.get(segment, Segment.LEDGER)
    with b.count(0, b.get(ledger, Ledger.TAPE_COUNT)) as index:
        mark = b.offset(segment, b.add(b.mul(index, Mark.SIZE), Segment.MARKS))
        yield b.load(tape_slot(b, ledger, index), ptr, Ledger.TAPE.name), mark


def _side_length(b: LLVMBuilder, tape: SSAValue, word: Word) -> SSAValue:
    side = b.get(tape, word)
    return b.unless(b.compare("eq", side, 0), b.zero(i64), lambda: b.get(side, Tape.LENGTH))


def _own_tape(b: LLVMBuilder, segment: SSAValue) -> SSAValue:
    return b.get(b.get(segment, Segment.LEDGER), Ledger.TAPE)


def set_marks(b: LLVMBuilder, segment: SSAValue) -> None:
    b.set(segment, Segment.HELD, b.get(b.context, Context.HELD))
    b.set(segment, Segment.HOLD, 0)
    hold = b.get(b.context, Context.NEWEST_HOLD)
    with b.when(b.compare("ne", hold, 0)):
        with b.when(b.compare("eq", b.get(hold, Hold.TAPE), _own_tape(b, segment))):
            b.set(segment, Segment.HOLD, hold)
            b.set(segment, Segment.HOLD_EPOCH, b.get(hold, Hold.EPOCH))
            b.set(segment, Segment.HOLD_DEAD, b.get(hold, Hold.DEAD))
    with _each_tape(b, segment) as (tape, mark):
        b.set(mark, Mark.LENGTH, b.get(tape, Tape.LENGTH))
        b.set(mark, Mark.WIDE, _side_length(b, tape, Tape.WIDE))
        b.set(mark, Mark.OWNED, _side_length(b, tape, Tape.OWNED))


@routine(ptr, attributes=("noinline",))
def rewind_tapes(b: LLVMBuilder, segment: SSAValue) -> None:
    """Under a hold, a tape that these own would wait for its end, and free all that is held."""
    holders, held = b.get(b.context, Context.HOLDERS), b.get(b.context, Context.HELD)
    b.set(b.context, Context.HOLDERS, 0)
    b.set(b.context, Context.HELD, 0)
    with _each_tape(b, segment) as (tape, mark):
        owned, end = b.get(tape, Tape.OWNED), b.get(mark, Mark.OWNED)
        with b.loop(lambda: b.compare("ugt", _side_length(b, tape, Tape.OWNED), end)):
            dispose, resource = tapes.owned_pair(b, owned, b.increase(owned, Tape.LENGTH, -2))
            b.call_pointer(dispose, (b.context, resource))
        wide = b.get(tape, Tape.WIDE)
        with b.when(b.compare("ne", wide, 0)):
            b.set(wide, Tape.LENGTH, b.get(mark, Mark.WIDE))
        b.set(tape, Tape.LENGTH, b.get(mark, Mark.LENGTH))
    b.set(b.context, Context.HOLDERS, holders)
    b.set(b.context, Context.HELD, held)


def _is_new(b: LLVMBuilder, object: SSAValue, segment: SSAValue) -> SSAValue:
    return b.compare("uge", b.get(object, Object.BIRTH), b.get(segment, Segment.EPOCH))


def _free_held(
    b: LLVMBuilder, segment: SSAValue, holder: SSAValue, word: Word, first_older: SSAValue
) -> None:
    """No other tape can refer to an object that was made in the segment and died there."""
    dead = b.variable(b.get(holder, word))
    b.set(holder, word, first_older)
    with b.loop(lambda: b.compare("ne", dead.get(), first_older)):
        object = dead.get()
        dead.set(b.get(object, Object.NEXT_HELD))
        is_new = _is_new(b, object, segment)
        with b.when(is_new):
            remains.free_unless_pinned.run(b, object)
        with b.when(b.invert(is_new)):
            remains.retire.run(b, object)


def _drop_orphans(b: LLVMBuilder, segment: SSAValue) -> None:
    """Those of the segment's shadows whose objects are gone."""
    tape, done = _own_tape(b, segment), b.new_block()
    with b.chain(b.get(tape, Tape.SHADOWS), Shadow.OLDER) as shadow:
        with b.when(b.invert(_is_new(b, shadow, segment))):
            b.jump(done)
        with b.when(b.compare("eq", b.get(shadow, Shadow.ORIGINAL), 0)):
            remains.drop_shadow.run(b, shadow)
    b.jump(done)
    b.block = done


@routine(ptr, attributes=("noinline",))
def free_remains(b: LLVMBuilder, segment: SSAValue) -> None:
    holders = b.get(b.context, Context.HOLDERS)
    _free_held(b, segment, b.context, Context.HELD, b.get(segment, Segment.HELD))
    hold = b.get(segment, Segment.HOLD)
    with b.when(b.compare("ne", hold, 0)):
        b.set(hold, Hold.EPOCH, b.get(segment, Segment.HOLD_EPOCH))
        _free_held(b, segment, hold, Hold.DEAD, b.get(segment, Segment.HOLD_DEAD))
    b.set(b.context, Context.HOLDERS, 0)
    _drop_orphans(b, segment)
    b.set(b.context, Context.HOLDERS, holders)
