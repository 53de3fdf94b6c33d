"""The elementwise ops whose operands and result differ in type: tests, choices and conversions."""

import re
from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerAttr, TensorType, i1, i32
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from silad.mlir_dialects.facts.shaped import part_of
from silad.mlir_dialects.stablehlo.attributes import DirectionAttr, Ordering, OrderingAttr
from silad.mlir_dialects.stablehlo.base import Properties, Signature, parse_operands
from silad.mlir_dialects.stablehlo.elementwise import BinaryOp, ElementwiseOp, UnaryOp
from silad.mlir_dialects.stablehlo.types import Kind, element, kind_of, require, require_type, shape

_ORDERED = {
    Ordering.NOTYPE: Kind.ANY,
    Ordering.FLOAT: Kind.INEXACT,
    Ordering.TOTALORDER: Kind.FLOAT,
    Ordering.SIGNED: Kind.SIGNED,
    Ordering.UNSIGNED: Kind.UNSIGNED | Kind.BOOLEAN,
}


@irdl_op_definition
class CompareOp(BinaryOp):
    name = "stablehlo.compare"
    comparison_direction = prop_def(DirectionAttr)
    compare_type = opt_prop_def(OrderingAttr)
    ELEMENTS: ClassVar = Kind.ANY
    SPELLED: ClassVar = ("comparison_direction", "compare_type")

    @property
    def ordering(self) -> Ordering:
        return Ordering.NOTYPE if self.compare_type is None else self.compare_type.data

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        properties["comparison_direction"] = DirectionAttr(DirectionAttr.parse_parameter(parser))
        parser.parse_punctuation(",")
        operands = parse_operands(parser)
        if ordering := parser.parse_optional_str_enum(Ordering):
            properties["compare_type"] = OrderingAttr(ordering)
        return operands

    def print_head(self, printer: Printer) -> None:
        printer.print_string(f" {self.comparison_direction.data},")
        super().print_head(printer)
        if self.compare_type is not None:
            printer.print_string(f", {self.compare_type.data}")

    @classmethod
    def expand_types(cls, listed: Sequence[Attribute], operands: int) -> Signature | None:
        return None

    def result_element(self, operand: Attribute) -> Attribute:
        return i1

    def verify_shapes(self) -> None:
        super().verify_shapes()
        is_ordered = kind_of(self.lhs.type) in _ORDERED[self.ordering]
        require(is_ordered, f"{self.ordering} does not compare {element(self.lhs)}")


@irdl_op_definition
class IsFiniteOp(UnaryOp):
    name = "stablehlo.is_finite"
    ELEMENTS: ClassVar = Kind.FLOAT

    def result_element(self, operand: Attribute) -> Attribute:
        return i1


@irdl_op_definition
class SelectOp(ElementwiseOp):
    name = "stablehlo.select"
    pred = operand_def(TensorType)
    on_true = operand_def(TensorType)
    on_false = operand_def(TensorType)

    @classmethod
    def expand_types(cls, listed: Sequence[Attribute], operands: int) -> Signature | None:
        return ([*listed, listed[1]], listed[1:]) if len(listed) == 2 else None

    def short_types(self) -> Sequence[Attribute]:
        return self.operand_types[:2]

    def verify_shapes(self) -> None:
        require_type(self.pred, i1, shape(self.pred) and shape(self.result))
        for side in (self.on_true, self.on_false):
            require_type(side, element(self.result), shape(self.result))


@irdl_op_definition
class ClampOp(ElementwiseOp):
    name = "stablehlo.clamp"
    min = operand_def(TensorType)
    operand = operand_def(TensorType)
    max = operand_def(TensorType)

    def verify_shapes(self) -> None:
        require_type(self.operand, element(self.result), shape(self.result))
        for bound in (self.min, self.max):
            require_type(bound, element(self.result), shape(bound) and shape(self.result))


@irdl_op_definition
class ComplexOp(BinaryOp):
    name = "stablehlo.complex"
    ELEMENTS: ClassVar = Kind.FLOAT

    @classmethod
    def expand_types(cls, listed: Sequence[Attribute], operands: int) -> Signature | None:
        if len(listed) != 1 or not isa(result := listed[0], TensorType):
            return None
        return [TensorType(part_of(result.element_type), result.shape)] * operands, listed

    def result_element(self, operand: Attribute) -> Attribute:
        assert isinstance(operand, AnyFloat)
        return ComplexType(operand)


@irdl_op_definition
class ConvertOp(UnaryOp):
    name = "stablehlo.convert"
    ELEMENTS: ClassVar = Kind.ANY

    def result_element(self, operand: Attribute) -> Attribute:
        return element(self.result)


@irdl_op_definition
class ReducePrecisionOp(UnaryOp):
    name = "stablehlo.reduce_precision"
    exponent_bits = prop_def(IntegerAttr)
    mantissa_bits = prop_def(IntegerAttr)
    ELEMENTS: ClassVar = Kind.FLOAT
    SPELLED: ClassVar = ("exponent_bits", "mantissa_bits")

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        operands = parse_operands(parser)
        parser.parse_keyword("format")
        parser.parse_punctuation("=")
        if not (format := re.fullmatch(r"e(\d+)m(\d+)", parser.parse_identifier())):
            parser.raise_error("expected a format such as e5m10")
        for name, bits in zip(cls.SPELLED, format.groups()):
            properties[name] = IntegerAttr(int(bits), i32)
        return operands

    def print_head(self, printer: Printer) -> None:
        super().print_head(printer)
        exponent, mantissa = self.exponent_bits.value.data, self.mantissa_bits.value.data
        printer.print_string(f", format = e{exponent}m{mantissa}")

    def verify_shapes(self) -> None:
        super().verify_shapes()
        require(self.exponent_bits.value.data >= 1, "the exponent needs a bit")
        require(self.mantissa_bits.value.data >= 0, "the mantissa has a negative width")
