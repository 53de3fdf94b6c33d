"""Ops of `vector` that make lanes or move them about."""

from collections.abc import Sequence
from math import prod
from typing import Self

from xdsl.dialects.builtin import (
    I1,
    I64,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    VectorType,
)
from xdsl.irdl import (
    AnyAttr,
    ParsePropInAttrDict,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from silad.mlir_dialects.facts.shaped import shape_of
from silad.mlir_dialects.ops.composite import CompositeOp, require

_LANE = VarConstraint("LANE", AnyAttr())
_VECTOR = VectorType.constr(_LANE)
_SAME = VarConstraint("SAME", _VECTOR)

_SOURCE_TO_RESULT = "$source attr-dict `:` type($source) `to` type($result)"


def integers(listed: ArrayAttr[IntegerAttr]) -> list[int]:
    return [number.value.data for number in listed]


def _parse_vector_type(parser: Parser) -> VectorType:
    parser.parse_punctuation(":")
    type = parser.parse_type()
    return type if isa(type, VectorType) else parser.raise_error("expected a vector type")


def _doubled(shape: Sequence[int]) -> tuple[int, ...]:
    return (*shape[:-1], 2 * shape[-1]) if shape else (2,)


def _require_window(offsets: Sequence[int], part: Sequence[int], whole: Sequence[int]) -> None:
    require(len(offsets) == len(part) == len(whole), "an offset for each axis")
    windows = zip(offsets, part, whole)
    require(all(0 <= at <= size - n for at, n, size in windows), "a slice within the vector")


@irdl_op_definition
class ConstantMaskOp(CompositeOp):
    name = "vector.constant_mask"

    result = result_def(VectorType[I1])
    mask_dim_sizes = prop_def(DenseArrayBase[I64])

    assembly_format = "$mask_dim_sizes attr-dict `:` type($result)"

    def verify_(self) -> None:
        rank = self.result.type.get_num_dims()
        require(len(self.mask_dim_sizes) == max(rank, 1), "a size for each axis")


@irdl_op_definition
class StepOp(CompositeOp):
    name = "vector.step"

    result = result_def(VectorType[IndexType] | VectorType[IntegerType])

    assembly_format = "attr-dict `:` type($result)"

    def verify_(self) -> None:
        require(len(shape_of(self.result.type)) == 1, "one axis")


@irdl_op_definition
class FromElementsOp(CompositeOp):
    name = "vector.from_elements"

    elements = var_operand_def(_LANE)
    result = result_def(_VECTOR)

    def verify_(self) -> None:
        require(len(self.elements) == self.result.type.element_count(), "a value for each lane")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        plain = parser.Delimiter.NONE
        written = parser.parse_comma_separated_list(plain, parser.parse_unresolved_operand)
        attributes, type = parser.parse_optional_attr_dict(), _parse_vector_type(parser)
        elements = [parser.resolve_operand(each, type.element_type) for each in written]
        return cls.build(operands=[elements], result_types=[type], attributes=attributes)


@irdl_op_definition
class ToElementsOp(CompositeOp):
    name = "vector.to_elements"

    source = operand_def(_VECTOR)
    elements = var_result_def(_LANE)

    def verify_(self) -> None:
        require(len(self.elements) == prod(shape_of(self.source.type)), "a result for each lane")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        written = parser.parse_unresolved_operand()
        attributes, type = parser.parse_optional_attr_dict(), _parse_vector_type(parser)
        return cls.build(
            operands=[parser.resolve_operand(written, type)],
            result_types=[[type.element_type] * type.element_count()],
            attributes=attributes,
        )


@irdl_op_definition
class ExtractElementOp(CompositeOp):
    name = "vector.extractelement"

    vector = operand_def(_VECTOR)
    position = opt_operand_def(IntegerType | IndexType)
    result = result_def(_LANE)

    assembly_format = """
        $vector `[` ($position^ `:` type($position))? `]` attr-dict `:` type($vector)
    """

    def verify_(self) -> None:
        require(len(shape_of(self.vector.type)) == len(self.operands) - 1, "a whole position")


@irdl_op_definition
class InsertElementOp(CompositeOp):
    name = "vector.insertelement"

    source = operand_def(_LANE)
    dest = operand_def(_SAME)
    position = opt_operand_def(IntegerType | IndexType)
    result = result_def(_SAME)

    assembly_format = """
        $source `,` $dest `[` ($position^ `:` type($position))? `]` attr-dict `:` type($result)
    """

    def verify_(self) -> None:
        require(len(shape_of(self.dest.type)) == len(self.operands) - 2, "a whole position")


@irdl_op_definition
class ExtractStridedSliceOp(CompositeOp):
    name = "vector.extract_strided_slice"

    source = operand_def(_VECTOR)
    result = result_def(_VECTOR)
    offsets = prop_def(ArrayAttr[IntegerAttr])
    sizes = prop_def(ArrayAttr[IntegerAttr])
    strides = prop_def(ArrayAttr[IntegerAttr])

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = _SOURCE_TO_RESULT

    @property
    def start(self) -> list[int]:
        return integers(self.offsets) + [0] * (self.result.type.get_num_dims() - len(self.offsets))

    def verify_(self) -> None:
        whole, part = shape_of(self.source.type), shape_of(self.result.type)
        require(set(integers(self.strides)) <= {1}, "strides of one")
        require(part == (*integers(self.sizes), *whole[len(self.sizes) :]), "the slice's shape")
        _require_window(self.start, part, whole)


@irdl_op_definition
class InsertStridedSliceOp(CompositeOp):
    name = "vector.insert_strided_slice"

    source = operand_def(_VECTOR)
    dest = operand_def(_SAME)
    result = result_def(_SAME)
    offsets = prop_def(ArrayAttr[IntegerAttr])
    strides = prop_def(ArrayAttr[IntegerAttr])

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = "$source `,` $dest attr-dict `:` type($source) `into` type($dest)"

    def verify_(self) -> None:
        whole, part = shape_of(self.dest.type), shape_of(self.source.type)
        require(set(integers(self.strides)) <= {1}, "strides of one")
        _require_window(integers(self.offsets), (1,) * (len(whole) - len(part)) + part, whole)


@irdl_op_definition
class InterleaveOp(CompositeOp):
    name = "vector.interleave"

    lhs = operand_def(_SAME)
    rhs = operand_def(_SAME)
    result = result_def(_VECTOR)

    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"

    def verify_(self) -> None:
        require(shape_of(self.result.type) == _doubled(shape_of(self.lhs.type)), "twice the lanes")


@irdl_op_definition
class DeinterleaveOp(CompositeOp):
    name = "vector.deinterleave"

    source = operand_def(_VECTOR)
    even = result_def(_SAME)
    odd = result_def(_SAME)

    assembly_format = "$source attr-dict `:` type($source) `->` type($even)"

    def verify_(self) -> None:
        half = shape_of(self.even.type)
        require(half and shape_of(self.source.type) == _doubled(half), "half the lanes")


@irdl_op_definition
class ShapeCastOp(CompositeOp):
    name = "vector.shape_cast"

    source = operand_def(_VECTOR)
    result = result_def(_VECTOR)

    assembly_format = _SOURCE_TO_RESULT

    def verify_(self) -> None:
        counts = {prod(shape_of(value.type)) for value in (self.source, self.result)}
        require(len(counts) == 1, "as many lanes as before")


@irdl_op_definition
class TransposeOp(CompositeOp):
    name = "vector.transpose"

    source = operand_def(_VECTOR)
    result = result_def(_VECTOR)
    permutation = prop_def(DenseArrayBase[I64])

    assembly_format = "$source `,` $permutation attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        shape, axes = shape_of(self.source.type), self.permutation.get_values()
        require(sorted(axes) == list(range(len(shape))), "a permutation of the axes")
        require(shape_of(self.result.type) == tuple(shape[a] for a in axes), "the permuted shape")
