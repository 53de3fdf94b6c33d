"""The ops of CHLO that JAX emits: special functions, and `top_k`."""

from typing import ClassVar

from xdsl.dialects.builtin import BoolAttr, FunctionType, IntegerAttr, TensorType, i32, i64
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure

from silad.mlir_dialects.stablehlo.base import HloOp, Properties, Signature, print_types
from silad.mlir_dialects.stablehlo.elementwise import BinaryOp, UnaryOp
from silad.mlir_dialects.stablehlo.types import Kind, element, kind_of, require, require_type, shape


class ChloOp(HloOp):
    """The types of its operands have no parentheses."""

    @classmethod
    def parse_signature(cls, parser: Parser, operands: int) -> Signature:
        parser.parse_punctuation(":")
        inputs = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        if isinstance(inputs[0], FunctionType):
            return inputs[0].inputs.data, inputs[0].outputs.data
        parser.parse_punctuation("->")
        several = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, parser.parse_type
        )
        return inputs, several or [parser.parse_type()]

    def print_signature(self, printer: Printer) -> None:
        printer.print_string(" : ")
        print_types(printer, self.operand_types)
        printer.print_string(" -> ")
        if len(self.results) == 1:
            return print_types(printer, self.result_types)
        with printer.in_parens():
            print_types(printer, self.result_types)


class ChloUnaryOp(ChloOp, UnaryOp):
    pass


class ChloBinaryOp(ChloOp, BinaryOp):
    pass


@irdl_op_definition
class AcosOp(ChloUnaryOp):
    name = "chlo.acos"


@irdl_op_definition
class AcoshOp(ChloUnaryOp):
    name = "chlo.acosh"


@irdl_op_definition
class AsinOp(ChloUnaryOp):
    name = "chlo.asin"


@irdl_op_definition
class AsinhOp(ChloUnaryOp):
    name = "chlo.asinh"


@irdl_op_definition
class AtanOp(ChloUnaryOp):
    name = "chlo.atan"


@irdl_op_definition
class AtanhOp(ChloUnaryOp):
    name = "chlo.atanh"


@irdl_op_definition
class BesselI1eOp(ChloUnaryOp):
    name = "chlo.bessel_i1e"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class ConjOp(ChloUnaryOp):
    name = "chlo.conj"


@irdl_op_definition
class CoshOp(ChloUnaryOp):
    name = "chlo.cosh"


@irdl_op_definition
class DigammaOp(ChloUnaryOp):
    name = "chlo.digamma"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class ErfOp(ChloUnaryOp):
    name = "chlo.erf"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class ErfInvOp(ChloUnaryOp):
    name = "chlo.erf_inv"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class ErfcOp(ChloUnaryOp):
    name = "chlo.erfc"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class LgammaOp(ChloUnaryOp):
    name = "chlo.lgamma"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class SinhOp(ChloUnaryOp):
    name = "chlo.sinh"


@irdl_op_definition
class SquareOp(ChloUnaryOp):
    name = "chlo.square"
    ELEMENTS: ClassVar = Kind.NUMBER


@irdl_op_definition
class TanOp(ChloUnaryOp):
    name = "chlo.tan"


@irdl_op_definition
class MulhiOp(ChloBinaryOp):
    name = "chlo.mulhi"
    ELEMENTS: ClassVar = Kind.INTEGER


@irdl_op_definition
class NextAfterOp(ChloBinaryOp):
    name = "chlo.next_after"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class PolygammaOp(ChloBinaryOp):
    name = "chlo.polygamma"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class ZetaOp(ChloBinaryOp):
    name = "chlo.zeta"
    ELEMENTS: ClassVar = Kind.FLOAT


@irdl_op_definition
class TopKOp(ChloOp):
    """The `k` largest elements along the last axis, and where they are."""

    name = "chlo.top_k"
    operand = operand_def(TensorType)
    k = prop_def(IntegerAttr)
    is_stable = opt_prop_def(BoolAttr)
    values = result_def(TensorType)
    indices = result_def(TensorType)
    traits = traits_def(Pure())
    SPELLED: ClassVar = ("k",)

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        with parser.in_parens():
            operand = parser.parse_unresolved_operand()
            for word in (",", "k", "="):
                parser.parse_characters(word)
            properties["k"] = IntegerAttr(parser.parse_integer(), i64)
        return [operand]

    def print_head(self, printer: Printer) -> None:
        with printer.in_parens():
            printer.print_operand(self.operand)
            printer.print_string(f", k = {self.k.value.data}")

    def verify_shapes(self) -> None:
        k, sizes = self.k.value.data, shape(self.operand)
        require(sizes and 0 <= k <= sizes[-1], f"the last axis does not have {k} elements")
        require(kind_of(self.operand.type) != Kind.COMPLEX, "complex numbers have no order")
        require_type(self.values, element(self.operand), (*sizes[:-1], k))
        require_type(self.indices, i32, (*sizes[:-1], k))
