"""Reads elementwise ops and `linalg.generic` as formulas for their elements."""

from collections.abc import Callable, Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import ShapedType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue

from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.expansions.indexing import is_tensor
from silad.passes.tensors.formulas import Element, Formula, Running
from silad.passes.tensors.graph import Computed, Graph, Nest
from silad.passes.tensors.kinds import is_elementary_function, is_pure, sums_products
from silad.passes.tensors.operands import Operands
from silad.passes.tensors.spaces import Space, memory_order, reduction_order, space_of
from silad.passes.tensors.subscripts import (
    Index,
    counter_of,
    loops_of,
    permutation,
    renumbering,
)


class ComputationReader:
    """`elementwise` and `generic` tell whether the graph stands for the op."""

    def __init__(
        self,
        graph: Graph,
        operands: Operands,
        final: bool,
        is_only_read: Callable[[SSAValue], bool],
    ):
        self.graph, self.formulas, self.final = graph, graph.formulas, final
        self.operands, self._is_only_read = operands, is_only_read

    def elementwise(self, op: Operation) -> bool:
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
        formula = self._applied(op, elements, space)
        self.operands.define_pointwise(op.results[0], space.extents, formula)
        return True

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

    def generic(self, op: linalg.GenericOp) -> bool:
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
                self.operands.define_pointwise(op.results[number], extents, formula)
            else:
                moved = tuple(each.at(point) for each in index)
                reduction = output(
                    number, Nest(extents, op.location, is_contraction), moved, formula
                )
                self.operands.define(op.results[number], self.graph.only_output(reduction))

    def _as_first_output(self, leaf: Formula) -> Formula:
        return self.formulas.running(0) if isinstance(leaf, Running) else leaf
