"""The ops that make tensors, and those that move elements to places known beforehand."""

from math import prod
from typing import ClassVar, Self

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr, TensorType
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa

from silad.mlir_dialects.stablehlo.attributes import Integers, integers
from silad.mlir_dialects.stablehlo.base import (
    HloOp,
    Properties,
    UniformOp,
    list_clause,
    number_clause,
)
from silad.mlir_dialects.stablehlo.types import (
    Kind,
    bits_of,
    element,
    kind_of,
    require,
    require_axes,
    require_count,
    require_type,
    shape,
)


class PureOp(HloOp):
    result = result_def(TensorType)
    traits = traits_def(Pure())


@irdl_op_definition
class ConstantOp(PureOp):
    name = "stablehlo.constant"
    value = prop_def(DenseIntOrFPElementsAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        entries = parser.parse_optional_attr_dict()
        value = parser.parse_attribute()
        if not isa(value, DenseIntOrFPElementsAttr):
            parser.raise_error("expected the elements of a tensor")
        return cls.assemble((), [value.type], entries | {"value": value})

    def print(self, printer: Printer) -> None:
        self.print_entries(printer, ["value"])
        printer.print_string(" ")
        printer.print_attribute(self.value)

    def verify_shapes(self) -> None:
        require_type(self.result, self.value.get_element_type(), self.value.get_shape())


@irdl_op_definition
class IotaOp(UniformOp, PureOp):
    name = "stablehlo.iota"
    iota_dimension = prop_def(IntegerAttr)
    CLAUSES: ClassVar = (number_clause("dim", "iota_dimension"),)

    def verify_shapes(self) -> None:
        require_axes([self.iota_dimension.value.data], len(shape(self.result)), "dim")
        require(kind_of(self.result.type) in Kind.NUMBER, "it cannot count in booleans")


@irdl_op_definition
class BroadcastInDimOp(PureOp):
    name = "stablehlo.broadcast_in_dim"
    operand = operand_def(TensorType)
    broadcast_dimensions = prop_def(Integers)
    CLAUSES: ClassVar = (list_clause("dims", "broadcast_dimensions"),)

    def verify_shapes(self) -> None:
        axes, sizes = self.broadcast_dimensions.get_values(), shape(self.result)
        require_count(axes, len(shape(self.operand)), "dims")
        require_axes(axes, len(sizes), "dims")
        fitting = (1 if n == 1 else sizes[axis] for axis, n in zip(axes, shape(self.operand)))
        require_type(self.operand, element(self.result), fitting)


@irdl_op_definition
class TransposeOp(PureOp):
    name = "stablehlo.transpose"
    operand = operand_def(TensorType)
    permutation = prop_def(Integers)
    CLAUSES: ClassVar = (list_clause("dims", "permutation"),)

    def verify_shapes(self) -> None:
        axes, sizes = self.permutation.get_values(), shape(self.operand)
        require_count(axes, len(sizes), "dims")
        require_axes(axes, len(sizes), "dims")
        require_type(self.result, element(self.operand), (sizes[axis] for axis in axes))


@irdl_op_definition
class ReshapeOp(PureOp):
    name = "stablehlo.reshape"
    operand = operand_def(TensorType)

    def verify_shapes(self) -> None:
        require_type(self.result, element(self.operand), shape(self.result))
        is_as_many = prod(shape(self.operand)) == prod(shape(self.result))
        require(is_as_many, "it cannot change the number of elements")


@irdl_op_definition
class BitcastConvertOp(PureOp):
    name = "stablehlo.bitcast_convert"
    operand = operand_def(TensorType)

    def verify_shapes(self) -> None:
        narrow, wide = sorted((self.operand, self.result), key=lambda v: bits_of(element(v)))
        pieces, rest = divmod(bits_of(element(wide)), bits_of(element(narrow)))
        require(not rest, "one width must be a multiple of the other")
        require_type(narrow, element(narrow), shape(wide) + ((pieces,) if pieces > 1 else ()))
        complex_sides = [kind_of(side.type) == Kind.COMPLEX for side in (narrow, wide)]
        require(all(complex_sides) or not any(complex_sides), "only one side is complex")


@irdl_op_definition
class ReverseOp(UniformOp, PureOp):
    name = "stablehlo.reverse"
    operand = operand_def(TensorType)
    dimensions = prop_def(Integers)
    CLAUSES: ClassVar = (list_clause("dims", "dimensions"),)

    def verify_shapes(self) -> None:
        require_axes(self.dimensions.get_values(), len(shape(self.operand)), "dims")
        require_type(self.result, element(self.operand), shape(self.operand))


@irdl_op_definition
class SliceOp(PureOp):
    name = "stablehlo.slice"
    operand = operand_def(TensorType)
    start_indices = prop_def(Integers)
    limit_indices = prop_def(Integers)
    strides = prop_def(Integers)
    SPELLED: ClassVar = ("start_indices", "limit_indices", "strides")

    @property
    def ranges(self) -> list[range]:
        bounds = (self.start_indices, self.limit_indices, self.strides)
        return [range(*each) for each in zip(*(bound.get_values() for bound in bounds))]

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        def bounds() -> tuple[int, int, int]:
            start = parser.parse_integer()
            parser.parse_punctuation(":")
            limit = parser.parse_integer()
            has_stride = parser.parse_optional_punctuation(":")
            return start, limit, parser.parse_integer() if has_stride else 1

        operand = parser.parse_unresolved_operand()
        ranges = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, bounds)
        for position, name in enumerate(cls.SPELLED):
            properties[name] = integers([each[position] for each in ranges])
        return [operand]

    def print_head(self, printer: Printer) -> None:
        super().print_head(printer)
        ranges = (f"{r.start}:{r.stop}{'' if r.step == 1 else f':{r.step}'}" for r in self.ranges)
        printer.print_string(f" [{', '.join(ranges)}]")

    def verify_shapes(self) -> None:
        sizes = shape(self.operand)
        for bounds in (self.start_indices, self.limit_indices, self.strides):
            require_count(bounds.get_values(), len(sizes), "ranges")
        require(all(step > 0 for step in self.strides.get_values()), "a stride is not positive")
        for each, size in zip(self.ranges, sizes):
            require(0 <= each.start <= each.stop <= size, "a range leaves the operand")
        require_type(self.result, element(self.operand), map(len, self.ranges))


