"""Casts. xDSL lacks the custom form of some, and has others for scalars only."""

from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser

from silad.mlir_dialects.ops.table import added_op
from silad.mlir_dialects.syntax.creation import create


def conversion(parser: Parser) -> tuple[Attribute, Attribute]:
    parser.parse_punctuation(":")
    source = parser.parse_type()
    parser.parse_keyword("to")
    return source, parser.parse_type()


def cast(name: str, parser: Parser) -> Operation:
    operand, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
    source, target = conversion(parser)
    operands = [parser.resolve_operand(operand, source)]
    return create(added_op(name) or parser.ctx.get_op(name), operands, [target], attributes)
