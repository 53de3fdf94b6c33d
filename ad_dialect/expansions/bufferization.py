"""The ops between tensors and buffers, as copies."""

from xdsl.dialects import bufferization, tensor
from xdsl.ir import Operation

from ad_dialect.expansions.indexing import converted, copy_into, is_tensor
from ad_dialect.expansions.table import Expansions, Replacement
from ad_dialect.support.emit import Emitter

BUFFERIZATION = Expansions()


@BUFFERIZATION.of(bufferization.AllocTensorOp)
def new_tensor(op: bufferization.AllocTensorOp, emit: Emitter) -> Replacement:
    return [op.copy or emit(tensor.EmptyOp(op.dynamic_sizes, op.tensor.type))]


@BUFFERIZATION.of(bufferization.CloneOp, bufferization.ToTensorOp)
def copy(op: Operation, emit: Emitter) -> Replacement:
    return [converted(emit, op.operands[0], op.results[0].type)]


@BUFFERIZATION.of(bufferization.MaterializeInDestinationOp)
def materialize(op: bufferization.MaterializeInDestinationOp, emit: Emitter) -> Replacement:
    if is_tensor(op.dest):
        return [op.source]
    copy_into(emit, op.source, op.dest)
    return ()
