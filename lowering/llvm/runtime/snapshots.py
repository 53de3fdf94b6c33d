"""
The objects of a segment: a snapshot of each older one, taken when the segment first comes by a
reference to it, and a ring of those that it makes.
"""

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD, Context, Object, Shadow, State, Tape, Word
from silad.lowering.abi.segment_records import Copy, Ledger, Note, Segment, Snapshot
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc, objects, remains, slabs

_OVERHEAD = 256
"""Roughly what a checkpoint takes for each object, beside the payload."""


def note_of(b: LLVMBuilder, object: SSAValue) -> SSAValue:
    return b.get(object, Object.NOTE)


def _remove_state(b: LLVMBuilder, object: SSAValue, flags: int) -> None:
    b.set(object, Object.STATE, b.both(b.get(object, Object.STATE), ~flags))


@routine(ptr, result=ptr)
def _noted(b: LLVMBuilder, object: SSAValue) -> SSAValue:
    """An object's note, which is made if there is none."""
    with b.when(remains.has_state(b, object, State.IS_NOTED)):
        b.ret(note_of(b, object))
    note = slabs.allocate(b, Note.SIZE)
    b.clear(note, Note.SIZE)
    b.set(note, Note.DESTRUCTOR, b.get(object, Object.DESTRUCTOR))
    b.set(note, Note.OBJECT, object)
    b.set(object, Object.NOTE, note)
    remains.add_state(b, object, State.IS_NOTED)
    return note


@routine(ptr)
def _drop_unused(b: LLVMBuilder, note: SSAValue) -> None:
    """With its note goes the memory of an object that has died."""
    is_used = b.compare("ne", b.get(note, Note.USERS), 0)
    with b.when(b.either(is_used, b.compare("ne", b.get(note, Note.OLDER), 0))):
        b.ret()
    object = b.get(note, Note.OBJECT)
    b.set(object, Object.DESTRUCTOR, b.get(note, Note.DESTRUCTOR))
    is_dead = remains.has_state(b, object, State.AWAITS_SNAPSHOTS)
    _remove_state(b, object, State.IS_NOTED | State.AWAITS_SNAPSHOTS)
    slabs.free.run(b, note, Note.SIZE)
    with b.when(is_dead):
        remains.retire.run(b, object)


def join(b: LLVMBuilder, older: SSAValue, newer: SSAValue) -> None:
    b.set(older, Note.NEWER, newer)
    b.set(newer, Note.OLDER, older)


@routine(ptr, attributes=("noinline",))
def leave_ring(b: LLVMBuilder, object: SSAValue) -> None:
    note = note_of(b, object)
    older = b.get(note, Note.OLDER)
    with b.when(b.compare("ne", older, 0)):
        join(b, older, b.get(note, Note.NEWER))
        b.set(note, Note.OLDER, 0)
    _drop_unused.run(b, note)


@routine(ptr, attributes=("noinline",))
def note_death(b: LLVMBuilder, object: SSAValue) -> None:
    remains.add_state(b, object, State.AWAITS_SNAPSHOTS)
    leave_ring.run(b, object)


@routine(ptr, attributes=("noinline",))
def note_birth(b: LLVMBuilder, object: SSAValue) -> None:
    segment = b.get(b.context, Context.SEGMENT)
    with b.when(b.both(b.compare("ne", segment, 0), b.compare("ne", object, 0))):
        note, ledger = _noted(b, object), b.get(segment, Segment.LEDGER)
        b.set(note, Note.NUMBER, b.sub(b.increase(ledger, Ledger.BIRTHS, 1), 1))
        join(b, b.get(segment, Note.OLDER), note)
        join(b, note, segment)


@routine(ptr, ptr, result=ptr)
def keep(b: LLVMBuilder, object: SSAValue, following: SSAValue) -> SSAValue:
    """A snapshot of an object's header alone, at the head of a list."""
    b.increase(_noted(b, object), Note.USERS, 1)
    snapshot = slabs.allocate(b, Snapshot.SIZE)
    b.set(snapshot, Snapshot.NEXT, following)
    b.set(snapshot, Snapshot.OBJECT, object)
    b.set(snapshot, Snapshot.COPY, 0)
    b.set(snapshot, Snapshot.COUNT, b.get(object, Object.COUNT))
    b.set(snapshot, Snapshot.LENGTH, b.get(object, Object.LENGTH))
    return snapshot


