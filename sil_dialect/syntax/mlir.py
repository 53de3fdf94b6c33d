"""The custom MLIR syntax of the `sil` dialect.

An instruction is its flags in one list, then its SIL syntax, then the types that MLIR cannot
know: those of operands that may be defined further down, and those of inferred results.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, TypeVar

from xdsl.dialects.builtin import BytesAttr, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from sil_dialect.syntax.assembly import assemble, flat_operands
from sil_dialect.syntax.elements import Element, flags_of
from sil_dialect.syntax.tokens import Parts, Sink, TokenSource
from sil_dialect.types import GenericSignature, Spelled, SwiftType
from sil_dialect.types.attribute_parser import parse_text
from sil_dialect.types.attributes import KeyPathPattern, Member

_A = TypeVar("_A", bound=Attribute)
_Op = TypeVar("_Op", bound=IRDLOperation)


class MLIRSource(TokenSource):
    is_sil: ClassVar[bool] = False

    def __init__(self, parser: Parser):
        self._parser = parser

    def _attribute(self, kind: type[_A]) -> _A:
        start, found = self._parser.pos, self._parser.parse_attribute()
        if not isinstance(found, kind):
            self._parser.raise_error(f"expected a {kind.name}", start)
        return found

    def at(self, prefix: str) -> bool:
        return self._parser.lexer.input.content.startswith(prefix, self._parser.pos)

    def fail(self, message: str) -> NoReturn:
        self._parser.raise_error(message)

    def accept(self, token: str) -> bool:
        return self._parser.parse_optional_characters(token) is not None

    def operand(self, typed: bool = True) -> Any | None:
        return self._parser.parse_optional_unresolved_operand()

    def successor(self) -> Block:
        return self._parser.parse_successor()

    def at_type(self) -> bool:
        return self.at("!")

    def type(self, formal: bool = False) -> SwiftType:
        return self._attribute(SwiftType)

    def member(self) -> Member:
        return self._attribute(Member)

    def signature(self) -> GenericSignature | None:
        return self._attribute(GenericSignature) if self.at("#") else None

    def symbol(self) -> str:
        return self._parser.parse_symbol_name().data

    def integer(self) -> int:
        return self._parser.parse_integer(allow_boolean=False)

    def string(self) -> str:
        return parse_text(self._parser)

    def word(self) -> str:
        return self._parser.parse_identifier()

    def phrase(self) -> str:
        return self._parser.parse_optional_identifier() or self.string()

    def pattern(self) -> str:
        return self._attribute(KeyPathPattern).text


class MLIRSink(Sink):
    is_sil: ClassVar[bool] = False

    def __init__(self, printer: Printer):
        self._printer = printer
        self._space = True
        self.wrote_result = False

    def _start(self) -> Printer:
        """Spaces are held back until something follows, so that none doubles or ends a line."""
        if self._space:
            self._printer.print_string(" ")
        self._space = False
        return self._printer

    def text(self, text: str) -> None:
        self._space |= text.startswith(" ")
        if text.strip():
            self._start().print_string(text.strip())
        self._space |= text.endswith(" ")

    def operand(self, value: SSAValue, typed: bool = False) -> None:
        self._start().print_operand(value)

    def successor(self, block: Block) -> None:
        self._start().print_block_name(block)

    def attribute(self, attribute: Spelled, prefix: str = "") -> None:
        self._start().print_attribute(attribute)

    def result(self, op: Operation) -> None:
        self.wrote_result = True
        super().result(op)

    def symbol(self, name: str) -> None:
        self._start().print_symbol_name(name)

    def string(self, text: str) -> None:
        self._start().print_string_literal(text)

    def phrase(self, text: str) -> None:
        if text.isascii() and text.isidentifier():
            self.text(text)
        else:
            self.string(text)

    def flags(self, flags: tuple[str, ...]) -> None:
        for index, flag in enumerate(flags):
            self.text(", " if index else " [")
            self.phrase(flag)
        if flags:
            self.text("] ")


def parse_flags(parser: Parser) -> list[str]:
    return (
        parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, MLIRSource(parser).phrase
        )
        or []
    )


def parse_attributes(parser: Parser) -> dict[str, Attribute]:
    found = parser.parse_optional_attr_dict_with_keyword()
    return dict(found.data) if found else {}


def parse_instruction(kind: type[_Op], elements: Sequence[Element], parser: Parser) -> _Op:
    source, parts = MLIRSource(parser), Parts(flags=parse_flags(parser))
    for element in elements:
        element.read(source, parts)
    if source.accept("type_defs"):
        parts.operands["type_operands"] = parser.parse_op_args_list()
    if source.accept("forwarding"):
        parts.properties["forwarding"] = StringAttr(source.word())
    attributes = parse_attributes(parser)
    operands: list[UnresolvedOperand] = flat_operands(kind, parts)
    if source.accept(":"):
        types = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    else:
        types = [_defined(parser, operand).type for operand in operands]
    results: list[Attribute] = [parts.result] if parts.result else []
    while source.accept("," if results else "->"):
        results.append(parser.parse_type())
    op = assemble(kind, parts, parser.resolve_operands(operands, types, parser.pos), results)
    op.attributes |= attributes
    return op


def _defined(parser: Parser, operand: UnresolvedOperand) -> SSAValue:
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        parser.raise_error(
            "a value used before its definition needs the operands' types", operand.span
        )
    return values[operand.index]


def _may_come_later(value: SSAValue, user: Operation) -> bool:
    block = value.owner if isinstance(value.owner, Block) else value.owner.parent
    is_entry = block is not None and block.parent is not None and block is block.parent.first_block
    return block is not user.parent and not is_entry


def print_instruction(op: Operation, elements: Sequence[Element], printer: Printer) -> None:
    sink = MLIRSink(printer)
    sink.flags(flags_of(op))
    for element in elements:
        element.write(sink, op)
    if definitions := getattr(op, "type_operands", ()):
        printer.print_string(" type_defs")
        printer.print_operands(definitions)
    if isinstance(forwarding := op.properties.get("forwarding"), StringAttr):
        printer.print_string(f" forwarding {forwarding.data}")
    printer.print_op_attributes(op.attributes, print_keyword=True)
    if any(_may_come_later(value, op) for value in op.operands):
        printer.print_string(" : ")
        with printer.in_parens():
            printer.print_list(op.operand_types, printer.print_attribute)
    if op.results and not sink.wrote_result:
        printer.print_string(" -> ")
        printer.print_list(op.result_types, printer.print_attribute)


def with_text_restored(op: _Op) -> _Op:
    """xDSL prints a string that is not ASCII with escapes, and then parses that as bytes."""
    for name, value in op.properties.items():
        if isinstance(value, BytesAttr):
            op.properties[name] = StringAttr(value.data.decode(errors="replace"))
    return op
