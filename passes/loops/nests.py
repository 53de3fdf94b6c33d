"""Finds the loops of a function from the outside in."""

from collections.abc import Callable

from xdsl.dialects import scf
from xdsl.ir import Operation

from silad.passes.analysis.nesting import child_ops
from silad.passes.loops.lanes.marked_sums import keeping_marks


def outermost_loops(root: Operation) -> list[scf.ForOp]:
    """The loops inside `root` that are in no other loop inside it, from the last to the first."""
    loops: list[scf.ForOp] = []
    pending = child_ops(root)
    while pending:
        op = pending.pop()
        if isinstance(op, scf.ForOp):
            loops.append(op)
        else:
            pending += child_ops(op)
    return loops


def rewrite_outside_in(root: Operation, rewrite: Callable[[scf.ForOp], bool]) -> None:
    """Offers each loop to `rewrite`, and the loops inside it only if that says it did nothing."""
    for nest in outermost_loops(root):
        with keeping_marks(nest):
            pending = [nest]
            while pending:
                loop = pending.pop()
                if not rewrite(loop):
                    pending += outermost_loops(loop)
