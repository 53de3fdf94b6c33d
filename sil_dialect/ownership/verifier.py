"""
Checks a function against the rules of ownership SIL.

Each owned value and each borrow scope is a *lifetime*, and has a bit. Since a lifetime must end
exactly once on every path, the set of those that are open is the same along all edges into a
block. So one sweep in reverse post-order, which carries that set as a mask, checks everything.
"""

from collections import defaultdict
from typing import NoReturn

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from sil_dialect.ops.calls import BeginApplyOp, CallInstruction, TryApplyOp, slot_kind
from sil_dialect.ops.control import BrOp, UnreachableOp
from sil_dialect.ops.instruction import Instruction, mnemonic
from sil_dialect.ops.lifetimes import ArgumentOp, BorrowedOp
from sil_dialect.ops.memory import LoadBorrowOp, StoreBorrowOp, StoreOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind, Use, operand_use, result_kind
from sil_dialect.ownership.kinds import Kinds
from sil_dialect.types import AddressType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext


def _first(lifetimes: int) -> int:
    """The lowest bit of a mask."""
    return lifetimes & -lifetimes


def _is_reborrow(argument: BlockArgument) -> bool:
    """Whether the argument takes over a borrow scope, and is not just a value within one."""
    values = [
        argument,
        *(u.operation.result for u in argument.uses if isinstance(u.operation, BorrowedOp)),
    ]
    return any(
        operand_use(use.operation, use.index) is Use.END_BORROW
        or (isinstance(use.operation, ArgumentOp) and "reborrow" in use.operation.flags)
        for value in values
        for use in value.uses
    )


def _blocks_that_exit(blocks: list[Block]) -> set[Block]:
    """Those from which the function can be left. The others end in a trap, and may leak."""
    found = [
        block
        for block in blocks
        if (last := block.last_op) and not last.successors and not isinstance(last, UnreachableOp)
    ]
    seen = set(found)
    for block in found:
        fresh = [source for source in block.predecessors() if source not in seen]
        seen.update(fresh)
        found += fresh
    return seen


