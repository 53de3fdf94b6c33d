"""Packing is padding, splitting each tiled axis in two, and transposing. Unpacking undoes that."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import TensorType
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of
from silad.mlir_dialects.ops import packing
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.composite.arrays import (
    as_tensor,
    deliver,
    empty,
    full,
    static_shape,
    with_shape,
)
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.generic import generic
from silad.passes.expansions.indexing import as_values, mixed, require_equal
from silad.passes.expansions.table import Replacement
from silad.passes.expansions.tensor import (
    Numbers,
    extract_slice,
    insert_slice,
    reassociation,
    sizes_of,
)


class _Layout:
    """Between the plain array and the packed one is the split one, with each tile by its count."""

    def __init__(self, emit: Emitter, op: packing.Pack | packing.Unpack, packed: SSAValue):
        self.emit = emit
        self.packed_sizes = sizes = sizes_of(emit, packed)
        tiled = op.inner_dims_pos.get_values()
        rank = len(sizes) - len(tiled)
        outer, tiles = op.outer_axes(rank), mixed(op.static_inner_tiles, op.tiles)
        for pair in zip(tiles, sizes[rank:]):
            if not all(isinstance(size, int) for size in pair):
                tile, given = as_values(emit, pair)
                require_equal(emit, tile, given, "the packed array has other tiles")

        groups = [[outer.index(axis)] for axis in range(rank)]
        for place, axis in enumerate(tiled):
            groups[axis].append(rank + place)
        self.order = [axis for group in groups for axis in group]
        """For each axis of the split array, that of the packed one."""

        self.split_sizes = [sizes[axis] for axis in self.order]
        self.padded_sizes = [self._product([sizes[axis] for axis in group]) for group in groups]
        self.reassociation = reassociation(map(self.order.index, group) for group in groups)

    def _product(self, sizes: Numbers) -> int | SSAValue:
        if len(sizes) == 1:
            return sizes[0]
        count, tile = sizes
        if isinstance(count, int) and isinstance(tile, int):
            return count * tile
        count, tile = as_values(self.emit, sizes)
        return (self.emit(count) * tile).value

    def transposed(self, array: SSAValue, to_packed: bool) -> SSAValue:
        loops = len(self.order)
        split, packed = projection(loops, self.order), projection(loops, range(loops))
        sizes = self.packed_sizes if to_packed else self.split_sizes
        result = empty(self.emit, element_of(array.type), sizes)
        input = IndexedOperand(array, split if to_packed else packed)
        output = IndexedOperand(result, packed if to_packed else split)
        return generic(self.emit, [input], [output], lambda _, elements: elements[:1])[0]


def _from_the_start(sizes: Numbers) -> tuple[Sequence[int], Numbers, Sequence[int]]:
    return [0] * len(sizes), sizes, [1] * len(sizes)


@COMPOSITE.of(packing.TensorPackOp, packing.LinalgPackOp)
def pack(op: packing.Pack, emit: Emitter) -> Replacement:
    layout, plain = _Layout(emit, op, op.dest), as_tensor(emit, op.source)
    if op.padding is not None:
        padded = full(emit, op.padding, layout.padded_sizes)
        plain = insert_slice(emit, plain, padded, _from_the_start(sizes_of(emit, plain)))
    plain = with_shape(emit, plain, static_shape(layout.padded_sizes))
    shape = static_shape(layout.split_sizes)
    unknown = [size for size in layout.split_sizes if not isinstance(size, int)]
    type = TensorType(element_of(plain.type), shape)
    split = emit.value(tensor.ExpandShapeOp(plain, unknown, layout.reassociation, shape, type))
    return deliver(emit, [layout.transposed(split, to_packed=True)], [op.dest])


@COMPOSITE.of(packing.TensorUnpackOp, packing.LinalgUnpackOp)
def unpack(op: packing.Unpack, emit: Emitter) -> Replacement:
    layout, element = _Layout(emit, op, op.source), element_of(op.source.type)
    padded = tensor.CollapseShapeOp.build(
        operands=[layout.transposed(as_tensor(emit, op.source), to_packed=False)],
        result_types=[TensorType(element, static_shape(layout.padded_sizes))],
        properties={"reassociation": layout.reassociation},
    )
    plain, sizes = emit.value(padded), sizes_of(emit, op.dest)
    if sizes != layout.padded_sizes:
        type = TensorType(element, static_shape(sizes))
        plain = extract_slice(emit, plain, _from_the_start(sizes), type)
    return deliver(emit, [plain], [op.dest])
