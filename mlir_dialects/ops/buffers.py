"""Ops of `memref` and `bufferization`."""

from abc import ABC
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    I64,
    AffineMapAttr,
    BoolAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    TensorType,
    UnitAttr,
    i1,
    i32,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    AnyAttr,
    AttrSizedOperandSegments,
    ParsePropInAttrDict,
    RangeOf,
    RangeVarConstraint,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from silad.mlir_dialects.facts.shaped import shape_of
from silad.mlir_dialects.ops.composite import (
    CompositeOp,
    are_compatible,
    parse_indices,
    parse_typed_operands,
    require,
    require_body,
    require_values_for,
)


class ToBuffer(CompositeOp, ABC):
    """xDSL's own op takes no layout."""

    tensor = operand_def(TensorType)
    memref = result_def(MemRefType)
    read_only = opt_prop_def(UnitAttr)

    def verify_(self) -> None:
        tensor, buffer = self.tensor.type, self.memref.type
        assert isa(tensor, TensorType)
        require(are_compatible(tensor.get_shape(), buffer.get_shape()), "one shape")
        require(tensor.element_type == buffer.element_type, "one type of element")


@irdl_op_definition
class ToBufferOp(ToBuffer):
    name = "bufferization.to_buffer"


@irdl_op_definition
class ToMemRefOp(ToBuffer):
    name = "bufferization.to_memref"


@irdl_op_definition
class DeallocTensorOp(CompositeOp):
    name = "bufferization.dealloc_tensor"

    tensor = operand_def(TensorType)

    assembly_format = "$tensor attr-dict `:` type($tensor)"


@irdl_op_definition
class DeallocOp(CompositeOp):
    """
    Frees each buffer whose condition holds, once, unless it is also retained. Gives for each
    retained one whether it would have been freed.
    """

    name = "bufferization.dealloc"

    memrefs = var_operand_def(MemRefType)
    conditions = var_operand_def(i1)
    retained = var_operand_def(MemRefType)
    owned = var_result_def(i1)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self) -> None:
        require(len(self.memrefs) == len(self.conditions), "a condition for each buffer")
        require(len(self.retained) == len(self.owned), "a result for each retained buffer")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        memrefs, conditions, retained = [], [], []
        if parser.parse_optional_punctuation("("):
            memrefs = parse_typed_operands(parser)
            parser.parse_punctuation(")")
            parser.parse_keyword("if")
            conditions = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parser.parse_operand(i1)
            )
        if parser.parse_optional_keyword("retain"):
            with parser.in_parens():
                retained = parse_typed_operands(parser)
        return cls.build(
            operands=[memrefs, conditions, retained],
            result_types=[[i1] * len(retained)],
            attributes=parser.parse_optional_attr_dict(),
        )


@irdl_op_definition
class DistinctObjectsOp(CompositeOp):
    name = "memref.distinct_objects"

    T: ClassVar = RangeVarConstraint("T", RangeOf(base(MemRefType)))

    sources = var_operand_def(T)
    buffers = var_result_def(T)

    assembly_format = "$sources attr-dict `:` type($sources)"


@irdl_op_definition
class GenericAtomicRMWOp(CompositeOp):
    name = "memref.generic_atomic_rmw"

    T: ClassVar = VarConstraint("T", AnyAttr())

    memref = operand_def(MemRefType.constr(T))
    indices = var_operand_def(IndexType)
    result = result_def(T)
    body = region_def("single_block")

    assembly_format = "$memref `[` $indices `]` `:` type($memref) $body attr-dict"

    def verify_(self) -> None:
        require_body(self.body, self.result_types, self.result_types)


@irdl_op_definition
class AtomicYieldOp(CompositeOp):
    name = "memref.atomic_yield"

    value = operand_def()

    traits = traits_def(IsTerminator())

    assembly_format = "$value attr-dict `:` type($value)"


class Prefetch(CompositeOp, ABC):
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    is_write = prop_def(BoolAttr, prop_name="isWrite")
    locality = prop_def(IntegerAttr, prop_name="localityHint")
    is_data = prop_def(BoolAttr, prop_name="isDataCache")
    map = opt_prop_def(AffineMapAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        written = parser.parse_unresolved_operand()
        properties: dict[str, Attribute] = {}
        if cls.dialect_name() == "affine":
            map, indices = parser.parse_affine_map_of_ssa_ids()
            properties["map"] = AffineMapAttr(map)
        else:
            indices = parse_indices(parser, parser.Delimiter.SQUARE)
        parser.parse_punctuation(",")
        properties["isWrite"] = BoolAttr.from_bool(parser.parse_identifier() == "write")
        parser.parse_punctuation(",")
        parser.parse_keyword("locality")
        with parser.in_angle_brackets():
            properties["localityHint"] = IntegerAttr(parser.parse_integer(), i32)
        parser.parse_punctuation(",")
        properties["isDataCache"] = BoolAttr.from_bool(parser.parse_identifier() == "data")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operands = [parser.resolve_operand(written, parser.parse_type()), indices]
        return cls.build(operands=operands, properties=properties, attributes=attributes)


@irdl_op_definition
class PrefetchOp(Prefetch):
    name = "memref.prefetch"


@irdl_op_definition
class AffinePrefetchOp(Prefetch):
    name = "affine.prefetch"


@irdl_op_definition
class ReallocOp(CompositeOp):
    name = "memref.realloc"

    T: ClassVar = VarConstraint("T", AnyAttr())

    source = operand_def(MemRefType.constr(T))
    size = opt_operand_def(IndexType)
    result = result_def(MemRefType.constr(T))
    alignment = opt_prop_def(IntegerAttr[I64])

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        for type in (self.source.type, self.result.type):
            is_plain = isa(type, MemRefType) and isinstance(type.layout, NoneAttr)
            require(is_plain and len(shape_of(type)) == 1, "one axis and no layout")
        require_values_for(self.result.type.get_shape(), self.operands[1:])


@irdl_op_definition
class ReshapeOp(CompositeOp):
    name = "memref.reshape"

    T: ClassVar = VarConstraint("T", AnyAttr())

    source = operand_def(MemRefType.constr(T))
    shape = operand_def(MemRefType[IntegerType | IndexType])
    result = result_def(MemRefType.constr(T))

    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        source, shape, result = self.source.type, self.shape.type, self.result.type
        assert isa(source, MemRefType)
        require(source.layout == result.layout == NoneAttr(), "no layout")
        require(shape_of(shape) == (result.get_num_dims(),), "an extent for each axis")


@irdl_op_definition
class TransposeOp(CompositeOp):
    name = "memref.transpose"

    T: ClassVar = VarConstraint("T", AnyAttr())

    source = operand_def(MemRefType.constr(T))
    result = result_def(MemRefType.constr(T))
    permutation = prop_def(AffineMapAttr)

    def verify_(self) -> None:
        assert isa(source := self.source.type, MemRefType)
        map, shape = self.permutation.data, source.get_shape()
        is_permutation = map.is_projected_permutation() and len(map.results) == map.num_dims
        require(is_permutation and map.num_dims == len(shape), "a permutation of the axes")
        require(map.eval(shape, ()) == self.result.type.get_shape(), "the permuted shape")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        written, map = parser.parse_unresolved_operand(), parser.parse_affine_map()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(written, parser.parse_type())
        parser.parse_keyword("to")
        return cls.build(
            operands=[source],
            result_types=[parser.parse_type()],
            properties={"permutation": AffineMapAttr(map)},
            attributes=attributes,
        )
