"""Casts. xDSL lacks the custom form of some, and has others for scalars only."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser

from silad.mlir_dialects.ops.table import added_op
from silad.mlir_dialects.syntax.creation import create
from silad.mlir_dialects.syntax.flags import ROUNDING, TO_NEAREST_EVEN


def conversion(parser: Parser) -> tuple[Attribute, Attribute]:
    parser.parse_punctuation(":")
    source = parser.parse_type()
    parser.parse_keyword("to")
    return source, parser.parse_type()


def cast(name: str, parser: Parser) -> Operation:
    operand, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
    source, target = conversion(parser)
    operands = [parser.resolve_operand(operand, source)]
    if name == "arith.truncf":
        return _truncation(operands, [target], attributes)
    return create(added_op(name) or parser.ctx.get_op(name), operands, [target], attributes)


def _truncation(
    operands: Sequence[SSAValue], types: Sequence[Attribute], named: dict[str, Attribute]
) -> Operation:
    if named.get(ROUNDING, TO_NEAREST_EVEN) == TO_NEAREST_EVEN:
        named.pop(ROUNDING, None)
        return create(arith.TruncFOp, operands, types, named)
    from silad.mlir_dialects.ops.scalars import DirectedTruncFOp

    return create(DirectedTruncFOp, operands, types, named)


def generic_truncation(written: Operation) -> Operation:
    named = written.properties | written.attributes
    return _truncation(written.operands, written.result_types, named)
