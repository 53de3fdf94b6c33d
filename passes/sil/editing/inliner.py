"""Replaces one call by a copy of the callee's body, with its generic arguments substituted."""

from collections.abc import Sequence

from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from sil_dialect.ops import control
from sil_dialect.ops.allocations import AllocStackOp, DeallocStackOp
from sil_dialect.ops.calls import (
    AbortApplyOp,
    ApplyOp,
    BeginApplyOp,
    CallInstruction,
    EndApplyOp,
    TryApplyOp,
)
from sil_dialect.ops.lifetimes import (
    ArgumentOp,
    BeginBorrowOp,
    EndBorrowOp,
    add_argument,
    argument_kind,
)
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind, result_kind
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.cloner import Cloner
from silad.passes.sil.editing.cursor import InsertionCursor, erase, split_before
from silad.passes.sil.editing.lifetimes import FrameSlots
from silad.passes.sil.editing.yields import can_copy_loan, copy_loan


def _only_user(call: BeginApplyOp, kind: type[Operation]) -> Operation | None:
    return next((use.operation for use in call.token.uses if isinstance(use.operation, kind)), None)


def can_inline(call: CallInstruction, callee: FuncOp) -> bool:
    if not isinstance(call, BeginApplyOp):
        return True
    if call.callee_type.coroutine != "yield_once":
        return False
    yields = sum(isinstance(op, control.YieldOp) for op in callee.body.walk())
    if yields > 1:
        return can_copy_loan(call)
    # Each part of a coroutine is copied once.
    ends = [type(use.operation) for use in call.token.uses]
    return yields == 1 and len(ends) == len(set(ends))


