"""Shadows of objects, and the hold that a tape puts on the memory of dead ones."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from silad.lowering.abi.records import Context, Object, Shadow, Tape
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import objects, tapes


# `clear_shadows` knows this routine by its address, so it must not be inlined or copied.
@routine(ptr, attributes=("noinline",))
def _drop_shadow(b: LLVMBuilder, shadow: SSAValue) -> None:
    original = b.get(shadow, Shadow.ORIGINAL)
    with b.when(b.compare("ne", original, 0)):
        first, rest = b.get(original, Object.SHADOW), b.get(shadow, Shadow.SIBLING)
        b.set(original, Object.SHADOW, b.select(b.compare("eq", first, shadow), rest, first))
        with b.chain(first, Shadow.SIBLING) as other:
            with b.when(b.compare("eq", b.get(other, Shadow.SIBLING), shadow)):
                b.set(other, Shadow.SIBLING, rest)
    objects.release.run(b, shadow)


@routine(ptr, ptr, result=ptr, attributes=("noinline",))
def _find_shadow(b: LLVMBuilder, tape: SSAValue, object: SSAValue) -> SSAValue:
    found = _existing_shadow(b, tape, object)
    with b.when(b.compare("ne", found, 0)):
        b.ret(found)
    size = b.get(object, Object.PAYLOAD_SIZE)
    shadow = objects.allocate(b, size, Shadow.SIZE)
    b.clear(b.get(shadow, Object.PAYLOAD), size)
    b.set(shadow, Shadow.TAPE, tape)
    b.set(shadow, Shadow.ORIGINAL, object)
    b.set(shadow, Shadow.SIBLING, b.get(object, Object.SHADOW))
    b.set(object, Object.SHADOW, shadow)
    tapes.own(b, tape, _drop_shadow, shadow)
    return shadow


@routine(ptr, ptr, result=ptr, attributes=("alwaysinline",))
def shadow(b: LLVMBuilder, tape: SSAValue, object: SSAValue) -> SSAValue:
    with b.when(b.compare("eq", object, 0)):
        b.ret(object)
    latest = b.get(object, Object.SHADOW)
    with b.when(b.compare("ne", latest, 0)):
        with b.when(b.compare("eq", b.get(latest, Shadow.TAPE), tape)):
            b.ret(latest)
    return _find_shadow(b, tape, object)


@routine(ptr, ptr, result=ptr)
def _existing_shadow(b: LLVMBuilder, tape: SSAValue, object: SSAValue) -> SSAValue:
    with b.when(b.compare("ne", object, 0)):
        with b.chain(b.get(object, Object.SHADOW), Shadow.SIBLING) as other:
            with b.when(b.compare("eq", b.get(other, Shadow.TAPE), tape)):
                b.ret(other)
    return b.zero(ptr)


def clear_shadows(b: LLVMBuilder, tape: SSAValue, outer: Sequence[SSAValue]) -> None:
    """Zeroes each shadow of `tape` or, through the `outer` tapes in turn, the shadow of that."""
    owned = b.get(tape, Tape.OWNED)
    with b.when(b.compare("ne", owned, 0)):
        with b.count(0, b.shift_right(b.get(owned, Tape.LENGTH), 1)) as index:
            dispose, object = tapes.owned_pair(b, owned, b.mul(index, 2))
            with b.when(b.compare("eq", dispose, _drop_shadow.pointer(b))):
                for other in outer:
                    object = _existing_shadow(b, other, object)
                with b.when(b.compare("ne", object, 0)):
                    b.clear(b.get(object, Object.PAYLOAD), b.get(object, Object.PAYLOAD_SIZE))


@routine(ptr)
def _free_held(b: LLVMBuilder, _: SSAValue) -> None:
    with b.chain(b.get(b.context, Context.HELD), Object.NEXT_HELD) as dead:
        objects.free.run(b, dead)
    b.set(b.context, Context.HELD, 0)


@routine(ptr, attributes=("noinline",))
def hold(b: LLVMBuilder, tape: SSAValue) -> None:
    tapes.start_holding(b, tape)
    tapes.own(b, tape, _free_held, 0)
