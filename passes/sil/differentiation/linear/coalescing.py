"""Restates `a ?? b` as a branch, where the closure for `b` captures a value that varies."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from sil_dialect.ops.aggregates import UncheckedTakeEnumDataAddrOp
from sil_dialect.ops.calls import PartialApplyOp, TryApplyOp
from sil_dialect.ops.control import BrOp, SwitchEnumAddrOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.memory import CopyAddrOp
from sil_dialect.ownership.storage import called_symbol
from silad.passes.sil.closures import SAME_CLOSURE, bookkeeping_of, made_as
from silad.passes.sil.differentiation.context.library import COALESCE
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.linear.linear_maps import NONE, SOME
from silad.passes.sil.editing.builder import SILBuilder
from silad.passes.sil.editing.lifetimes import on_edge


def _directly_precedes(closure: PartialApplyOp, call: Operation) -> bool:
    """Then its captures are still as they were."""
    op = closure.next_op
    while isinstance(op, (FunctionRefOp, *SAME_CLOSURE)):
        op = op.next_op
    return op is call


def fallback_of(state: TransformState, op: Operation) -> PartialApplyOp | None:
    """If the op calls `??`, the closure that is made just for it, to give the right operand."""
    name = called_symbol(op) or ""
    if not isinstance(op, TryApplyOp) or not re.fullmatch(COALESCE, name):
        return None
    closure = made_as(op.arguments[-1]).owner
    if name in state.registered or not isinstance(closure, PartialApplyOp):
        return None
    if not called_symbol(closure) or not _directly_precedes(closure, op):
        return None
    slots = closure.passed_slots(closure.callee_type)
    if "on_stack" in closure.flags or any(slot.is_consumed for slot in slots):
        return None
    return closure if bookkeeping_of(closure, beside=op) is not None else None


@dataclass
class BranchOnOptional(RewritePattern):
    """The closure's function is called directly, and only for `nil`."""

    state: TransformState
    is_wanted: Callable[[Operation], bool]

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: TryApplyOp, rewriter: PatternRewriter) -> None:
        if (closure := fallback_of(self.state, op)) is None or not self.is_wanted(op):
            return
        types, (result, optional, _) = self.state.types, op.arguments
        slots = closure.passed_slots(closure.callee_type)
        owned = [value for value, slot in zip(closure.arguments, slots) if not slot.is_inout]
        for edge in range(len(op.successors)):
            after = SILBuilder(on_edge(op, edge).anchor, types)
            for value in owned:
                after.destroy(value)

        b = SILBuilder(op, types)
        some, none = b.new_block(), b.new_block()
        payload = some.value(UncheckedTakeEnumDataAddrOp(optional, case=SOME, types=types))
        some.add(CopyAddrOp(payload, result, flags=["take", "init"]))
        some.terminate(BrOp([some.pack([])], successors=[op.normal]))
        call = TryApplyOp(
            closure.callee, [result, *closure.arguments], successors=list(op.successors)
        )
        call.substitutions = closure.substitutions
        none.terminate(call)

        dead, targets = bookkeeping_of(closure, beside=op), [some.block, none.block]
        b.add(SwitchEnumAddrOp(optional, cases=ArrayAttr([SOME, NONE]), successors=targets))
        for each in (op, *reversed(dead or ())):
            rewriter.erase(each)
