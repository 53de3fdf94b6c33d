"""
Patterns that restate instructions of ownership SIL by retains and releases. So a transformation may
emit ownership SIL into any function, as long as it ends each lifetime that it begins.
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import IntAttr
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.diagnostics import combined
from sil_dialect.ops import aggregates, casts, lifetimes, memory
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.typesystem.context import TypeContext
from silad.passes.rewriting import rewrite_ops
from silad.passes.sil.editing.counts import release_after_last_uses
from silad.passes.sil.editing.cursor import InsertionCursor
from silad.passes.sil.editing.lifetimes import release, retain


@dataclass
class _Removal(RewritePattern):
    function: FuncOp
    types: TypeContext


class CountReferences(_Removal):
    """A copy retains, a destroy releases, and a borrow does nothing."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        match op:
            case lifetimes.CopyValueOp(next_op=lifetimes.DestroyValueOp() as destroy) if (
                destroy.operand is op.operand
            ):
                rewriter.erase(destroy)
                rewriter.replace(op, [], [op.operand])
            case lifetimes.CopyValueOp():
                retain(InsertionCursor(op), op.operand, self.types)
                rewriter.replace(op, [], [op.operand])
            case lifetimes.DestroyValueOp():
                release(InsertionCursor(op), op.operand, self.function, self.types)
                rewriter.erase(op)
            case lifetimes.BeginBorrowOp():
                rewriter.replace(op, [], [op.operand])
            case lifetimes.EndBorrowOp():
                rewriter.erase(op)
            case lifetimes.ArgumentOp(flags=("owned",) | ("guaranteed",)):
                rewriter.erase(op)
            case _:
                return


class UnqualifyLoad(_Removal):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: memory.LoadOp, rewriter: PatternRewriter) -> None:
        if not op.flags:
            return
        cursor = InsertionCursor(op)
        value = cursor.value(memory.LoadOp(op.operand))
        if "copy" in op.flags:
            retain(cursor, value, self.types)
        rewriter.replace(op, [], [value])


class UnqualifyStore(_Removal):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: memory.StoreOp, rewriter: PatternRewriter) -> None:
        if not op.flags:
            return
        cursor = InsertionCursor(op)
        if "assign" in op.flags:
            release(cursor, op.destination, self.function, self.types)
        cursor.add(memory.StoreOp(op.source, op.destination))
        rewriter.erase(op)


class ExtractElements(_Removal):
    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: aggregates.DestructureTupleOp, rewriter: PatternRewriter
    ) -> None:
        cursor = InsertionCursor(op)
        elements = [
            cursor.value(aggregates.TupleExtractOp(op.operand, index=IntAttr(index)))
            for index in range(len(op.elements))
        ]
        rewriter.replace(op, [], elements)


class GuaranteeEscapingClosure(_Removal):
    """The escaping closure must outlive the `@noescape` one. Only raw SIL leaves that to swiftc."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: casts.ConvertEscapeToNoescapeOp, rewriter: PatternRewriter
    ) -> None:
        if "not_guaranteed" not in op.flags:
            return
        op.flag_words = None
        if self.function.has_ownership:
            op.operands[0] = InsertionCursor(op).value(lifetimes.CopyValueOp(op.operand))
        else:
            retain(InsertionCursor(op), op.operand, self.types)
        release_after_last_uses(op.result, op.operand, self.function, self.types)
        rewriter.notify_op_modified(op)


def remove_ownership(function: FuncOp, types: TypeContext) -> None:
    """From a function that is not `[ossa]`. Its own instructions stay as they are."""
    if function.has_ownership:
        return
    kinds = (CountReferences, UnqualifyLoad, UnqualifyStore, ExtractElements)
    rewrite_ops(function.body.walk(), [kind(function, types) for kind in kinds])
    if errors := rewrite_ops(function.body.walk(), [GuaranteeEscapingClosure(function, types)]):
        raise combined(errors)
