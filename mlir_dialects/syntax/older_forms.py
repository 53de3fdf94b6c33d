"""Operations that MLIR 19 spells differently from the later version that xDSL follows."""

from xdsl.dialects import bufferization, memref, vector
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from silad.mlir_dialects.syntax.creation import create


def _named(written: Operation) -> dict[str, Attribute]:
    if written.regions or written.successors:
        raise ValueError("this operation has neither regions nor successors")
    return written.properties | written.attributes


def _flags(parser: Parser, *names: str) -> dict[str, Attribute]:
    """Keywords that may follow in this order, and then the attributes."""
    given: dict[str, Attribute] = {n: UnitAttr() for n in names if parser.parse_optional_keyword(n)}
    return given | parser.parse_optional_attr_dict()


def _types(parser: Parser) -> tuple[Attribute, Attribute]:
    """Of the operand and the result. MLIR 19 gives only the memref's, and its tensor's follows."""
    parser.parse_punctuation(":")
    first = parser.parse_type()
    if parser.parse_optional_keyword("to"):
        return first, parser.parse_type()
    if not isa(first, MemRefType):
        parser.raise_error("expected a memref type")
    return first, TensorType(first.element_type, first.shape)


def to_tensor(parser: Parser) -> Operation:
    operand, named = parser.parse_unresolved_operand(), _flags(parser, "restrict", "writable")
    buffer, tensor = _types(parser)
    operands = [parser.resolve_operand(operand, buffer)]
    return create(bufferization.ToTensorOp, operands, [tensor], named)


def to_memref(parser: Parser) -> Operation:
    operand, named = parser.parse_unresolved_operand(), _flags(parser, "read_only")
    first, second = _types(parser)
    tensor, buffer = (second, first) if isa(first, MemRefType) else (first, second)
    operands = [parser.resolve_operand(operand, tensor)]
    return create(bufferization.ToBufferOp, operands, [buffer], named)


def generic_to_memref(written: Operation) -> Operation:
    kind = bufferization.ToBufferOp
    return create(kind, written.operands, written.result_types, _named(written))


def generic_assume_alignment(written: Operation) -> Operation:
    types = written.result_types or written.operand_types
    return create(memref.AssumeAlignmentOp, written.operands, types, _named(written))


def generic_global(written: Operation) -> Operation:
    named = {"sym_visibility": StringAttr("public"), **_named(written)}
    return create(memref.GlobalOp, written.operands, written.result_types, named)


def generic_shuffle(written: Operation) -> Operation:
    named = _named(written)
    if isa(mask := named.get("mask"), ArrayAttr[IntegerAttr]):
        named["mask"] = DenseArrayBase.from_list(i64, [lane.value.data for lane in mask])
    return create(vector.ShuffleOp, written.operands, written.result_types, named)


def generic_splat(written: Operation) -> Operation:
    return create(vector.BroadcastOp, written.operands, written.result_types, _named(written))
