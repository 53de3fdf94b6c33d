"""Loops, choices and calls."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    DictionaryAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    i1,
    i32,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure

from silad.mlir_dialects.stablehlo.base import (
    GenericFormOp,
    HloOp,
    Properties,
    parse_operands,
    print_types,
)
from silad.mlir_dialects.stablehlo.types import require, require_signature, require_type


def _parse_types(parser: Parser, are_expected: object) -> list[Attribute]:
    if not are_expected:
        return []
    parser.parse_punctuation(":")
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)


def _print_types(printer: Printer, types: Sequence[Attribute]) -> None:
    if types:
        printer.print_string(" : ")
        print_types(printer, types)


@irdl_op_definition
class ReturnOp(HloOp):
    name = "stablehlo.return"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position, operands = parser.pos, parse_operands(parser)
        entries = parser.parse_optional_attr_dict()
        types = _parse_types(parser, operands)
        return cls.assemble(parser.resolve_operands(operands, types, position), (), entries)

    def print_signature(self, printer: Printer) -> None:
        _print_types(printer, self.operand_types)


@irdl_op_definition
class OptimizationBarrierOp(HloOp):
    name = "stablehlo.optimization_barrier"
    inputs = var_operand_def()
    outputs = var_result_def()
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position, entries = parser.pos, parser.parse_optional_attr_dict()
        if not (operands := parse_operands(parser)):
            parser.parse_punctuation("(")
            parser.parse_punctuation(")")
        types = _parse_types(parser, operands)
        return cls.assemble(parser.resolve_operands(operands, types, position), types, entries)

    def print(self, printer: Printer) -> None:
        self.print_entries(printer, ())
        self.print_head(printer)
        printer.print_string("" if self.inputs else "()")
        _print_types(printer, self.operand_types)

    def verify_(self) -> None:
        require(self.operand_types == self.result_types, "it cannot change a type")


@irdl_op_definition
class WhileOp(HloOp):
    name = "stablehlo.while"
    inputs = var_operand_def()
    cond = region_def("single_block")
    body = region_def("single_block")
    outputs = var_result_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def assignment():
            name = parser.parse_argument(expect_type=False)
            parser.parse_punctuation("=")
            return name, parser.parse_unresolved_operand()

        position = parser.pos
        pairs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, assignment)
        types = _parse_types(parser, pairs)
        operands = parser.resolve_operands([operand for _, operand in pairs], types, position)
        given = parser.parse_optional_attr_dict_with_keyword()
        arguments = [name.resolve(type) for (name, _), type in zip(pairs, types)]
        parser.parse_keyword("cond")
        cond = parser.parse_region(arguments)
        parser.parse_keyword("do")
        regions = cond, parser.parse_region(arguments)
        return cls.assemble(operands, types, dict(given.data) if given else {}, regions)

    def print(self, printer: Printer) -> None:
        names = printer._ssa_values  # pyright: ignore[reportPrivateUsage]
        with printer.in_parens():
            for tested, used, input in zip(self.cond.block.args, self.body.block.args, self.inputs):
                printer.print_string(", " if tested.index else "")
                # The two regions have one list of names.
                names[used] = printer.print_ssa_value(tested)
                printer.print_string(" = ")
                printer.print_operand(input)
        _print_types(printer, self.operand_types)
        self.print_entries(printer, (), keyword=True)
        for keyword, region in (("\ncond ", self.cond), (" do ", self.body)):
            printer.print_string(keyword)
            printer.print_region(region, print_entry_block_args=False)

    def verify_(self) -> None:
        require(self.operand_types == self.result_types, "it cannot change a type")
        require_signature(self.cond, self.operand_types, [TensorType(i1, ())])
        require_signature(self.body, self.operand_types, self.operand_types)


@irdl_op_definition
class CaseOp(GenericFormOp):
    """An index that names no branch takes the last."""

    name = "stablehlo.case"
    index = operand_def(TensorType)
    branches = var_region_def("single_block")
    outputs = var_result_def()

    def verify_(self) -> None:
        require_type(self.index, i32, ())
        require(self.branches, "it needs a branch")
        for branch in self.branches:
            require_signature(branch, (), self.result_types)


@irdl_op_definition
class IfOp(GenericFormOp):
    name = "stablehlo.if"
    pred = operand_def(TensorType)
    true_branch = region_def("single_block")
    false_branch = region_def("single_block")
    outputs = var_result_def()

    def verify_(self) -> None:
        require_type(self.pred, i1, ())
        for branch in self.regions:
            require_signature(branch, (), self.result_types)


@irdl_op_definition
class CompositeOp(HloOp):
    """A call of its decomposition, under a name that a compiler may know."""

    name = "stablehlo.composite"
    inputs = var_operand_def()
    composite_name = prop_def(StringAttr, prop_name="name")
    decomposition = prop_def(SymbolRefAttr)
    composite_attributes = opt_prop_def(DictionaryAttr)
    version = opt_prop_def(IntegerAttr)
    outputs = var_result_def()
    SPELLED: ClassVar = ("name",)

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        properties["name"] = StringAttr(parser.parse_str_literal())
        return parse_operands(parser)

    def print_head(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.composite_name)
        super().print_head(printer)
