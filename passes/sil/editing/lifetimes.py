"""Where a value dies, and how to release it there."""

from collections.abc import Collection

from xdsl.ir import Block, Operation, SSAValue

from sil_dialect.ops.allocations import AllocStackOp, DeallocStackOp
from sil_dialect.ops.control import BrOp, UnreachableOp
from sil_dialect.ops.counting import ReleaseValueOp, RetainValueOp, StrongReleaseOp, StrongRetainOp
from sil_dialect.ops.lifetimes import DestroyValueOp
from sil_dialect.ops.memory import DestroyAddrOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types import AddressType, SwiftType
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.cursor import InsertionCursor, start_of


def on_edge(terminator: Operation, index: int) -> InsertionCursor:
    """A place that only this edge passes."""
    target = terminator.successors[index]
    if target.has_one_use():
        return start_of(target)
    between = Block(arg_types=target.arg_types)
    jump = BrOp(between.args, successors=[target], location=terminator.location)
    between.add_op(jump)
    assert target.parent is not None
    target.parent.insert_block_before(between, target)
    terminator.successors[index] = between
    return InsertionCursor(jump)


def after_last_uses(definition: Operation, users: Collection[Operation]) -> list[InsertionCursor]:
    """The places, one on each path from `definition`, past which none of `users` runs."""
    home = definition.parent
    assert home is not None
    within: dict[Block, set[Operation]] = {home: {definition}}
    for user in users:
        assert user.parent is not None
        within.setdefault(user.parent, set()).add(user)
    live_in = dict.fromkeys(block for block in within if block is not home)
    pending = list(live_in)
    for block in pending:
        fresh = [p for p in block.predecessors() if p is not home and p not in live_in]
        live_in.update(dict.fromkeys(fresh))
        pending += fresh

    places: list[InsertionCursor] = []
    for block in (home, *live_in):
        terminator = block.last_op
        assert terminator is not None
        targets = list(terminator.successors)
        if terminator in within.get(block, ()) or any(target in live_in for target in targets):
            places += [on_edge(terminator, i) for i, t in enumerate(targets) if t not in live_in]
            continue
        remaining = set(within[block])
        op = definition if block is home else block.first_op
        while remaining:
            assert op is not None
            remaining.discard(op)
            op = op.next_op
        assert op is not None
        places.append(InsertionCursor(op))
    return places


def is_counted(type: SwiftType, types: TypeContext) -> bool:
    """Without ownership, a `@noescape` closure counts no references, unless it is a bundle."""
    is_lent = isinstance(type, FunctionType) and type.noescape and not type.differentiability
    return not (is_lent or types.is_trivial(type))


def retain(cursor: InsertionCursor, value: SSAValue, types: TypeContext) -> None:
    """Takes one more reference, in a function without ownership."""
    if is_counted(type := type_of(value), types):
        cursor.add(StrongRetainOp(value) if types.is_reference(type) else RetainValueOp(value))


def release(cursor: InsertionCursor, value: SSAValue, function: FuncOp, types: TypeContext) -> None:
    """Gives up one ownership of a value, or destroys what an address holds."""
    type = type_of(value)
    if types.is_trivial(type.object_type):
        return
    if isinstance(type, AddressType):
        cursor.add(DestroyAddrOp(value))
    elif function.has_ownership:
        cursor.add(DestroyValueOp(value))
    elif is_counted(type, types):
        # A `@differentiable` function is an aggregate of three functions, and not one reference.
        cursor.add(StrongReleaseOp(value) if types.is_reference(type) else ReleaseValueOp(value))


class FrameSlots:
    """Stack slots that last as long as the function. Being outermost, they nest with all others."""

    def __init__(self, function: FuncOp):
        self._function = function
        self._exits = [
            last
            for block in function.body.blocks
            if (last := block.last_op)
            and not last.successors
            and not isinstance(last, UnreachableOp)
        ]

    def allocate(self, type: SwiftType) -> SSAValue:
        slot = start_of(self._function.body.blocks[0]).value(AllocStackOp(allocated=type))
        for exit in self._exits:
            InsertionCursor(exit).add(DeallocStackOp(slot))
        return slot
