"""The checks of tensors."""

from xdsl.dialects import bufferization, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
)
from xdsl.ir import Operation

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX
from silad.passes.expansions.indexing import read, shape_of
from silad.passes.memory.bounds.checker import (
    WRONG_SHAPE,
    Check,
    Checker,
    check_expansion,
    check_window,
    exactly,
)


def _check_tensor(op: tensor.ExtractOp | tensor.InsertOp) -> None:
    Checker(op, op.tensor if isinstance(op, tensor.ExtractOp) else op.dest).access(op.indices)


def _check_reshape(op: tensor.ReshapeOp) -> None:
    checker = Checker(op, op.shape)
    emit, rank = checker.emit, len(shape_of(op.result.type))
    checker.check(emit(checker.extent(0)).eq(rank), WRONG_SHAPE)
    sizes = (read(emit, op.shape, [emit.index(axis)]) for axis in range(rank))
    checker.count([emit(emit.index_cast(size, INDEX)) for size in sizes])


def _check_pad(op: tensor.PadOp) -> None:
    checker = Checker(op, op.source)
    if DYNAMIC_INDEX not in checker.shape and not (op.low or op.high):
        return
    amounts = zip(checker.listed(op.static_low, op.low), checker.listed(op.static_high, op.high))
    for axis, (low, high) in enumerate(amounts):
        padding = exactly(rt.Checked.SADD, low, high)
        size = exactly(rt.Checked.SADD, padding, checker.emit(checker.extent(axis)))
        checker.result_extent(op.result, axis, size)


def _check_joined(op: tensor.ConcatOp | bufferization.CloneOp | bufferization.ToTensorOp) -> None:
    """A result that is made to the measure of its type must have room for the operands."""
    first, *others = (Checker(op, part) for part in op.operands)
    for axis, claimed in enumerate(shape_of(op.results[0].type)[: len(first.shape)]):
        is_joined = isinstance(op, tensor.ConcatOp) and axis == op.dim.value.data
        parts = [first, *others] if is_joined else [first]
        if claimed != DYNAMIC_INDEX and any(part.shape[axis] == DYNAMIC_INDEX for part in parts):
            total = first.emit(first.extent(axis))
            for part in parts[1:]:
                total += part.extent(axis)
            first.result_extent(op.results[0], axis, total)


CHECKS: dict[type[Operation], Check] = {
    **dict.fromkeys((bufferization.CloneOp, bufferization.ToTensorOp), _check_joined),
    **dict.fromkeys((tensor.ExtractOp, tensor.InsertOp), _check_tensor),
    tensor.ConcatOp: _check_joined,
    tensor.ExpandShapeOp: check_expansion,
    tensor.ExtractSliceOp: lambda op: check_window(op, op.source),
    tensor.InsertSliceOp: lambda op: check_window(op, op.dest),
    tensor.PadOp: _check_pad,
    tensor.ReshapeOp: _check_reshape,
}