def _is_unchanged(b: LLVMBuilder, object: SSAValue, copy: SSAValue) -> SSAValue:
    payload, size = b.get(object, Object.PAYLOAD), b.get(object, Object.PAYLOAD_SIZE)
    return b.compare("eq", libc.memcmp(b, b.offset(copy, Copy.SIZE), payload, size), 0)


@routine(ptr, ptr, result=ptr, attributes=("noinline",))
def take(b: LLVMBuilder, object: SSAValue, following: SSAValue) -> SSAValue:
    """A snapshot at the head of a list. Those of an unchanged payload share one copy."""
    snapshot = keep(b, object, following)
    note, size = note_of(b, object), b.get(object, Object.PAYLOAD_SIZE)
    payload, last = b.get(object, Object.PAYLOAD), b.get(note, Note.COPY)
    with b.when(b.compare("ne", last, 0)):
        with b.when(_is_unchanged(b, object, last)):
            b.increase(last, Copy.USERS, 1)
            b.set(snapshot, Snapshot.COPY, last)
            b.ret(snapshot)
    copy = slabs.allocate(b, b.add(size, Copy.SIZE))
    b.set(copy, Copy.USERS, 1)
    b.move(b.offset(copy, Copy.SIZE), payload, size)
    b.set(note, Note.COPY, copy)
    b.set(snapshot, Snapshot.COPY, copy)
    return snapshot


@routine(ptr, attributes=("noinline",))
def put_back(b: LLVMBuilder, first: SSAValue) -> None:
    with b.chain(first, Snapshot.NEXT) as snapshot:
        object, copy = b.get(snapshot, Snapshot.OBJECT), b.get(snapshot, Snapshot.COPY)
        b.set(object, Object.COUNT, b.get(snapshot, Snapshot.COUNT))
        b.set(object, Object.LENGTH, b.get(snapshot, Snapshot.LENGTH))
        with b.when(b.compare("ne", copy, 0)):
            size = b.get(object, Object.PAYLOAD_SIZE)
            b.move(b.get(object, Object.PAYLOAD), b.offset(copy, Copy.SIZE), size)
            b.set(note_of(b, object), Note.COPY, copy)
        _remove_state(b, object, State.AWAITS_SNAPSHOTS)
        with b.when(objects.is_uncounted(b, object)):
            remains.add_state(b, object, State.AWAITS_SNAPSHOTS)


@routine(ptr)
def _release_copy(b: LLVMBuilder, snapshot: SSAValue) -> None:
    object, copy = b.get(snapshot, Snapshot.OBJECT), b.get(snapshot, Snapshot.COPY)
    b.set(snapshot, Snapshot.COPY, 0)
    with b.when(b.compare("ne", copy, 0)):
        with b.when(b.compare("eq", b.increase(copy, Copy.USERS, -1), 0)):
            note = note_of(b, object)
            last = b.get(note, Note.COPY)
            b.set(note, Note.COPY, b.select(b.compare("eq", last, copy), 0, last))
            slabs.free.run(b, copy, b.add(b.get(object, Object.PAYLOAD_SIZE), Copy.SIZE))


def release_needless_copies(b: LLVMBuilder, first: SSAValue) -> None:
    """An object that has died unchanged is its own copy."""
    with b.chain(first, Snapshot.NEXT) as snapshot:
        object, copy = b.get(snapshot, Snapshot.OBJECT), b.get(snapshot, Snapshot.COPY)
        is_dead = remains.has_state(b, object, State.AWAITS_SNAPSHOTS)
        with b.when(b.both(is_dead, b.compare("ne", copy, 0))):
            with b.when(_is_unchanged(b, object, copy)):
                _release_copy.run(b, snapshot)


@routine(ptr, attributes=("noinline",))
def discard(b: LLVMBuilder, first: SSAValue) -> None:
    with b.chain(first, Snapshot.NEXT) as snapshot:
        note = note_of(b, b.get(snapshot, Snapshot.OBJECT))
        _release_copy.run(b, snapshot)
        slabs.free.run(b, snapshot, Snapshot.SIZE)
        b.increase(note, Note.USERS, -1)
        _drop_unused.run(b, note)


def _is_older(b: LLVMBuilder, record: SSAValue, word: Word, segment: SSAValue) -> SSAValue:
    return b.compare("ult", b.get(record, word), b.get(segment, Segment.EPOCH))


def _add_found(b: LLVMBuilder, segment: SSAValue, snapshot: SSAValue) -> None:
    b.set(segment, Segment.FOUND, snapshot)
    size = b.get(b.get(snapshot, Snapshot.OBJECT), Object.PAYLOAD_SIZE)
    b.increase(segment, Segment.COST, b.add(size, _OVERHEAD))


