"""For a coroutine with several `yield`s: copies what its caller does with the loan to each."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue

from sil_dialect.ops import control
from sil_dialect.ops.calls import BeginApplyOp, EndApplyOp
from sil_dialect.ops.memory import LoadOp, StoreOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind, result_kind
from sil_dialect.types import AddressType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.analysis.order import ops_from
from silad.passes.sil.editing.cursor import InsertionCursor, erase, split_before
from silad.passes.sil.editing.lifetimes import FrameSlots


def _outliving(call: BeginApplyOp, end: Operation) -> list[SSAValue]:
    """The values of the loan that are used after it."""
    ops = list(ops_from(call.next_op, lambda op: op is end))
    inside = set(ops)
    blocks = dict.fromkeys(target for op in ops for target in op.successors)
    values: list[SSAValue] = [*call.yielded, *(value for op in ops for value in op.results)]
    values += (argument for block in blocks for argument in block.args)
    return [value for value in values if any(use.operation not in inside for use in value.uses)]


def _can_be_stored(value: SSAValue) -> bool:
    op = value.owner
    is_borrowed = (
        isinstance(op, Operation)
        and not TypeContext.of(op).is_trivial(type_of(value))
        and result_kind(op) is OwnershipKind.GUARANTEED
    )
    return not is_borrowed and not isinstance(value.type, AddressType)


def can_copy_loan(call: BeginApplyOp) -> bool:
    end = call.token.get_user_of_unique_use()
    return isinstance(end, EndApplyOp) and all(map(_can_be_stored, _outliving(call, end)))


def _pass_through_slots(caller: FuncOp, call: BeginApplyOp, end: Operation) -> None:
    """No one copy will dominate what follows the loan."""
    types, after = TypeContext.of(caller), end.next_op
    assert after is not None
    following = set(ops_from(after, lambda op: op is call))
    for value in _outliving(call, end):
        slot = FrameSlots(caller).allocate(type_of(value))
        into, out = ("trivial", "trivial") if types.is_trivial(type_of(value)) else ("init", "take")
        loaded = InsertionCursor(after).value(LoadOp(slot, flags=[out]))
        value.replace_uses_with_if(loaded, lambda use: use.operation in following)
        InsertionCursor(end).add(StoreOp(value, slot, flags=[into]))


def copy_loan(call: BeginApplyOp, end: Operation, yields: Sequence[control.YieldOp]) -> None:
    """Replaces each `yield` by the instructions between a call and its end, which are erased."""
    caller = call.parent_op()
    assert isinstance(caller, FuncOp)
    _pass_through_slots(caller, call, end)
    last, rest = split_before(end)
    last.add_op(control.BrOp((), successors=[rest], location=end.location))
    assert call.next_op is not None
    head, first = split_before(call.next_op)
    ops = list(ops_from(first.first_op, lambda op: op is end))
    loan = list(dict.fromkeys(op.parent for op in ops if op.parent))
    for suspend in yields:
        blocks = {block: Block(arg_types=block.arg_types) for block in loan}
        values: dict[SSAValue, SSAValue] = dict(zip(call.yielded, suspend.values))
        for block, copy in blocks.items():
            values.update(zip(block.args, copy.args))
        for op in ops:
            assert op.parent is not None
            blocks[op.parent].add_op(op.clone(values, {**blocks, rest: suspend.resume}))
        InsertionCursor(suspend).add(control.BrOp((), successors=[blocks[first]]))
        erase(suspend)
        caller.body.insert_block_before(list(blocks.values()), rest)
    for block in loan:
        caller.body.detach_block(block).drop_all_references()
    head.add_ops([rest.detach_op(op) for op in list(rest.ops)])
    caller.body.erase_block(rest)
