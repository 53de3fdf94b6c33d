"""Inlines every call of a `[transparent]` function, also one that goes through a closure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from ad_dialect.cfg import sort_blocks
from ad_dialect.diagnostics import compile_error
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.calls import ApplyOp, BeginApplyOp, TryApplyOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp, functions_of
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.typesystem.context import TypeContext
from silad.passes.analysis.reachability import DepthFirstSearch
from silad.passes.sil.closures import CallClosureDirectly, DeleteDeadClosure
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.editing.inliner import SILInliner, can_inline
from silad.passes.sil.inlined_size import InlinedSizes, check_added


def _transparent_functions(module: ModuleOp) -> dict[str, FuncOp]:
    # A call that is inlined no longer finds the callee's derivative, or its lack of one.
    differentiable = {
        op.original.string_value()
        for op in module.ops
        if isinstance(op, DifferentiabilityWitnessOp)
    }
    return {
        name: function
        for name, function in functions_of(module).items()
        if "transparent" in function.flags
        and not function.is_declaration
        and name not in differentiable
        and not any(semantics.startswith("autodiff.") for semantics in function.semantics)
    }


def _callees_first(module: ModuleOp, transparent: Mapping[str, FuncOp]) -> list[FuncOp]:
    def references(function: FuncOp) -> Iterator[tuple[FunctionRefOp, FuncOp]]:
        for op in function.body.walk():
            if isinstance(op, FunctionRefOp) and op.callee.string_value() in transparent:
                yield op, transparent[op.callee.string_value()]

    search = DepthFirstSearch(
        functions_of(module).values(), lambda caller: (callee for _, callee in references(caller))
    )
    if search.back_edges:
        caller, callee = search.back_edges[0]
        reference = next(op for op, target in references(caller) if target is callee)
        name = readable_name(callee.sym_name.data)
        raise compile_error(reference, f"the transparent function '{name}' calls itself")
    return search.post_order


@dataclass
class InlineTransparentCall(RewritePattern):
    """Replaces a direct call of a transparent function by a copy of its body."""

    function: FuncOp
    types: TypeContext
    transparent: Mapping[str, FuncOp]
    inlined_ops: int = 0

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: ApplyOp | TryApplyOp | BeginApplyOp, rewriter: PatternRewriter
    ) -> None:
        callee = self.transparent.get(called_symbol(op) or "")
        if callee is None or callee.has_ownership != self.function.has_ownership:
            return
        if not can_inline(op, callee):
            return
        self.inlined_ops += sum(1 for _ in callee.body.walk())
        check_added(self.inlined_ops, op)
        SILInliner(op, callee, self.types, self.inlined_ops).run(rewriter)


@dataclass(frozen=True)
class MandatoryInliningPass(ModulePass):
    """Inlines `[transparent]` functions. A transparent thunk is then no longer exported."""

    name = "sil-mandatory-inlining"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        types, transparent = TypeContext.of(op), _transparent_functions(op)
        functions, sizes = _callees_first(op, transparent), InlinedSizes(transparent)
        for function in functions:
            resolve_initialization(function)
            sizes.check(function)
        for function in functions:
            inline = InlineTransparentCall(function, types, transparent)
            direct = CallClosureDirectly(function, types, transparent.__contains__)
            # From the end, so that splitting a block moves each instruction once.
            applier = GreedyRewritePatternApplier([direct, inline], dce_enabled=False)
            PatternRewriteWalker(applier, walk_reverse=True).rewrite_region(function.body)
            if inline.inlined_ops:
                sort_blocks(function.body)
                tidy = GreedyRewritePatternApplier([DeleteDeadClosure(function, types)])
                PatternRewriteWalker(tidy, walk_reverse=True).rewrite_region(function.body)
        for function in transparent.values():
            if "thunk" in function.flags and function.linkage.data in ("public", "package"):
                function.linkage = StringAttr("shared")
