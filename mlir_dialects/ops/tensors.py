"""Ops of `tensor`, and the one of `linalg` that is no nest of loops."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    TensorType,
    UnitAttr,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_result_def,
)

from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops.composite import (
    CompositeOp,
    are_compatible,
    require,
    require_axes,
    require_body,
    require_results_for,
    require_values_for,
)


@irdl_op_definition
class BitcastOp(CompositeOp):
    name = "tensor.bitcast"

    source = operand_def(TensorType[AnyFloat | IntegerType])
    result = result_def(TensorType[AnyFloat | IntegerType])

    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class RankOp(CompositeOp):
    name = "tensor.rank"

    source = operand_def(TensorType)
    result = result_def(IndexType)

    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class GenerateOp(CompositeOp):
    name = "tensor.generate"

    extents = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")

    assembly_format = "$extents $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        type = self.result.type
        require_values_for(type.get_shape(), self.extents)
        require_body(self.body, [IndexType()] * type.get_num_dims(), [type.element_type])


def _verify_slices(
    whole: SSAValue, indices: SSAValue, slices: SSAValue, axes: Sequence[int]
) -> None:
    """The slices may have the indexed axes, with an extent of one, or lack them."""
    shape, batch = shape_of(whole.type), shape_of(indices.type)
    require_axes(axes, len(shape))
    require(batch[-1:] == (len(axes),), "a coordinate for each indexed axis")
    kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
    dropped = [size for axis, size in enumerate(shape) if axis not in axes]
    given = shape_of(slices.type)
    fits = any(are_compatible(given, (*batch[:-1], *each)) for each in (kept, dropped))
    require(fits and element_of(whole.type) == element_of(slices.type), "a slice for each index")


@irdl_op_definition
class GatherOp(CompositeOp):
    name = "tensor.gather"

    source = operand_def(TensorType)
    indices = operand_def(TensorType[IntegerType | IndexType])
    result = result_def(TensorType)
    gather_dims = prop_def(DenseArrayBase[I64])
    unique = opt_prop_def(UnitAttr)

    assembly_format = """
        $source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)?
        attr-dict `:` functional-type(operands, results)
    """

    def verify_(self) -> None:
        _verify_slices(self.source, self.indices, self.result, self.gather_dims.get_values())


@irdl_op_definition
class ScatterOp(CompositeOp):
    name = "tensor.scatter"

    T: ClassVar = VarConstraint("T", base(TensorType))

    source = operand_def(TensorType)
    dest = operand_def(T)
    indices = operand_def(TensorType[IntegerType | IndexType])
    result = result_def(T)
    scatter_dims = prop_def(DenseArrayBase[I64])
    unique = opt_prop_def(UnitAttr)

    assembly_format = """
        $source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)`
        (`unique` $unique^)? attr-dict `:` functional-type(operands, results)
    """

    def verify_(self) -> None:
        _verify_slices(self.dest, self.indices, self.source, self.scatter_dims.get_values())


@irdl_op_definition
class SoftmaxOp(CompositeOp):
    name = "linalg.softmax"

    input = operand_def(TensorType[AnyFloat] | MemRefType[AnyFloat])
    output = operand_def(TensorType[AnyFloat] | MemRefType[AnyFloat])
    tensors = var_result_def(TensorType)
    dimension = prop_def(IntegerAttr[I64])

    assembly_format = """
        attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)`
        `outs` `(` $output `:` type($output) `)` (`->` type($tensors)^)?
    """

    def verify_(self) -> None:
        input, output = self.operand_types
        require_axes([self.dimension.value.data], len(shape_of(input)))
        require(are_compatible(shape_of(input), shape_of(output)), "one shape")
        require(element_of(input) == element_of(output), "one type of element")
        require_results_for([self.output], self)
