"""Comparisons and selections, which MLIR also has for vectors and tensors."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import VectorType, i1
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from silad.mlir_dialects.facts.shaped import mask_type


def _with_mask(op: Operation) -> Operation:
    type = mask_type(op.operands[0].type)
    if type == op.results[0].type:
        return op
    shaped = op.create(operands=op.operands, result_types=[type], properties=op.properties)
    op.erase()
    return shaped


def compare_floats(parser: Parser) -> Operation:
    return _with_mask(arith.CmpfOp.parse(parser))


def compare_integers(parser: Parser) -> Operation:
    return _with_mask(arith.CmpiOp.parse(parser))


def select(parser: Parser) -> Operation:
    plain = parser.Delimiter.NONE
    operands = parser.parse_comma_separated_list(plain, parser.parse_unresolved_operand)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    *condition, type = parser.parse_comma_separated_list(plain, parser.parse_type)
    return arith.SelectOp.create(
        operands=parser.resolve_operands(operands, [*(condition or [i1]), type, type], parser.pos),
        result_types=[type],
        attributes=attributes,
    )


def splat(parser: Parser) -> Operation:
    from xdsl.dialects import vector

    operand = parser.parse_unresolved_operand()
    parser.parse_punctuation(":")
    if not isa(type := parser.parse_type(), VectorType):
        parser.raise_error("expected a vector type")
    return vector.BroadcastOp(parser.resolve_operand(operand, type.element_type), type)
