"""The ops that cannot be compiled: those of upstream's structured dialects, and of any other."""

from xdsl.ir import Operation

from ad_dialect.diagnostics import describe
from ad_dialect.errors import CompileError
from silad.mlir_dialects.facts.understood import UPSTREAM

REFUSED = {
    "Transfers that run beside the program": (
        *("affine.dma_start", "affine.dma_wait", "memref.dma_start", "memref.dma_wait"),
    ),
    "Floats of eight bits or fewer, scaled by blocks": (
        *("arith.scaling_extf", "arith.scaling_truncf", "linalg.scaled_contract"),
    ),
    "Functions as values": ("func.call_indirect", "func.constant"),
    "Steps of a fast convolution": (
        *("linalg.winograd_filter_transform", "linalg.winograd_input_transform"),
        "linalg.winograd_output_transform",
    ),
    "Vectors whose length the processor sets": (
        *("vector.scalable.extract", "vector.scalable.insert", "vector.vscale"),
        "vector.warp_execute_on_lane_0",
    ),
    "Flat matrices, which MLIR has dropped": (
        *("vector.flat_transpose", "vector.matrix_multiply", "vector.reshape"),
    ),
    "Output": ("vector.print",),
}
"""By what they are for. The lists of MLIR 19 and of current MLIR have no others."""

_NAMES = frozenset(name for names in REFUSED.values() for name in names)
_COMPILED_DIALECTS = UPSTREAM | {"ad", "rt"}


def uncompilable_ops(first: Operation) -> CompileError:
    """For an op that no lowering knows, and all the others in its module."""
    ops = [
        op
        for op in first.get_toplevel_object().walk()
        if op is first or op.name in _NAMES or op.dialect_name() not in _COMPILED_DIALECTS
    ]
    lines = (describe(op, "error", f"cannot compile '{op.name}' to machine code") for op in ops)
    return CompileError("\n".join(dict.fromkeys(lines)))
