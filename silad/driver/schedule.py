"""
The passes from core IR to what the back end takes, as `xdsl-opt -p` names them.

Passes share nothing but the IR. One that the IR has no use for is neither run nor imported.
"""

from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects.builtin import (
    ModuleOp,
)

from silad.driver import conditions
from silad.lowering.llvm.target.machine import HOST, host_features
from silad.passes.extensions.registry import EXTENSIONS
from silad.plans.settings import Settings


def host_vector_bits() -> int:
    features = host_features().split(",")
    if "+avx512f" in features:
        return 512
    return 256 if "+avx" in features else 128


def host_vector_registers() -> int:
    return 32 if HOST.architecture == "aarch64" or host_vector_bits() == 512 else 16


class Passes(NamedTuple):
    spec: str
    """One pass or several, as `xdsl-opt -p` takes them."""

    enabled: bool = True
    """Whether the settings ask for them."""

    needed: Callable[[ModuleOp], bool] = conditions.always
    """Asked of the module when their turn comes."""


def schedule(
    settings: Settings, may_run_twice: bool, merge: bool = True
) -> dict[str, list[Passes]]:
    """For each stage, the passes that lead to it from the stage before."""
    optimize, checkpoint = settings.optimize, settings.checkpoint
    speculate = optimize and may_run_twice
    fastmath = f"fastmath={str(bool(settings.fastmath)).lower()}"
    vector_bits = f"vector_bits={settings.vector_bits or host_vector_bits()}"
    vectors = f"{fastmath} {vector_bits}"
    registers = f"{vector_bits} registers={settings.vector_registers or host_vector_registers()}"
    contractions = (
        f"contractions={str(optimize).lower()} kernels={str(optimize).lower()} {fastmath}"
    )
    threads = f"threads={settings.threads:d}"
    simplify_between = f"simplify_between={str(optimize).lower()}"
    extended = bool(EXTENSIONS.kinds)
    check_bounds = f"check_bounds={str(bool(settings.check_bounds)).lower()}"
    size = settings.segment_bytes
    segments = "" if size is None else f"{{segment_bytes={size}}}"
    checks = "ad-zero-buffers,ad-check-lifetimes,ad-check-bounds"
    return {
        "core": [],
        "simplified": [
            Passes(
                "ad-lower-extensions{keep_rules=true}",
                extended,
                conditions.differentiates_extensions,
            ),
            Passes("ad-lower-extensions", extended, conditions.only_runs_extensions),
            Passes(checks, settings.check_bounds, conditions.has_accesses),
            Passes("ad-merge-functions", optimize and merge, conditions.is_large),
            Passes("ad-simplify", optimize),
            Passes("ad-fuse-arrays,ad-split-fields", optimize, conditions.makes_arrays),
            Passes("ad-skim-searches", optimize, conditions.may_search_arrays),
            Passes("ad-localize-arrays", optimize, conditions.allocates_in_loops),
            Passes("ad-fuse-tensors", optimize, conditions.differentiates_tensors),
            Passes("ad-peel{simplify=true}", optimize, conditions.has_counted_loops),
            Passes("ad-unswitch", optimize, conditions.loads_rows_in_branches),
        ],
        "differentiated": [
            Passes("ad-allow-speculation", speculate, conditions.has_derivatives),
            Passes(f"ad-mark-checkpoints{segments}", checkpoint, conditions.has_derivatives),
            Passes(
                f"ad-prefer-forward-mode{{{vectors}}}",
                speculate and not checkpoint,
                conditions.may_speculate_on_loops,
            ),
            Passes(f"differentiation{{{simplify_between}}}", needed=conditions.has_derivatives),
            Passes("ad-simplify", optimize, conditions.has_batches),
            Passes("ad-batch", needed=conditions.has_batches),
            Passes("ad-drop-guards", speculate, conditions.may_speculate),
        ],
        "lowered": [
            Passes(f"ad-lower-extensions{{{check_bounds}}}", extended, conditions.has_extensions),
            Passes("ad-inline,ad-fuse-tensors{final=true}", optimize, conditions.has_tensors),
            Passes("ad-order-copies", needed=conditions.has_copies),
            Passes(f"ad-lower-structured{{{contractions}}}", needed=conditions.is_structured),
            Passes("ad-simplify{final=true}", optimize),
        ],
        "optimized": [
            Passes("ad-skip-zeros", optimize, conditions.chooses_adjoints_in_loops),
            Passes(
                f"ad-vectorize{{{vectors} {threads} contractions=true}},"
                f"ad-inline-math{{{fastmath}}}",
                optimize,
                conditions.has_counted_loops,
            ),
            Passes("ad-outline-loops", needed=conditions.has_loops),
            Passes(
                f"ad-block-contractions{{{registers} {threads}}}",
                needed=conditions.has_contractions,
            ),
        ],
    }
