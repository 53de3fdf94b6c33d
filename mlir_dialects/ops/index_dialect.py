"""The `index` dialect, which is `arith` for the type `index` alone."""

from abc import ABC
from typing import ClassVar, Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, StringAttr, i1
from xdsl.irdl import irdl_op_definition, operand_def, prop_def, result_def
from xdsl.parser import Parser

from silad.mlir_dialects.ops.composite import CompositeOp, require


@irdl_op_definition
class ConstantOp(CompositeOp):
    name = "index.constant"

    value = prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)

    assembly_format = "attr-dict $value"


@irdl_op_definition
class BoolConstantOp(CompositeOp):
    name = "index.bool.constant"

    value = prop_def(BoolAttr)
    result = result_def(i1)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        properties = {"value": BoolAttr.from_bool(parser.parse_boolean())}
        return cls.build(result_types=[i1], properties=properties, attributes=attributes)


@irdl_op_definition
class SizeOfOp(CompositeOp):
    """The bits of an index."""

    name = "index.sizeof"

    result = result_def(IndexType)

    assembly_format = "attr-dict"


@irdl_op_definition
class CmpOp(CompositeOp):
    name = "index.cmp"

    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    pred = prop_def(StringAttr)
    result = result_def(i1)

    def verify_(self) -> None:
        require(self.pred.data in arith.CMPI_COMPARISON_OPERATIONS, "a known predicate")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        predicate = StringAttr(parser.parse_identifier())
        operands = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_operand(IndexType())
        )
        if len(operands) != 2:
            parser.raise_error("expected two operands")
        return cls.build(
            operands=operands,
            result_types=[i1],
            properties={"pred": predicate},
            attributes=parser.parse_optional_attr_dict(),
        )


class Cast(CompositeOp, ABC):
    operand = operand_def(IndexType | IntegerType)
    result = result_def(IndexType | IntegerType)

    assembly_format = "$operand attr-dict `:` type($operand) `to` type($result)"

    def verify_(self) -> None:
        types = (self.operand.type, self.result.type)
        require(types.count(IndexType()) == 1, "an index and an integer")


@irdl_op_definition
class CastSOp(Cast):
    name = "index.casts"


@irdl_op_definition
class CastUOp(Cast):
    name = "index.castu"


class Binary(CompositeOp, ABC):
    IN_ARITH: ClassVar[type[arith.SignlessIntegerBinaryOperation]]

    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)

    assembly_format = "$lhs `,` $rhs attr-dict"


@irdl_op_definition
class AddOp(Binary):
    name = "index.add"
    IN_ARITH: ClassVar = arith.AddiOp


@irdl_op_definition
class SubOp(Binary):
    name = "index.sub"
    IN_ARITH: ClassVar = arith.SubiOp


@irdl_op_definition
class MulOp(Binary):
    name = "index.mul"
    IN_ARITH: ClassVar = arith.MuliOp


@irdl_op_definition
class AndOp(Binary):
    name = "index.and"
    IN_ARITH: ClassVar = arith.AndIOp


@irdl_op_definition
class OrOp(Binary):
    name = "index.or"
    IN_ARITH: ClassVar = arith.OrIOp


@irdl_op_definition
class XOrOp(Binary):
    name = "index.xor"
    IN_ARITH: ClassVar = arith.XOrIOp


@irdl_op_definition
class ShlOp(Binary):
    name = "index.shl"
    IN_ARITH: ClassVar = arith.ShLIOp


@irdl_op_definition
class ShrSOp(Binary):
    name = "index.shrs"
    IN_ARITH: ClassVar = arith.ShRSIOp


@irdl_op_definition
class ShrUOp(Binary):
    name = "index.shru"
    IN_ARITH: ClassVar = arith.ShRUIOp


@irdl_op_definition
class MinSOp(Binary):
    name = "index.mins"
    IN_ARITH: ClassVar = arith.MinSIOp


@irdl_op_definition
class MinUOp(Binary):
    name = "index.minu"
    IN_ARITH: ClassVar = arith.MinUIOp


@irdl_op_definition
class MaxSOp(Binary):
    name = "index.maxs"
    IN_ARITH: ClassVar = arith.MaxSIOp


@irdl_op_definition
class MaxUOp(Binary):
    name = "index.maxu"
    IN_ARITH: ClassVar = arith.MaxUIOp


@irdl_op_definition
class DivSOp(Binary):
    name = "index.divs"
    IN_ARITH: ClassVar = arith.DivSIOp


@irdl_op_definition
class DivUOp(Binary):
    name = "index.divu"
    IN_ARITH: ClassVar = arith.DivUIOp


@irdl_op_definition
class RemSOp(Binary):
    name = "index.rems"
    IN_ARITH: ClassVar = arith.RemSIOp


@irdl_op_definition
class RemUOp(Binary):
    name = "index.remu"
    IN_ARITH: ClassVar = arith.RemUIOp


@irdl_op_definition
class FloorDivSOp(Binary):
    name = "index.floordivs"
    IN_ARITH: ClassVar = arith.FloorDivSIOp


@irdl_op_definition
class CeilDivSOp(Binary):
    name = "index.ceildivs"
    IN_ARITH: ClassVar = arith.CeilDivSIOp


@irdl_op_definition
class CeilDivUOp(Binary):
    name = "index.ceildivu"
    IN_ARITH: ClassVar = arith.CeilDivUIOp
