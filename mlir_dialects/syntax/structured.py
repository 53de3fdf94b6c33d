"""The operations of `linalg` that have a body or a list of axes of their own."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    DenseArrayBase,
    IntegerType,
    ShapedType,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import ops
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from silad.mlir_dialects.facts.indexing_maps import plain_loops, projection
from silad.mlir_dialects.facts.shaped import element_of
from silad.mlir_dialects.ops.composite import parse_typed_operands
from silad.mlir_dialects.ops.table import added_op
from silad.mlir_dialects.syntax.creation import create


def operands_after(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    if not parser.parse_optional_keyword(keyword):
        return ()
    with parser.in_parens():
        return parse_typed_operands(parser)


def single_output(parser: Parser) -> SSAValue:
    outputs = operands_after(parser, "outs")
    if len(outputs) != 1:
        parser.raise_error("expected one output")
    return outputs[0]


def block_of_elements(operands: Sequence[SSAValue]) -> Block:
    return Block(arg_types=[element_of(operand.type) for operand in operands])


class _Payload(NamedTuple):
    kind: type[Operation]
    attributes: dict[str, Attribute]


def _optional_payload(parser: Parser) -> _Payload | None:
    """`{ arith.addf }`, the short form of a region."""
    if not parser.parse_optional_punctuation("{"):
        return None
    name = parser.parse_identifier()
    if (kind := added_op(name) or parser.ctx.get_optional_op(name)) is None:
        parser.raise_error(f"unknown operation {name}")
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation("}")
    return _Payload(kind, attributes)


def _applying(
    payload: _Payload, block: Block, operands: Sequence[SSAValue], type: Attribute
) -> Region:
    op = create(payload.kind, operands, [type], payload.attributes)
    block.add_ops([op, ops.YieldOp(*op.results)])
    return Region(block)


def _region_with_arguments(parser: Parser) -> Region:
    return parser.parse_region(
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_argument)
    )


def result_types(outputs: Sequence[SSAValue]) -> list[Attribute]:
    return [output.type for output in outputs if isa(output.type, TensorType)]


def generic(
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    body: Region,
    maps: Sequence[AffineMap],
    attributes: Mapping[str, Attribute],
) -> Operation:
    kept = plain_loops(maps[-1])
    iterators = [
        IteratorTypeAttr.parallel() if loop in kept else IteratorTypeAttr.reduction()
        for loop in range(maps[-1].num_dims)
    ]
    attribute_maps = [*map(AffineMapAttr, maps)]
    op = ops.GenericOp(inputs, outputs, body, attribute_maps, iterators, result_types(outputs))
    op.attributes |= attributes
    return op


def _rank(array: SSAValue) -> int:
    if not isinstance(array.type, ShapedType):
        raise ValueError(f"expected a tensor or memref, not {array.type}")
    return array.type.get_num_dims()


def _axes(parser: Parser, keyword: str) -> Sequence[int]:
    parser.parse_keyword(keyword)
    parser.parse_punctuation("=")
    return parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)


def _without(rank: int, dropped: Sequence[int]) -> AffineMap:
    kept = [axis for axis in range(rank) if axis not in dropped]
    if len(kept) + len(dropped) != rank:
        raise ValueError(f"{list(dropped)} are not distinct axes of an array of rank {rank}")
    return projection(rank, kept)


def _reduce(
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    axes: Sequence[int],
    body: Region,
    attributes: Mapping[str, Attribute],
) -> Operation:
    if not inputs or len(inputs) != len(outputs):
        raise ValueError("expected an output for each input")
    rank = _rank(inputs[0])
    maps = [AffineMap.identity(rank)] * len(inputs) + [_without(rank, axes)] * len(outputs)
    is_simple = len(inputs) == 1 and len(set(body.block.arg_types)) == 1
    if not is_simple or any(isinstance(op, ops.IndexOp) for op in body.walk()):
        return generic(inputs, outputs, body, maps, attributes)
    op = ops.ReduceOp(inputs[0], outputs[0], DenseArrayBase.from_list(i64, axes), body)
    op.attributes |= attributes
    return op


def reduce(parser: Parser) -> Operation:
    payload = _optional_payload(parser)
    inputs, outputs = operands_after(parser, "ins"), operands_after(parser, "outs")
    axes, attributes = _axes(parser, "dimensions"), parser.parse_optional_attr_dict()
    if payload is None:
        body = _region_with_arguments(parser)
    else:
        block = block_of_elements([*inputs, *outputs])
        # MLIR passes the accumulator first.
        body = _applying(payload, block, block.args[::-1], block.args[-1].type)
    return _reduce(inputs, outputs, axes, body, attributes)


def generic_reduce(written: Operation) -> Operation:
    attributes = written.properties | written.attributes
    if not isa(axes := attributes.pop("dimensions", None), DenseArrayBase[IntegerType]):
        raise ValueError("expected the dimensions to reduce")
    operands, count = list(written.operands), len(written.operands) // 2
    body = written.detach_region(0)
    return _reduce(operands[:count], operands[count:], axes.get_values(), body, attributes)


def _map(
    operands: Sequence[SSAValue], body: Region, attributes: Mapping[str, Attribute]
) -> Operation:
    *inputs, output = operands
    if len(body.block.args) == len(inputs):
        body.block.insert_arg(element_of(output.type), len(inputs))
    maps = [AffineMap.identity(_rank(output))] * len(operands)
    return generic(inputs, [output], body, maps, attributes)


def elementwise(parser: Parser) -> Operation:
    payload = _optional_payload(parser)
    inputs, output = operands_after(parser, "ins"), single_output(parser)
    attributes = parser.parse_optional_attr_dict()
    if payload is None:
        body = _region_with_arguments(parser)
    else:
        block = block_of_elements(inputs)
        body = _applying(payload, block, block.args, element_of(output.type))
    return _map([*inputs, output], body, attributes)


def generic_elementwise(written: Operation) -> Operation:
    attributes = written.properties | written.attributes
    return _map(written.operands, written.detach_region(0), attributes)


def _rearrangement(parser: Parser, keyword: str) -> Operation:
    """xDSL has `transpose` and `broadcast` for integers and floats only."""
    inputs, output = operands_after(parser, "ins"), single_output(parser)
    axes, attributes = _axes(parser, keyword), parser.parse_optional_attr_dict()
    block, rank = block_of_elements([*inputs, output]), _rank(output)
    if len(inputs) != 1 or len(set(block.arg_types)) != 1:
        parser.raise_error("expected one input, with the element type of the output")
    if keyword == "dimensions":
        kind, source = ops.BroadcastOp, _without(rank, axes)
    elif sorted(axes) == list(range(rank)):
        kind, source = ops.TransposeOp, projection(rank, map(axes.index, range(rank)))
    else:
        parser.raise_error(f"expected a permutation of {rank} axes")
    if isinstance(block.args[0].type, AnyFloat | IntegerType) and not attributes:
        return kind(inputs[0], output, DenseArrayBase.from_list(i64, axes))
    block.add_op(ops.YieldOp(block.args[0]))
    return generic(inputs, [output], Region(block), [source, AffineMap.identity(rank)], attributes)


def transpose(parser: Parser) -> Operation:
    return _rearrangement(parser, "permutation")


def broadcast(parser: Parser) -> Operation:
    return _rearrangement(parser, "dimensions")
