"""Loops over arrays: a `linalg.generic` whose inputs are what its body reads, or `scf.for`."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, i8
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, constant_value
from silad.mlir_dialects.facts.indexing_maps import plain_loops
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.generic import generic_of
from silad.passes.expansions.indexing import (
    as_values,
    evaluate,
    is_tensor,
    loop_nest,
    read,
    up_to,
)
from silad.passes.expansions.tensor import extract_slice
from silad.passes.stablehlo.arrays import (
    ZERO,
    Index,
    Point,
    constant_index,
    offset_of,
    squeezed,
    stored_type,
)
from silad.passes.stablehlo.numbers import element_at


class ScalarPoint(Point):
    """In straight code, or in `scf.for` loops with these counters."""

    def __init__(
        self, emit: Emitter, outside: Emitter | None = None, counters: Sequence[SSAValue] = ()
    ):
        super().__init__(emit, outside or emit)
        self._counters = counters

    def read(self, source: SSAValue, index: Sequence[AffineExpr]) -> SSAValue:
        if not is_tensor(source):
            return source
        made, known = source.owner, constant_index(index)
        if isinstance(made, arith.ConstantOp) and known is not None:
            assert isa(made.value, DenseIntOrFPElementsAttr)
            return element_at(self.emit, made.value, offset_of(known, made.value.get_shape()))
        return read(self.emit, source, [self.position(expr) for expr in index])

    def position(self, expr: AffineExpr) -> SSAValue:
        return evaluate(self.emit, expr, self._counters, len(self._counters)).value


class _GenericPoint(Point):
    def __init__(self, outside: Emitter, counts: Sequence[int]):
        super().__init__(outside.at_end(Block()), outside)
        self._counts, self._loops = counts, len(counts)
        self.inputs: dict[IndexedOperand, SSAValue] = {}

    def _trimmed(self, source: SSAValue, index: Sequence[AffineExpr]) -> SSAValue:
        """An axis that a loop indexes by itself must be no longer than the loop."""
        whole = shape_of(source.type)
        sizes = tuple(
            self._counts[expr.position] if isinstance(expr, AffineDimExpr) else size
            for expr, size in zip(index, whole)
        )
        if sizes == whole:
            return source
        window = [0] * len(sizes), sizes, [1] * len(sizes)
        return extract_slice(
            self.outside, source, window, TensorType(element_of(source.type), sizes)
        )

    def read(self, source: SSAValue, index: Sequence[AffineExpr]) -> SSAValue:
        if constant_value(source) is not None:
            return source
        access = IndexedOperand(
            self._trimmed(source, index), AffineMap(self._loops, 0, tuple(index))
        )
        if access not in self.inputs:
            element = element_of(source.type)
            self.inputs[access] = self.emit.block.insert_arg(element, len(self.inputs))
        return self.inputs[access]

    def position(self, expr: AffineExpr) -> SSAValue:
        counters = [self.emit.value(linalg.IndexOp(loop)) for loop in range(self._loops)]
        value = evaluate(self.emit, expr, counters, self._loops).value
        for counter in counters:
            if counter is not value and not counter.uses:
                assert isinstance(counter.owner, linalg.IndexOp)
                self.emit.block.erase_op(counter.owner)
        return value


def counters(sizes: Sequence[int]) -> Index:
    """There is a loop for each size but one."""
    loops = count()
    return tuple(ZERO if size == 1 else AffineDimExpr(next(loops)) for size in sizes)


def empty(emit: Emitter, element: Attribute, shape: Sequence[int]) -> SSAValue:
    return emit.value(tensor.EmptyOp((), stored_type(element, shape)))


class Output(NamedTuple):
    tensor: SSAValue
    axes: Sequence[int]
    """The sizes, by their positions, that it has axes for."""


def structured(
    emit: Emitter,
    sizes: Sequence[int],
    outputs: Sequence[Output],
    body: Callable[[Point, Index, Sequence[SSAValue]], Sequence[SSAValue]],
) -> Sequence[SSAValue]:
    """A `linalg.generic`. `body` takes the elements of the outputs so far to their next ones."""
    index, counts = counters(sizes), squeezed(sizes, sizes)
    point = _GenericPoint(emit, counts)
    block = point.emit.block
    written = [
        IndexedOperand(
            array, AffineMap(len(counts), 0, tuple(index[a] for a in axes if sizes[a] != 1))
        )
        for array, axes in outputs
    ]
    running = [block.insert_arg(element_of(array.type), len(block.args)) for array, _ in outputs]
    point.emit.insert(linalg.YieldOp(*body(point, index, running)))
    # A loop takes its length from an operand. One that has none gets a tensor that is only a shape.
    bounded = {loop for _, map in (*point.inputs, *written) for loop in plain_loops(map)}
    for loop, size in enumerate(counts):
        if loop not in bounded:
            point.read(empty(emit, i8, [size]), [AffineDimExpr(loop)])
    return generic_of(emit, list(point.inputs), written, block)


def sequential(
    emit: Emitter,
    sizes: Sequence[int],
    carried: Sequence[SSAValue],
    body: Callable[[Point, Index, Sequence[SSAValue]], Sequence[SSAValue]],
) -> Sequence[SSAValue]:
    """A nest of `scf.for`. `body` takes the carried values to their next ones."""

    def step(inner: Emitter, at: Sequence[SSAValue], values: Sequence[SSAValue]):
        return body(ScalarPoint(inner, emit, at), counters(sizes), values)

    return loop_nest(emit, up_to(emit, as_values(emit, squeezed(sizes, sizes))), step, carried)
