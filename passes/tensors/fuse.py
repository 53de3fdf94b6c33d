"""The `ad-fuse-tensors` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from ad_dialect.requests import RequestOp
from silad.passes.analysis.nesting import nested_ops
from silad.passes.expansions.generic import GENERALIZE
from silad.passes.expansions.indexing import is_tensor
from silad.passes.expansions.table import Expansion, expand_all
from silad.passes.expansions.tensor import TENSOR
from silad.passes.tensors.grouping import schedule
from silad.passes.tensors.inlining import inline_producers
from silad.passes.tensors.reading import read_block
from silad.passes.tensors.uses import needed
from silad.passes.tensors.windows import write_windows_in_place
from silad.passes.tensors.writing import write_block


def _restatement(op: Operation) -> Expansion | None:
    if isinstance(op, tensor.PadOp | tensor.ConcatOp):
        return TENSOR[type(op)]
    return GENERALIZE.get(type(op)) if op.results and not isinstance(op, linalg.FillOp) else None


def _fuse_block(block: Block, final: bool) -> None:
    graph, read = read_block(block, final)
    if not read:
        return
    inline_producers(graph, needed(graph, block), final)
    write_block(graph, block, schedule(needed(graph, block), joins=final))
    if final:
        write_windows_in_place(block)


@dataclass(frozen=True)
class FuseTensorsPass(ModulePass):
    """
    Fuses the ops on tensors within each block. Fills, transpositions, broadcasts and elementwise
    ops join the `linalg.generic` that reads them, equal tensors are computed once, and unused ones
    not at all. A contraction takes in no arithmetic. Every sum keeps the order of its terms.

    `final` promises that no derivative will be asked for later. Unless a request remains, slices
    are then fused too, and ops with the same loops become one with several results.
    """

    name = "ad-fuse-tensors"

    final: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        expand_all(op, _restatement)
        ops = nested_ops(op.regions)
        final = self.final and not any(isinstance(each, RequestOp) for each in ops)
        blocks = dict.fromkeys(each.parent for each in ops if any(map(is_tensor, each.results)))
        # Inner blocks go first, since they may cease to use a tensor of an outer one.
        for block in sorted(filter(None, blocks), key=_depth, reverse=True):
            _fuse_block(block, final)


def _depth(block: Block) -> int:
    depth, op = 0, block.parent_op()
    while op is not None:
        depth, op = depth + 1, op.parent_op()
    return depth