class SILInliner:
    def __init__(self, call: CallInstruction, callee: FuncOp, types: TypeContext, serial: int):
        """`serial` differs between the calls inlined into one function."""
        self.call, self.callee, self.types = call, callee, types
        signature = callee.function_type.signature
        substitution = signature.bind(call.generic_arguments) if signature else {}
        self.cloner = Cloner(types, substitution, serial)
        self.borrows: list[SSAValue] = []

    def _pass_arguments(self, entry: Block) -> None:
        for parameter, value in zip(entry.args, self.call.arguments):
            is_borrowed = isinstance(value.owner, BeginBorrowOp) or (
                isinstance(value, BlockArgument)
                and argument_kind(value) is OwnershipKind.GUARANTEED
            )
            if argument_kind(parameter) is OwnershipKind.GUARANTEED and not is_borrowed:
                value = InsertionCursor(self.call).value(BeginBorrowOp(value))
                self.borrows.append(value)
            self.cloner.values[parameter] = value

    def _copy_body(self) -> list[Block]:
        self._pass_arguments(self.callee.body.blocks[0])
        return self.cloner.blocks(self.callee.body)

    def _jump(self, block: Block, target: Block, values: Sequence[SSAValue] = ()) -> None:
        block.add_op(control.BrOp(values, successors=[target], location=self.call.location))

    def _leave(self, exit: Operation, target: Block | None) -> None:
        """Turns a way out of the callee into a branch. Without a target it is never taken."""
        block, values = exit.parent, list(exit.operands)
        assert block is not None
        for borrow in reversed(self.borrows):
            InsertionCursor(exit).add(EndBorrowOp(borrow))
        erase(exit)
        if target is None:
            block.add_op(control.UnreachableOp(location=self.call.location))
        else:
            self._jump(block, target, values[: len(target.args)])

    def _cut(self, op: Operation, rewriter: PatternRewriter) -> tuple[Block, Block]:
        """Removes `op` and splits its block there. Its result becomes an argument of the rest."""
        head, tail = split_before(op)
        if isinstance(op, ApplyOp | EndApplyOp):
            type = type_of(op.result)
            owned = self.callee.has_ownership and result_kind(op) is OwnershipKind.OWNED
            kind = (
                OwnershipKind.OWNED
                if owned and not self.types.is_trivial(type)
                else OwnershipKind.NONE
            )
            op.result.replace_all_uses_with(add_argument(tail, type, kind))
            if isinstance(tail.first_op, ArgumentOp):
                tail.first_op.location = op.location
        rewriter.erase(op)
        return head, tail

    def _splice_straight_line(self, body: Block, rewriter: PatternRewriter) -> None:
        """A single block needs no branches."""
        exit = body.last_op
        assert isinstance(exit, control.ReturnOp)
        result = exit.operand
        erase(exit)
        rewriter.insert([body.detach_op(op) for op in list(body.ops)])
        for borrow in reversed(self.borrows):
            InsertionCursor(self.call).add(EndBorrowOp(borrow))
        rewriter.replace(self.call, [], [result])

    def _hoist_stack_slots(self, body: Sequence[Block]) -> None:
        """Those of a coroutine would not nest with the caller's."""
        slots = [op for block in body for op in block.ops if isinstance(op, AllocStackOp)]
        caller = self.call.parent_op()
        assert isinstance(caller, FuncOp)
        frame = FrameSlots(caller)
        for slot in (slot for slot in slots if not slot.type_operands):
            for user in [use.operation for use in slot.result.uses]:
                if isinstance(user, DeallocStackOp):
                    erase(user)
            slot.result.replace_all_uses_with(frame.allocate(slot.allocated))
            erase(slot)

    def _resume_coroutine(
        self, call: BeginApplyOp, suspend: control.YieldOp, rewriter: PatternRewriter
    ) -> tuple[Block | None, Block | None]:
        """Sends the call's two ends into the coroutine. Gives where it continues after each."""
        continuations: list[Block | None] = []
        for kind, part in ((EndApplyOp, suspend.resume), (AbortApplyOp, suspend.unwind)):
            tail = None
            if end := _only_user(call, kind):
                head, tail = self._cut(end, rewriter)
                self._jump(head, part)
            continuations.append(tail)
        for yielded, value in zip(call.yielded, suspend.values):
            yielded.replace_all_uses_with(value)
        return continuations[0], continuations[1]

    def _enclose_loan(
        self, call: BeginApplyOp, body: Sequence[Block], rewriter: PatternRewriter
    ) -> None:
        """With the loan's use at each `yield`, a coroutine runs to its end as a function does."""
        exits = [block.last_op for block in body if block.last_op]
        yields = [op for op in exits if isinstance(op, control.YieldOp)]
        self._hoist_stack_slots(body)
        end = _only_user(call, EndApplyOp)
        assert end is not None
        copy_loan(call, end, yields)
        head, tail = self._cut(end, rewriter)
        rewriter.erase(call)
        assert head.parent is not None
        self._jump(head, body[0])
        for exit in exits:
            if isinstance(exit, control.ReturnOp | control.UnwindOp):
                self._leave(exit, tail if isinstance(exit, control.ReturnOp) else None)
        head.parent.insert_block_after(body, head)

    def run(self, rewriter: PatternRewriter) -> None:
        call, body = self.call, self._copy_body()
        exits = [block.last_op for block in body if block.last_op]
        if isinstance(call, ApplyOp) and isinstance(exits[0], control.ReturnOp):
            self._splice_straight_line(body[0], rewriter)
            return
        yields = [op for op in exits if isinstance(op, control.YieldOp)]
        if isinstance(call, BeginApplyOp) and len(yields) > 1:
            self._enclose_loan(call, body, rewriter)
            return
        suspend = next(iter(yields), None)
        normal, abnormal = call.successors if isinstance(call, TryApplyOp) else (None, None)
        if isinstance(call, BeginApplyOp) and suspend:
            self._hoist_stack_slots(body)
            normal, abnormal = self._resume_coroutine(call, suspend, rewriter)
        head, tail = self._cut(call, rewriter)
        assert head.parent is not None
        head.parent.insert_block_after(body, head)
        self._jump(head, body[0])
        if isinstance(call, TryApplyOp):
            head.parent.detach_block(tail)
        elif suspend:
            block = suspend.parent
            assert block is not None
            erase(suspend)
            self._jump(block, tail)
        else:
            normal = tail
        for exit in exits:
            if isinstance(exit, control.ReturnOp):
                self._leave(exit, normal)
            elif isinstance(exit, control.ThrowOp | control.ThrowAddrOp | control.UnwindOp):
                self._leave(exit, abnormal)
