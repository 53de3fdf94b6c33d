"""Which memref arguments a function may write to. What is not known to read counts as a write."""

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, ModuleOp

from silad.passes.analysis.buffer_flow import BufferFlow


def written_arguments(module: ModuleOp, function: func.FuncOp) -> frozenset[int]:
    flow = BufferFlow(module)
    return frozenset(
        argument.index
        for argument in function.args
        if isinstance(argument.type, MemRefType)
        and flow.any_is_written(flow.with_callees(argument))
    )
