"""Local simplifications of closures and function conversions."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker, RewritePattern

from sil_dialect.ops.folding import FoldConvertFunction
from sil_dialect.ops.symbols import functions_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.closures import CallClosureDirectly, DeleteDeadClosure


@dataclass(frozen=True)
class CombinePass(ModulePass):
    """Folds `convert_function`, calls known closures directly, and deletes dead closures."""

    name = "sil-combine"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        types = TypeContext.of(op)
        for function in functions_of(op).values():
            patterns: list[RewritePattern] = [
                CallClosureDirectly(function, types, lambda _: True),
                DeleteDeadClosure(function, types),
                FoldConvertFunction(),
            ]
            walker = PatternRewriteWalker(GreedyRewritePatternApplier(patterns), walk_reverse=True)
            walker.rewrite_region(function.body)
