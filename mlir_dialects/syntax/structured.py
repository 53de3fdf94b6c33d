"""Operations of `linalg`. Those that xDSL lacks are read as the `linalg.generic` they stand for."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import (
    AffineMapAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    ShapedType,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import ops
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.parser import Parser
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.support.emit import Emitter


def _operands(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    parser.parse_keyword(keyword)
    plain = parser.Delimiter.NONE
    with parser.in_parens():
        operands = parser.parse_comma_separated_list(plain, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(plain, parser.parse_type)
    return parser.resolve_operands(operands, types, parser.pos)


def _output(parser: Parser) -> SSAValue:
    outputs = _operands(parser, "outs")
    if len(outputs) != 1:
        parser.raise_error("expected one output")
    return outputs[0]


def _block_of_elements(operands: Sequence[SSAValue]) -> Block:
    return Block(arg_types=[get_element_type_or_self(operand.type) for operand in operands])


def _optional_payload(parser: Parser) -> type[Operation] | None:
    """`{ arith.addf }`, the short form of a region."""
    if not parser.parse_optional_punctuation("{"):
        return None
    name = parser.parse_identifier()
    parser.parse_punctuation("}")
    return parser.ctx.get_optional_op(name) or parser.raise_error(f"unknown operation {name}")


def _applying(
    payload: type[Operation], block: Block, operands: Sequence[SSAValue], type: Attribute
) -> Region:
    op = payload.create(operands=operands, result_types=[type])
    block.add_ops([op, ops.YieldOp(*op.results)])
    return Region(block)


def _region_with_arguments(parser: Parser) -> Region:
    return parser.parse_region(
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_argument)
    )


def _generic(
    inputs: Sequence[SSAValue], output: SSAValue, body: Region, axes: Sequence[str]
) -> Operation:
    """`axes` names the indices of each operand with letters, the output's last."""
    letters = list(dict.fromkeys("".join((axes[-1], *axes))))
    maps = [
        AffineMap(len(letters), 0, tuple(AffineExpr.dimension(letters.index(a)) for a in each))
        for each in axes
    ]
    iterators = [
        IteratorTypeAttr.parallel() if letter in axes[-1] else IteratorTypeAttr.reduction()
        for letter in letters
    ]
    results = [output.type] if isa(output.type, TensorType) else []
    return ops.GenericOp(inputs, [output], body, [*map(AffineMapAttr, maps)], iterators, results)


def reduce(parser: Parser) -> Operation:
    payload = _optional_payload(parser)
    inputs, output = _operands(parser, "ins"), _output(parser)
    if len(inputs) != 1:
        parser.raise_error("expected one input")
    parser.parse_keyword("dimensions")
    parser.parse_punctuation("=")
    dimensions = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
    if payload is None:
        body = _region_with_arguments(parser)
    else:
        block = _block_of_elements([*inputs, output])
        # MLIR passes the accumulator first.
        body = _applying(payload, block, block.args[::-1], block.args[1].type)
    return ops.ReduceOp(inputs[0], output, DenseArrayBase.from_list(i64, dimensions), body)


def elementwise(parser: Parser) -> Operation:
    payload = _optional_payload(parser)
    inputs, output = _operands(parser, "ins"), _output(parser)
    if not isinstance(output.type, ShapedType):
        parser.raise_error("expected a tensor or memref as the output")
    element = get_element_type_or_self(output.type)
    if payload is None:
        body = _region_with_arguments(parser)
    else:
        block = _block_of_elements(inputs)
        body = _applying(payload, block, block.args, element)
    if len(body.block.args) == len(inputs):
        body.block.insert_arg(element, len(inputs))
    axes = "".join(map(chr, range(output.type.get_num_dims())))
    return _generic(inputs, output, body, [axes] * (len(inputs) + 1))


def _contraction(*axes: str) -> Callable[[Parser], Operation]:
    def read(parser: Parser) -> Operation:
        inputs, output = _operands(parser, "ins"), _output(parser)
        if parser.parse_optional_punctuation("->") and parser.parse_type() != output.type:
            parser.raise_error("expected the type of the output")
        block = _block_of_elements([*inputs, output])
        if len(inputs) != 2 or len({argument.type for argument in block.args}) != 1:
            parser.raise_error("expected two inputs, with the element type of the output")
        emit = Emitter(block)
        left, right, total = map(emit, block.args)
        emit.insert(ops.YieldOp((total + left * right).value))
        return _generic(inputs, output, Region(block), axes)

    return read


def matmul(parser: Parser) -> Operation:
    """Since version 20, MLIR writes a transposed product with its maps in front."""
    if not parser.parse_optional_keyword("indexing_maps"):
        return ops.MatmulOp.parse(parser)
    parser.parse_punctuation("=")
    maps, op = parser.parse_attribute(), ops.MatmulOp.parse(parser)
    op.properties["indexing_maps"] = maps
    return op


def _windowed(kind: type[Operation]) -> Callable[[Parser], Operation]:
    def read(parser: Parser) -> Operation:
        op = kind.parse(parser)
        ones = DenseIntOrFPElementsAttr.from_list(TensorType(i64, [2]), [1])
        op.properties = {"strides": ones, "dilations": ones, **op.properties}
        return op

    return read


conv_2d_nchw_fchw = _windowed(ops.Conv2DNchwFchwOp)
conv_2d_ngchw_fgchw = _windowed(ops.Conv2DNgchwFgchwOp)
conv_2d_ngchw_gfchw = _windowed(ops.Conv2DNgchwGfchwOp)
conv_2d_nhwc_fhwc = _windowed(ops.Conv2DNhwc_FhwcOp)
conv_2d_nhwc_hwcf = _windowed(ops.Conv2DNhwc_HwcfOp)
conv_2d_nhwgc_gfhwc = _windowed(ops.Conv2DNhwgcGfhwcOp)
pooling_nchw_max = _windowed(ops.PoolingNchwMaxOp)

dot = _contraction("k", "k", "")
matvec = _contraction("ik", "k", "i")
vecmat = _contraction("k", "kj", "j")
batch_matvec = _contraction("bik", "bk", "bi")
matmul_transpose_a = _contraction("ki", "kj", "ij")
matmul_transpose_b = _contraction("ik", "jk", "ij")
