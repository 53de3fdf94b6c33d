"""The ops that read and write at indices which are computed."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import BoolAttr, TensorType
from xdsl.ir import SSAValue
from xdsl.irdl import (
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    var_operand_def,
    var_result_def,
)

from silad.mlir_dialects.stablehlo.attributes import GatherDimensions, Integers, ScatterDimensions
from silad.mlir_dialects.stablehlo.base import GenericFormOp, list_clause
from silad.mlir_dialects.stablehlo.movement import PureOp
from silad.mlir_dialects.stablehlo.types import (
    Kind,
    Shape,
    element,
    kind_of,
    other_axes,
    require,
    require_axes,
    require_count,
    require_signature,
    require_type,
    scalars,
    shape,
)


def _verify_window(whole: SSAValue, sizes: Sequence[int]) -> None:
    require_count(sizes, len(shape(whole)), "sizes")
    fits = all(0 <= size <= limit for size, limit in zip(sizes, shape(whole)))
    require(fits, f"a slice of shape {list(sizes)} does not fit in {whole.type}")


def _verify_starts(whole: SSAValue, starts: Sequence[SSAValue]) -> None:
    require_count(starts, len(shape(whole)), "start indices")
    for start in starts:
        require(kind_of(start.type) in Kind.INTEGER, "an index must be an integer")
        require_type(start, element(starts[0]), ())


@irdl_op_definition
class DynamicSliceOp(PureOp):
    name = "stablehlo.dynamic_slice"
    operand = operand_def(TensorType)
    start_indices = var_operand_def(TensorType)
    slice_sizes = prop_def(Integers)
    CLAUSES: ClassVar = (list_clause("sizes", "slice_sizes"),)

    def verify_shapes(self) -> None:
        _verify_starts(self.operand, self.start_indices)
        _verify_window(self.operand, self.slice_sizes.get_values())
        require_type(self.result, element(self.operand), self.slice_sizes.get_values())


@irdl_op_definition
class DynamicUpdateSliceOp(PureOp):
    name = "stablehlo.dynamic_update_slice"
    operand = operand_def(TensorType)
    update = operand_def(TensorType)
    start_indices = var_operand_def(TensorType)

    def verify_shapes(self) -> None:
        _verify_starts(self.operand, self.start_indices)
        _verify_window(self.operand, shape(self.update))
        require_type(self.update, element(self.operand), shape(self.update))
        require_type(self.result, element(self.operand), shape(self.operand))


class Addressing(NamedTuple):
    """How a gather or scatter relates its slices, a table of indices, and the whole operand."""

    window_axes: Shape
    """Of the slices: those that run along the operand. The others run along the table."""
    collapsed_axes: Shape
    """Of the operand: those that a slice lacks."""
    batch_axes: Shape
    """Of the operand: those that go in step with `table_batch_axes`."""
    table_batch_axes: Shape
    indexed_axes: Shape
    """Of the operand: that of each entry of an index."""
    entry_axis: int
    """Of the table: it has the entries of an index. It is the rank, if there is one entry."""

    def spanned_axes(self, rank: int) -> list[int]:
        """The axes of the operand that `window_axes` run along."""
        return other_axes(rank, self.collapsed_axes + self.batch_axes)

    def slices_shape(self, table: Shape, window: Sequence[int]) -> Shape:
        sizes = [size for axis, size in enumerate(table) if axis != self.entry_axis]
        for axis, size in zip(self.window_axes, window):
            sizes.insert(axis, size)
        return tuple(sizes)

    def verify(self, whole: SSAValue, table: SSAValue, slices: SSAValue) -> None:
        rank, sizes = len(shape(whole)), shape(table)
        require(kind_of(table.type) in Kind.INTEGER, "an index must be an integer")
        require(0 <= self.entry_axis <= len(sizes), "index_vector_dim is no axis of the indices")
        require_axes(self.window_axes, len(shape(slices)), "the window's dims")
        require(sorted(self.window_axes) == list(self.window_axes), "the window's dims must rise")
        require_axes(self.collapsed_axes + self.batch_axes, rank, "collapsed and batching dims")
        require_axes(self.indexed_axes + self.batch_axes, rank, "indexed and batching dims")
        require_axes(self.table_batch_axes, len(sizes), "the batching dims of the indices")
        require(self.entry_axis not in self.table_batch_axes, "index_vector_dim is a batching dim")
        require_count(self.window_axes, len(self.spanned_axes(rank)), "dims of the window")
        require_count(self.indexed_axes, (*sizes, 1)[self.entry_axis], "indexed dims")
        batch = [shape(whole)[axis] for axis in self.batch_axes]
        require(batch == [sizes[axis] for axis in self.table_batch_axes], "the batches differ")


@irdl_op_definition
class GatherOp(GenericFormOp, PureOp):
    name = "stablehlo.gather"
    operand = operand_def(TensorType)
    start_indices = operand_def(TensorType)
    dimension_numbers = prop_def(GatherDimensions)
    slice_sizes = prop_def(Integers)
    indices_are_sorted = opt_prop_def(BoolAttr)

    @property
    def addressing(self) -> Addressing:
        numbers = self.dimension_numbers
        return Addressing(
            numbers.offset_dims.get_values(),
            numbers.collapsed_slice_dims.get_values(),
            numbers.operand_batching_dims.get_values(),
            numbers.start_indices_batching_dims.get_values(),
            numbers.start_index_map.get_values(),
            numbers.index_vector_dim.data,
        )

    def verify_shapes(self) -> None:
        addressing, sizes = self.addressing, self.slice_sizes.get_values()
        addressing.verify(self.operand, self.start_indices, self.result)
        _verify_window(self.operand, sizes)
        dropped = addressing.collapsed_axes + addressing.batch_axes
        require(all(sizes[axis] <= 1 for axis in dropped), "a collapsed dim has several elements")
        window = [sizes[axis] for axis in addressing.spanned_axes(len(sizes))]
        expected = addressing.slices_shape(shape(self.start_indices), window)
        require_type(self.result, element(self.operand), expected)


@irdl_op_definition
class ScatterOp(GenericFormOp):
    name = "stablehlo.scatter"
    inputs = var_operand_def(TensorType)
    scatter_indices = operand_def(TensorType)
    updates = var_operand_def(TensorType)
    scatter_dimension_numbers = prop_def(ScatterDimensions)
    indices_are_sorted = opt_prop_def(BoolAttr)
    unique_indices = opt_prop_def(BoolAttr)
    update_computation = region_def("single_block")
    outputs = var_result_def(TensorType)
    irdl_options = (SameVariadicOperandSize(),)

    @property
    def addressing(self) -> Addressing:
        numbers = self.scatter_dimension_numbers
        return Addressing(
            numbers.update_window_dims.get_values(),
            numbers.inserted_window_dims.get_values(),
            numbers.input_batching_dims.get_values(),
            numbers.scatter_indices_batching_dims.get_values(),
            numbers.scatter_dims_to_operand_dims.get_values(),
            numbers.index_vector_dim.data,
        )

    def verify_shapes(self) -> None:
        require(self.inputs, "it needs an operand")
        require_count(self.outputs, len(self.inputs), "results")
        addressing, sizes = self.addressing, shape(self.inputs[0])
        addressing.verify(self.inputs[0], self.scatter_indices, self.updates[0])
        window = [shape(self.updates[0])[axis] for axis in addressing.window_axes]
        limits = (sizes[axis] for axis in addressing.spanned_axes(len(sizes)))
        require(all(map(int.__le__, window, limits)), "the window is larger than the operand")
        expected = addressing.slices_shape(shape(self.scatter_indices), window)
        for input, update, output in zip(self.inputs, self.updates, self.outputs):
            require_type(input, element(input), sizes)
            require_type(update, element(input), expected)
            require_type(output, element(output), sizes)
        types = scalars(self.outputs)
        require_signature(self.update_computation, types * 2, types)
