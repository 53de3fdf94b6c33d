"""The `tensor` ops that are made of fills, inserts and slices."""

from collections.abc import Iterable, Sequence
from itertools import product

from xdsl.dialects import cf, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, SSAValue

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.expansions.generic import fill, pointwise
from silad.passes.expansions.indexing import (
    allocate,
    as_values,
    extent,
    extents,
    loop_nest,
    mixed,
    read,
    require_equal,
    shape_of,
    up_to,
    write,
)
from silad.passes.expansions.table import Expansions, Replacement, inline

TENSOR = Expansions()

_NEGATIVE = "the padding is negative"

Numbers = Sequence[int | SSAValue]
Window = tuple[Numbers, Numbers, Numbers]
"""The offsets, sizes and strides of a slice."""


def reassociation(groups: Iterable[Iterable[int]]) -> ArrayAttr[ArrayAttr[IntegerAttr]]:
    """The groups of axes that a reshape joins or splits, as its op keeps them."""
    return ArrayAttr(ArrayAttr(IntegerAttr(axis, i64) for axis in group) for group in groups)


def window(op: tensor.ExtractSliceOp | tensor.InsertSliceOp) -> Window:
    return (
        mixed(op.static_offsets, op.offsets),
        mixed(op.static_sizes, op.sizes),
        mixed(op.static_strides, op.strides),
    )


def sizes_of(emit: Emitter, array: SSAValue) -> Numbers:
    return [
        extent(emit, array, axis) if size == DYNAMIC_INDEX else size
        for axis, size in enumerate(shape_of(array.type))
    ]


def extract_slice(emit: Emitter, whole: SSAValue, at: Window, type: Attribute) -> SSAValue:
    return emit.value(tensor.ExtractSliceOp(whole, *at, type))


def insert_slice(emit: Emitter, part: SSAValue, whole: SSAValue, at: Window) -> SSAValue:
    dynamic = [[n for n in numbers if not isinstance(n, int)] for numbers in at]
    static = [[n if isinstance(n, int) else DYNAMIC_INDEX for n in numbers] for numbers in at]
    names = ("static_offsets", "static_sizes", "static_strides")
    return emit.value(
        tensor.InsertSliceOp.build(
            operands=[part, whole, *dynamic],
            result_types=[whole.type],
            properties={name: DenseArrayBase.from_list(i64, n) for name, n in zip(names, static)},
        )
    )


def element_by_element(op: tensor.ExtractSliceOp | tensor.InsertSliceOp, emit: Emitter) -> SSAValue:
    """A slice as loops of single reads and writes."""
    offsets, sizes, strides = window(op)
    shape = [size if isinstance(size, int) else DYNAMIC_INDEX for size in sizes]
    counts = as_values(emit, sizes)
    # The slice itself may lack axes of extent one.
    full = allocate(emit, TensorType(element_of(op.result.type), shape), counts)
    everything = [0] * len(sizes), sizes, [1] * len(sizes)

    def cell(emit: Emitter, at: Sequence[SSAValue]) -> list[SSAValue]:
        terms = zip(as_values(emit, offsets), at, as_values(emit, strides))
        return [(emit(i) * stride + offset).value for offset, i, stride in terms]

    def gather(emit: Emitter, at: Sequence[SSAValue], part: Sequence[SSAValue]):
        return [write(emit, read(emit, op.source, cell(emit, at)), part[0], at)]

    def scatter(emit: Emitter, at: Sequence[SSAValue], whole: Sequence[SSAValue]):
        return [write(emit, read(emit, full, at), whole[0], cell(emit, at))]

    if isinstance(op, tensor.ExtractSliceOp):
        (full,) = loop_nest(emit, up_to(emit, counts), gather, [full])
        return extract_slice(emit, full, everything, op.result.type)
    full = insert_slice(emit, op.source, full, everything)
    return loop_nest(emit, up_to(emit, counts), scatter, [op.dest])[0]


def _place(emit: Emitter, part: SSAValue, whole: SSAValue, offsets: Numbers) -> SSAValue:
    return insert_slice(emit, part, whole, (offsets, sizes_of(emit, part), [1] * len(offsets)))


@TENSOR.of(tensor.SplatOp)
def splat(op: tensor.SplatOp, emit: Emitter) -> Replacement:
    return [fill(emit, op.input, emit.value(tensor.EmptyOp(op.dynamicSizes, op.result.type)))]


@TENSOR.of(tensor.FromElementsOp)
def from_elements(op: tensor.FromElementsOp, emit: Emitter) -> Replacement:
    result = allocate(emit, op.result.type, ())
    for element, position in zip(op.elements, product(*map(range, shape_of(result.type)))):
        result = write(emit, element, result, as_values(emit, position))
    return [result]


@TENSOR.of(tensor.ConcatOp)
def concatenate(op: tensor.ConcatOp, emit: Emitter) -> Replacement:
    joined = op.dim.value.data
    sizes = extents(emit, op.inputs[0])
    starts = [emit.index(0)]
    for part in op.inputs:
        for axis, size in enumerate(extents(emit, part)):
            if axis == joined:
                starts.append((emit(starts[-1]) + size).value)
            else:
                require_equal(emit, size, sizes[axis], "the shapes of the parts do not agree")
    sizes[joined] = starts[-1]
    result = allocate(emit, op.result.type, sizes)
    for part, start in zip(op.inputs, starts):
        offsets = [start if axis == joined else 0 for axis in range(len(sizes))]
        result = _place(emit, part, result, offsets)
    return [result]


@TENSOR.of(tensor.PadOp)
def pad(op: tensor.PadOp, emit: Emitter) -> Replacement:
    low, high = mixed(op.static_low, op.low), mixed(op.static_high, op.high)
    for amount in (*low, *high):
        if not isinstance(amount, int):
            emit.insert(cf.AssertOp((emit(amount) >= 0).value, _NEGATIVE))
        elif amount < 0:
            raise compile_error(op, _NEGATIVE)
    terms = zip(as_values(emit, low), extents(emit, op.source), as_values(emit, high))
    whole = allocate(emit, op.result.type, [emit(a) + n + b for a, n, b in terms])

    def padding(emit: Emitter, _: Sequence[SSAValue]):
        return inline(emit, op.region.block, [emit(linalg.IndexOp(d)) for d in range(len(low))])

    return [_place(emit, op.source, pointwise(emit, [], [whole], padding)[0], low)]
