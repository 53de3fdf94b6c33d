"""To and from a layout in tiles. MLIR 19 has these ops in `tensor`, and later ones in `linalg`."""

from abc import ABC
from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    DenseArrayBase,
    IndexType,
    MemRefType,
    TensorType,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser

from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops.composite import (
    CompositeOp,
    are_compatible,
    parse_numbers,
    require,
    require_axes,
    require_results_for,
    require_values_for,
)


class Relayout(CompositeOp, ABC):
    tensors = var_result_def(TensorType)
    outer_dims_perm = opt_prop_def(DenseArrayBase[I64])
    inner_dims_pos = prop_def(DenseArrayBase[I64])
    static_inner_tiles = prop_def(DenseArrayBase[I64])

    def outer_axes(self, rank: int) -> Sequence[int]:
        """For each outer axis of the packed array, the plain one whose tiles it counts."""
        return self.outer_dims_perm.get_values() if self.outer_dims_perm else range(rank)

    def verify_layout(self, plain: SSAValue, packed: SSAValue, tiles: Sequence[SSAValue]) -> None:
        shape, tiled = shape_of(plain.type), self.inner_dims_pos.get_values()
        sizes, outer = self.static_inner_tiles.get_values(), self.outer_axes(len(shape))
        require_axes(tiled, len(shape))
        require(sorted(outer) == list(range(len(shape))), "a permutation of the outer axes")
        require_values_for(sizes, tiles)
        require(len(sizes) == len(tiled), "a size for each tiled axis")
        require(all(size > 0 or size == DYNAMIC_INDEX for size in sizes), "positive tiles")
        expected = [DYNAMIC_INDEX if axis in tiled else shape[axis] for axis in outer]
        require(are_compatible(shape_of(packed.type), (*expected, *sizes)), "the packed shape")
        require(element_of(plain.type) == element_of(packed.type), "one type of element")
        require_results_for(self.operands[1:2], self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        square, source = parser.Delimiter.SQUARE, parser.parse_unresolved_operand()
        padding: list[SSAValue] = []
        if issubclass(cls, Pack) and parser.parse_optional_keyword("padding_value"):
            with parser.in_parens():
                written = parser.parse_unresolved_operand()
                parser.parse_punctuation(":")
                padding.append(parser.resolve_operand(written, parser.parse_type()))
        properties: dict[str, Attribute] = {}
        for name in ("outer_dims_perm", "inner_dims_pos"):
            if parser.parse_optional_keyword(name):
                parser.parse_punctuation("=")
                axes = parser.parse_comma_separated_list(square, parser.parse_integer)
                properties[name] = DenseArrayBase.from_list(i64, axes)
        parser.parse_keyword("inner_tiles")
        parser.parse_punctuation("=")
        properties["static_inner_tiles"], tiles = parse_numbers(parser, square)
        parser.parse_keyword("into")
        dest, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source_type = parser.parse_type()
        parser.parse_punctuation("->")
        type = parser.parse_type()
        arrays = parser.resolve_operands([source, dest], [source_type, type], parser.pos)
        return cls.build(
            operands=[*arrays, padding, tiles] if issubclass(cls, Pack) else [*arrays, tiles],
            result_types=[[] if isinstance(type, MemRefType) else [type]],
            properties=properties,
            attributes=attributes,
        )


class Pack(Relayout, ABC):
    source = operand_def(TensorType | MemRefType)
    dest = operand_def(TensorType | MemRefType)
    padding = opt_operand_def()
    tiles = var_operand_def(IndexType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self) -> None:
        self.verify_layout(self.source, self.dest, self.tiles)
        is_element = self.padding is None or self.padding.type == element_of(self.source.type)
        require(is_element, "an element to pad with")


class Unpack(Relayout, ABC):
    source = operand_def(TensorType | MemRefType)
    dest = operand_def(TensorType | MemRefType)
    tiles = var_operand_def(IndexType)

    groups = opt_attr_def(DenseArrayBase, attr_name="operandSegmentSizes")
    """MLIR's parser leaves it behind."""

    def verify_(self) -> None:
        self.verify_layout(self.dest, self.source, self.tiles)


@irdl_op_definition
class TensorPackOp(Pack):
    name = "tensor.pack"


@irdl_op_definition
class LinalgPackOp(Pack):
    name = "linalg.pack"


@irdl_op_definition
class TensorUnpackOp(Unpack):
    name = "tensor.unpack"


@irdl_op_definition
class LinalgUnpackOp(Unpack):
    name = "linalg.unpack"
