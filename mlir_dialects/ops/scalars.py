"""Ops of `arith`, `math` and `complex` that act on each element."""

from abc import ABC
from typing import ClassVar, Self

from xdsl.dialects.arith import FastMathFlagsAttr, boolLike, floatingPointLike, signlessIntegerLike
from xdsl.dialects.builtin import ComplexType, IndexType, IntegerAttr, IntegerType
from xdsl.irdl import VarConstraint, base, irdl_op_definition, operand_def, prop_def, result_def
from xdsl.parser import Parser
from xdsl.utils.type import get_element_type_or_self

from silad.mlir_dialects.facts.kinds import ROUNDINGS
from silad.mlir_dialects.facts.shaped import mask_type
from silad.mlir_dialects.ops.composite import CompositeOp, require

_FLAGS = "(`fastmath` `` $fastmath^)? attr-dict"


class _OnFloats(CompositeOp, ABC):
    T: ClassVar = VarConstraint("T", floatingPointLike)

    operand = operand_def(T)
    fastmath = prop_def(FastMathFlagsAttr, default_value=FastMathFlagsAttr("none"))


class ConvertF(_OnFloats, ABC):
    result = result_def(floatingPointLike)

    def verify_(self) -> None:
        require(mask_type(self.operand.type) == mask_type(self.result.type), "one shape")


@irdl_op_definition
class ConvertFOp(ConvertF):
    """Between two types of one width."""

    name = "arith.convertf"


@irdl_op_definition
class DirectedTruncFOp(ConvertF):
    """xDSL's op of this name rounds to the nearest even, and this one in any other way."""

    name = "arith.truncf"

    roundingmode = prop_def(IntegerAttr)

    def verify_(self) -> None:
        super().verify_()
        require(0 < self.roundingmode.value.data < len(ROUNDINGS), "a known rounding mode")


@irdl_op_definition
class FlushDenormalsOp(_OnFloats):
    name = "arith.flush_denormals"

    result = result_def(_OnFloats.T)

    assembly_format = f"$operand {_FLAGS} `:` type($result)"


@irdl_op_definition
class ClampFOp(_OnFloats):
    name = "math.clampf"

    low = operand_def(_OnFloats.T)
    high = operand_def(_OnFloats.T)
    result = result_def(_OnFloats.T)

    assembly_format = f"$operand `to` ` ` `[` $low `,` $high `]` {_FLAGS} `:` type($result)"


class ExtremeNumber(_OnFloats, ABC):
    """A NaN loses to a number, and -0 is less than 0."""

    other = operand_def(_OnFloats.T)
    result = result_def(_OnFloats.T)

    assembly_format = f"$operand `,` $other {_FLAGS} `:` type($result)"


@irdl_op_definition
class MaximumNumFOp(ExtremeNumber):
    name = "arith.maximumnumf"


@irdl_op_definition
class MinimumNumFOp(ExtremeNumber):
    name = "arith.minimumnumf"


@irdl_op_definition
class SinCosOp(_OnFloats):
    name = "math.sincos"

    sin = result_def(_OnFloats.T)
    cos = result_def(_OnFloats.T)

    assembly_format = f"$operand {_FLAGS} `:` type($operand)"


class Classification(_OnFloats, ABC):
    result = result_def(boolLike)

    def verify_(self) -> None:
        require(self.result.type == mask_type(self.operand.type), "an i1 for each element")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        written = parser.parse_unresolved_operand()
        if parser.parse_optional_keyword("fastmath"):
            FastMathFlagsAttr.parse_parameter(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(written, parser.parse_type())
        types = [mask_type(operand.type)]
        return cls.build(operands=[operand], result_types=types, attributes=attributes)


@irdl_op_definition
class IsFiniteOp(Classification):
    name = "math.isfinite"


@irdl_op_definition
class IsInfOp(Classification):
    name = "math.isinf"


@irdl_op_definition
class IsNaNOp(Classification):
    name = "math.isnan"


@irdl_op_definition
class IsNormalOp(Classification):
    name = "math.isnormal"


@irdl_op_definition
class IndexCastUIOp(CompositeOp):
    name = "arith.index_castui"

    operand = operand_def(signlessIntegerLike)
    result = result_def(signlessIntegerLike)

    def verify_(self) -> None:
        types = (self.operand.type, self.result.type)
        indices = [get_element_type_or_self(type) == IndexType() for type in types]
        require(sum(indices) == 1, "an index and an integer")
        require(len(set(map(mask_type, types))) == 1, "one shape")


@irdl_op_definition
class SubUIExtendedOp(CompositeOp):
    name = "arith.subui_extended"

    T: ClassVar = VarConstraint("T", signlessIntegerLike)

    lhs = operand_def(T)
    rhs = operand_def(T)
    difference = result_def(T)
    borrow = result_def(boolLike)

    assembly_format = "$lhs `,` $rhs attr-dict `:` type($difference) `,` type($borrow)"


@irdl_op_definition
class ComplexPowIOp(CompositeOp):
    name = "complex.powi"

    T: ClassVar = VarConstraint("T", base(ComplexType))

    lhs = operand_def(T)
    rhs = operand_def(IntegerType)
    result = result_def(T)
    fastmath = prop_def(FastMathFlagsAttr, default_value=FastMathFlagsAttr("none"))

    assembly_format = f"$lhs `,` $rhs {_FLAGS} `:` type($result) `,` type($rhs)"
