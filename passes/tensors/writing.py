"""Writes a graph back into its block, with a `linalg.generic` for each group of nests."""

from collections.abc import Mapping, Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, i8
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import AffineMap

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.analysis.nesting import nested_ops
from silad.passes.expansions.generic import fill, generic_of
from silad.passes.expansions.indexing import as_values, loop_nest, read, up_to, write
from silad.passes.expansions.tensor import extract_slice
from silad.passes.tensors.bodies import BodyWriter
from silad.passes.tensors.formulas import Element, Formula, Outer, Running, Tensor, parts_of
from silad.passes.tensors.graph import Computed, Given, Graph, Nest, is_uniform
from silad.passes.tensors.grouping import Step
from silad.passes.tensors.reshaping import with_ones, without_ones
from silad.passes.tensors.subscripts import Extent, Index, Subscript, counter_of, identity
from silad.passes.tensors.uses import leaving


def _type(element: Attribute, shape: Sequence[Extent]) -> TensorType:
    return TensorType(element, [size if isinstance(size, int) else DYNAMIC_INDEX for size in shape])


def _map(loops: int, index: Index) -> AffineMap:
    return AffineMap(loops, 0, tuple(each.as_affine() for each in index))


def _is_window(subscript: Subscript) -> bool:
    """Whether it steps along an axis as a slice does."""
    return len(subscript.terms) <= 1 and all(slope > 0 for _, slope in subscript.terms)


