"""Ops of `vector` that reach memory lane by lane, or view it in another way."""

from abc import ABC

from xdsl.dialects.builtin import (
    I1,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    TensorType,
    VectorType,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.utils.type import get_element_type_or_self

from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops.composite import CompositeOp, require, require_results_for


def _verify_access(op: "GatherOp | ScatterOp | ExpandLoadOp | CompressStoreOp") -> None:
    vectors: list[SSAValue] = list(op.operands[1 + len(op.offsets) :])
    require(0 < len(op.offsets) == len(shape_of(op.base.type)), "an index for each axis")
    require(len({shape_of(vector.type) for vector in vectors}) == 1, "vectors of one shape")
    lane = get_element_type_or_self(op.values.type)
    require(lane == element_of(op.base.type), "one type of element")


class IndexedAccessOp(CompositeOp, ABC):
    """Each lane has an index of its own."""

    base = operand_def(MemRefType | TensorType)
    offsets = var_operand_def(IndexType)
    indices = operand_def(VectorType[IntegerType | IndexType])
    mask = operand_def(VectorType[I1])
    values = operand_def(VectorType)
    alignment = opt_prop_def(IntegerAttr)

    irdl_options = (ParsePropInAttrDict(),)


@irdl_op_definition
class GatherOp(IndexedAccessOp):
    name = "vector.gather"

    result = result_def(VectorType)

    assembly_format = """
        $base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $values attr-dict `:` type($base) `,`
        type($indices) `,` type($mask) `,` type($values) `into` type($result)
    """

    def verify_(self) -> None:
        _verify_access(self)


@irdl_op_definition
class ScatterOp(IndexedAccessOp):
    name = "vector.scatter"

    tensors = var_result_def(TensorType)

    assembly_format = """
        $base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $values attr-dict `:` type($base) `,`
        type($indices) `,` type($mask) `,` type($values) (`->` type($tensors)^)?
    """

    def verify_(self) -> None:
        _verify_access(self)
        require_results_for([self.base], self)


@irdl_op_definition
class ExpandLoadOp(CompositeOp):
    name = "vector.expandload"

    base = operand_def(MemRefType)
    offsets = var_operand_def(IndexType)
    mask = operand_def(VectorType[I1])
    values = operand_def(VectorType)
    result = result_def(VectorType)
    alignment = opt_prop_def(IntegerAttr)

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = """
        $base `[` $offsets `]` `,` $mask `,` $values attr-dict `:` type($base) `,` type($mask) `,`
        type($values) `into` type($result)
    """

    def verify_(self) -> None:
        _verify_access(self)
        require(len(shape_of(self.mask.type)) == 1, "vectors of one axis")


@irdl_op_definition
class CompressStoreOp(CompositeOp):
    name = "vector.compressstore"

    base = operand_def(MemRefType)
    offsets = var_operand_def(IndexType)
    mask = operand_def(VectorType[I1])
    values = operand_def(VectorType)
    alignment = opt_prop_def(IntegerAttr)

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = """
        $base `[` $offsets `]` `,` $mask `,` $values attr-dict `:` type($base) `,` type($mask) `,`
        type($values)
    """

    def verify_(self) -> None:
        _verify_access(self)
        require(len(shape_of(self.mask.type)) == 1, "vectors of one axis")


@irdl_op_definition
class TypeCastOp(CompositeOp):
    """A view in which some of the axes belong to the vectors rather than the buffer, or back."""

    name = "vector.type_cast"

    source = operand_def(MemRefType)
    result = result_def(MemRefType)

    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        types = (self.source.type, self.result.type)
        shapes = {shape_of(type) + shape_of(element_of(type)) for type in types}
        lanes = {get_element_type_or_self(element_of(type)) for type in types}
        require(len(shapes) == len(lanes) == 1, "the same axes and the same type of lane")
