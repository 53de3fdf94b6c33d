"""What `xdsl-opt` finds through the `xdsl.universe` entry point. Everything loads on first use."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from xdsl.universe import Universe
from xdsl.xdsl_opt_main import xDSLOptMain

DIALECTS = {
    "ad": "ad_dialect.dialect:AD",
    "rt": "ad_dialect.runtime:RT",
    "sil": "sil_dialect.dialect:SIL",
    "adllvm": "lowering.llvm.extension:ADLLVM",
}

PASSES = {
    "differentiation": "passes.differentiation:DifferentiationPass",
    "ad-simplify": "passes.simplify.pipeline:SimplifyPass",
    "ad-inline": "passes.simplify.inline:InlinePass",
    "ad-fold": "passes.simplify.fold:FoldPass",
    "ad-promote-memory": "passes.simplify.promote_memory:PromoteMemoryPass",
    "ad-raise-loops": "passes.simplify.raise_loops:RaiseLoopsPass",
    "ad-hoist": "passes.simplify.hoist:HoistPass",
    "ad-remove-refcounts": "passes.simplify.remove_refcounts:RemoveRefcountsPass",
    "ad-vectorize": "passes.vectorize.vectorize:VectorizePass",
    "ad-inline-math": "passes.vectorize.inline_math:InlineMathPass",
    "ad-check-bounds": "lowering.llvm.check_bounds:CheckBoundsPass",
    "ad-check-lifetimes": "passes.memory.lifetimes:CheckLifetimesPass",
    "ad-zero-buffers": "passes.memory.zeroing:ZeroBuffersPass",
    "ad-order-copies": "passes.memory.copies:OrderCopiesPass",
    "ad-lower-structured": "lowering.structured.pipeline:LowerStructuredPass",
    "ad-lower-to-upstream": "lowering.upstream.pipeline:LowerToUpstreamPass",
    "ad-lower-to-llvm": "lowering.llvm.pipeline:LowerToLLVMPass",
    "sil-to-core": "lowering.swift.pipeline:SILToCorePass",
    "sil-verify-ownership": "passes.sil.verify_ownership:VerifyOwnershipPass",
    "sil-definite-init": "passes.sil.definite_init:DefiniteInitPass",
    "sil-mandatory-inlining": "passes.sil.mandatory_inlining:MandatoryInliningPass",
    "sil-dead-function-elimination": "passes.sil.dead_functions:DeadFunctionEliminationPass",
    "sil-combine": "passes.sil.combine:CombinePass",
}

TARGETS = {
    "sil": "sil_dialect.text.target:SILTarget",
    "sil-symbols": "passes.sil.symbols:SymbolsTarget",
    "ad-llvm": "lowering.llvm.export:LLVMIRTarget",
}

FRONTENDS = {
    "sil": "sil_dialect.text.frontend:SILFrontend",
    "ad-mlir": "mlir_dialects.text.reader:LocatedMLIRFrontend",
}


def _factories(table: dict[str, str]) -> dict[str, Callable[[], Any]]:
    def factory(path: str) -> Callable[[], Any]:
        return lambda: resolve_name(path)

    return {name: factory(path) for name, path in table.items()}


UNIVERSE = Universe(
    all_dialects=_factories(DIALECTS),
    all_passes=_factories(PASSES),
    all_targets=_factories(TARGETS),
    all_frontends=_factories(FRONTENDS),
)


def _asks_for_us(tool: xDSLOptMain) -> bool:
    frontend, target = (
        (option or "").partition("{")[0] for option in (tool.args.frontend, tool.args.target)
    )
    passes = (each.name for each in tool.pipeline.passes)
    return frontend in FRONTENDS or target in TARGETS or not PASSES.keys().isdisjoint(passes)


def _run(tool: xDSLOptMain, stock: Callable[[xDSLOptMain], None] = xDSLOptMain.run) -> None:
    """A run that names none of our passes, frontends and targets is xDSL's alone."""
    if not _asks_for_us(tool):
        return stock(tool)
    from ad_dialect.errors import SiladError
    from mlir_dialects.xdsl_opt import correct

    correct(tool, PASSES)
    try:
        stock(tool)
    except SiladError as error:
        raise SystemExit(str(error)) from None


xDSLOptMain.run = _run  # pyright: ignore[reportAttributeAccessIssue]
