"""Ops of `affine` that compute indices."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    AffineMapAttr,
    DenseArrayBase,
    IndexType,
    UnitAttr,
)
from xdsl.dialects.utils import print_dynamic_index_list
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from silad.mlir_dialects.ops.composite import (
    CompositeOp,
    parse_indices,
    parse_numbers,
    require,
    require_values_for,
)


@irdl_op_definition
class MaxOp(CompositeOp):
    name = "affine.max"

    arguments = var_operand_def(IndexType)
    result = result_def(IndexType)
    map = prop_def(AffineMapAttr)

    def verify_(self) -> None:
        map = self.map.data
        require(len(self.arguments) == map.num_dims + map.num_symbols, "the operands of the map")
        require(map.results, "a map with results")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        map = parser.parse_attribute()
        dimensions = parse_indices(parser, parser.Delimiter.PAREN)
        return cls.build(
            operands=[dimensions + parse_indices(parser, parser.Delimiter.SQUARE)],
            result_types=[IndexType()],
            properties={"map": map},
            attributes=parser.parse_optional_attr_dict(),
        )


def _verify_basis(static: Sequence[int], dynamic: Sequence[SSAValue], digits: int) -> None:
    require_values_for(static, dynamic)
    require(all(n > 0 or n == DYNAMIC_INDEX for n in static), "a positive basis")
    require(digits and digits - len(static) in (0, 1), "a basis for each index after the first")


@irdl_op_definition
class DelinearizeIndexOp(CompositeOp):
    name = "affine.delinearize_index"

    linear = operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    digits = var_result_def(IndexType)

    static_basis = opt_prop_def(DenseArrayBase[I64])
    """In MLIR 19, all of the basis is operands."""

    @property
    def basis(self) -> Sequence[int]:
        if self.static_basis is None:
            return [DYNAMIC_INDEX] * len(self.dynamic_basis)
        return self.static_basis.get_values()

    def verify_(self) -> None:
        _verify_basis(self.basis, self.dynamic_basis, len(self.digits))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        linear = parser.parse_operand(IndexType())
        parser.parse_keyword("into")
        static, dynamic = parse_numbers(parser, parser.Delimiter.PAREN)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        return cls.build(
            operands=[linear, dynamic],
            result_types=[types],
            properties={"static_basis": static},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", " into "):
            printer.print_operand(self.linear)
        print_dynamic_index_list(
            printer, DYNAMIC_INDEX, self.dynamic_basis, self.basis, delimiter=Parser.Delimiter.PAREN
        )
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.result_types, printer.print_attribute)


@irdl_op_definition
class LinearizeIndexOp(CompositeOp):
    name = "affine.linearize_index"

    digits = var_operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    linear = result_def(IndexType)
    static_basis = prop_def(DenseArrayBase[I64])
    disjoint = opt_prop_def(UnitAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self) -> None:
        _verify_basis(self.static_basis.get_values(), self.dynamic_basis, len(self.digits))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        disjoint = UnitAttr() if parser.parse_optional_keyword("disjoint") else None
        digits = parse_indices(parser, parser.Delimiter.SQUARE)
        parser.parse_keyword("by")
        static, dynamic = parse_numbers(parser, parser.Delimiter.PAREN)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.build(
            operands=[digits, dynamic],
            result_types=[parser.parse_type()],
            properties={"static_basis": static, "disjoint": disjoint},
            attributes=attributes,
        )
