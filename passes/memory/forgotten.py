"""The `ad-free-forgotten` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Block, Operation, SSAValue, Use
from xdsl.passes import ModulePass
from xdsl.traits import IsTerminator

from ad_dialect.emit import Emitter
from ad_dialect.traits import Inspects, Reads, Writes, does_only
from silad.passes.analysis.buffer_flow import BufferFlow, only_passes_on
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.channels import returns, terminator
from silad.passes.analysis.nesting import nested_ops


def _stays_in(block: Block, user: Operation) -> bool:
    return not user.has_trait(IsTerminator) and block.find_ancestor_op_in_block(user) is not None


class _Owners:
    def __init__(self, module: ModuleOp):
        self._graph, self._flow = CallGraph(module), BufferFlow(module)
        self._recursive = self._graph.bottom_up(self._graph.functions.values()).cycle_heads

    def _plain_callee(self, call: func.CallOp) -> func.FuncOp | None:
        name = call.callee.string_value()
        callee = self._graph.functions[name]
        return None if callee.is_declaration or name in self._graph.witnesses else callee

    def _only_borrows(self, use: Use) -> bool:
        op = use.operation
        if isinstance(op, func.CallOp):
            return self._plain_callee(op) is not None
        return does_only(op, use.index, Reads, Writes, Inspects) or only_passes_on(use)

    def _is_new(self, buffer: SSAValue) -> bool:
        op = buffer.owner
        if not isinstance(op, func.CallOp):
            return isinstance(op, memref.AllocOp)
        if (callee := self._plain_callee(op)) is None or callee in self._recursive:
            return False
        position = op.results.index(buffer)
        return all(self._is_handed_over(end, end.operands[position]) for end in returns(callee))

    def _is_handed_over(self, end: Operation, buffer: SSAValue) -> bool:
        """Whether the caller gets the only reference to a new buffer."""
        names = self._flow.within_function(buffer)
        return sum(value in names for value in end.operands) == 1 and self._is_owned(buffer)

    def _is_owned(self, buffer: SSAValue) -> bool:
        """Whether it is new, and nothing in its function frees it or keeps it."""
        if not self._is_new(buffer):
            return False
        names = self._flow.with_callees(buffer)
        is_borrowed = all(self._only_borrows(use) for name in names for use in name.uses)
        return is_borrowed and names.isdisjoint(self._flow.stored)

    def is_forgotten(self, buffer: SSAValue, block: Block) -> bool:
        users = (use.operation for name in self._flow.within_function(buffer) for use in name.uses)
        return self._is_owned(buffer) and all(_stays_in(block, user) for user in users)


def free_forgotten(module: ModuleOp) -> None:
    buffers = [
        (result, op.parent)
        for op in nested_ops(module.regions)
        if isinstance(op, memref.AllocOp | func.CallOp) and op.parent is not None
        for result in op.results
        if isinstance(result.type, MemRefType)
    ]
    if not buffers:
        return
    owners = _Owners(module)
    for buffer, block in [pair for pair in buffers if owners.is_forgotten(*pair)]:
        Emitter.before(terminator(block)).insert(memref.DeallocOp.get(buffer))


@dataclass(frozen=True)
class FreeForgottenPass(ModulePass):
    """
    Frees, at the end of its block, a new buffer that nothing frees and that cannot outlive the
    block. Otherwise only the end of the call would, which is late for a function that a Jacobian
    or a batch runs many times.
    """

    name = "ad-free-forgotten"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        free_forgotten(op)