class _Verifier:
    def __init__(self, function: FuncOp):
        self.function = function
        self.types = TypeContext.of(function)
        self.kinds = Kinds(function)
        self.exiting = _blocks_that_exit(self.kinds.blocks)
        self.lifetimes: list[SSAValue] = []
        self.own: dict[SSAValue, int] = {}
        """The lifetime that a value begins."""
        self.needs: dict[SSAValue, int] = {}
        """The lifetimes that must be open wherever a value is used."""
        self.borrowers: dict[int, int] = defaultdict(int)
        """The lifetimes that must have ended before a lifetime ends."""
        self.ended_at: dict[int, Operation] = {}
        self.entering: dict[Block, int] = {}
        self.visited: set[Block] = set()
        self.open = 0

    def run(self) -> None:
        entry = self.kinds.blocks[0]
        slots = self.types.body_type(self.function.function_type).argument_slots
        for argument, slot in zip(entry.args, slots):
            self._check_argument(self.function, argument, slot_kind(slot))
        self.entering[entry] = 0
        for block in self.kinds.blocks:
            self.visited.add(block)
            self.open = self.entering[block]
            self._enter(block)
            for op in block.ops:
                self._instruction(op)
            assert block.last_op is not None
            self._leave(block.last_op)

    # Errors

    def _fail(self, op: Operation, problem: str, lifetimes: int) -> NoReturn:
        lifetime = _first(lifetimes)
        value = self.lifetimes[lifetime.bit_length() - 1]
        owner = value.owner
        what = "an owned value" if self.kinds[value] is OwnershipKind.OWNED else "a borrow"
        notes = [(owner.first_op if isinstance(owner, Block) else owner, "it begins here")]
        if not self.open & lifetime and lifetime in self.ended_at:
            notes.append((self.ended_at[lifetime], "it ends here"))
        subject = f"{what} of type ${type_of(value).spelling}"
        raise compile_error(op, problem.format(subject), notes)

    def _wrong_kind(self, op: Operation, index: int, expected: str) -> NoReturn:
        found = self.kinds[op.operands[index]].value
        operand = f"operand {index} of '{mnemonic(op)}'"
        raise compile_error(op, f"{operand} is {found}, but must be {expected}")

    def _check_argument(
        self, source: Operation, argument: BlockArgument, passed: OwnershipKind
    ) -> None:
        declared = self.kinds[argument]
        if passed in (OwnershipKind.NONE, declared) or self.types.is_trivial(type_of(argument)):
            return
        if (passed, declared) != (OwnershipKind.UNOWNED, OwnershipKind.NONE):
            problem = f"is {declared.value}, but gets a value that is {passed.value}"
            raise compile_error(source, f"block argument {argument.index} {problem}")

    # Lifetimes

    def _begin(self, value: SSAValue, borrowed: int = 0) -> None:
        lifetime = 1 << len(self.lifetimes)
        self.lifetimes.append(value)
        self.own[value] = self.needs[value] = lifetime
        self.open |= lifetime
        while borrowed:
            lender = _first(borrowed)
            self.borrowers[lender] |= lifetime
            borrowed &= ~lender

    def _end(self, op: Operation, value: SSAValue) -> None:
        lifetime = self.own[value]
        if not self.open & lifetime:
            self._fail(op, "{} is consumed twice", lifetime)
        still_open = self.borrowers.get(lifetime, 0) & self.open
        if still_open and op.parent in self.exiting:
            self._fail(op, "{} outlives the value that it borrows", still_open)
        self._close(op, lifetime)

    def _close(self, op: Operation, lifetime: int) -> None:
        """On the way to a trap a borrow need not be ended, but it goes with what it borrows."""
        self.open &= ~lifetime
        self.ended_at[lifetime] = op
        while still_open := self.borrowers.get(lifetime, 0) & self.open:
            self._close(op, _first(still_open))

    # Instructions

    def _instruction(self, op: Operation) -> None:
        self._check_qualifier(op)
        uses = [operand_use(op, index) for index in range(len(op.operands))]
        forwarded = self.kinds.forwarded_by(op) if Use.FORWARD in uses else OwnershipKind.NONE
        ending: list[SSAValue] = []
        passed_on = borrowed = 0
        for index, (value, use) in enumerate(zip(op.operands, uses)):
            if use is Use.NONE:
                continue
            needs = self.needs.get(value, 0)
            if self._ends_lifetime(op, index, use, forwarded):
                ending.append(value)
            elif closed := needs & ~self.open:
                self._fail(op, "{} is used after its lifetime has ended", closed)
            elif use is Use.BORROW:
                borrowed |= needs
            elif use in (Use.FORWARD, Use.PROJECT, Use.INTERIOR):
                passed_on |= needs
        for value in sorted(ending, key=lambda value: -self.own[value]):
            self._end(op, value)
        if isinstance(op, CallInstruction) and (lost := self._needs_of_lent(op, uses) & ~self.open):
            self._fail(op, "{} is both consumed by a call and lent to it", lost)
        self._define_results(op, passed_on, borrowed)

    def _needs_of_lent(self, op: Operation, uses: list[Use]) -> int:
        needs = 0
        for value, use in zip(op.operands, uses):
            if use in (Use.READ, Use.BORROW):
                needs |= self.needs.get(value, 0)
        return needs

    def _check_qualifier(self, op: Operation) -> None:
        if isinstance(op, StoreOp) and "trivial" in op.flags:
            if self.kinds[op.source] is not OwnershipKind.NONE:
                self._wrong_kind(op, 0, "trivial")

    def _ends_lifetime(self, op: Operation, index: int, use: Use, forwarded: OwnershipKind) -> bool:
        """Also checks that the operand is of a kind that the use accepts."""
        value = op.operands[index]
        kind = self.kinds[value]
        if use is Use.END_BORROW:
            if kind is OwnershipKind.NONE and value not in self.own:
                return False
            if kind is OwnershipKind.OWNED or value not in self.own:
                self._wrong_kind(op, index, "the beginning of a borrow scope")
            return True
        if kind is OwnershipKind.NONE:
            return False
        if isinstance(op, BrOp):
            argument = op.target.args[index]
            if self.kinds[argument] is OwnershipKind.UNOWNED:
                return False
            self._check_argument(op, argument, kind)
            return value in self.own and (kind is OwnershipKind.OWNED or _is_reborrow(argument))
        expected = {
            Use.CONSUME: OwnershipKind.OWNED,
            Use.TRIVIAL: OwnershipKind.NONE,
            Use.PROJECT: OwnershipKind.GUARANTEED,
            Use.FORWARD: kind if forwarded is OwnershipKind.UNOWNED else forwarded,
        }.get(use, kind)
        if use is Use.PROJECT and all(self.kinds[r] is OwnershipKind.NONE for r in op.results):
            expected = kind  # A trivial part is copied out at once.
        if kind is not expected:
            self._wrong_kind(
                op, index, "trivial" if expected is OwnershipKind.NONE else expected.value
            )
        return use is Use.CONSUME or (use is Use.FORWARD and forwarded is OwnershipKind.OWNED)

    def _define_results(self, op: Operation, passed_on: int, borrowed: int) -> None:
        if isinstance(op, BeginApplyOp):
            self._begin(op.token, borrowed)
            passed_on, borrowed = self.own[op.token], 0
        elif isinstance(op, StoreBorrowOp):
            self._begin(op.result, borrowed)
        elif isinstance(op, BorrowedOp) and op.operand in self.own:
            self.own[op.result] = self.own[op.operand]
        for result in op.results:
            kind = self.kinds[result]
            if result in self.own:
                self.needs[result] = self.own[result]
            elif kind is OwnershipKind.OWNED:
                self._begin(result, borrowed)
            elif kind is OwnershipKind.GUARANTEED and self._opens_scope(op):
                self._begin(result, borrowed)
            elif kind is OwnershipKind.GUARANTEED:
                self.needs[result] = passed_on
            elif isinstance(result.type, AddressType):
                if op.operands and isinstance(op.operands[0].type, AddressType):
                    self.needs[result] = self.needs.get(op.operands[0], 0)
                else:
                    self.needs[result] = passed_on

    @staticmethod
    def _opens_scope(op: Operation) -> bool:
        stated = isinstance(op, Instruction) and op.forwarding is not None
        if isinstance(op, LoadBorrowOp):
            return True
        return (
            not stated
            and not isinstance(op, CallInstruction)
            and result_kind(op) is OwnershipKind.GUARANTEED
        )

    # Edges

    def _enter(self, block: Block) -> None:
        for argument in block.args:
            kind = self.kinds[argument]
            incoming = self.needs.get(argument, 0)
            if kind is OwnershipKind.OWNED:
                self._begin(argument)
            elif kind is OwnershipKind.GUARANTEED and block.first_use and _is_reborrow(argument):
                self._begin(argument, incoming & self.open)
            elif incoming:
                self.needs[argument] = incoming & self.open

    def _pass_arguments(self, op: Operation, target: Block) -> None:
        if isinstance(op, BrOp):
            for value, argument in zip(op.arguments, target.args):
                if target not in self.visited:
                    self.needs[argument] = self.needs.get(argument, 0) | self._scopes_behind(value)
        elif isinstance(op, TryApplyOp):
            # As in Swift, an argument that states no ownership is not tracked.
            for argument in (a for a in target.args if self.kinds[a] is not OwnershipKind.NONE):
                callee = op.callee_type
                owned = target is op.normal or (
                    callee.error and slot_kind(callee.error) is OwnershipKind.OWNED
                )
                if owned and (target is op.error or result_kind(op) is OwnershipKind.OWNED):
                    self._check_argument(op, argument, OwnershipKind.OWNED)
        elif op.operands and operand_use(op, 0) is Use.FORWARD:
            for argument in target.args:
                self._check_argument(op, argument, self.kinds.forwarded_by(op))
                self.needs[argument] = self.needs.get(op.operands[0], 0)

    def _scopes_behind(self, value: SSAValue) -> int:
        """What a block argument that is passed this value depends on."""
        needs = self.needs.get(value, 0)
        if self.kinds[value] is OwnershipKind.GUARANTEED and not needs & self.open:
            if isinstance(value.owner, Operation) and value.owner.operands:
                return self.needs.get(value.owner.operands[0], 0)
        return needs

    def _leave(self, op: Operation) -> None:
        if not op.successors and not isinstance(op, UnreachableOp) and self.open:
            self._fail(op, "{} is leaked", self.open)
        for target in op.successors:
            self._pass_arguments(op, target)
            known = self.entering.setdefault(target, self.open)
            if target in self.visited and (lost := known & ~self.open):
                self._fail(op, "{} is consumed in a loop that it is defined outside of", lost)
            if target not in self.exiting:
                self.entering[target] = known & self.open
            elif different := known ^ self.open:
                self._fail(op, "{} is leaked on some paths, and ended on others", different)


def verify_ownership(function: FuncOp) -> None:
    """Raises a positioned `CompileError` for the first violation in an `[ossa]` function."""
    if function.has_ownership and not function.is_declaration:
        _Verifier(function).run()