@irdl_op_definition
class ConcatenateOp(PureOp):
    name = "stablehlo.concatenate"
    inputs = var_operand_def(TensorType)
    dimension = prop_def(IntegerAttr)
    CLAUSES: ClassVar = (number_clause("dim", "dimension"),)

    def verify_shapes(self) -> None:
        axis, sizes = self.dimension.value.data, list(shape(self.result))
        require(self.inputs, "it needs an operand")
        for value in (self.result, *self.inputs):
            require_axes([axis], len(shape(value)), "dim")
            sizes[axis] = shape(value)[axis]
            require_type(value, element(self.result), sizes)
        sizes[axis] = sum(shape(part)[axis] for part in self.inputs)
        require_type(self.result, element(self.result), sizes)


def padded_size(size: int, low: int, high: int, interior: int) -> int:
    return low + size + max(size - 1, 0) * interior + high


@irdl_op_definition
class PadOp(PureOp):
    name = "stablehlo.pad"
    operand = operand_def(TensorType)
    padding_value = operand_def(TensorType)
    edge_padding_low = prop_def(Integers)
    edge_padding_high = prop_def(Integers)
    interior_padding = prop_def(Integers)
    CLAUSES: ClassVar = (
        list_clause("low", "edge_padding_low"),
        list_clause("high", "edge_padding_high"),
        list_clause("interior", "interior_padding"),
    )

    @property
    def amounts(self) -> list[tuple[int, ...]]:
        """Before, after and between the elements: each has a number for every axis."""
        amounts = (self.edge_padding_low, self.edge_padding_high, self.interior_padding)
        return [each.get_values() for each in amounts]

    def verify_shapes(self) -> None:
        sizes = shape(self.operand)
        for amounts in self.amounts:
            require_count(amounts, len(sizes), "amounts of padding")
        require(min(self.amounts[2], default=0) >= 0, "the interior padding is negative")
        require_type(self.padding_value, element(self.operand), ())
        require_type(self.result, element(self.operand), map(padded_size, sizes, *self.amounts))
