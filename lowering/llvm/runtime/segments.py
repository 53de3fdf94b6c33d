"""The two runs of a segment. `ad_dialect/segments.py` says what each step does."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD, Context, Object, Shadow, Tape
from silad.lowering.abi.segment_records import Ledger, Mark, Note, Segment, Snapshot
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import (
    gauges,
    journal,
    pool,
    rewinding,
    shadows,
    snapshots,
    tapes,
)


@routine(ptr, i64, i64, i64, result=ptr, attributes=("noinline",))
def _new_ledger(
    b: LLVMBuilder, tape: SSAValue, tape_count: SSAValue, unit: SSAValue, counts: SSAValue
) -> SSAValue:
    ledger = pool.allocate(b, b.add(b.mul(tape_count, WORD), Ledger.TAPE.offset))
    b.clear(ledger, Ledger.TAPE.offset)
    b.set(ledger, Ledger.UNIT, unit)
    b.set(ledger, Ledger.COUNTS, counts)
    b.set(ledger, Ledger.TAPE_COUNT, tape_count)
    b.set(ledger, Ledger.JOURNAL, tapes.new(b))
    b.set(ledger, Ledger.FIRST_SIZE, gauges.size(b, tape))
    b.set(tape, Tape.LEDGER, ledger)
    b.set(b.context, Context.ON_NOTED_DEATH, snapshots.note_death.pointer(b))
    tapes.own(b, tape, pool.free, ledger)
    tapes.own(b, tape, tapes.free_owned, b.get(ledger, Ledger.JOURNAL))
    # Otherwise the first shadow could arrange this inside a segment, and all would go with that.
    shadows.own_shadows(b, tape)
    return ledger


def allow(b: LLVMBuilder, in_step: Sequence[SSAValue], unit: int, counts: bool) -> None:
    ledger = _new_ledger(b, in_step[0], len(in_step), unit, int(counts))
    for index, tape in enumerate(in_step):
        b.store(rewinding.tape_slot(b, ledger, index), tape, Ledger.TAPE.name)


def _segment_at(b: LLVMBuilder, tape: SSAValue, cell: SSAValue) -> SSAValue:
    return b.load(tapes.cell(b, tape, cell), ptr, tapes.CELL)


@routine(ptr)
def _begin(b: LLVMBuilder, segment: SSAValue) -> None:
    """What both runs start with."""
    ledger = b.get(segment, Segment.LEDGER)
    snapshots.join(b, segment, segment)
    b.set(segment, Segment.PARENT, b.get(b.context, Context.SEGMENT))
    b.set(segment, Segment.EPOCH, b.increase(b.context, Context.EPOCH, 1))
    b.set(segment, Segment.FIRST_BIRTH, b.get(ledger, Ledger.BIRTHS))
    rewinding.set_marks(b, segment)
    b.set(b.context, Context.SEGMENT, segment)


@routine(ptr, i64, i64, attributes=("noinline",))
def open_(b: LLVMBuilder, tape: SSAValue, cell: SSAValue, since: SSAValue) -> None:
    ledger, parent = b.get(tape, Tape.LEDGER), b.get(b.context, Context.SEGMENT)
    is_rerun = b.variable(0)
    with b.when(b.compare("ne", parent, 0)):
        with b.when(b.compare("ne", b.get(parent, Segment.IS_WHOLE), 0)):
            b.store(tapes.cell(b, tape, cell), b.zero(ptr), tapes.CELL)
            b.ret()
        is_rerun.set(b.get(parent, Segment.IS_RERUN))
    segment = pool.allocate(
        b, b.add(b.mul(b.get(ledger, Ledger.TAPE_COUNT), Mark.SIZE), Segment.MARKS)
    )
    b.clear(segment, Segment.MARKS)
    b.store(tapes.cell(b, tape, cell), segment, tapes.CELL)
    size = gauges.size(b, tape)
    b.set(segment, Segment.LEDGER, ledger)
    b.set(segment, Segment.IS_RERUN, is_rerun.get())
    b.set(segment, Segment.COST, b.sub(size, since))
    b.set(segment, Segment.FIRST_SIZE, size)
    b.set(segment, Segment.FIRST_DROPPED, b.get(ledger, Ledger.DROPPED))
    b.set(segment, Segment.FIRST_QUESTION, b.get(ledger, Ledger.QUESTIONS))
    b.set(segment, Segment.FIRST_CURSOR, b.get(ledger, Ledger.CURSOR))
    b.set(ledger, Ledger.LAST_COST, 0)
    _begin.run(b, segment)


@routine(ptr, attributes=("noinline",))
def _free(b: LLVMBuilder, segment: SSAValue) -> None:
    snapshots.discard.run(b, b.get(segment, Segment.FOUND))
    snapshots.discard.run(b, b.get(segment, Segment.SURVIVORS))
    pool.free.run(b, segment)


@contextmanager
def _births(b: LLVMBuilder, segment: SSAValue) -> Generator[SSAValue]:
    """Visits the notes of the living objects that a segment has made, the newest first."""
    current = b.variable(b.get(segment, Note.OLDER))
    with b.loop(lambda: b.compare("ne", current.get(), segment)):
        note = current.get()
        current.set(b.get(note, Note.OLDER))
        yield note


def _number(b: LLVMBuilder, note: SSAValue, segment: SSAValue) -> SSAValue:
    return b.sub(b.get(note, Note.NUMBER), b.get(segment, Segment.FIRST_BIRTH))


@routine(ptr, result=i64)
def _sum_of_counts(b: LLVMBuilder, segment: SSAValue) -> SSAValue:
    total = b.variable(0)
    with b.chain(b.get(segment, Segment.FOUND), Snapshot.NEXT) as snapshot:
        total.set(b.add(total.get(), b.get(b.get(snapshot, Snapshot.OBJECT), Object.COUNT)))
    with _births(b, segment) as note:
        total.set(b.add(total.get(), b.get(b.get(note, Note.OBJECT), Object.COUNT)))
    return total.get()


def _drop(b: LLVMBuilder, tape: SSAValue, segment: SSAValue) -> None:
    before = gauges.size(b, tape)
    rewinding.rewind_tapes.run(b, segment)
    rewinding.free_remains.run(b, segment)
    snapshots.release_needless_copies(b, b.get(segment, Segment.FOUND))
    b.increase(b.get(tape, Tape.LEDGER), Ledger.DROPPED, b.sub(before, gauges.size(b, tape)))
    b.set(segment, Segment.COUNTS, _sum_of_counts(b, segment))
    with _births(b, segment) as note:
        survivor = snapshots.keep(b, b.get(note, Note.OBJECT), b.get(segment, Segment.SURVIVORS))
        b.set(survivor, Snapshot.NUMBER, _number(b, note, segment))
        b.set(segment, Segment.SURVIVORS, survivor)
    tapes.own(b, tape, _free, segment)


def _return_to_parent(b: LLVMBuilder, segment: SSAValue) -> None:
    parent = b.get(segment, Segment.PARENT)
    b.set(b.context, Context.SEGMENT, parent)
    with b.when(b.compare("eq", parent, 0)), _births(b, segment) as note:
        snapshots.leave_ring.run(b, b.get(note, Note.OBJECT))
    with b.when(b.compare("ne", parent, 0)):
        snapshots.hand_on(b, segment, parent)
        oldest, newest = b.get(segment, Note.NEWER), b.get(segment, Note.OLDER)
        with b.when(b.compare("ne", oldest, segment)):
            snapshots.join(b, b.get(parent, Note.OLDER), oldest)
            snapshots.join(b, newest, parent)


@routine(ptr, i64, result=i1, attributes=("noinline",))
def close(b: LLVMBuilder, tape: SSAValue, cell: SSAValue) -> SSAValue:
    segment, ledger = _segment_at(b, tape, cell), b.get(tape, Tape.LEDGER)
    with b.when(b.compare("eq", segment, 0)):
        journal.recall.run(b, ledger)
        b.ret(b.zero(i1))
    wish = gauges.should_drop(b, segment)
    drops = journal.decision(b, lambda: wish)
    with b.when(drops):
        _drop(b, tape, segment)
    b.set(ledger, Ledger.LAST_COST, b.get(segment, Segment.COST))
    _return_to_parent(b, segment)
    with b.when(b.invert(drops)):
        _free.run(b, segment)
    return drops


@routine(ptr, i64, attributes=("noinline",))
def reopen(b: LLVMBuilder, tape: SSAValue, cell: SSAValue) -> None:
    segment = _segment_at(b, tape, cell)
    # Another forward sweep may have used the tape since.
    b.set(tape, Tape.LEDGER, ledger := b.get(segment, Segment.LEDGER))
    with b.chain(b.get(b.context, Context.HOLDERS), Tape.NEXT_HOLDER) as holder:
        with b.when(b.compare("eq", holder, tape)):
            tapes.start_holding(b, tape)  # Tapes that are freed go to the latest holder.
    _begin.run(b, segment)
    b.set(segment, Segment.IS_RERUN, 1)
    b.set(segment, Segment.IS_WHOLE, b.get(segment, Segment.IS_SHORT))
    b.set(segment, Segment.PRESENT, 0)
    with b.chain(b.get(segment, Segment.FOUND), Snapshot.NEXT) as snapshot:
        object = b.get(snapshot, Snapshot.OBJECT)
        b.set(segment, Segment.PRESENT, snapshots.take(b, object, b.get(segment, Segment.PRESENT)))
        b.set(snapshots.note_of(b, object), Note.SAVED, b.get(segment, Segment.EPOCH))
    snapshots.put_back.run(b, b.get(segment, Segment.FOUND))
    b.set(ledger, Ledger.QUESTIONS, b.get(segment, Segment.FIRST_QUESTION))
    b.set(ledger, Ledger.CURSOR, b.get(segment, Segment.FIRST_CURSOR))


@routine(ptr, ptr, attributes=("noinline",))
def _copy_adjoints(b: LLVMBuilder, source: SSAValue, object: SSAValue) -> None:
    """Gives an object a shadow like `source`, and that the shadows which `source` has."""
    is_tied = b.get(source, Shadow.IS_TIED)
    target = shadows.shadow(b, b.get(source, Shadow.TAPE), object, is_tied)
    size = b.get(source, Object.PAYLOAD_SIZE)
    b.move(b.get(target, Object.PAYLOAD), b.get(source, Object.PAYLOAD), size)
    with b.chain(b.get(source, Object.SHADOW), Shadow.SIBLING) as tangents:
        b.call(_copy_adjoints.prototype, [b.context, tangents, target])


@routine(ptr, i64, result=i1, attributes=("noinline",))
def seed(b: LLVMBuilder, tape: SSAValue, cell: SSAValue) -> SSAValue:
    """Tells whether the second run has made all that the first did."""
    segment, ledger = _segment_at(b, tape, cell), b.get(tape, Tape.LEDGER)
    b.set(b.context, Context.SEGMENT, 0)
    b.set(segment, Segment.LAST_QUESTION, b.get(ledger, Ledger.QUESTIONS))
    b.set(segment, Segment.LAST_CURSOR, b.get(ledger, Ledger.CURSOR))
    b.set(segment, Segment.DIGEST, snapshots.digest(b, b.get(segment, Segment.FOUND)))
    note = b.variable(b.get(segment, Note.NEWER))
    with b.chain(b.get(segment, Segment.SURVIVORS), Snapshot.NEXT) as survivor:
        number = b.get(survivor, Snapshot.NUMBER)

        def is_another() -> SSAValue:
            with b.when(b.compare("eq", note.get(), segment)):
                b.ret(b.zero(i1))
            return b.compare("ne", _number(b, note.get(), segment), number)

        with b.loop(is_another):
            note.set(b.get(note.get(), Note.NEWER))
        first, second = b.get(survivor, Snapshot.OBJECT), b.get(note.get(), Note.OBJECT)
        sizes = (b.get(object, Object.PAYLOAD_SIZE) for object in (first, second))
        with b.when(b.compare("ne", *sizes)):
            b.ret(b.zero(i1))
        adjoints = shadows.existing_shadow(b, tape, first)
        with b.when(b.compare("ne", adjoints, 0)):
            _copy_adjoints.run(b, adjoints, second)
            shadows.drop.run(b, tape, first)
    return b.constant(1, i1)


@routine(ptr, i64, result=i1, attributes=("noinline",))
def leave(b: LLVMBuilder, tape: SSAValue, cell: SSAValue) -> SSAValue:
    """Tells whether the pullback has left the objects as they were."""
    segment, ledger = _segment_at(b, tape, cell), b.get(tape, Tape.LEDGER)
    digest = snapshots.digest(b, b.get(segment, Segment.FOUND))
    # As at the first drop, destructors may run, whose effects are in the journal.
    b.set(ledger, Ledger.QUESTIONS, b.get(segment, Segment.LAST_QUESTION))
    b.set(ledger, Ledger.CURSOR, b.get(segment, Segment.LAST_CURSOR))
    journal.recall.run(b, ledger)
    b.set(b.context, Context.SEGMENT, segment)
    rewinding.rewind_tapes.run(b, segment)
    b.set(b.context, Context.SEGMENT, 0)
    is_unchanged = b.compare("eq", digest, b.get(segment, Segment.DIGEST))
    same_counts = b.compare("eq", _sum_of_counts(b, segment), b.get(segment, Segment.COUNTS))
    # No destructor runs for these: what they refer to is put back, or goes as well.
    with _births(b, segment) as note:
        object = b.get(note, Note.OBJECT)
        b.set(object, Object.COUNT, Object.IMMORTAL)
        snapshots.note_death.run(b, object)
    snapshots.put_back.run(b, b.get(segment, Segment.PRESENT))
    snapshots.discard.run(b, b.get(segment, Segment.PRESENT))
    rewinding.free_remains.run(b, segment)
    return b.both(is_unchanged, same_counts)
