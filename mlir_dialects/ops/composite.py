"""What the ops have in common that `ad-decompose` restates in simpler ones."""

from abc import ABC
from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, TensorType, i64
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa


class CompositeOp(IRDLOperation, ABC):
    """An op that no analysis, derivative rule or lowering needs to know."""


def require(condition: object, expected: str) -> None:
    if not condition:
        raise VerifyException(f"expected {expected}")


def are_compatible(shape: Sequence[int], other: Sequence[int]) -> bool:
    pairs = zip(shape, other)
    return len(shape) == len(other) and all(a == b or DYNAMIC_INDEX in (a, b) for a, b in pairs)


def require_axes(axes: Sequence[int], rank: int) -> None:
    require(len(set(axes) & set(range(rank))) == len(axes), f"distinct axes below {rank}")


def require_values_for(static: Iterable[int], dynamic: Sequence[SSAValue]) -> None:
    require(list(static).count(DYNAMIC_INDEX) == len(dynamic), "an operand for each unknown number")


def require_body(
    region: Region, arguments: Sequence[Attribute], results: Sequence[Attribute]
) -> None:
    block = region.block
    takes, gives = (", ".join(map(str, types)) for types in (arguments, results))
    require(
        block.arg_types == tuple(arguments)
        and block.last_op is not None
        and block.last_op.operand_types == tuple(results),
        f"a body from ({takes}) to ({gives})",
    )


def parse_indices(parser: Parser, delimiter: Parser.Delimiter) -> list[SSAValue]:
    found = parser.parse_optional_comma_separated_list(
        delimiter, lambda: parser.parse_operand(IndexType())
    )
    return list(found or ())


def parse_numbers(parser: Parser, delimiter: Parser.Delimiter) -> tuple[Attribute, list[SSAValue]]:
    """`(4, %n)`, in the two halves in which an op keeps it."""
    dynamic: list[SSAValue] = []

    def number() -> int:
        if (value := parser.parse_optional_operand(IndexType())) is None:
            return parser.parse_integer()
        dynamic.append(value)
        return DYNAMIC_INDEX

    static = parser.parse_comma_separated_list(delimiter, number)
    return DenseArrayBase.from_list(i64, static), dynamic


def require_results_for(outputs: Sequence[SSAValue], op: IRDLOperation) -> None:
    tensors = tuple(output.type for output in outputs if isa(output.type, TensorType))
    require(op.result_types == tensors, "a result for each output that is a tensor")


def parse_typed_operands(parser: Parser) -> list[SSAValue]:
    """`%a, %b : memref<f32>, memref<f64>`."""
    plain = parser.Delimiter.NONE
    operands = parser.parse_comma_separated_list(plain, parser.parse_unresolved_operand)
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(plain, parser.parse_type)
    return list(parser.resolve_operands(operands, types, parser.pos))
