"""Sums of products: `dot_general` and `convolution`."""

from typing import ClassVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DenseIntElementsAttr,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    TensorType,
    i1,
    i64,
)
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from silad.mlir_dialects.stablehlo.attributes import (
    ConvDimensions,
    DotAlgorithm,
    DotDimensions,
    Integers,
    PrecisionAttr,
    PrecisionConfig,
    integers,
    parse_integers,
)
from silad.mlir_dialects.stablehlo.base import Properties, parse_enclosed_operands, parse_operands
from silad.mlir_dialects.stablehlo.movement import PureOp
from silad.mlir_dialects.stablehlo.types import (
    element,
    other_axes,
    require,
    require_axes,
    require_count,
    require_type,
    shape,
)
from silad.mlir_dialects.stablehlo.windows import WindowAxis, window_axes


class ContractionOp(PureOp):
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    precision_config = opt_prop_def(PrecisionConfig)


def _starts_clause(parser: Parser, keyword: str) -> bool:
    parser.parse_optional_punctuation(",")
    return bool(parser.parse_optional_keyword(keyword) and parser.parse_punctuation("="))


def _parse_pairs(parser: Parser, keyword: str) -> tuple[Integers, Integers]:
    if not _starts_clause(parser, keyword):
        return integers(()), integers(())
    left = parse_integers(parser)
    parser.parse_keyword("x")
    return integers(left), integers(parse_integers(parser))


@irdl_op_definition
class DotGeneralOp(ContractionOp):
    name = "stablehlo.dot_general"
    dot_dimension_numbers = prop_def(DotDimensions)
    algorithm = opt_prop_def(DotAlgorithm)
    SPELLED: ClassVar = ("dot_dimension_numbers", "precision_config", "algorithm")

    @property
    def batch_axes(self) -> tuple[list[int], list[int]]:
        numbers = self.dot_dimension_numbers
        left, right = numbers.lhs_batching_dimensions, numbers.rhs_batching_dimensions
        return [*left.get_values()], [*right.get_values()]

    @property
    def summed_axes(self) -> tuple[list[int], list[int]]:
        numbers = self.dot_dimension_numbers
        left, right = numbers.lhs_contracting_dimensions, numbers.rhs_contracting_dimensions
        return [*left.get_values()], [*right.get_values()]

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        def precision() -> PrecisionAttr:
            return PrecisionAttr(PrecisionAttr.parse_parameter(parser))

        operands = parse_operands(parser)
        properties["dot_dimension_numbers"] = DotDimensions(
            *_parse_pairs(parser, "batching_dims"), *_parse_pairs(parser, "contracting_dims")
        )
        if _starts_clause(parser, "precision"):
            precisions = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, precision)
            properties["precision_config"] = ArrayAttr(precisions)
        if _starts_clause(parser, "algorithm"):
            properties["algorithm"] = DotAlgorithm(DotAlgorithm.parse_parameter(parser))
        return operands

    def print_head(self, printer: Printer) -> None:
        super().print_head(printer)
        if any(self.batch_axes):
            printer.print_string(", batching_dims = {} x {}".format(*self.batch_axes))
        printer.print_string(", contracting_dims = {} x {}".format(*self.summed_axes))
        if self.precision_config is not None:
            precisions = ", ".join(each.data for each in self.precision_config)
            printer.print_string(f", precision = [{precisions}]")
        if self.algorithm is not None:
            printer.print_string(f", algorithm = <{self.algorithm.data}>")

    def verify_shapes(self) -> None:
        paired: list[object] = []
        free: list[int] = []
        for side, batch, summed in zip(self.operands, self.batch_axes, self.summed_axes):
            sizes = shape(side)
            require_axes(batch + summed, len(sizes), "batching and contracting dims")
            paired.append([[sizes[axis] for axis in axes] for axes in (batch, summed)])
            free += (sizes[axis] for axis in other_axes(len(sizes), batch + summed))
        require(paired[0] == paired[1], "the operands differ in a batching or contracting dim")
        batch = [shape(self.lhs)[axis] for axis in self.batch_axes[0]]
        require_type(self.result, element(self.result), batch + free)


_WINDOW = {
    "stride": "window_strides",
    "pad": "padding",
    "lhs_dilate": "lhs_dilation",
    "rhs_dilate": "rhs_dilation",
    "reverse": "window_reversal",
}


