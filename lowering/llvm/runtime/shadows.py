"""Shadows of objects. Each is on two lists: that of its original, and that of its tape."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import Context, Object, Shadow, Tape
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import objects, remains, tapes


@routine(ptr, attributes=("noinline",))
def _drop_all(b: LLVMBuilder, tape: SSAValue) -> None:
    with b.loop(lambda: b.compare("ne", b.get(tape, Tape.SHADOWS), 0)):
        remains.drop_shadow.run(b, b.get(tape, Tape.SHADOWS))
    b.set(tape, Tape.OWNS_SHADOWS, 0)


def own_shadows(b: LLVMBuilder, tape: SSAValue) -> None:
    with b.when(b.compare("eq", b.get(tape, Tape.OWNS_SHADOWS), 0)):
        b.set(tape, Tape.OWNS_SHADOWS, 1)
        tapes.own(b, tape, _drop_all, tape)


def _join_tape(b: LLVMBuilder, tape: SSAValue, shadow: SSAValue) -> None:
    own_shadows(b, tape)
    older = b.get(tape, Tape.SHADOWS)
    b.set(shadow, Shadow.TAPE, tape)
    b.set(shadow, Shadow.OLDER, older)
    b.set(shadow, Shadow.NEWER, 0)
    with b.when(b.compare("ne", older, 0)):
        b.set(older, Shadow.NEWER, shadow)
    b.set(tape, Tape.SHADOWS, shadow)


@routine(ptr, ptr, i64, result=ptr, attributes=("noinline",))
def _find_shadow(b: LLVMBuilder, tape: SSAValue, object: SSAValue, is_tied: SSAValue) -> SSAValue:
    found = existing_shadow(b, tape, object)
    with b.when(b.compare("ne", found, 0)):
        b.ret(found)
    size = b.get(object, Object.PAYLOAD_SIZE)
    shadow = objects.allocate(b, size, Shadow.SIZE)
    b.clear(b.get(shadow, Object.PAYLOAD), size)
    b.set(shadow, Shadow.IS_TIED, is_tied)
    b.set(shadow, Shadow.ORIGINAL, object)
    b.set(shadow, Shadow.SIBLING, b.get(object, Object.SHADOW))
    b.set(object, Object.SHADOW, shadow)
    _join_tape(b, tape, shadow)
    return shadow


@routine(ptr, ptr, i64, result=ptr, attributes=("alwaysinline",))
def shadow(b: LLVMBuilder, tape: SSAValue, object: SSAValue, is_tied: SSAValue) -> SSAValue:
    with b.when(b.compare("eq", object, 0)):
        b.ret(object)
    latest = b.get(object, Object.SHADOW)
    with b.when(b.compare("ne", latest, 0)):
        with b.when(b.compare("eq", b.get(latest, Shadow.TAPE), tape)):
            b.ret(latest)
    return _find_shadow(b, tape, object, is_tied)


@routine(ptr, ptr, result=ptr)
def existing_shadow(b: LLVMBuilder, tape: SSAValue, object: SSAValue) -> SSAValue:
    with b.when(b.compare("ne", object, 0)):
        with b.chain(b.get(object, Object.SHADOW), Shadow.SIBLING) as other:
            with b.when(b.compare("eq", b.get(other, Shadow.TAPE), tape)):
                b.ret(other)
    return b.zero(ptr)


@routine(ptr, ptr, attributes=("noinline",))
def drop(b: LLVMBuilder, tape: SSAValue, object: SSAValue) -> None:
    """Under `rt.hold`, an outer reverse sweep may look the shadow up again."""
    found = existing_shadow(b, tape, object)
    is_free = b.compare("eq", b.get(b.context, Context.HOLDERS), 0)
    with b.when(b.both(is_free, b.compare("ne", found, 0))):
        with b.when(objects.is_uncounted(b, object)):
            remains.drop_shadow.run(b, found)


def clear_shadows(b: LLVMBuilder, tape: SSAValue, outer: Sequence[SSAValue]) -> None:
    """Zeroes each shadow of `tape` or, through the `outer` tapes in turn, the shadow of that."""
    with b.chain(b.get(tape, Tape.SHADOWS), Shadow.OLDER) as object:
        for other in outer:
            object = existing_shadow(b, other, object)
        with b.when(b.compare("ne", object, 0)):
            objects.clear(b, object)
