"""
A sum over an axis along which each lane has one element that is not zero is that element.

So the product of a matrix with the directions, or with a multiple of each, is a scaled copy. The
terms that are left out have a zero tangent, which adds nothing whatever its slope.
"""

from collections.abc import Sequence

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from ad_dialect.emit import Emitter, constant_value
from ad_dialect.tangents import AddOp, SlopeOp, ZeroOp
from silad.mlir_dialects.facts.indexing_maps import once_each
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.reductions import is_running_sum
from silad.passes.analysis.scopes import captured
from silad.passes.batching.bands import Tie
from silad.passes.batching.directions import Directions
from silad.passes.batching.generics import renumbered
from silad.passes.batching.lanes import Lanes
from silad.passes.batching.stacking import new_tensor, part, sizes_if_any
from silad.passes.expansions.generic import generic, pointwise
from silad.passes.expansions.indexing import as_values, read, require_equal
from silad.passes.expansions.sizes import Size, static
from silad.passes.expansions.table import inline

_MOVEMENTS = (tensor.CastOp, tensor.CollapseShapeOp, tensor.ExpandShapeOp, tensor.ExtractSliceOp)
_SAME_ZERO = (SlopeOp, arith.NegfOp, arith.DivfOp, arith.ExtFOp, arith.TruncFOp, *_MOVEMENTS)


class _Zeros:
    """The values of a block that are zero wherever the elements they depend on are."""

    def __init__(self, block: Block, seed: SSAValue):
        self.known = {seed}
        self._block(block)

    def _block(self, block: Block) -> None:
        for op in block.ops:
            if isinstance(op, linalg.GenericOp):
                self._generic(op)
            elif self._keeps_zero(op):
                self.known.update(op.results)

    def _keeps_zero(self, op: Operation) -> bool:
        is_zero = [operand in self.known for operand in op.operands]
        if isinstance(op, arith.ConstantOp):
            if isinstance(elements := op.value, DenseIntOrFPElementsAttr):
                return not any(elements.data.data)
            return constant_value(op.result) == 0
        if isinstance(op, AddOp | arith.AddfOp | arith.SubfOp | tensor.InsertSliceOp):
            return all(is_zero[:2])
        if isinstance(op, arith.SelectOp):
            return all(is_zero[1:])
        if isinstance(op, arith.MulfOp):
            return any(is_zero)
        return isinstance(op, ZeroOp) or (isinstance(op, _SAME_ZERO) and is_zero[0])

    def _generic(self, op: linalg.GenericOp) -> None:
        body = op.body.block
        self.known.update(x for x, array in zip(body.args, op.operands) if array in self.known)
        self._block(body)
        _, outputs = accesses(op)
        if len(op.results) == 1 and terminator(body).operands[0] in self.known:
            if once_each(outputs[0].map) or outputs[0].array in self.known:
                self.known.add(op.results[0])

    def adds_only_zeros(self, op: linalg.GenericOp) -> bool:
        """Whether the terms of a sum are known, whatever it starts from."""
        saved, body = self.known, op.body.block
        self.known = {*saved, body.args[-1]}
        self._block(body)
        self.known, found = saved, self.known
        return terminator(body).operands[0] in found


