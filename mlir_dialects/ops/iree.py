"""The ops that IREE leaves beside `linalg` when it converts StableHLO."""

from abc import ABC
from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    I32,
    I64,
    AnyFloat,
    BoolAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    TensorType,
    i1,
    i32,
    i64,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.traits import IsTerminator

from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops.composite import (
    CompositeOp,
    are_compatible,
    parse_typed_operands,
    require,
    require_axes,
    require_body,
    require_results_for,
)
from silad.mlir_dialects.ops.tm_tensor import verify_scan


def _parse_properties(parser: Parser) -> dict[str, Attribute]:
    properties: dict[str, Attribute] = {}
    if parser.parse_optional_keyword("dimension_map"):
        parser.parse_punctuation("=")
        axes = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        properties["dimension_map"] = DenseArrayBase.from_list(i64, axes)
    names = ("dimension", "inclusive", "is_stable", "unique_indices")
    while name := parser.parse_optional_keyword_in(names):
        with parser.in_parens():
            properties[name] = parser.parse_attribute()
    return properties


class OnTensors(CompositeOp, ABC):
    """The last operands are outputs, one for each result. Versions group the others differently."""

    arguments = var_operand_def()
    tensors = var_result_def(TensorType)
    groups = opt_prop_def(DenseArrayBase[I32], prop_name="operandSegmentSizes")

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.arguments[: -len(self.tensors)]

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return self.arguments[-len(self.tensors) :]

    def require_counts(self, inputs: Sequence[int], outputs: int) -> None:
        require(0 < len(self.tensors) == outputs, f"{outputs or 'some'} tensors as results")
        require(len(self.inputs) in inputs, f"{' or '.join(map(str, inputs))} inputs")
        require_results_for(self.outputs, self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes, properties = parser.parse_optional_attr_dict(), _parse_properties(parser)
        attributes |= parser.parse_optional_attr_dict()
        inputs: list[SSAValue] = []
        if parser.parse_optional_keyword("ins"):
            with parser.in_parens():
                inputs = parse_typed_operands(parser)
        parser.parse_keyword("outs")
        with parser.in_parens():
            outputs = parse_typed_operands(parser)
        if issubclass(cls, SortOp):
            sizes = [len(inputs), len(outputs)]
            properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, sizes)
        body = parser.parse_optional_region()
        parser.parse_punctuation("->" if body else ":")
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=parser.parse_comma_separated_list(
                parser.Delimiter.NONE, parser.parse_type
            ),
            properties=properties,
            attributes=attributes,
            regions=[body] if body else [],
        )


@irdl_op_definition
class ScanOp(OnTensors):
    name = "iree_linalg_ext.scan"

    dimension = prop_def(IntegerAttr[I64])
    inclusive = prop_def(BoolAttr)
    body = region_def("single_block")

    def verify_(self) -> None:
        self.require_counts([1], 2)
        verify_scan(self.operand_types, self.dimension.value.data, self.body)


@irdl_op_definition
class ScatterOp(OnTensors):
    """Its inputs are slices and their coordinates, which may lack an axis if each is one number."""

    name = "iree_linalg_ext.scatter"

    dimension_map = prop_def(DenseArrayBase[I64])
    unique_indices = opt_prop_def(BoolAttr)
    body = region_def("single_block")

    @property
    def batch_rank(self) -> int:
        updates, _, whole = (len(shape_of(type)) for type in self.operand_types)
        return updates - whole + len(self.dimension_map)

    def verify_(self) -> None:
        self.require_counts([2], 1)
        updates, indices, whole = map(shape_of, self.operand_types)
        depth, batch = len(self.dimension_map), updates[: self.batch_rank]
        require_axes(self.dimension_map.get_values(), depth)
        require(depth <= len(whole) and self.batch_rank >= 0, "a slice for each index")
        is_bare = depth == 1 and are_compatible(indices, batch)
        require(is_bare or are_compatible(indices, (*batch, depth)), "coordinates for each slice")
        elements = list(map(element_of, self.operand_types))
        require_body(self.body, elements[::2], elements[2:])


@irdl_op_definition
class SortOp(OnTensors):
    """Sorts its inputs, or without any, its outputs. The body says whether one is less."""

    name = "iree_linalg_ext.sort"

    dimension = prop_def(IntegerAttr[I64])
    is_stable = opt_prop_def(BoolAttr)
    body = region_def("single_block")

    def verify_(self) -> None:
        self.require_counts([0, len(self.tensors)], len(self.tensors))
        first, *others = map(shape_of, self.operand_types)
        require_axes([self.dimension.value.data], len(first))
        require(all(are_compatible(shape, first) for shape in others), "one shape")
        elements = list(map(element_of, self.result_types))
        require([element_of(x.type) for x in self.inputs] in ([], elements), "the same elements")
        require_body(self.body, [type for type in elements for _ in range(2)], [i1])


@irdl_op_definition
class FftOp(OnTensors):
    """One stage of butterflies. Its inputs are the stage, and the two parts of the twiddles."""

    name = "iree_linalg_ext.fft"

    def verify_(self) -> None:
        self.require_counts([3], 2)
        stage, *arrays = self.operand_types
        require(stage == IndexType(), "the number of a stage")
        require(all(isinstance(element_of(type), AnyFloat) for type in arrays), "floats")
        require([len(shape_of(type)) for type in arrays[:2]] == [1, 1], "lists of twiddles")
        require(arrays[2] == arrays[3] and shape_of(arrays[2]), "two parts of one type")


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    name = "iree_linalg_ext.yield"

    traits = traits_def(IsTerminator())
