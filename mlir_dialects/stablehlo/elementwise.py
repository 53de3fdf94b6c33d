"""Arithmetic on each element of tensors of one type."""

from typing import ClassVar

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, result_def, traits_def
from xdsl.traits import Pure

from silad.mlir_dialects.facts.shaped import part_of
from silad.mlir_dialects.stablehlo.attributes import ResultAccuracy
from silad.mlir_dialects.stablehlo.base import UniformOp
from silad.mlir_dialects.stablehlo.types import Kind, element, kind_of, require, require_type, shape


class ElementwiseOp(UniformOp):
    """Each element of the result depends on those of the operands at the same index."""

    ELEMENTS: ClassVar[Kind] = Kind.INEXACT
    result = result_def(TensorType)
    traits = traits_def(Pure())

    def result_element(self, operand: Attribute) -> Attribute:
        return operand

    def verify_shapes(self) -> None:
        first, *others = self.operands
        require(kind_of(first.type) in self.ELEMENTS, f"it takes no elements of {element(first)}")
        for other in others:
            require_type(other, element(first), shape(first))
        require_type(self.result, self.result_element(element(first)), shape(first))


class UnaryOp(ElementwiseOp):
    operand = operand_def(TensorType)


class ApproximateOp(UnaryOp):
    result_accuracy = opt_prop_def(ResultAccuracy)


class ToPartOp(UnaryOp):
    """Its result is real."""

    def result_element(self, operand: Attribute) -> Attribute:
        return part_of(operand)


class BinaryOp(ElementwiseOp):
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)


@irdl_op_definition
class AbsOp(ToPartOp):
    name = "stablehlo.abs"
    ELEMENTS: ClassVar = Kind.SIGNED | Kind.INEXACT


@irdl_op_definition
class CbrtOp(ApproximateOp):
    name = "stablehlo.cbrt"


@irdl_op_definition
class CeilOp(UnaryOp):
    name = "stablehlo.ceil"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class CountLeadingZerosOp(UnaryOp):
    name = "stablehlo.count_leading_zeros"
    ELEMENTS: ClassVar = Kind.INTEGER


@irdl_op_definition
class CosineOp(ApproximateOp):
    name = "stablehlo.cosine"


@irdl_op_definition
class ExponentialOp(ApproximateOp):
    name = "stablehlo.exponential"


@irdl_op_definition
class ExponentialMinusOneOp(ApproximateOp):
    name = "stablehlo.exponential_minus_one"


@irdl_op_definition
class FloorOp(UnaryOp):
    name = "stablehlo.floor"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class ImagOp(ToPartOp):
    name = "stablehlo.imag"


@irdl_op_definition
class LogOp(ApproximateOp):
    name = "stablehlo.log"


@irdl_op_definition
class LogPlusOneOp(ApproximateOp):
    name = "stablehlo.log_plus_one"


@irdl_op_definition
class LogisticOp(ApproximateOp):
    name = "stablehlo.logistic"


@irdl_op_definition
class NegateOp(UnaryOp):
    name = "stablehlo.negate"
    ELEMENTS: ClassVar = Kind.NUMBER


@irdl_op_definition
class NotOp(UnaryOp):
    name = "stablehlo.not"
    ELEMENTS: ClassVar = Kind.BITS


@irdl_op_definition
class PopcntOp(UnaryOp):
    name = "stablehlo.popcnt"
    ELEMENTS: ClassVar = Kind.INTEGER


@irdl_op_definition
class RealOp(ToPartOp):
    name = "stablehlo.real"


@irdl_op_definition
class RoundNearestAfzOp(UnaryOp):
    name = "stablehlo.round_nearest_afz"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class RoundNearestEvenOp(UnaryOp):
    name = "stablehlo.round_nearest_even"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class RsqrtOp(ApproximateOp):
    name = "stablehlo.rsqrt"


@irdl_op_definition
class SignOp(UnaryOp):
    name = "stablehlo.sign"
    ELEMENTS: ClassVar = Kind.SIGNED | Kind.INEXACT


@irdl_op_definition
class SineOp(ApproximateOp):
    name = "stablehlo.sine"


@irdl_op_definition
class SqrtOp(ApproximateOp):
    name = "stablehlo.sqrt"


@irdl_op_definition
class TanOp(ApproximateOp):
    name = "stablehlo.tan"


@irdl_op_definition
class TanhOp(ApproximateOp):
    name = "stablehlo.tanh"


@irdl_op_definition
class AddOp(BinaryOp):
    name = "stablehlo.add"
    ELEMENTS: ClassVar = Kind.ANY


@irdl_op_definition
class AndOp(BinaryOp):
    name = "stablehlo.and"
    ELEMENTS: ClassVar = Kind.BITS


@irdl_op_definition
class Atan2Op(BinaryOp):
    name = "stablehlo.atan2"


@irdl_op_definition
class DivideOp(BinaryOp):
    name = "stablehlo.divide"
    ELEMENTS: ClassVar = Kind.NUMBER


@irdl_op_definition
class MaximumOp(BinaryOp):
    name = "stablehlo.maximum"
    ELEMENTS: ClassVar = Kind.ANY


@irdl_op_definition
class MinimumOp(BinaryOp):
    name = "stablehlo.minimum"
    ELEMENTS: ClassVar = Kind.ANY


@irdl_op_definition
class MultiplyOp(BinaryOp):
    name = "stablehlo.multiply"
    ELEMENTS: ClassVar = Kind.ANY


@irdl_op_definition
class OrOp(BinaryOp):
    name = "stablehlo.or"
    ELEMENTS: ClassVar = Kind.BITS


@irdl_op_definition
class PowerOp(BinaryOp):
    name = "stablehlo.power"
    ELEMENTS: ClassVar = Kind.NUMBER


@irdl_op_definition
class RemainderOp(BinaryOp):
    name = "stablehlo.remainder"
    ELEMENTS: ClassVar = Kind.INTEGER | Kind.FLOAT


@irdl_op_definition
class ShiftLeftOp(BinaryOp):
    name = "stablehlo.shift_left"
    ELEMENTS: ClassVar = Kind.INTEGER


@irdl_op_definition
class ShiftRightArithmeticOp(BinaryOp):
    name = "stablehlo.shift_right_arithmetic"
    ELEMENTS: ClassVar = Kind.INTEGER


@irdl_op_definition
class ShiftRightLogicalOp(BinaryOp):
    name = "stablehlo.shift_right_logical"
    ELEMENTS: ClassVar = Kind.INTEGER


@irdl_op_definition
class SubtractOp(BinaryOp):
    name = "stablehlo.subtract"
    ELEMENTS: ClassVar = Kind.NUMBER


@irdl_op_definition
class XorOp(BinaryOp):
    name = "stablehlo.xor"
    ELEMENTS: ClassVar = Kind.BITS