class _Writer:
    def __init__(self, graph: Graph, block: Block, steps: Sequence[Step]):
        self._graph = graph
        self.emit = Emitter(block)
        self._values: dict[Tensor, SSAValue] = {}
        self._step_of = {nest: step for step in steps for nest in step.nests}
        self._shared = {
            each
            for step in steps
            for each in step.tensors
            if isinstance(each, Computed) and self._step_of.get(each.nest) is not step
        }

    def _empty(self, element: Attribute, shape: Sequence[Extent]) -> SSAValue:
        unknown = [size for size in shape if not isinstance(size, int)]
        return self.emit.value(tensor.EmptyOp(unknown, _type(element, shape)))

    def _value(self, source: Tensor) -> SSAValue:
        """A uniform tensor is filled anew for each use, which can then write to it."""
        if is_uniform(source):
            (number,) = BodyWriter(self.emit).values([source.formula])
            return fill(self.emit, number, self._empty(source.element, source.shape))
        if source not in self._values:
            assert isinstance(source, Given)
            self._values[source] = without_ones(self.emit, source.value)
        return self._values[source]

    def whole(self, value: SSAValue) -> SSAValue:
        """What stands for a value of the block as it was."""
        if (source := self._graph.replaced.get(value)) is None:
            return value
        if isinstance(source, Given) and source.value.type == value.type:
            return source.value
        return with_ones(self.emit, self._value(source), value.type)

    def op(self, op: Operation) -> None:
        self.emit.location = op.location
        wholes: dict[SSAValue, SSAValue] = {}
        for user in (op, *nested_ops(op.regions)):
            for number, value in enumerate(user.operands):
                if value in self._graph.replaced:
                    if user is op or value not in wholes:
                        wholes[value] = self.whole(value)
                    user.operands[number] = wholes[value]
            if user is op:
                wholes.clear()
        self.emit.insert(op)

    def _sliced(self, element: Element, extents: Sequence[Extent]) -> tuple[SSAValue, Index]:
        """The part of the tensor that the loops visit, and the index into that."""
        source = element.tensor
        offsets: list[int] = []
        sizes: list[Extent] = []
        strides: list[int] = []
        index: list[Subscript] = []
        for subscript, size in zip(element.index, source.shape):
            offset, stride = 0, 1
            if not _is_window(subscript):
                index.append(subscript)
            elif subscript.terms:
                offset, ((loop, stride),) = subscript
                size = extents[loop]
                index.append(counter_of(loop))
            else:
                offset, size = subscript.offset, 1
            offsets.append(offset)
            sizes.append(size)
            strides.append(stride)
        type = _type(source.element, [size for size in sizes if size != 1])
        part = extract_slice(self.emit, self._value(source), (offsets, sizes, strides), type)
        return part, tuple(index)

    def _input(self, element: Element, nest: Nest) -> tuple[SSAValue, Index]:
        """An axis that a loop indexes by itself must be no longer than the loop."""
        for subscript, size in zip(element.index, element.tensor.shape):
            if (loop := subscript.loop) is not None:
                is_part = isinstance(size, int) and size != nest.extents[loop]
            else:
                is_part = not subscript.terms or (nest.is_contraction and _is_window(subscript))
            if is_part:
                return self._sliced(element, nest.extents)
        return self._value(element.tensor), element.index

    def nests(self, nests: Sequence[Nest]) -> None:
        first, made = nests[0], [output for nest in nests for output in nest.outputs]
        self.emit.location, loops = first.location, len(first.extents)
        if len(made) == 1 and made[0].is_uniform:
            return
        if isinstance(view := made[0].formula, Element) and len(made) == 1 and made[0].is_view:
            order = [loop for each in view.index for loop, _ in each.terms]
            if order == list(range(loops)) and all(map(_is_window, view.index)):
                self._values[made[0]], _ = self._sliced(view, first.extents)
                return
        parts = parts_of(formula for output in made for formula in output.formulas)
        outer = {part.value: self.whole(part.value) for part in parts if isinstance(part, Outer)}
        if made[0].cell:
            self._scatter(made[0], parts, outer)
            return
        elements = [part for part in parts if isinstance(part, Element) and part.tensor not in made]
        inputs = [self._input(element, first) for element in elements]
        stored = [each for each in made if not each.is_pointwise or each in self._shared]
        outputs = [(self._destination(each), each.index) for each in stored]
        bounded = {each.loop for _, index in (*inputs, *outputs) for each in index}
        for loop, extent in enumerate(first.extents):
            if loop not in bounded:
                # A loop takes its length from an operand, so it gets one that is only a shape.
                inputs.append((self._empty(i8, [extent]), (counter_of(loop),)))

        block = Block(arg_types=[element_of(array.type) for array, _ in (*inputs, *outputs)])
        inner = self.emit.at_end(block)
        body = BodyWriter(inner, outer.__getitem__)
        body.known.update(zip(elements, block.args))
        so_far = dict(zip(stored, block.args[len(inputs) :]))
        yielded: dict[Tensor, SSAValue] = {}
        for nest in nests:
            inner.location = nest.location
            body.forget_running()
            for part in parts:
                if isinstance(part, Running) and part.output < len(nest.outputs):
                    if (output := nest.outputs[part.output]) in so_far:
                        body.known[part] = so_far[output]
            yielded.update(zip(nest.outputs, body.values([each.formula for each in nest.outputs])))
            for output in nest.outputs:
                body.known[self._graph.formulas.element(output, identity(loops))] = yielded[output]
        inner.insert(linalg.YieldOp(*(yielded[each] for each in stored)))
        ins, outs = (
            [IndexedOperand(array, _map(loops, index)) for array, index in operands]
            for operands in (inputs, outputs)
        )
        self._values.update(zip(stored, generic_of(self.emit, ins, outs, block)))

    def _scatter(
        self, output: Computed, parts: Sequence[Formula], outer: Mapping[SSAValue, SSAValue]
    ) -> None:
        sources = {part: self._value(part.tensor) for part in parts if isinstance(part, Element)}

        def update(emit: Emitter, counters: Sequence[SSAValue], carried: Sequence[SSAValue]):
            body = BodyWriter(emit, outer.__getitem__)
            body.counters.update(enumerate(counters))
            for element, source in sources.items():
                body.known[element] = read(emit, source, list(map(body.position, element.index)))
            cell = body.values(output.cell)
            body.known[self._graph.formulas.running(0)] = read(emit, carried[0], cell)
            return [write(emit, body.values([output.formula])[0], carried[0], cell)]

        ranges = up_to(self.emit, as_values(self.emit, output.nest.extents))
        (self._values[output],) = loop_nest(self.emit, ranges, update, [self._destination(output)])

    def _destination(self, output: Computed) -> SSAValue:
        if output.start is None:
            return self._empty(output.element, output.shape)
        return self._value(output.start)


def write_block(graph: Graph, block: Block, steps: Sequence[Step]) -> None:
    """Replaces all the ops of the block. The last step is its terminator."""
    escaping, old = leaving(graph, block), list(block.ops)
    for op in old:
        op.detach()
    writer = _Writer(graph, block, steps)
    for step in steps:
        if step is steps[-1]:
            for value in escaping:
                if value in graph.replaced:
                    value.replace_all_uses_with(writer.whole(value))
        if step.op is None:
            writer.nests(step.nests)
        else:
            writer.op(step.op)
    for op in old:
        if op.parent is None:
            op.drop_all_references()
