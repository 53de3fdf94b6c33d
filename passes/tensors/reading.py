"""Reads the ops of a block into a graph of tensors. An op that has no formula is left as it is."""

from collections.abc import Sequence
from functools import cache

from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, ShapedType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.emit import Emitter, constant_value
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.editing import replace
from silad.passes.expansions.indexing import as_values, is_tensor
from silad.passes.tensors.bodies import BodyWriter
from silad.passes.tensors.formulas import Element, Formula, Running
from silad.passes.tensors.graph import Computed, Graph, Nest, is_uniform
from silad.passes.tensors.kinds import (
    is_arithmetic,
    is_elementary_function,
    is_only_read,
    is_pure,
    sums_products,
)
from silad.passes.tensors.operands import Operands
from silad.passes.tensors.raising import raise_loop
from silad.passes.tensors.spaces import Space, memory_order, reduction_order, space_of
from silad.passes.tensors.subscripts import (
    Extent,
    Index,
    Subscript,
    counter_of,
    loops_of,
    permutation,
    renumbering,
)
from silad.passes.tensors.windows import before_other_inserts


def _without_ones(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


class _Reader:
    def __init__(self, graph: Graph, final: bool):
        self.graph, self.formulas, self.final = graph, graph.formulas, final
        self.operands = Operands(graph)
        self._is_only_read = cache(is_only_read)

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
                return self._generic(op)
            case tensor.ExtractSliceOp():
                return self._slice(op)
            case tensor.CollapseShapeOp() | tensor.ExpandShapeOp():
                return self._reshape(op.operands[0], result)
            case tensor.FromElementsOp() | tensor.InsertOp():
                return self._single(op.operands[0], result)
            case _:
                return is_arithmetic(op) and self._elementwise(op)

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

    def _define(self, result: SSAValue, shape: Sequence[Extent], formula: Formula) -> bool:
        element, at = element_of(result.type), self.operands.emit.location
        self.operands.define(result, self.graph.pointwise(shape, element, formula, at))
        return True

    def _single(self, number: SSAValue, result: SSAValue) -> bool:
        is_single = not _without_ones(shape_of(result.type))
        return is_single and self._define(result, (), self.formulas.outer(number))

    def _reshape(self, source: SSAValue, result: SSAValue) -> bool:
        old, new = (_without_ones(shape_of(value.type)) for value in (source, result))
        known = self.operands.tensor(source)
        if old == new and new.count(DYNAMIC_INDEX) <= 1:
            self.operands.define(result, known)
            return True
        if DYNAMIC_INDEX in old + new or not is_uniform(known):
            return False
        return self._define(result, new, known.formula)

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
            return self._define(op.result, shape, self.operands.element(op.source, kept))
        self._define(op.result, shape, self.graph.read(source, kept, through_slices=True))
        made = self.graph.replaced[op.result]
        if not self.final and isinstance(made, Computed) and made.is_view:
            # An op that read the whole would put the whole on a tape, and add to all its adjoint.
            made.nest.is_kept = True
        return True

    def _elementwise(self, op: Operation) -> bool:
        if len(op.results) != 1 or not op.operands or not all(map(is_tensor, op.operands)):
            return False
        loops = len(shape_of(op.results[0].type))
        if any(shape_of(type) != shape_of(op.results[0].type) for type in op.operand_types):
            return False
        everywhere = projection(loops, range(loops))
        space = space_of(
            self.operands, [IndexedOperand(value, everywhere) for value in op.operands]
        )
        if space is None:
            return False
        elements = list(map(self.operands.element, op.operands, space.indices))
        return self._define(op.results[0], space.extents, self._applied(op, elements, space))

    def _applied(self, op: Operation, operands: Sequence[Formula], space: Space) -> Formula:
        """An elementary function is a tensor of its own, so that it is computed once."""
        if self.final and isinstance(op, StopGradientOp | WithSlopeOp):
            return operands[0]
        element = element_of(op.results[0].type)
        formula = self.formulas.applied(op, element, operands)
        loops = formula.loops
        if not is_elementary_function(op) or formula.running:
            return formula
        if not loops or not space.covers(loops):
            return formula
        order = memory_order(formula, loops) or sorted(loops)
        compact = self.formulas.at(formula, renumbering(order, len(space.extents)))
        shape = [space.extents[loop] for loop in order]
        table = self.graph.pointwise(shape, element, compact, self.operands.emit.location)
        return self.formulas.element(table, tuple(map(counter_of, order)))

    def _has_formula(self, op: Operation) -> bool:
        """For an op in a body."""
        if isinstance(op, linalg.IndexOp | linalg.YieldOp):
            return True
        if isinstance(op, tensor.ExtractOp):
            return self.final and self._is_only_read(op.tensor)
        types = (*op.operand_types, *op.result_types)
        on_numbers = not any(isinstance(type, ShapedType) for type in types)
        return on_numbers and len(op.results) == 1 and is_pure(op)

    def _generic(self, op: linalg.GenericOp) -> bool:
        body, (inputs, outputs) = op.body.block, accesses(op)
        on_tensors = all(is_tensor(x) or not isinstance(x.type, ShapedType) for x in op.operands)
        if not on_tensors or not all(map(self._has_formula, body.ops)):
            return False
        if (space := space_of(self.operands, inputs, outputs)) is None:
            return False
        loops = len(space.extents)
        is_contraction = sums_products(op) and not space.covers(frozenset(range(loops)))
        values: dict[SSAValue, Formula] = {}
        for argument, array, index in zip(body.args, op.operands, space.indices):
            if not argument.uses:
                continue
            output = argument.index - len(inputs)
            if output >= 0 and permutation(index, loops) is None:
                values[argument] = self.formulas.running(output)
            elif is_contraction and index:
                values[argument] = self._factor(array, argument.index, space)
            else:
                values[argument] = self.operands.element(array, index)

        def formula_of(value: SSAValue) -> Formula:
            return values.get(value) or self.formulas.outer(value)

        for inner in body.ops:
            if isinstance(inner, linalg.IndexOp):
                values[inner.result] = self.formulas.position(space.point[inner.dim.value.data])
            elif inner.results:
                operands = list(map(formula_of, inner.operands))
                values[inner.results[0]] = self._applied(inner, operands, space)
        yielded = list(map(formula_of, terminator(body).operands))
        self._outputs(op, space, yielded, is_contraction)
        return True

    def _factor(self, array: SSAValue, number: int, space: Space) -> Formula:
        """A factor of a contraction may only cease to vary with a loop of its batch."""
        source, index = self.operands.tensor(array), space.indices[number]
        found = self.graph.read(source, index)
        shared = loops_of(index).intersection(*map(loops_of, space.indices))
        if isinstance(found, Element) and loops_of(index) - found.loops <= shared:
            return found
        return self.formulas.element(source, index)

    def _outputs(
        self, op: linalg.GenericOp, space: Space, yielded: Sequence[Formula], is_contraction: bool
    ) -> None:
        loops, indices = len(space.extents), space.indices[len(op.inputs) :]
        used = [number for number, result in enumerate(op.results) if result.uses]

        def output(number: int, nest: Nest, index: Index, formula: Formula) -> Computed:
            start = self.operands.tensor(op.outputs[number])
            is_replaced = permutation(index, loops) is not None
            return Computed(
                start.shape, start.element, nest, index, formula, None if is_replaced else start
            )

        if any(yielded[number].running - {number} for number in used):
            nest = Nest(space.extents, op.location)
            for number, result in enumerate(op.results):
                nest.outputs.append(output(number, nest, indices[number], yielded[number]))
                self.operands.define(result, nest.outputs[-1])
            self.graph.sequence.append(nest)
            return
        for number in used:
            index, formula = indices[number], yielded[number]
            if number and formula.running:
                (formula,) = self.formulas.rewritten([formula], self._as_first_output)
            order = permutation(index, loops)
            is_pointwise = order is not None
            if order is None:
                order = reduction_order(formula, index, loops)
            point, extents = renumbering(order, loops), tuple(space.extents[k] for k in order)
            formula = self.formulas.at(formula, point)
            if is_pointwise:
                self._define(op.results[number], extents, formula)
            else:
                moved = tuple(each.at(point) for each in index)
                reduction = output(
                    number, Nest(extents, op.location, is_contraction), moved, formula
                )
                self.operands.define(op.results[number], self.graph.only_output(reduction))

    def _as_first_output(self, leaf: Formula) -> Formula:
        return self.formulas.running(0) if isinstance(leaf, Running) else leaf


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
