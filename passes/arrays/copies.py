"""`rt.copy` as a loop, for as long as fusion looks at it."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects import scf
from xdsl.ir import Operation

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.editing import erase
from silad.passes.simplify.cell_offsets import copy_in_a_loop


def _restore(loop: scf.ForOp) -> None:
    *_, read, written, load, store, _ = loop.body.ops
    source, target, element = load.operands[0], store.operands[1], load.results[0].type
    copy = rt.CopyOp(source, read.operands[1], target, written.operands[1], loop.ub, element)
    Emitter.before(loop).insert(copy)
    erase(loop)


@contextmanager
def copies_as_loops(function: Operation, ops: Sequence[Operation]) -> Generator[None]:
    """For the copies among a function's ops. Those that nothing changes become copies again."""
    made = (copy_in_a_loop(op) for op in ops if type(op) is rt.CopyOp and not op.attributes)
    loops = [(loop, list(loop.body.ops)) for loop in made]
    yield
    for loop, body in loops:
        if function.is_ancestor(loop) and list(loop.body.ops) == body:
            _restore(loop)
