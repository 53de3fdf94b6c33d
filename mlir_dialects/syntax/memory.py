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
from xdsl.utils.hints import isa

from ad_dialect.expansions.combining import NUMBERED_KINDS
from mlir_dialects.syntax.literals import limited


def _conversion(parser: Parser) -> tuple[Attribute, Attribute]:
    parser.parse_punctuation(":")
    source = parser.parse_type()
    parser.parse_keyword("to")
    return source, parser.parse_type()


def copy(parser: Parser) -> Operation:
    operands = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    return memref.CopyOp(*parser.resolve_operands(operands, _conversion(parser), parser.pos))


def cast(parser: Parser) -> Operation:
    operand = parser.parse_unresolved_operand()
    source, target = _conversion(parser)
    operands = [parser.resolve_operand(operand, source)]
    return memref.CastOp.create(operands=operands, result_types=[target])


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
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    return memref.AtomicRMWOp.create(
        operands=[*parser.resolve_operands(operands, type.inputs.data, parser.pos), *indices],
        result_types=type.outputs.data,
        properties={"kind": IntegerAttr(NUMBERED_KINDS.index(kind), i64)},
    )


def global_(parser: Parser) -> Operation:
    properties: dict[str, Attribute] = {
        "sym_visibility": StringAttr(parser.parse_optional_str_literal() or "public")
    }
    if parser.parse_optional_keyword("constant"):
        properties["constant"] = UnitAttr()
    properties["sym_name"] = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    if not isa(type := parser.parse_type(), MemRefType[AnyDenseElement]):
        parser.raise_error("expected a memref of numbers")
    parser.parse_punctuation("=", ": a global that is defined elsewhere cannot be compiled")
    if parser.parse_optional_keyword("uninitialized"):
        properties["initial_value"] = UnitAttr()
    else:
        parser.parse_keyword("dense")
        properties["initial_value"] = parser.parse_dense_int_or_fp_elements_attr(
            limited(parser, TensorType(type.element_type, type.shape))
        )
    properties |= {"type": type, **parser.parse_optional_attr_dict()}
    return memref.GlobalOp.create(properties=properties)
