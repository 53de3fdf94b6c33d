"""Operations of `memref`."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    AnyDenseElement,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from silad.mlir_dialects.constants.parser import ConstantParser
from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS
from silad.mlir_dialects.syntax.casts import conversion


def copy(parser: Parser) -> Operation:
    operands = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    return memref.CopyOp(*parser.resolve_operands(operands, conversion(parser), parser.pos))


def aligned_pointer(parser: Parser) -> Operation:
    operand = parser.parse_unresolved_operand()
    parser.parse_punctuation(":")
    source = parser.resolve_operand(operand, parser.parse_type())
    parser.parse_punctuation("->")
    return memref.ExtractAlignedPointerAsIndexOp.create(
        operands=[source],
        result_types=[parser.parse_type()],
        attributes=parser.parse_optional_attr_dict(),
    )


def rank(parser: Parser) -> Operation:
    operand = parser.parse_unresolved_operand()
    parser.parse_punctuation(":")
    return memref.RankOp.from_memref(parser.resolve_operand(operand, parser.parse_type()))


def atomic_rmw(parser: Parser) -> Operation:
    kind = parser.parse_optional_str_literal() or parser.parse_identifier()
    if kind not in NUMBERED_KINDS:
        parser.raise_error(f"unknown kind of update '{kind}'")
    operands = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    indices = parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
    )
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    return memref.AtomicRMWOp.create(
        operands=[*parser.resolve_operands(operands, type.inputs.data, parser.pos), *indices],
        result_types=type.outputs.data,
        properties={"kind": IntegerAttr(NUMBERED_KINDS.index(kind), i64)},
        attributes=attributes,
    )


def global_(parser: ConstantParser) -> Operation:
    properties: dict[str, Attribute] = {
        "sym_visibility": StringAttr(parser.parse_optional_str_literal() or "public")
    }
    if parser.parse_optional_keyword("constant"):
        properties["constant"] = UnitAttr()
    properties["sym_name"] = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    type = parser.parse_type()
    parser.parse_punctuation("=", ": a global that is defined elsewhere cannot be compiled")
    if parser.parse_optional_keyword("uninitialized"):
        properties["initial_value"] = UnitAttr()
    elif isa(type, MemRefType[AnyDenseElement]):
        tensor = TensorType(type.element_type, type.shape)
        properties["initial_value"] = parser.parse_constant_array(tensor)
    else:
        parser.raise_error("only a memref of numbers can have an initial value")
    properties["type"] = type
    attributes = parser.parse_optional_attr_dict()
    if "alignment" in attributes:
        properties["alignment"] = attributes.pop("alignment")
    return memref.GlobalOp.create(properties=properties, attributes=attributes)


def print_atomic_rmw(op: memref.AtomicRMWOp, printer: Printer) -> None:
    printer.print_string(f" {NUMBERED_KINDS[op.kind.value.data]} ")
    printer.print_list((op.value, op.memref), printer.print_operand)
    with printer.in_square_brackets():
        printer.print_list(op.indices, printer.print_operand)
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_function_type((op.value.type, op.memref.type), op.result_types)