@routine(ptr, ptr, attributes=("noinline",))
def _save(b: LLVMBuilder, segment: SSAValue, object: SSAValue) -> None:
    snapshot = take(b, object, b.get(segment, Segment.FOUND))
    note = note_of(b, object)
    b.set(snapshot, Snapshot.SAVED_BEFORE, b.get(note, Note.SAVED))
    b.set(note, Note.SAVED, b.get(segment, Segment.EPOCH))
    _add_found(b, segment, snapshot)


@routine(ptr)
def note_use(b: LLVMBuilder, object: SSAValue) -> None:
    """An array from outside is never unique, so it never changes."""
    segment = b.get(b.context, Context.SEGMENT)
    with b.when(b.either(b.compare("eq", segment, 0), b.compare("eq", object, 0))):
        b.ret()
    is_old = _is_older(b, object, Object.BIRTH, segment)
    with b.when(b.both(is_old, b.invert(objects.is_uncounted(b, object)))):
        with b.when(remains.has_state(b, object, State.IS_NOTED)):
            with b.when(b.invert(_is_older(b, note_of(b, object), Note.SAVED, segment))):
                b.ret()
        _save.run(b, segment, object)


@routine(ptr, attributes=("noinline",))
def note_shadow(b: LLVMBuilder, shadow: SSAValue) -> None:
    """
    Adjoints are never put back. The shadow of a derivative inside the segment is a new object like
    any other. That of a derivative around it holds tangents, which are as old as their object.
    """
    segment = b.get(b.context, Context.SEGMENT)
    with b.when(b.either(b.compare("eq", segment, 0), b.compare("eq", shadow, 0))):
        b.ret()
    tape, original = b.get(shadow, Shadow.TAPE), b.get(shadow, Shadow.ORIGINAL)
    is_own = b.compare("eq", tape, b.get(b.get(segment, Segment.LEDGER), Ledger.TAPE))
    with b.when(b.either(is_own, remains.has_state(b, original, State.IS_ADJOINT))):
        remains.add_state(b, shadow, State.IS_ADJOINT)
        b.ret()
    with b.when(b.compare("ne", b.get(tape, Tape.IS_IN_SEGMENT), 0)):
        with b.when(b.invert(remains.has_state(b, shadow, State.IS_NOTED))):
            note_birth.run(b, shadow)
        b.ret()
    b.set(shadow, Object.BIRTH, b.get(original, Object.BIRTH))
    note_use.run(b, shadow)


def hand_on(b: LLVMBuilder, segment: SSAValue, parent: SSAValue) -> None:
    """What the parent had not come by, it finds as the segment did."""
    with b.chain(b.get(segment, Segment.FOUND), Snapshot.NEXT) as snapshot:
        object = b.get(snapshot, Snapshot.OBJECT)
        is_unsaved = _is_older(b, snapshot, Snapshot.SAVED_BEFORE, parent)
        with b.when(b.both(is_unsaved, _is_older(b, object, Object.BIRTH, parent))):
            shared = keep(b, object, b.get(parent, Segment.FOUND))
            for word in (Snapshot.COPY, Snapshot.COUNT, Snapshot.LENGTH, Snapshot.SAVED_BEFORE):
                b.set(shared, word, b.get(snapshot, word))
            with b.when(b.compare("ne", copy := b.get(shared, Snapshot.COPY), 0)):
                b.increase(copy, Copy.USERS, 1)
            _add_found(b, parent, shared)


@routine(ptr, result=i64, attributes=("noinline",))
def digest(b: LLVMBuilder, first: SSAValue) -> SSAValue:
    """A number that changes with the present contents of the objects on a list."""
    total, factor = b.variable(0), b.variable(1)

    def include(word: SSAValue) -> None:
        total.set(b.add(total.get(), b.mul(b.add(word, b.shift_right(word, 32)), factor.get())))
        factor.set(b.add(factor.get(), 2))

    with b.chain(first, Snapshot.NEXT) as snapshot:
        object = b.get(snapshot, Snapshot.OBJECT)
        payload, size = b.get(object, Object.PAYLOAD), b.get(object, Object.PAYLOAD_SIZE)
        include(b.get(object, Object.LENGTH))
        # The memory of a payload ends with a whole word.
        with b.count(0, b.shift_right(b.add(size, WORD - 1), 3)) as index:
            include(b.load(b.offset(payload, index, i64), i64))
    return total.get()
