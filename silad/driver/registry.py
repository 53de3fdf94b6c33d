"""Our dialects, passes, targets and frontends by name. Each is imported on first use."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from xdsl.universe import Universe

DIALECTS = {
    "ad": "ad_dialect.dialect:AD",
    "rt": "ad_dialect.runtime:RT",
    "sil": "sil_dialect.dialect:SIL",
    "adllvm": "silad.lowering.llvm.emit.extension:ADLLVM",
}

_STRATEGY = "silad.passes.autodiff.strategy"
_CONTRACTIONS = "silad.passes.contractions"

PASSES = {
    "differentiation": "silad.passes.differentiation:DifferentiationPass",
    "ad-allow-speculation": f"{_STRATEGY}.allow_speculation:AllowSpeculationPass",
    "ad-mark-checkpoints": f"{_STRATEGY}.mark_checkpoints:MarkCheckpointsPass",
    "ad-prefer-forward-mode": f"{_STRATEGY}.prefer_forward_mode:PreferForwardModePass",
    "ad-isolate-extrema": f"{_STRATEGY}.isolate_extrema:IsolateExtremaPass",
    "ad-drop-guards": f"{_STRATEGY}.drop_guards:DropGuardsPass",
    "ad-batch": "silad.passes.batching.pipeline:BatchPass",
    "ad-skip-zeros": f"{_STRATEGY}.skip_zeros:SkipZerosPass",
    "ad-decompose": "silad.passes.expansions.decompose:DecomposePass",
    "ad-fold-halos": "silad.passes.expansions.halos:FoldHalosPass",
    "ad-simplify": "silad.passes.simplify.pipeline:SimplifyPass",
    "ad-inline": "silad.passes.simplify.inline:InlinePass",
    "ad-merge-functions": "silad.passes.simplify.merge_functions:MergeFunctionsPass",
    "ad-fold": "silad.passes.simplify.fold:FoldPass",
    "ad-promote-memory": "silad.passes.simplify.promote_memory:PromoteMemoryPass",
    "ad-raise-loops": "silad.passes.simplify.raise_loops:RaiseLoopsPass",
    "ad-hoist": "silad.passes.simplify.hoist:HoistPass",
    "ad-join-updates": "silad.passes.simplify.join_updates:JoinUpdatesPass",
    "ad-remove-refcounts": "silad.passes.simplify.remove_refcounts:RemoveRefcountsPass",
    "ad-unroll": "silad.passes.simplify.unroll:UnrollPass",
    "ad-localize-arrays": "silad.passes.simplify.localize_arrays:LocalizeArraysPass",
    "ad-view-arrays": "silad.passes.simplify.view_arrays:ViewArraysPass",
    "ad-fuse-arrays": "silad.passes.arrays.fuse_arrays:FuseArraysPass",
    "ad-fuse-tensors": "silad.passes.tensors.fuse:FuseTensorsPass",
    "ad-split-fields": "silad.passes.arrays.split_fields:SplitFieldsPass",
    "ad-skim-searches": "silad.passes.arrays.skim_searches:SkimSearchesPass",
    "ad-peel": "silad.passes.loops.peel:PeelPass",
    "ad-unswitch": "silad.passes.loops.unswitch:UnswitchPass",
    "ad-split": "silad.passes.loops.split:SplitPass",
    "ad-look-ahead": "silad.passes.loops.look_ahead:LookAheadPass",
    "ad-jam": "silad.passes.loops.jam:JamPass",
    "ad-pack": "silad.passes.loops.pack:PackPass",
    "ad-equal-rows": "silad.passes.loops.equal_rows:EqualRowsPass",
    "ad-unbranch-sums": "silad.passes.loops.unbranch_sums:UnbranchSumsPass",
    "ad-threads": "silad.passes.loops.threads:ThreadsPass",
    "ad-outline-loops": "silad.passes.loops.outline_loops:OutlineLoopsPass",
    "ad-vectorize": "silad.passes.loops.vectorize:VectorizePass",
    "ad-inline-math": "silad.passes.loops.inline_math:InlineMathPass",
    "ad-raise-contractions": f"{_CONTRACTIONS}.nests:RaiseContractionsPass",
    "ad-block-contractions": f"{_CONTRACTIONS}.block_contractions:BlockContractionsPass",
    "ad-check-bounds": "silad.passes.memory.check_bounds:CheckBoundsPass",
    "ad-check-lifetimes": "silad.passes.memory.lifetimes:CheckLifetimesPass",
    "ad-free-forgotten": "silad.passes.memory.forgotten:FreeForgottenPass",
    "ad-zero-buffers": "silad.passes.memory.zeroing:ZeroBuffersPass",
    "ad-order-copies": "silad.passes.memory.copies:OrderCopiesPass",
    "ad-lower-extensions": "silad.passes.extensions.lower:LowerExtensionsPass",
    "ad-lower-structured": "silad.lowering.structured.pipeline:LowerStructuredPass",
    "ad-lower-to-upstream": "silad.lowering.upstream.pipeline:LowerToUpstreamPass",
    "ad-lower-to-llvm": "silad.lowering.llvm.pipeline:LowerToLLVMPass",
    "stablehlo-to-linalg": "silad.passes.stablehlo.pipeline:StableHLOToLinalgPass",
    "sil-to-core": "silad.lowering.sil_to_core.pipeline:SILToCorePass",
    "sil-verify-ownership": "silad.passes.sil.verify_ownership:VerifyOwnershipPass",
    "sil-definite-init": "silad.passes.sil.definite_init:DefiniteInitPass",
    "sil-mandatory-inlining": "silad.passes.sil.mandatory_inlining:MandatoryInliningPass",
    "sil-dead-function-elimination": "silad.passes.sil.dead_functions:DeadFunctionEliminationPass",
    "sil-combine": "silad.passes.sil.combine:CombinePass",
}

TARGETS = {
    "sil": "sil_dialect.text.target:SILTarget",
    "sil-symbols": "silad.passes.sil.symbols:SymbolsTarget",
    "ad-llvm": "silad.lowering.llvm.export.module:LLVMIRTarget",
}

FRONTENDS = {
    "sil": "sil_dialect.text.frontend:SILFrontend",
    "ad-mlir": "silad.mlir_dialects.text.reader:LocatedMLIRFrontend",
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
