"""
Which elements of a linear function's argument each element of a tensor may depend on.

An axis of the argument is *tied* to one of the tensor if only elements at about the same index
along the two are related. Elementwise ops, slices, stencils and the axes that a reduction or a
product leaves alone all keep ties.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineExpr

from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.expansions.generic import bound_sources
from silad.passes.expansions.loops import slopes_of
from silad.passes.expansions.sizes import as_size
from silad.passes.expansions.tensor import window

_WIDEST = 32
"""A tie that grows beyond this, as in a loop, is given up."""


class Tie(NamedTuple):
    """The argument's index, less the tensor's along `axis`, is from `low` to `high`."""

    axis: int
    low: int = 0
    high: int = 0

    @property
    def width(self) -> int:
        return self.high - self.low + 1


Ties = Mapping[int, Tie]
"""By the axis of the argument. One that is not here may matter at any index."""


def joined(first: Ties, second: Ties) -> Ties:
    """What holds of a tensor that is made from both."""
    hulls = {
        key: Tie(one.axis, min(one.low, other.low), max(one.high, other.high))
        for key, one in first.items()
        if (other := second.get(key)) is not None and one.axis == other.axis
    }
    return {key: tie for key, tie in hulls.items() if tie.width <= _WIDEST}


def static_trip_counts(op: linalg.GenericOp) -> list[int]:
    inputs, outputs = accesses(op)
    sources = bound_sources([*inputs, *outputs])
    found = (sources[loop] for loop in range(op.get_num_loops()))
    return [shape_of(array.type)[axis] for array, axis in found]


def _difference(first: AffineExpr, second: AffineExpr, trips: Sequence[int]) -> range | None:
    """The values that one index less the other takes, if the two move together."""
    ones, others = slopes_of(first, len(trips)), slopes_of(second, len(trips))
    if ones is None or others is None or not first.used_dims() & second.used_dims():
        return None
    origin = [0] * len(trips)
    low = high = first.eval(origin, ()) - second.eval(origin, ())
    for one, other, count in zip(ones, others, trips):
        if one != other:
            if count == DYNAMIC_INDEX:
                return None
            reach = (one - other) * max(count - 1, 0)
            low, high = low + min(reach, 0), high + max(reach, 0)
    return range(low, high + 1)


def through_generic(
    op: linalg.GenericOp, ties: Ties, source: IndexedOperand, target: IndexedOperand
) -> Ties:
    """Those that an output gets from one operand."""
    found: dict[int, Tie] = {}
    trips = static_trip_counts(op) if ties else ()
    for key, tie in ties.items():
        options = [
            Tie(axis, tie.low + gap[0], tie.high + gap[-1])
            for axis, index in enumerate(target.map.results)
            if (gap := _difference(source.map.results[tie.axis], index, trips))
        ]
        if options and (best := min(options, key=lambda tie: tie.width)).width <= _WIDEST:
            found[key] = best
    return found


def _slice_axes(
    op: tensor.ExtractSliceOp | tensor.InsertSliceOp, part: SSAValue
) -> list[tuple[int, int, int]]:
    """The whole's axis, the part's and the offset, wherever that is known and the stride one."""
    offsets, sizes, strides = window(op)
    shape, found, own = shape_of(part.type), list[tuple[int, int, int]](), 0
    for axis, numbers in enumerate(zip(offsets, sizes, strides)):
        # The part may lack axes of extent one.
        is_kept = own < len(shape) and (sizes[axis] != 1 or shape[own] == 1)
        offset, _, stride = (n if isinstance(n, int) else as_size(n) for n in numbers)
        if is_kept and isinstance(offset, int) and stride == 1:
            found.append((axis, own, offset))
        own += is_kept
    return found


def _reshaped_axes(fine: Sequence[int], groups: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """The axes that only gain or lose neighbours of extent one: among many, and among few."""
    long = ([axis for axis in group if fine[axis] != 1] for group in groups)
    return [(axes[0], coarse) for coarse, axes in enumerate(long) if len(axes) == 1]


def groups_of(op: tensor.CollapseShapeOp | tensor.ExpandShapeOp) -> list[list[int]]:
    return [[axis.value.data for axis in group] for group in op.reassociation]


def through_movement(op: Operation, ties: Ties, source: SSAValue) -> Ties:
    """Those that the result of an op other than a generic gets from one operand."""
    moves: dict[int, tuple[int, int]] = {}
    match op:
        case tensor.CastOp():
            return ties
        case tensor.InsertSliceOp() if source is op.dest:
            return ties if source is not op.source else {}
        case tensor.InsertSliceOp() if source is op.source:
            moves = {own: (axis, -offset) for axis, own, offset in _slice_axes(op, source)}
        case tensor.ExtractSliceOp() if source is op.source:
            moves = {axis: (own, offset) for axis, own, offset in _slice_axes(op, op.result)}
        case tensor.CollapseShapeOp():
            pairs = _reshaped_axes(shape_of(source.type), groups_of(op))
            moves = {fine: (coarse, 0) for fine, coarse in pairs}
        case tensor.ExpandShapeOp() if source is op.src:
            pairs = _reshaped_axes(shape_of(op.result.type), groups_of(op))
            moves = {coarse: (fine, 0) for fine, coarse in pairs}
        case _:
            pass
    return {
        key: Tie(move[0], tie.low + move[1], tie.high + move[1])
        for key, tie in ties.items()
        if (move := moves.get(tie.axis)) is not None
    }
