"""Reads the ops of a block into a graph of tensors. An op that has no formula is left as it is."""

from collections.abc import Sequence
from functools import cache

from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.emit import Emitter, constant_value
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.editing import replace
from silad.passes.expansions.indexing import as_values, is_tensor
from silad.passes.tensors.bodies import BodyWriter
from silad.passes.tensors.computations import ComputationReader
from silad.passes.tensors.graph import Computed, Graph, is_uniform
from silad.passes.tensors.kinds import (
    is_arithmetic,
    is_only_read,
)
from silad.passes.tensors.operands import Operands
from silad.passes.tensors.raising import raise_loop
from silad.passes.tensors.subscripts import (
    Subscript,
)
from silad.passes.tensors.windows import before_other_inserts


def _without_ones(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


class _Reader:
    def __init__(self, graph: Graph, final: bool):
        self.graph, self.formulas, self.final = graph, graph.formulas, final
        self.operands = Operands(graph)
        self._is_only_read = cache(is_only_read)
        self.computations = ComputationReader(graph, self.operands, final, self._is_only_read)

    def read(self, op: Operation) -> bool:
        """Whether the graph stands for the op."""
        self.operands.emit = Emitter.before(op)
        if isinstance(op, tensor.DimOp | tensor.ExtractOp):
            return self._number(op)
        if not op.results or not all(map(is_tensor, op.results)):
            return False
        if any(0 in shape_of(value.type) for value in (*op.operands, *op.results)):
            return False
        result = op.results[0]
        if isinstance(op, scf.ForOp):
            return self.final and raise_loop(self.graph, self.operands, op)
        if isinstance(op, arith.ConstantOp):
            return False
        if self.operands.uniform_element(result) is not None:
            self.operands.define(result, self.operands.tensor(result))
            return True
        match op:
            case linalg.GenericOp():
                return self.computations.generic(op)
            case tensor.ExtractSliceOp():
                return self._slice(op)
            case tensor.CollapseShapeOp() | tensor.ExpandShapeOp():
                return self._reshape(op.operands[0], result)
            case tensor.FromElementsOp() | tensor.InsertOp():
                return self._single(op.operands[0], result)
            case _:
                return is_arithmetic(op) and self.computations.elementwise(op)

    def _number(self, op: tensor.DimOp | tensor.ExtractOp) -> bool:
        """Takes an extent or an element from where it is known, so that it needs no tensor."""
        source, emit = op.operands[0], self.operands.emit
        if isinstance(op, tensor.DimOp):
            axis, extents = constant_value(op.index), self.operands.extents(source)
            if not isinstance(axis, int) or axis not in range(len(extents)):
                return False
            replace(op, as_values(emit, [extents[axis]]))
            return True
        known = self.graph.replaced.get(source)
        if not is_uniform(known):
            return False
        replace(op, BodyWriter(emit).values([known.formula]))
        return True

    def _single(self, number: SSAValue, result: SSAValue) -> bool:
        if _without_ones(shape_of(result.type)):
            return False
        self.operands.define_pointwise(result, (), self.formulas.outer(number))
        return True

    def _reshape(self, source: SSAValue, result: SSAValue) -> bool:
        old, new = (_without_ones(shape_of(value.type)) for value in (source, result))
        known = self.operands.tensor(source)
        if old == new and new.count(DYNAMIC_INDEX) <= 1:
            self.operands.define(result, known)
            return True
        if DYNAMIC_INDEX in old + new or not is_uniform(known):
            return False
        self.operands.define_pointwise(result, new, known.formula)
        return True

    def _slice(self, op: tensor.ExtractSliceOp) -> bool:
        whole = shape_of(op.source.type)
        if len(op.operands) > 1 or DYNAMIC_INDEX in whole:
            return False
        source = self.operands.tensor(before_other_inserts(op))
        if not is_uniform(source):
            # To read the whole later would hinder an update in place.
            if not self._is_only_read(op.source):
                return False
            source = self.operands.tensor(op.source)
        lists = (
            each.get_values() for each in (op.static_offsets, op.static_sizes, op.static_strides)
        )
        shape: list[int] = []
        index: list[Subscript] = []
        for offset, size, stride in zip(*lists):
            terms = ((len(shape), stride),) if size != 1 and stride else ()
            index.append(Subscript(offset, terms))
            shape += _without_ones([size])
        if not all(each.plainly_fits(size, shape) for each, size in zip(index, whole)):
            return False
        kept = tuple(each for each, size in zip(index, whole) if size != 1)
        if not kept:
            self.operands.define_pointwise(op.result, shape, self.operands.element(op.source, kept))
            return True
        self.operands.define_pointwise(
            op.result, shape, self.graph.read(source, kept, through_slices=True)
        )
        made = self.graph.replaced[op.result]
        if not self.final and isinstance(made, Computed) and made.is_view:
            # An op that read the whole would put the whole on a tape, and add to all its adjoint.
            made.nest.is_kept = True
        return True


def read_block(block: Block, final: bool) -> tuple[Graph, list[Operation]]:
    """
    The graph, and the ops that it stands for, which are still in the block. `final` promises that
    no derivative will be taken of the block.
    """
    graph = Graph()
    reader, read = _Reader(graph, final), list[Operation]()
    for op in list(block.ops):
        previous, following, first_new = op.prev_op, op.next_op, len(graph.sequence)
        is_read = reader.read(op)
        emitted: list[Operation] = []
        each = block.first_op if previous is None else previous.next_op
        while each is not None and each is not op and each is not following:
            emitted.append(each)
            each = each.next_op
        graph.sequence[first_new:first_new] = emitted
        if not is_read:
            graph.sequence.append(op)
        elif op.parent is not None:
            read.append(op)
    return graph, read
