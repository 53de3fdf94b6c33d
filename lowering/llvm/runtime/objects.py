"""Counted objects."""

from collections.abc import Callable

from xdsl.dialects.builtin import i8, i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD, Context, Object, State, Word
from silad.lowering.abi.segment_records import Note
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import pool, remains, slabs, traps

_GLOBAL_SLOT = "context.global"


def initialize(
    b: LLVMBuilder, object: SSAValue, count: int, size: Int, length: Int, payload: SSAValue
) -> None:
    b.set(object, Object.COUNT, count)
    b.set(object, Object.PAYLOAD_SIZE, size)
    b.set(object, Object.LENGTH, length)
    b.set(object, Object.PAYLOAD, payload)
    b.set(object, Object.DESTRUCTOR, 0)
    b.set(object, Object.SHADOW, 0)
    b.set(object, Object.BIRTH, b.get(b.context, Context.EPOCH))
    b.set(object, Object.STATE, 0)


def allocate(b: LLVMBuilder, size: Int, header: int = Object.SIZE) -> SSAValue:
    object = slabs.allocate(b, b.apply("uadd.sat", b.value(size), b.constant(header)))
    initialize(b, object, 1, size, 0, b.offset(object, header))
    return object


@routine(i64, result=ptr)
def new(b: LLVMBuilder, size: SSAValue) -> SSAValue:
    return allocate(b, size)


@routine(i64, result=ptr)
def new_apart(b: LLVMBuilder, size: SSAValue) -> SSAValue:
    """An object whose payload can be freed before its header."""
    with b.when(b.compare("eq", size, 0)):
        b.ret(new(b, size))
    payload, object = slabs.allocate(b, size), slabs.allocate(b, Object.SIZE)
    initialize(b, object, 1, size, 0, payload)
    b.set(object, Object.STATE, State.IS_APART)
    return object


def clear(b: LLVMBuilder, object: SSAValue) -> None:
    b.clear(b.get(object, Object.PAYLOAD), b.get(object, Object.PAYLOAD_SIZE))


def is_uncounted(b: LLVMBuilder, object: SSAValue) -> SSAValue:
    """Whether an object is dead, or one from outside that never dies."""
    return b.compare("ugt", b.get(object, Object.COUNT), Object.IMMORTAL // 2)


@routine(ptr, i64, result=ptr, attributes=("noinline",))
def from_bytes(b: LLVMBuilder, source: SSAValue, size: SSAValue) -> SSAValue:
    object = new(b, size)
    b.set(object, Object.LENGTH, size)
    b.move(b.get(object, Object.PAYLOAD), source, size)
    return object


def word_or_zero(b: LLVMBuilder, object: SSAValue, word: Word) -> SSAValue:
    """A word of the header, which is zero for null."""
    empty = b.data(bytes(Object.SIZE), WORD)
    return b.get(b.select(b.compare("eq", object, 0), empty, object), word)


@routine(ptr, result=ptr, attributes=("noinline",))
def terminated(b: LLVMBuilder, string: SSAValue) -> SSAValue:
    """A copy with a zero byte after it, for C."""
    length = word_or_zero(b, string, Object.LENGTH)
    copy = new(b, b.add(length, 1))
    b.move(b.get(copy, Object.PAYLOAD), word_or_zero(b, string, Object.PAYLOAD), length)
    b.store(b.offset(b.get(copy, Object.PAYLOAD), length), b.zero(i8))
    return copy


@routine(ptr, attributes=("alwaysinline",))
def retain(b: LLVMBuilder, object: SSAValue) -> None:
    with b.when(b.compare("ne", object, 0)):
        b.increase(object, Object.COUNT, 1)


@routine(ptr, attributes=("noinline", "disable-tail-calls=true"))
def _destroy(b: LLVMBuilder, object: SSAValue) -> None:
    # A destructor or a reverse sweep may still count the object, and must not destroy it again.
    b.set(object, Object.COUNT, Object.IMMORTAL)
    own = b.get(object, Object.DESTRUCTOR)
    has_no_note = b.invert(remains.has_state(b, object, State.IS_NOTED))
    destructor = b.unless(has_no_note, own, lambda: b.get(own, Note.DESTRUCTOR))
    with b.when(b.compare("ne", destructor, 0)):
        traps.check_stack(b, "stack overflow while destroying a chain of objects")
        b.call_pointer(destructor, (b.context, object))
    remains.retire.run(b, object)


@routine(ptr, attributes=("alwaysinline",))
def release(b: LLVMBuilder, object: SSAValue) -> None:
    with b.when(b.compare("ne", object, 0)):
        with b.when(b.compare("eq", b.increase(object, Object.COUNT, -1), 0)):
            _destroy.run(b, object)


def global_object(b: LLVMBuilder, key: str, create: Callable[[], SSAValue]) -> SSAValue:
    """The object of this name, which a call creates when it first asks."""
    slots = b.unit.global_slots
    slot = b.offset(b.get(b.context, Context.GLOBALS), WORD * slots.setdefault(key, len(slots)))

    def fill() -> SSAValue:
        is_alone = b.compare("eq", b.get(b.context, Context.IS_WORKER), 0)
        traps.require(b, is_alone, "a parallel loop cannot be the first to use a global")
        object = create()
        b.store(slot, object, _GLOBAL_SLOT)
        return object

    found = b.load(slot, ptr, _GLOBAL_SLOT)
    return b.unless(b.compare("ne", found, 0), found, fill)


def open_globals(b: LLVMBuilder) -> None:
    """To be emitted at each entry, once all that it reaches is lowered."""
    if size := WORD * len(b.unit.global_slots):
        with b.when(b.compare("eq", b.get(b.context, Context.GLOBALS), 0)):
            table = pool.allocate(b, size)
            b.clear(table, size)
            b.set(b.context, Context.GLOBALS, table)


def close_globals(b: LLVMBuilder) -> None:
    if count := len(b.unit.global_slots):
        table = b.get(b.context, Context.GLOBALS)
        with b.count(0, count) as index:
            release.run(b, b.load(b.offset(table, index, ptr), ptr, _GLOBAL_SLOT))
        pool.free.run(b, table)
