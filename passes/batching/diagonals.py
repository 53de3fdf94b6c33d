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
from xdsl.ir.affine import AffineDimExpr, AffineMap

from ad_dialect.emit import Emitter, constant_value
from ad_dialect.tangents import AddOp, SlopeOp, ZeroOp
from silad.mlir_dialects.facts.indexing_maps import once_each
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.reductions import is_running_sum
from silad.passes.analysis.scopes import captured
from silad.passes.batching.bands import Tie
from silad.passes.batching.directions import Directions
from silad.passes.batching.generics import renumbered
from silad.passes.batching.lanes import Lanes
from silad.passes.batching.stacking import Size, part, static
from silad.passes.expansions.generic import generic
from silad.passes.expansions.indexing import as_values, extent, require_equal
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
        self._seed, self._first = block.args[-1], first
        self._zeros = _Zeros(block, self._seed)
        self._sizes = directions.sizes
        long = [axis for axis, period in enumerate(directions.periods) if period != 1]
        self._axis = long[0] if len(long) == 1 and long[0] not in directions.shared else None
        """That of the argument whose index is the number of the direction, if one is."""

    def _summed_loop(self, access: IndexedOperand, lanes: Lanes) -> int | None:
        """The loop whose counter must be the lane's number for an operand not to be zero."""
        assert self._axis is not None
        tie = lanes.variation.ties[access.array].get(self._axis)
        if tie is None or tie != Tie(tie.axis) or access.array not in self._zeros.known:
            return None
        size = shape_of(access.array.type)[tie.axis]
        is_as_long = size == static(self._sizes[self._axis]) != DYNAMIC_INDEX
        index = access.map.results[tie.axis]
        if isinstance(index, AffineDimExpr) and (is_as_long or access.array is self._seed):
            return index.position
        return None

    def _loop_to_drop(self, op: linalg.GenericOp, lanes: Lanes) -> int | None:
        inputs, outputs = accesses(op)
        body = op.body.block
        if self._axis is None or len(op.results) != 1 or lanes.variation.any_of(captured(op)):
            return None
        loops = {self._summed_loop(x, lanes) for x in inputs if lanes.varies(x.array)}
        if len(loops) != 1 or (loop := loops.pop()) is None or loop in outputs[0].map.used_dims():
            return None
        indices = (index for access in inputs for index in access.map.results)
        if any(loop in i.used_dims() and not isinstance(i, AffineDimExpr) for i in indices):
            return None
        if any(inner.regions or isinstance(inner, linalg.IndexOp) for inner in body.ops):
            return None
        is_sum = is_running_sum(body, body.args[-1], 0) and self._zeros.adds_only_zeros(op)
        return loop if is_sum else None

    def __call__(
        self, op: linalg.GenericOp, emit: Emitter, lanes: Lanes
    ) -> Sequence[SSAValue] | None:
        if (summed := self._loop_to_drop(op, lanes)) is None:
            return None
        assert self._axis is not None
        loops, total = op.get_num_loops(), self._sizes[self._axis]
        order = lanes.beside([loop for loop in range(loops) if loop != summed], summed)
        dims = [AffineDimExpr(order.index(loop)) for loop in range(loops)]

        def indexed(array: SSAValue, map: AffineMap, varies: bool) -> IndexedOperand:
            own = renumbered(map, dims)
            for axis, index in enumerate(own, int(varies and not lanes.stack.is_last)):
                if index == dims[summed] and lanes.count != total:
                    message = "the shapes of the operands do not agree"
                    require_equal(
                        emit, extent(emit, array, axis), *as_values(emit, [total]), message
                    )
                    array = part(emit, array, axis, self._first, lanes.count)
            indices = lanes.beside(own, dims[summed]) if varies else own
            return IndexedOperand(array, AffineMap(loops, 0, tuple(indices)))

        def input(access: IndexedOperand) -> IndexedOperand:
            if access.array is self._seed and len(self._sizes) == 1:
                one = emit.constant(1, op.body.block.args[op.operands.index(self._seed)].type)
                return IndexedOperand(one, AffineMap(loops, 0, ()))
            return indexed(lanes[access.array], access.map, lanes.varies(access.array))

        inputs, ((start, map),) = accesses(op)
        copies = {value: lanes[value] for value in captured(op)}
        return generic(
            emit,
            [input(access) for access in inputs],
            [indexed(lanes.in_each(emit, start), map, True)],
            lambda emit, elements: inline(emit, op.body.block, elements, copies),
        )
