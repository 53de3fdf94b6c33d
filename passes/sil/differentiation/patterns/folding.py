"""Patterns that remove the bundles whose parts are only taken out again."""

from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.functions import Extraction
from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ops.lifetimes import BeginBorrowOp, CopyValueOp, DestroyValueOp, MoveValueOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.typesystem.context import TypeContext
from silad.passes.rewriting import rewrite_ops
from silad.passes.sil.closures import DeleteDeadClosure
from silad.passes.sil.differentiation.patterns.bundles import Bundle
from silad.passes.sil.editing.builder import SILBuilder, function_type
from silad.passes.sil.editing.lifetimes import after_last_uses


@dataclass
class FoldExtract(RewritePattern):
    """Replaces an extract from a bundle that is made in view by the bundle's operand."""

    types: TypeContext

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: Extraction, rewriter: PatternRewriter) -> None:
        bundle = op.operand.owner
        while isinstance(bundle, BeginBorrowOp | CopyValueOp | MoveValueOp):
            bundle = bundle.operand.owner
        index = op.PARTS.index(op.part.data)
        if not isinstance(bundle, Bundle) or index >= len(bundle.operands):
            return
        part, users = bundle.operands[index], [use.operation for use in op.result.uses]
        if self.types.is_trivial(function_type(part)):
            rewriter.replace(op, [], [part])
        elif part.type is op.result.type and all(
            isinstance(user, CopyValueOp | ApplyOp) for user in users
        ):
            # The bundle consumes its operand, so the users get a copy of their own.
            copy = SILBuilder(bundle, self.types).add(CopyValueOp(part))
            rewriter.replace(op, [], [copy.result])
            for place in after_last_uses(copy, users):
                place.add(DestroyValueOp(copy.result))


class DeleteDeadBundle(DeleteDeadClosure):
    """Deletes a bundle that nothing uses. Other dead closures are left to `sil-combine`."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if isinstance(op, Bundle):
            super().match_and_rewrite(op, rewriter)


def fold_extracts_in(function: FuncOp, types: TypeContext) -> None:
    extracts = [op for op in function.body.walk() if isinstance(op, Extraction)]
    rewrite_ops(extracts, [FoldExtract(types)])
    bundles = [op for op in function.body.walk() if isinstance(op, Bundle)]
    rewrite_ops(bundles, [DeleteDeadBundle(function, types)])
