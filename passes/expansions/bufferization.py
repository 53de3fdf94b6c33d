"""The ops between tensors and buffers, as copies."""

from xdsl.dialects import bufferization, tensor
from xdsl.ir import Operation

from ad_dialect.allocations import ZEROED
from ad_dialect.emit import Emitter
from silad.passes.expansions.indexing import converted, copy_into, extents, is_tensor, require_equal
from silad.passes.expansions.table import Expansions, Replacement

BUFFERIZATION = Expansions()


@BUFFERIZATION.of(bufferization.AllocTensorOp)
def new_tensor(op: bufferization.AllocTensorOp, emit: Emitter) -> Replacement:
    if op.copy is not None:
        return [op.copy]
    empty = emit.insert(tensor.EmptyOp(op.dynamic_sizes, op.tensor.type))
    if ZEROED in op.attributes:
        empty.attributes[ZEROED] = op.attributes[ZEROED]
    return empty.results


@BUFFERIZATION.of(bufferization.CloneOp, bufferization.ToTensorOp)
def copy(op: Operation, emit: Emitter) -> Replacement:
    return [converted(emit, op.operands[0], op.results[0].type)]


@BUFFERIZATION.of(bufferization.MaterializeInDestinationOp)
def materialize(op: bufferization.MaterializeInDestinationOp, emit: Emitter) -> Replacement:
    if is_tensor(op.dest):
        return [op.source]
    for sizes in zip(extents(emit, op.source), extents(emit, op.dest)):
        require_equal(emit, *sizes, "the shapes of the operands do not agree")
    copy_into(emit, op.source, op.dest)
    return ()
