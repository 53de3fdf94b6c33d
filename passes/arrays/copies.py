"""`rt.copy` as a loop, for as long as fusion looks at it."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects import scf
from xdsl.dialects.builtin import FixedBitwidthType
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.editing import erase


def _expand(copy: rt.CopyOp) -> tuple[scf.ForOp, list[Operation]]:
    element = copy.element
    assert isinstance(element, FixedBitwidthType)

    def move(emit: Emitter, counter: SSAValue, _: Sequence[SSAValue]) -> None:
        distance = emit(counter) * element.size
        read, written = distance + copy.source_offset, distance + copy.target_offset
        value = emit.value(rt.LoadOp(copy.source, read.value, element))
        emit.insert(rt.StoreOp(value, copy.target, written.value))

    emit = Emitter.before(copy)
    loop = emit.loop(emit.i64(0), copy.count, move)
    erase(copy)
    return loop, list(loop.body.ops)


def _restore(loop: scf.ForOp) -> None:
    *_, read, written, load, store, _ = loop.body.ops
    source, target, element = load.operands[0], store.operands[1], load.results[0].type
    copy = rt.CopyOp(source, read.operands[1], target, written.operands[1], loop.ub, element)
    Emitter.before(loop).insert(copy)
    erase(loop)


@contextmanager
def copies_as_loops(function: Operation, ops: Sequence[Operation]) -> Generator[None]:
    """For the copies among a function's ops. Those that nothing changes become copies again."""
    loops = [_expand(op) for op in ops if type(op) is rt.CopyOp and not op.attributes]
    yield
    for loop, body in loops:
        if function.is_ancestor(loop) and list(loop.body.ops) == body:
            _restore(loop)
