"""Replaces an extract from a bundle that is made in view by the bundle's operand."""

from dataclasses import dataclass

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.functions import DifferentiableFunctionOp, Extraction, LinearFunctionOp
from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ops.lifetimes import BeginBorrowOp, CopyValueOp, DestroyValueOp, MoveValueOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.closures import DeleteDeadClosure
from silad.passes.sil.differentiation.builder import SILBuilder, function_type
from silad.passes.sil.lifetimes import after_last_uses


@dataclass
class FoldExtract(RewritePattern):
    types: TypeContext

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: Extraction, rewriter: PatternRewriter) -> None:
        bundle = op.operand.owner
        while isinstance(bundle, BeginBorrowOp | CopyValueOp | MoveValueOp):
            bundle = bundle.operand.owner
        index = op.PARTS.index(op.part.data)
        if not isinstance(bundle, DifferentiableFunctionOp | LinearFunctionOp) or index >= len(
            bundle.operands
        ):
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


def fold_extracts_in(function: FuncOp, types: TypeContext) -> None:
    """Also deletes the bundles that nothing else used."""
    for op in [op for op in function.body.walk() if isinstance(op, Extraction)]:
        FoldExtract(types).match_and_rewrite(op, PatternRewriter(op))
    pattern = DeleteDeadClosure(function, types)
    bundles = DifferentiableFunctionOp | LinearFunctionOp
    for op in [op for op in function.body.walk() if isinstance(op, bundles)]:
        pattern.match_and_rewrite(op, PatternRewriter(op))
