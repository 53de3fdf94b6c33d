"""
The passes from core IR to what the back end takes, as `xdsl-opt -p` names them.

Passes share nothing but the IR. One that the IR has no use for is neither run nor imported.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import (
    BFloat16Type,
    ComplexType,
    Float16Type,
    MemRefType,
    ModuleOp,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.passes import ModulePass, PassPipeline
from xdsl.utils.hints import isa

from ad_dialect.errors import CompileError
from ad_dialect.members import MERGED
from ad_dialect.requests import MAY_SPECULATE, ConfiguredOp
from silad import progress
from silad.driver.registry import UNIVERSE
from silad.lowering.llvm.target.machine import HOST, host_features
from silad.passes.analysis.nesting import nested_ops
from silad.passes.extensions.registry import EXTENSIONS
from silad.plans.settings import Settings

T = TypeVar("T")

_LARGE = 1200
"""In ops."""
_WITH_ACCESSES = frozenset(("affine", "bufferization", "linalg", "memref", "tensor", "vector"))
_UNSTRUCTURED = frozenset(("ad", "arith", "builtin", "cf", "func", "math", "memref", "rt", "ub"))
_PLAIN_SCF = frozenset(("scf.condition", "scf.for", "scf.if", "scf.while", "scf.yield"))


def _always(module: ModuleOp) -> bool:
    return True


def _is_large(module: ModuleOp) -> bool:
    return len(nested_ops(module.regions)) > _LARGE


def _has_accesses(module: ModuleOp) -> bool:
    return any(op.dialect_name() in _WITH_ACCESSES for op in nested_ops(module.regions))


def _has_batches(module: ModuleOp) -> bool:
    return any(op.name in ("ad.batch", "ad.matrix") for op in nested_ops(module.regions))


def _has_copies(module: ModuleOp) -> bool:
    return any(op.name == "memref.copy" for op in nested_ops(module.regions))


def _has_contractions(module: ModuleOp) -> bool:
    return any(op.name == "ad.contract" for op in nested_ops(module.regions))


def _makes_arrays(module: ModuleOp) -> bool:
    """In a function with loops or copies, which an entry point is not."""
    kinds = ({op.name for op in nested_ops(function.regions)} for function in module.ops)
    return any("rt.alloc" in names and names & {"scf.for", "rt.copy"} for names in kinds)


def _may_search_arrays(module: ModuleOp) -> bool:
    loops = (op for op in nested_ops(module.regions) if isinstance(op, scf.ForOp) and op.results)
    wanted = {"rt.load", "arith.cmpf", "arith.select"}
    return any(wanted <= {op.name for op in loop.body.ops} for loop in loops)


def _loads_rows_in_branches(module: ModuleOp) -> bool:
    loads = (op for op in nested_ops(module.regions) if op.name == "rt.load")
    rows = (op for op in loads if op.results[0].type.name == "rt.ref")
    return any(isinstance(op.parent_op(), scf.IfOp) for op in rows)


def _has_counted_loops(module: ModuleOp) -> bool:
    return any(isinstance(op, scf.ForOp) for op in nested_ops(module.regions))


def _has_loops(module: ModuleOp) -> bool:
    return any(isinstance(op, (scf.ForOp, scf.WhileOp)) for op in nested_ops(module.regions))


def _allocates_in_loops(module: ModuleOp) -> bool:
    allocations = (op for op in nested_ops(module.regions) if op.name == "rt.alloc")
    return any(isinstance(op.parent_op(), scf.ForOp | scf.WhileOp | scf.IfOp) for op in allocations)


def _has_tensors(module: ModuleOp) -> bool:
    results = (result for op in nested_ops(module.regions) for result in op.results)
    return any(isinstance(result.type, TensorType) for result in results)


def _differentiates_tensors(module: ModuleOp) -> bool:
    return _has_tensors(module) and _has_derivatives(module)


def _chooses_adjoints_in_loops(module: ModuleOp) -> bool:
    names = {op.name for op in nested_ops(module.regions)}
    return {"ad.scale", "scf.for"} <= names and not names.isdisjoint(("arith.select", "scf.if"))


def _has_derivatives(module: ModuleOp) -> bool:
    """Requested or registered ones."""
    return any(isinstance(op, ConfiguredOp) for op in nested_ops(module.regions))


def _has_extensions(module: ModuleOp) -> bool:
    from silad.passes.extensions.lower import is_extension

    return any(map(is_extension, nested_ops(module.regions)))


def _differentiates_extensions(module: ModuleOp) -> bool:
    return _has_derivatives(module) and _has_extensions(module)


def _only_runs_extensions(module: ModuleOp) -> bool:
    return not _has_derivatives(module) and _has_extensions(module)


def _may_speculate(module: ModuleOp) -> bool:
    return MAY_SPECULATE in module.attributes


def _may_speculate_on_loops(module: ModuleOp) -> bool:
    return _may_speculate(module) and _has_counted_loops(module)


def _is_structured_type(type: Attribute) -> bool:
    if isa(type, MemRefType):
        type = type.element_type
    return isinstance(type, TensorType | VectorType | ComplexType | Float16Type | BFloat16Type)


def _is_structured(module: ModuleOp) -> bool:
    """Whether it has ops or types that the back end does not take as they are."""
    names: set[str] = set()
    types: dict[int, Attribute] = {}
    for op in nested_ops(module.regions):
        names.add(op.name)
        arguments = (a for region in op.regions for block in region.blocks for a in block.args)
        types.update((id(value.type), value.type) for value in (*op.results, *arguments))
    dialects = {name.partition(".")[0] for name in names - _PLAIN_SCF}
    return not dialects <= _UNSTRUCTURED or any(map(_is_structured_type, types.values()))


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

    needed: Callable[[ModuleOp], bool] = _always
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
            Passes("ad-lower-extensions{keep_rules=true}", extended, _differentiates_extensions),
            Passes("ad-lower-extensions", extended, _only_runs_extensions),
            Passes(checks, settings.check_bounds, _has_accesses),
            Passes("ad-merge-functions", optimize and merge, _is_large),
            Passes("ad-simplify", optimize),
            Passes("ad-fuse-arrays,ad-split-fields", optimize, _makes_arrays),
            Passes("ad-skim-searches", optimize, _may_search_arrays),
            Passes("ad-localize-arrays", optimize, _allocates_in_loops),
            Passes("ad-fuse-tensors", optimize, _differentiates_tensors),
            Passes("ad-peel{simplify=true}", optimize, _has_counted_loops),
            Passes("ad-unswitch", optimize, _loads_rows_in_branches),
        ],
        "differentiated": [
            Passes("ad-allow-speculation", speculate, _has_derivatives),
            Passes(f"ad-mark-checkpoints{segments}", checkpoint, _has_derivatives),
            Passes(
                f"ad-prefer-forward-mode{{{vectors}}}",
                speculate and not checkpoint,
                _may_speculate_on_loops,
            ),
            Passes(f"differentiation{{{simplify_between}}}", needed=_has_derivatives),
            Passes("ad-simplify", optimize, _has_batches),
            Passes("ad-batch", needed=_has_batches),
            Passes("ad-drop-guards", speculate, _may_speculate),
        ],
        "lowered": [
            Passes(f"ad-lower-extensions{{{check_bounds}}}", extended, _has_extensions),
            Passes("ad-inline,ad-fuse-tensors{final=true}", optimize, _has_tensors),
            Passes("ad-order-copies", needed=_has_copies),
            Passes(f"ad-lower-structured{{{contractions}}}", needed=_is_structured),
            Passes("ad-simplify{final=true}", optimize),
        ],
        "optimized": [
            Passes("ad-skip-zeros", optimize, _chooses_adjoints_in_loops),
            Passes(
                f"ad-vectorize{{{vectors} {threads} contractions=true}},"
                f"ad-inline-math{{{fastmath}}}",
                optimize,
                _has_counted_loops,
            ),
            Passes("ad-outline-loops", needed=_has_loops),
            Passes(f"ad-block-contractions{{{registers} {threads}}}", needed=_has_contractions),
        ],
    }


def _verify(module: ModuleOp, after: str, verified: set[Hashable]) -> None:
    from silad.mlir_dialects.verification import verify_input

    try:
        verify_input(module, verified)
    except CompileError as error:
        raise AssertionError(f"the IR is invalid after {after}: {error}") from error


class _RefusedWhenMerged(Exception):
    pass


def _apply(step: ModulePass, context: Context, module: ModuleOp) -> None:
    try:
        step.apply(context, module)
    except CompileError as error:
        if any(MERGED in op.attributes for op in module.ops):
            raise _RefusedWhenMerged from error
        raise


def merging_if_possible(build: Callable[[bool], T]) -> T:
    """
    Calls `build` with whether to merge functions. A refusal must name the very function that is at
    fault, and never be due to a lost constant, so it is left to a second try without merging.
    """
    with suppress(_RefusedWhenMerged):
        return build(True)
    return build(False)


def _progress(stage: str, fraction: float) -> tuple[progress.Stage, float]:
    match stage:
        case "simplified":
            return progress.Stage.SIMPLIFY, fraction
        case "differentiated":
            return progress.Stage.DIFFERENTIATE, fraction
        case "lowered":
            return progress.Stage.OPTIMIZE, fraction / 2
        case _:
            return progress.Stage.OPTIMIZE, (1 + fraction) / 2


def run_pipeline(
    context: Context,
    module: ModuleOp,
    settings: Settings,
    *,
    until: str,
    may_run_twice: bool,
    merge: bool,
) -> str:
    """Takes core IR to the stage `until`. Gives the passes that ran, for `xdsl-opt -p`."""
    applied: list[str] = []
    verified: set[Hashable] = set()
    if settings.verify:
        _verify(module, "building the entry point", verified)
    for stage, scheduled in schedule(settings, may_run_twice, merge).items():
        for position, (spec, enabled, needed) in enumerate(scheduled):
            progress.reach(*_progress(stage, position / len(scheduled)))
            if not enabled or not needed(module):
                continue
            for each in PassPipeline.parse_spec(UNIVERSE.all_passes, spec).passes:
                _apply(each, context, module)
                applied.append(str(each))
                if settings.verify:
                    _verify(module, each.name, verified)
        if stage == until:
            break
    return ",".join(applied)
