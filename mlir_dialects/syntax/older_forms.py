"""Operations that MLIR 19 spells differently from the later version that xDSL follows."""

from collections.abc import Mapping, Sequence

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
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from silad.mlir_dialects.ops.table import added_op
from silad.mlir_dialects.syntax.creation import create


def _named(written: Operation) -> dict[str, Attribute]:
    if written.regions or written.successors:
        raise ValueError("this operation has neither regions nor successors")
    return written.properties | written.attributes


def _create(
    name: str,
    operands: Sequence[SSAValue],
    types: Sequence[Attribute],
    named: Mapping[str, Attribute],
) -> Operation:
    kind = added_op(name)
    assert kind is not None
    return create(kind, operands, types, named)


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


def to_buffer(parser: Parser, name: str = "bufferization.to_buffer") -> Operation:
    operand, named = parser.parse_unresolved_operand(), _flags(parser, "read_only")
    first, second = _types(parser)
    tensor, buffer = (second, first) if isa(first, MemRefType) else (first, second)
    operands = [parser.resolve_operand(operand, tensor)]
    return _create(name, operands, [buffer], named)


def to_memref(parser: Parser) -> Operation:
    return to_buffer(parser, "bufferization.to_memref")


def materialize(parser: Parser) -> Operation:
    source = parser.parse_unresolved_operand()
    parser.parse_keyword("in")
    named = _flags(parser, "restrict", "writable")
    dest = parser.parse_unresolved_operand()
    named |= parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    operands = parser.resolve_operands([source, dest], type.inputs.data, parser.pos)
    return create(bufferization.MaterializeInDestinationOp, operands, type.outputs.data, named)


def generic_assume_alignment(written: Operation) -> Operation:
    types = written.result_types or written.operand_types
    return create(memref.AssumeAlignmentOp, written.operands, types, _named(written))


def generic_global(written: Operation) -> Operation:
    named = {"sym_visibility": StringAttr("public"), **_named(written)}
    return create(memref.GlobalOp, written.operands, written.result_types, named)


def _with_dense_list(written: Operation, name: str) -> dict[str, Attribute]:
    """MLIR 19 keeps this list of integers as an array of attributes."""
    named = _named(written)
    if isa(listed := named.get(name), ArrayAttr[IntegerAttr]):
        named[name] = DenseArrayBase.from_list(i64, [number.value.data for number in listed])
    return named


def generic_shuffle(written: Operation) -> Operation:
    named = _with_dense_list(written, "mask")
    return create(vector.ShuffleOp, written.operands, written.result_types, named)


def generic_constant_mask(written: Operation) -> Operation:
    named = _with_dense_list(written, "mask_dim_sizes")
    return _create("vector.constant_mask", written.operands, written.result_types, named)


def generic_multi_reduction(written: Operation) -> Operation:
    named = _with_dense_list(written, "reduction_dims")
    return _create("vector.multi_reduction", written.operands, written.result_types, named)


def generic_splat(written: Operation) -> Operation:
    return create(vector.BroadcastOp, written.operands, written.result_types, _named(written))
