"""Inserts instructions and control flow in the middle of a SIL block."""

from __future__ import annotations

from typing import TypeVar

from xdsl.ir import Block, Operation, SSAValue

from sil_dialect.ops.control import BrOp, CondBrOp
from sil_dialect.ops.lifetimes import ArgumentOp

_Op = TypeVar("_Op", bound=Operation)


def split_before(op: Operation) -> tuple[Block, Block]:
    """
    Moves `op` and what follows to a new block, and gives both halves. Unlike xDSL's method it
    costs only what it moves, so splitting a function from its end backwards is linear.
    """
    head, tail = op.parent, Block()
    assert head is not None
    assert head.parent is not None
    head.parent.insert_block_after(tail, head)
    moving: Operation | None = op
    while moving is not None:
        following = moving.next_op
        tail.add_op(head.detach_op(moving))
        moving = following
    return head, tail


def erase(op: Operation) -> None:
    op.detach()
    op.erase()


class InsertionCursor:
    """The place just before `anchor`. What is added there takes the anchor's location."""

    def __init__(self, anchor: Operation):
        self.anchor = anchor

    def add(self, op: _Op) -> _Op:
        assert self.anchor.parent is not None
        op.location = self.anchor.location
        self.anchor.parent.insert_op_before(op, self.anchor)
        return op

    def value(self, op: Operation) -> SSAValue:
        return self.add(op).results[0]

    def branch(self, condition: SSAValue) -> tuple[InsertionCursor, InsertionCursor]:
        """The two sides of a new conditional, which join again at this place."""
        head, tail = split_before(self.anchor)
        assert head.parent is not None
        location = self.anchor.location
        jumps = [BrOp((), successors=[tail], location=location) for _ in range(2)]
        sides = [Block([jump]) for jump in jumps]
        head.parent.insert_block_after(sides, head)
        head.add_op(CondBrOp(condition, (), (), successors=sides, location=location))
        return InsertionCursor(jumps[0]), InsertionCursor(jumps[1])


def start_of(block: Block) -> InsertionCursor:
    return InsertionCursor(next(op for op in block.ops if not isinstance(op, ArgumentOp)))
