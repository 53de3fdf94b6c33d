"""`dot_general` and `convolution`, each as one `linalg.generic` that sums products."""

from collections.abc import Callable, Sequence
from math import prod

from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineExpr

from ad_dialect.emit import Expr
from silad.mlir_dialects.stablehlo.contractions import ContractionOp, ConvolutionOp, DotGeneralOp
from silad.mlir_dialects.stablehlo.types import Kind, Shape, element, kind_of, other_axes, shape
from silad.mlir_dialects.stablehlo.windows import STILL
from silad.passes.expansions.complex_numbers import Complex, from_real
from silad.passes.stablehlo.arrays import (
    Array,
    Index,
    Point,
    reversed_along,
    scalar,
    signless,
    stored,
    transposed,
)
from silad.passes.stablehlo.loops import Output, structured
from silad.passes.stablehlo.numbers import accumulator, converted
from silad.passes.stablehlo.reductions import under_window
from silad.passes.stablehlo.storage import converted_array, reshaped, tensor_of
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk

_Factors = Callable[[Point, Index, Index], tuple[SSAValue, SSAValue]]
"""Takes an index of the result and one of the terms of its sum."""


def _plus_product(total: Expr, x: Expr, y: Expr) -> SSAValue:
    if kind_of(total.type) == Kind.COMPLEX:
        sum, z, w = (Complex(each.emit, each.value) for each in (total, x, y))
        return (sum + z * w).value
    return (total | x & y if kind_of(total.type) == Kind.BOOLEAN else total + x * y).value


def _contracted(
    op: ContractionOp, walk: Walk, result: Shape, terms: Shape, factors: _Factors
) -> Array:
    emit, type = walk.emit, accumulator(element(op.result), prod(terms))
    sums = scalar(from_real(emit, 0, signless(type)), result)

    def body(point: Point, index: Index, running: Sequence[SSAValue]) -> Sequence[SSAValue]:
        pair = zip(factors(point, index[: len(result)], index[len(result) :]), op.operands)
        x, y = (converted(point.emit(factor), element(side), type) for factor, side in pair)
        return [_plus_product(point.emit(running[0]), x, y)]

    if prod(terms):
        output = Output(tensor_of(emit, sums), range(len(result)))
        sums = stored(emit, structured(emit, result + terms, [output], body)[0], result)
    return converted_array(sums, type, element(op.result))


@lowers(DotGeneralOp)
def dot_general(op: DotGeneralOp, walk: Walk) -> list[Array]:
    sides: list[Array] = []
    for side, batch, summed in zip(op.operands, op.batch_axes, op.summed_axes):
        free = other_axes(len(shape(side)), batch + summed)
        sides.append(transposed(walk.computed(side), batch + free + summed))
    lhs, rhs = sides
    batches, left = len(op.batch_axes[0]), len(lhs.shape) - len(op.summed_axes[0])

    def factors(point: Point, at: Index, term: Index) -> tuple[SSAValue, SSAValue]:
        return point(lhs, at[:left] + term), point(rhs, at[:batches] + at[left:] + term)

    return [_contracted(op, walk, shape(op.result), lhs.shape[left:], factors)]


@lowers(ConvolutionOp)
def convolution(op: ConvolutionOp, walk: Walk) -> list[Array]:
    """Groups have a loop of their own, for which the result's features are split in two axes."""
    emit, numbers, window = walk.emit, op.dimension_numbers, op.window
    input_axes, kernel_axes = numbers.input.get_values(), numbers.kernel.get_values()
    batch_axis, feature_axis, *spatial_axes = numbers.output.get_values()

    along = dict(zip(input_axes[2:], window))
    source = walk.computed(op.lhs)
    whole_window = [along.get(axis, STILL) for axis in range(len(input_axes))]
    source = under_window(emit, source, from_real(emit, 0, source.element), whole_window)
    source, kernel = transposed(source, input_axes), transposed(walk.computed(op.rhs), kernel_axes)
    reversals = () if op.window_reversal is None else op.window_reversal.get_values()
    kernel = reversed_along(kernel, [axis for axis, flag in enumerate(reversals, 2) if flag])

    sizes, batch_groups = shape(op.result), op.batch_group_count.value.data
    groups = op.feature_group_count.value.data * batch_groups
    per_group = sizes[feature_axis] // groups
    split = (*sizes[:feature_axis], groups, per_group, *sizes[feature_axis + 1 :])

    def factors(point: Point, index: Index, term: Index) -> tuple[SSAValue, SSAValue]:
        at: list[AffineExpr] = list(index)
        group = at.pop(feature_axis)
        *offsets, feature = term
        batch, channel = at[batch_axis], feature
        if batch_groups > 1:
            batch = group * sizes[batch_axis] + batch
        else:
            channel = group * kernel.shape[1] + channel
        places = zip(window, spatial_axes, offsets)
        cell = (at[axis] * each.stride + offset * each.dilation for each, axis, offset in places)
        weight = group * per_group + at[feature_axis], feature, *offsets
        return point(source, (batch, channel, *cell)), point(kernel, weight)

    sums = _contracted(op, walk, split, (*kernel.shape[2:], kernel.shape[1]), factors)
    return [reshaped(emit, sums, sizes)]
