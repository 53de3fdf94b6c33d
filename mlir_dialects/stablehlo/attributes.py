"""StableHLO's enumerations, records of dimension numbers, and token type."""

from collections.abc import Sequence
from enum import auto

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, IntAttr, IntegerType, i64
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import (
    Attribute,
    Data,
    ParametrizedAttribute,
    SpacedOpaqueSyntaxAttribute,
    TypeAttribute,
)
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.hints import isa
from xdsl.utils.str_enum import StrEnum

Integers = DenseArrayBase[IntegerType]


def integers(values: Sequence[int]) -> Integers:
    return DenseArrayBase.from_list(i64, values)


def parse_integers(parser: AttrParser) -> list[int]:
    return parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)


class _Capitals(StrEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name


class Direction(_Capitals):
    EQ = auto()
    NE = auto()
    GE = auto()
    GT = auto()
    LE = auto()
    LT = auto()


class Ordering(_Capitals):
    NOTYPE = auto()
    FLOAT = auto()
    TOTALORDER = auto()
    SIGNED = auto()
    UNSIGNED = auto()


class Precision(_Capitals):
    DEFAULT = auto()
    HIGH = auto()
    HIGHEST = auto()


class FftType(_Capitals):
    FFT = auto()
    IFFT = auto()
    RFFT = auto()
    IRFFT = auto()


class Transpose(_Capitals):
    NO_TRANSPOSE = auto()
    TRANSPOSE = auto()
    ADJOINT = auto()


class RngAlgorithm(_Capitals):
    DEFAULT = auto()
    THREE_FRY = auto()
    PHILOX = auto()


@irdl_attr_definition
class DirectionAttr(EnumAttribute[Direction], SpacedOpaqueSyntaxAttribute):
    name = "stablehlo.comparison_direction"


@irdl_attr_definition
class OrderingAttr(EnumAttribute[Ordering], SpacedOpaqueSyntaxAttribute):
    name = "stablehlo.comparison_type"


@irdl_attr_definition
class PrecisionAttr(EnumAttribute[Precision], SpacedOpaqueSyntaxAttribute):
    name = "stablehlo.precision"


@irdl_attr_definition
class FftTypeAttr(EnumAttribute[FftType], SpacedOpaqueSyntaxAttribute):
    name = "stablehlo.fft_type"


@irdl_attr_definition
class TransposeAttr(EnumAttribute[Transpose], SpacedOpaqueSyntaxAttribute):
    name = "stablehlo.transpose"


@irdl_attr_definition
class RngAlgorithmAttr(EnumAttribute[RngAlgorithm], SpacedOpaqueSyntaxAttribute):
    name = "stablehlo.rng_algorithm"


class _Record(ParametrizedAttribute):
    """`<name = [0, 1], other = 2>`. A list that is left out is empty, and a number is zero."""

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        fields: dict[str, Attribute] = {
            name: IntAttr(0) if definition.constr.verifies(IntAttr(0)) else integers(())
            for name, definition in cls.get_irdl_definition().parameters
        }

        def field() -> None:
            name = parser.parse_identifier()
            if name not in fields:
                parser.raise_error(f"{cls.name} has no field {name}")
            parser.parse_punctuation("=")
            if isinstance(fields[name], IntAttr):
                fields[name] = IntAttr(parser.parse_integer())
            else:
                fields[name] = integers(parse_integers(parser))

        parser.parse_comma_separated_list(parser.Delimiter.ANGLE, field)
        return list(fields.values())

    def print_parameters(self, printer: Printer) -> None:
        fields: list[str] = []
        for (name, _), value in zip(self.get_irdl_definition().parameters, self.parameters):
            if isa(value, IntAttr):
                fields.append(f"{name} = {value.data}")
            elif isa(value, Integers) and len(value):
                fields.append(f"{name} = {list(value.get_values())}")
        printer.print_string(f"<{', '.join(fields)}>")


@irdl_attr_definition
class DotDimensions(_Record):
    name = "stablehlo.dot"
    lhs_batching_dimensions: Integers
    rhs_batching_dimensions: Integers
    lhs_contracting_dimensions: Integers
    rhs_contracting_dimensions: Integers


@irdl_attr_definition
class GatherDimensions(_Record):
    name = "stablehlo.gather"
    offset_dims: Integers
    collapsed_slice_dims: Integers
    operand_batching_dims: Integers
    start_indices_batching_dims: Integers
    start_index_map: Integers
    index_vector_dim: IntAttr


@irdl_attr_definition
class ScatterDimensions(_Record):
    name = "stablehlo.scatter"
    update_window_dims: Integers
    inserted_window_dims: Integers
    input_batching_dims: Integers
    scatter_indices_batching_dims: Integers
    scatter_dims_to_operand_dims: Integers
    index_vector_dim: IntAttr


def _parse_layout(parser: AttrParser, letters: str) -> Integers:
    def label() -> str:
        number = parser.parse_optional_integer()
        return parser.parse_identifier() if number is None else str(number)

    labels = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, label)
    expected = [*letters, *map(str, range(len(labels) - 2))]
    if sorted(labels) != sorted(expected):
        parser.raise_error(f"expected each of {', '.join(expected)} once")
    return integers([labels.index(each) for each in expected])


def _layout_text(axes: Integers, letters: str) -> str:
    labels = [*letters, *map(str, range(len(axes) - 2))]
    return f"[{', '.join(label for _, label in sorted(zip(axes.get_values(), labels)))}]"


@irdl_attr_definition
class ConvDimensions(ParametrizedAttribute):
    """
    The axes of batch and feature, or for the kernel of output and input feature, and then the
    spatial axes.
    """

    name = "stablehlo.conv"
    input: Integers
    kernel: Integers
    output: Integers

    @staticmethod
    def parse_layouts(parser: AttrParser) -> tuple[Integers, Integers, Integers]:
        input = _parse_layout(parser, "bf")
        parser.parse_keyword("x")
        kernel = _parse_layout(parser, "oi")
        parser.parse_punctuation("->")
        return input, kernel, _parse_layout(parser, "bf")

    def layouts_text(self) -> str:
        input, output = _layout_text(self.input, "bf"), _layout_text(self.output, "bf")
        return f"{input}x{_layout_text(self.kernel, 'oi')}->{output}"

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            return cls.parse_layouts(parser)

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<{self.layouts_text()}>")


class Verbatim(Data[str]):
    """Kept as written. It says how or where to compute, and not what."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if not parser.lexer.input.content.startswith("<", parser.pos):
            parser.raise_error("expected '<'")
        return parser._parse_dialect_symbol_body()  # pyright: ignore[reportPrivateUsage]

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class DotAlgorithm(Verbatim):
    name = "stablehlo.dot_algorithm"


@irdl_attr_definition
class ResultAccuracy(Verbatim):
    name = "stablehlo.result_accuracy"


@irdl_attr_definition
class OutputOperandAlias(Verbatim):
    name = "stablehlo.output_operand_alias"


@irdl_attr_definition
class TokenType(ParametrizedAttribute, TypeAttribute):
    """Read so that the op with the side effect is what gets refused."""

    name = "stablehlo.token"


PrecisionConfig = ArrayAttr[PrecisionAttr]

ATTRIBUTES: list[type[Attribute]] = [
    *(DirectionAttr, OrderingAttr, PrecisionAttr, FftTypeAttr, TransposeAttr, RngAlgorithmAttr),
    *(DotDimensions, GatherDimensions, ScatterDimensions, ConvDimensions),
    *(DotAlgorithm, ResultAccuracy, OutputOperandAlias, TokenType),
]
