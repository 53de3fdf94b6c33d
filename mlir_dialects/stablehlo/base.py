"""The syntax that most ops share: `%a, %b, keyword = value {attributes} : types`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import FunctionType, IntegerAttr, i64
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from silad.mlir_dialects.stablehlo.attributes import Integers, integers, parse_integers
from silad.mlir_dialects.stablehlo.types import is_static

Properties = dict[str, Attribute]
Signature = tuple[Sequence[Attribute], Sequence[Attribute]]


@dataclass(frozen=True)
class Clause:
    """`keyword = value`, which stands for a property."""

    keyword: str
    property: str
    parse: Callable[[Parser], Attribute]
    text: Callable[[Any], str]


def list_clause(keyword: str, property: str) -> Clause:
    def parse(parser: Parser) -> Attribute:
        return integers(parse_integers(parser))

    def text(value: Integers) -> str:
        return str(list(value.get_values()))

    return Clause(keyword, property, parse, text)


def number_clause(keyword: str, property: str) -> Clause:
    def parse(parser: Parser) -> Attribute:
        return IntegerAttr(parser.parse_integer(), i64)

    def text(value: IntegerAttr) -> str:
        return str(value.value.data)

    return Clause(keyword, property, parse, text)


def enum_clause(keyword: str, property: str, kind: type[EnumAttribute[Any]]) -> Clause:
    def parse(parser: Parser) -> Attribute:
        return kind.new(kind.parse_parameter(parser))

    return Clause(keyword, property, parse, attrgetter("data"))


def parse_operands(parser: Parser) -> list[UnresolvedOperand]:
    """Takes the comma after the last too, if there is one."""
    operands: list[UnresolvedOperand] = []
    while (operand := parser.parse_optional_unresolved_operand()) is not None:
        operands.append(operand)
        if not parser.parse_optional_punctuation(","):
            break
    return operands


def parse_enclosed_operands(parser: Parser) -> list[UnresolvedOperand]:
    with parser.in_parens():
        return parse_operands(parser)


def print_types(printer: Printer, types: Sequence[Attribute]) -> None:
    printer.print_list(types, printer.print_attribute)


class HloOp(IRDLOperation):
    """An op of StableHLO or CHLO."""

    CLAUSES: ClassVar[tuple[Clause, ...]] = ()

    SPELLED: ClassVar[tuple[str, ...]] = ()
    """The properties besides those of `CLAUSES` that have a syntax of their own."""

    def verify_(self) -> None:
        # Other types are refused by the lowering, which says why.
        if all(map(is_static, (*self.operand_types, *self.result_types))):
            self.verify_shapes()

    def verify_shapes(self) -> None:
        """The constraints of the specification, given that every shape is known."""

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        """All that stands before the attributes."""
        operands = parse_operands(parser)
        for clause in cls.CLAUSES:
            parser.parse_keyword(clause.keyword)
            parser.parse_punctuation("=")
            properties[clause.property] = clause.parse(parser)
            parser.parse_optional_punctuation(",")
        return operands

    def print_head(self, printer: Printer) -> None:
        printer.print_string(" " if self.operands or self.CLAUSES else "")
        printer.print_list(self.operands, printer.print_operand)
        for position, clause in enumerate(self.CLAUSES, len(self.operands)):
            value = clause.text(self.properties[clause.property])
            printer.print_string(f"{', ' if position else ''}{clause.keyword} = {value}")

    @classmethod
    def expand_types(cls, listed: Sequence[Attribute], operands: int) -> Signature | None:
        """What a plain list of types stands for, if the op has that short form."""
        return None

    def short_types(self) -> Sequence[Attribute]:
        """The list to print, if it stands for the op's types."""
        return self.result_types

    @classmethod
    def parse_signature(cls, parser: Parser, operands: int) -> Signature:
        parser.parse_punctuation(":")
        listed = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        if len(listed) == 1 and isinstance(listed[0], FunctionType):
            return listed[0].inputs.data, listed[0].outputs.data
        return cls.expand_types(listed, operands) or parser.raise_error("expected a function type")

    def print_signature(self, printer: Printer) -> None:
        printer.print_string(" : ")
        short = self.short_types()
        expanded = self.expand_types(short, len(self.operands))
        if expanded and tuple(map(tuple, expanded)) == (self.operand_types, self.result_types):
            print_types(printer, short)
        else:
            printer.print_function_type(self.operand_types, self.result_types)

    @classmethod
    def assemble(
        cls,
        operands: Sequence[SSAValue],
        results: Sequence[Attribute],
        entries: Properties,
        regions: Sequence[Region] = (),
    ) -> Self:
        """The custom form has properties and attributes in one dictionary."""
        known = cls.get_irdl_definition().properties
        return cls.create(
            operands=operands,
            result_types=results,
            properties={name: value for name, value in entries.items() if name in known},
            attributes={name: value for name, value in entries.items() if name not in known},
            regions=regions,
        )

    def print_entries(self, printer: Printer, spelled: Collection[str], keyword: bool = False):
        entries = {k: v for k, v in self.properties.items() if k not in spelled} | self.attributes
        printer.print_op_attributes(dict(sorted(entries.items())), print_keyword=keyword)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        entries: Properties = {}
        operands = cls.parse_head(parser, entries)
        entries |= parser.parse_optional_attr_dict()
        position = parser.pos
        inputs, outputs = cls.parse_signature(parser, len(operands))
        return cls.assemble(parser.resolve_operands(operands, inputs, position), outputs, entries)

    def print(self, printer: Printer) -> None:
        self.print_head(printer)
        self.print_entries(printer, (*self.SPELLED, *(each.property for each in self.CLAUSES)))
        self.print_signature(printer)


class UniformOp(HloOp):
    """One type stands for those of all operands and the result."""

    @classmethod
    def expand_types(cls, listed: Sequence[Attribute], operands: int) -> Signature | None:
        return ([listed[0]] * operands, listed) if len(listed) == 1 else None


class GenericFormOp(HloOp):
    """StableHLO has no custom form for it."""

    print = IRDLOperation.print

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.raise_error(f"{cls.name} has only the generic form")
