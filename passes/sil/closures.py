"""Patterns that call a closure's function directly, and delete closures that nothing calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.functions import DifferentiableFunctionOp, LinearFunctionOp
from sil_dialect.ops import counting, lifetimes
from sil_dialect.ops.allocations import DeallocStackOp
from sil_dialect.ops.calls import ApplyOp, CallInstruction, PartialApplyOp, TryApplyOp
from sil_dialect.ops.casts import FunctionConversion, ThinToThickFunctionOp
from sil_dialect.ops.literals import DebugValueOp, FunctionRefOp
from sil_dialect.ops.memory import CopyAddrOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.ownership.kinds import Kinds
from sil_dialect.types import AddressType, OpenedType
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.cursor import InsertionCursor
from silad.passes.sil.editing.lifetimes import FrameSlots, after_last_uses, release

SAME_CLOSURE = (
    FunctionConversion,
    lifetimes.BeginBorrowOp,
    lifetimes.CopyValueOp,
    lifetimes.MarkDependenceOp,
    lifetimes.MoveValueOp,
)
"""Ops whose result is the closure that is their first operand."""
BOOKKEEPING = (
    DeallocStackOp,
    DebugValueOp,
    counting.Counting,
    lifetimes.DestroyValueOp,
    lifetimes.EndBorrowOp,
    lifetimes.ExtendLifetimeOp,
)


def made_as(callee: SSAValue) -> SSAValue:
    """The closure before it was converted, copied or borrowed."""
    while isinstance(callee.owner, SAME_CLOSURE):
        callee = callee.owner.operands[0]
    return callee


def _same_convention(a: FunctionType, b: FunctionType) -> bool:
    return (a.parameters, a.results, a.error) == (b.parameters, b.results, b.error)


@dataclass
class CallClosureDirectly(RewritePattern):
    """A call of a closure made here becomes a call of its function, with the captures appended."""

    function: FuncOp
    types: TypeContext
    is_wanted: Callable[[str], bool]
    """For which functions, by symbol."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ApplyOp | TryApplyOp, rewriter: PatternRewriter) -> None:
        origin = made_as(op.callee)
        closure = origin.owner if isinstance(origin.owner, PartialApplyOp) else None
        reference = (made_as(closure.callee) if closure else origin).owner
        if not isinstance(reference, FunctionRefOp) or op.callee is reference.result:
            return
        if not self.is_wanted(reference.callee.string_value()):
            return
        if not self._is_called_as_made(op, origin):
            return
        if closure and (closure.callee is not reference.result or not self._has_captures(closure)):
            return
        source: CallInstruction = closure or op
        call = type(op)(
            reference.result,
            (*op.arguments, *(closure.arguments if closure else ())),
            (*op.type_operands, *(closure.type_operands if closure else ())),
            type=type_of(op.results[0]) if op.results else None,
            flags=op.flags,
            successors=list(op.successors),
            location=op.location,
        )
        call.substitutions = source.substitutions
        rewriter.replace(op, call)
        if closure:
            self._keep_alive(closure, call)

    def _is_called_as_made(self, op: CallInstruction, origin: SSAValue) -> bool:
        """Whether the conversions from `origin` to the callee change nothing about the call."""
        made = type_of(origin)
        if op.callee_type.representation == "callee_owned" or not isinstance(made, FunctionType):
            return False
        if op.callee_type.signature is not made.signature:
            return False
        called = op.instantiated_type(self.types)
        return _same_convention(called, self.types.instantiate(made, op.generic_arguments))

    def _slots(self, closure: PartialApplyOp) -> Sequence[Slot]:
        return closure.passed_slots(closure.instantiated_type(self.types))

    def _has_captures(self, closure: PartialApplyOp) -> bool:
        """Whether they are still to be had at a call, unlike memory moved into the closure."""
        borrows = "on_stack" in closure.flags
        return self.function.has_ownership and all(
            not slot.is_indirect or slot.is_inout or (borrows and not slot.is_consumed)
            for slot in self._slots(closure)
        )

    def _keep_alive(self, closure: PartialApplyOp, call: CallInstruction) -> None:
        first = 1 + len(call.arguments) - len(closure.arguments)
        for index, slot in enumerate(self._slots(closure), first):
            value = call.operands[index]
            if slot.is_indirect or self.types.is_trivial(slot.type):
                continue
            if "on_stack" not in closure.flags:
                copy = InsertionCursor(closure).add(lifetimes.CopyValueOp(value))
                value = copy.result
                for place in after_last_uses(copy, [call]):
                    place.add(lifetimes.DestroyValueOp(value))
            if slot.is_consumed:
                value = InsertionCursor(call).value(lifetimes.CopyValueOp(value))
            call.operands[index] = value


def bookkeeping_of(closure: Operation, beside: Operation | None = None) -> list[Operation] | None:
    """All that uses the closure, each after what it uses; None if any does more than count it."""
    found = [closure]
    for op in found:
        for use in (use for result in op.results for use in result.uses):
            if use.operation is beside:
                continue
            if use.index != 0 or not isinstance(use.operation, SAME_CLOSURE + BOOKKEEPING):
                return None
            found.append(use.operation)
    return found


@dataclass
class DeleteDeadClosure(RewritePattern):
    """Deletes a closure that nothing calls. What it owned lives as long as it would have."""

    function: FuncOp
    types: TypeContext

    @cached_property
    def _kinds(self) -> Kinds:
        return Kinds(self.function)

    @cached_property
    def _frame(self) -> FrameSlots:
        return FrameSlots(self.function)

    def _owned_by(self, op: Operation) -> list[SSAValue] | None:
        """None for an op that this pattern leaves alone."""
        if isinstance(op, ThinToThickFunctionOp):
            return []
        if isinstance(op, PartialApplyOp):
            if "on_stack" in op.flags:
                return [op.callee]
            slots = op.passed_slots(op.callee_type)
            return [op.callee, *(v for v, slot in zip(op.arguments, slots) if not slot.is_inout)]
        if isinstance(op, DifferentiableFunctionOp | LinearFunctionOp):
            # One without derivatives is a request, whose refusal must still be reported.
            if len(op.operands) > 1 and self.function.has_ownership:
                return list(op.operands) if self._kinds[op.result] is OwnershipKind.OWNED else []
        return None

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        owned = self._owned_by(op)
        if owned is None or (dead := bookkeeping_of(op)) is None:
            return
        addresses = [type for value in owned if isinstance(type := value.type, AddressType)]
        if any(isinstance(part, OpenedType) for type in addresses for part in type.walk()):
            return  # Its slot could not be allocated on entry.
        owned = [self._move_out(op, value) for value in owned]
        for place in after_last_uses(op, dead[1:]):
            for value in owned:
                release(place, value, self.function, self.types)
        for user in reversed(dead):
            rewriter.erase(user)

    def _move_out(self, closure: Operation, value: SSAValue) -> SSAValue:
        """A closure takes the content of an address, whose memory may then be reused."""
        if not isinstance(value.type, AddressType) or self.types.is_trivial(value.type.pointee):
            return value
        slot = self._frame.allocate(value.type.pointee)
        InsertionCursor(closure).add(CopyAddrOp(value, slot, flags=["take", "init"]))
        return slot