def _parse_window_field(parser: Parser, properties: Properties) -> None:
    keyword = parser.parse_identifier()
    if keyword not in _WINDOW:
        parser.raise_error(f"a window has no {keyword}")
    parser.parse_punctuation("=")
    value: Attribute
    if keyword == "pad":
        pairs = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parse_integers(parser)
        )
        if any(len(pair) != 2 for pair in pairs):
            parser.raise_error("expected two amounts of padding for each axis")
        amounts = [amount for pair in pairs for amount in pair]
        value = DenseIntOrFPElementsAttr.from_list(TensorType(i64, [len(pairs), 2]), amounts)
    else:
        value = DenseArrayBase.from_list(
            i1 if keyword == "reverse" else i64, parse_integers(parser)
        )
    properties[_WINDOW[keyword]] = value


def _window_field_text(value: Attribute) -> str:
    if isa(value, DenseIntElementsAttr):
        amounts = value.get_values()
        return str([[low, high] for low, high in zip(amounts[::2], amounts[1::2])])
    assert isa(value, Integers)
    return str([bool(n) if value.elt_type == i1 else n for n in value.get_values()]).lower()


@irdl_op_definition
class ConvolutionOp(ContractionOp):
    name = "stablehlo.convolution"
    dimension_numbers = prop_def(ConvDimensions)
    window_strides = opt_prop_def(Integers)
    padding = opt_prop_def(DenseIntElementsAttr)
    lhs_dilation = opt_prop_def(Integers)
    rhs_dilation = opt_prop_def(Integers)
    window_reversal = opt_prop_def(Integers)
    feature_group_count = prop_def(IntegerAttr)
    batch_group_count = prop_def(IntegerAttr)
    SPELLED: ClassVar = ("dimension_numbers", *_WINDOW.values())

    @property
    def window(self) -> list[WindowAxis]:
        sizes = [shape(self.rhs)[axis] for axis in self.dimension_numbers.kernel.get_values()[2:]]
        return window_axes(
            sizes, self.window_strides, self.padding, self.lhs_dilation, self.rhs_dilation
        )

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        operands = parse_enclosed_operands(parser)
        parser.parse_keyword("dim_numbers")
        parser.parse_punctuation("=")
        properties["dimension_numbers"] = ConvDimensions(*ConvDimensions.parse_layouts(parser))
        if _starts_clause(parser, "window"):
            parser.parse_comma_separated_list(
                parser.Delimiter.BRACES, lambda: _parse_window_field(parser, properties)
            )
        return operands

    def print_head(self, printer: Printer) -> None:
        printer.print_operands(self.operands)
        window = ", ".join(
            f"{keyword} = {_window_field_text(self.properties[name])}"
            for keyword, name in _WINDOW.items()
            if name in self.properties
        )
        layouts = self.dimension_numbers.layouts_text()
        printer.print_string(f" dim_numbers = {layouts}, window = {{{window}}}")

    def verify_shapes(self) -> None:
        numbers = self.dimension_numbers
        layouts = [each.get_values() for each in (numbers.input, numbers.kernel, numbers.output)]
        rank = len(shape(self.lhs))
        for value, layout in zip((self.lhs, self.rhs, self.result), layouts):
            require(len(layout) == len(shape(value)) == rank, "the ranks do not fit dim_numbers")
        if self.window_reversal is not None:
            require_count(self.window_reversal.get_values(), rank - 2, "flags of reversal")
        batch, features, *extents = (shape(self.lhs)[axis] for axis in layouts[0])
        outputs, inputs = (shape(self.rhs)[axis] for axis in layouts[1][:2])
        groups, batch_groups = (
            self.feature_group_count.value.data,
            self.batch_group_count.value.data,
        )
        require(min(groups, batch_groups) == 1, "one group count must be 1, and neither less")
        require(features == inputs * groups, "the kernel does not have the features of a group")
        divides = batch % batch_groups == 0 and outputs % (groups * batch_groups) == 0
        require(divides, "the groups cannot be of one size")
        sizes = [batch // batch_groups, outputs, *map(WindowAxis.positions, self.window, extents)]
        expected = (size for _, size in sorted(zip(layouts[2], sizes)))
        require_type(self.result, element(self.result), expected)