class Diagonals:
    """A shortcut for the lanes that are the directions from `first` on."""

    def __init__(self, block: Block, directions: Directions, first: Size):
        self._seed, self._directions, self._first = block.args[-1], directions, first
        self._zeros = _Zeros(block, self._seed)

    def _loop_along(self, axis: int, access: IndexedOperand, lanes: Lanes) -> int | None:
        """The loop whose counter must be a direction's index, for an operand not to be zero."""
        tie = lanes.variation.ties[access.array].get(axis)
        if tie is None or tie != Tie(tie.axis) or access.array not in self._zeros.known:
            return None
        size = shape_of(access.array.type)[tie.axis]
        is_as_long = size == static(self._directions.sizes[axis]) != DYNAMIC_INDEX
        index = access.map.results[tie.axis]
        if isinstance(index, AffineDimExpr) and (is_as_long or access.array is self._seed):
            return index.position
        return None

    def _loop_to_drop(self, op: linalg.GenericOp, axis: int, lanes: Lanes) -> int | None:
        inputs, (output,) = accesses(op)
        loops = {self._loop_along(axis, x, lanes) for x in inputs if lanes.varies(x.array)}
        if len(loops) != 1 or (loop := loops.pop()) is None or loop in output.map.used_dims():
            return None
        for _, map in inputs:
            indices = [index for index in map.results if loop in index.used_dims()]
            if indices not in ([], [AffineDimExpr(loop)]):
                return None
        return loop

    def _is_sum(self, op: linalg.GenericOp, lanes: Lanes) -> bool:
        body = op.body.block
        if len(op.results) != 1 or lanes.variation.any_of(captured(op)):
            return False
        if any(inner.regions or isinstance(inner, linalg.IndexOp) for inner in body.ops):
            return False
        return is_running_sum(body, body.args[-1], 0) and self._zeros.adds_only_zeros(op)

    def __call__(
        self, op: linalg.GenericOp, emit: Emitter, lanes: Lanes
    ) -> Sequence[SSAValue] | None:
        if not self._is_sum(op, lanes):
            return None
        for axis in range(len(self._directions.sizes)):
            is_free = axis not in self._directions.shared
            if is_free and (summed := self._loop_to_drop(op, axis, lanes)) is not None:
                return self._without_loop(op, summed, axis, emit, lanes)
        return None

    def _without_loop(
        self, op: linalg.GenericOp, summed: int, axis: int, emit: Emitter, lanes: Lanes
    ) -> Sequence[SSAValue]:
        """The loop over the lanes takes the place of the `summed` one."""
        loops = op.get_num_loops()
        order = lanes.beside([loop for loop in range(loops) if loop != summed], summed)
        dims = [AffineDimExpr(order.index(loop)) for loop in range(loops)]
        lane = dims[summed]

        def indexed(array: SSAValue, indices: Sequence[AffineExpr]) -> IndexedOperand:
            return IndexedOperand(array, AffineMap(loops, 0, tuple(indices)))

        def input(array: SSAValue, map: AffineMap) -> IndexedOperand:
            own = renumbered(map, dims)
            if array is self._seed and len(own) == 1:
                return indexed(emit.constant(1, element_of(array.type)), ())
            if lane not in own:
                return indexed(lanes[array], own)
            return indexed(self._at_directions(array, own.index(lane), axis, emit, lanes), own)

        inputs, ((start, map),) = accesses(op)
        copies = {value: lanes[value] for value in captured(op)}
        return generic(
            emit,
            [input(*access) for access in inputs],
            [indexed(lanes.in_each(emit, start), lanes.beside(renumbered(map, dims), lane))],
            lambda emit, elements: inline(emit, op.body.block, elements, copies),
        )

    def _at_directions(
        self, array: SSAValue, along: int, axis: int, emit: Emitter, lanes: Lanes
    ) -> SSAValue:
        """The lanes replace one axis of an operand: each has the item at its index on `axis`."""
        source, directions = lanes[array], self._directions
        sizes = sizes_if_any(emit, source)
        if lanes.varies(array):
            del sizes[lanes.axis(array)]
        have, want = as_values(emit, [sizes[along], directions.sizes[axis]])
        require_equal(emit, have, want, "the shapes of the operands do not agree")
        is_only = all(period == 1 for i, period in enumerate(directions.periods) if i != axis)
        if is_only and not lanes.varies(array):
            is_whole = lanes.count == sizes[along]
            return source if is_whole else part(emit, source, along, self._first, lanes.count)
        (first,) = as_values(emit, [self._first])

        def gather(emit: Emitter, _: Sequence[SSAValue]) -> Sequence[SSAValue]:
            indices = [emit.value(linalg.IndexOp(each)) for each in range(len(sizes))]
            lane = indices[along]
            direction = emit(lane) + first
            index = direction if is_only else directions.index_along(emit, axis, direction)
            indices[along] = index.value
            if array is self._seed:
                return [directions.element_at(emit, indices, direction)]
            if lanes.varies(array):
                indices = lanes.beside(indices, lane)
            return [read(emit, source, indices)]

        sizes[along] = lanes.count
        return pointwise(emit, [], [new_tensor(emit, element_of(source.type), sizes)], gather)[0]
