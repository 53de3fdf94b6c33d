"""The ops that torch-mlir leaves beside `linalg`, because no one nest of loops describes them."""

from abc import ABC
from collections.abc import Sequence

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    BoolAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    TensorType,
    i1,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Region
from xdsl.irdl import (
    AttrSizedOperandSegments,
    ParsePropInAttrDict,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator

from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops.composite import (
    CompositeOp,
    are_compatible,
    require,
    require_axes,
    require_body,
    require_results_for,
)

_OPERANDS = """
    (`ins` `(` $inputs^ `:` type($inputs) `)`)? `outs` `(` $outputs `:` type($outputs) `)`
"""
_RESULTS = "(`->` type($tensors)^)?"


class OnArrays(CompositeOp, ABC):
    inputs = var_operand_def(TensorType | MemRefType)
    outputs = var_operand_def(TensorType | MemRefType)
    tensors = var_result_def(TensorType)

    irdl_options = (AttrSizedOperandSegments(as_property=True), ParsePropInAttrDict())

    def checked_types(
        self, inputs: tuple[int, ...], outputs: int
    ) -> tuple[list[tuple[int, ...]], list[Attribute]]:
        """The shape and the element type of each operand, if there are so many."""
        counts = " or ".join(map(str, inputs))
        require(len(self.inputs) in inputs, f"{counts} inputs")
        require(0 < len(self.outputs) == outputs, f"{outputs or 'some'} outputs")
        require_results_for(self.outputs, self)
        return list(map(shape_of, self.operand_types)), list(map(element_of, self.operand_types))


def verify_scan(types: Sequence[Attribute], axis: int, body: Region) -> None:
    (input, running, last), elements = map(shape_of, types), list(map(element_of, types))
    require_axes([axis], len(input))
    others = (*input[:axis], *input[axis + 1 :])
    require(are_compatible(input, running) and are_compatible(others, last), "one shape")
    require(len(set(elements)) == 1, "one type of element")
    require_body(body, elements[:2], elements[:1])


@irdl_op_definition
class ScanOp(OnArrays):
    """Its outputs are the running values, and the last of them."""

    name = "tm_tensor.scan"

    dimension = prop_def(IntegerAttr[I64])
    inclusive = prop_def(BoolAttr)
    body = region_def("single_block")

    assembly_format = f"""
        `dimension` `(` $dimension `)` `inclusive` `(` $inclusive `)` attr-dict
        {_OPERANDS} $body {_RESULTS}
    """

    def verify_(self) -> None:
        self.checked_types((1,), 2)
        verify_scan(self.operand_types, self.dimension.value.data, self.body)


@irdl_op_definition
class ScatterOp(OnArrays):
    """Its inputs are slices, and a row of coordinates for each."""

    name = "tm_tensor.scatter"

    dimension_map = prop_def(DenseArrayBase[I64])
    unique_indices = prop_def(BoolAttr, default_value=BoolAttr.from_bool(True))
    body = region_def("single_block")

    @property
    def batch_rank(self) -> int:
        return 1

    assembly_format = f"""
        attr-dict `unique_indices` `(` $unique_indices `)` {_OPERANDS} $body {_RESULTS}
    """

    def verify_(self) -> None:
        (updates, indices, whole), elements = self.checked_types((2,), 1)
        require_axes(axes := self.dimension_map.get_values(), len(whole))
        require(updates and are_compatible(indices, (updates[0], len(axes))), "a row for each")
        leading = len(whole) - len(updates[1:])
        require(leading >= 0 and set(range(leading)) <= set(axes), "an index for each axis")
        require(isinstance(elements[1], IntegerType), "integer coordinates")
        require_body(self.body, elements[::2], elements[2:])


@irdl_op_definition
class SortOp(OnArrays):
    """The body takes two elements of each output, and says whether they are in order."""

    name = "tm_tensor.sort"

    dimension = prop_def(IntegerAttr[I64])
    body = region_def("single_block")

    assembly_format = f"attr-dict `dimension` `(` $dimension `)` {_OPERANDS} $body {_RESULTS}"

    def verify_(self) -> None:
        shapes, elements = self.checked_types((0,), len(self.outputs))
        require_axes([self.dimension.value.data], len(shapes[0]))
        require(all(are_compatible(shape, shapes[0]) for shape in shapes), "one shape")
        require_body(self.body, [type for type in elements for _ in range(2)], [i1])


@irdl_op_definition
class TopkOp(OnArrays):
    """Merges values, with their indices, into the best so far. The body says which is better."""

    name = "tm_tensor.topk"

    dimension = prop_def(IntegerAttr[I64])
    body = region_def("single_block")

    assembly_format = f"attr-dict `dimension` `(` $dimension `)` {_OPERANDS} $body {_RESULTS}"

    def verify_(self) -> None:
        shapes, elements = self.checked_types((1, 2), 2)
        require_axes([axis := self.dimension.value.data], len(shapes[0]))
        others = [(*shape[:axis], *shape[axis + 1 :]) for shape in shapes]
        require(all(are_compatible(shape, others[0]) for shape in others), "one shape")
        require(isinstance(elements[-1], IntegerType), "integer indices")
        require_body(self.body, [elements[0], elements[-2]], [i1])


@irdl_op_definition
class AttentionOp(OnArrays):
    """Its inputs are the queries, the keys, the values, and perhaps a mask."""

    name = "tm_tensor.attention"

    scale = opt_prop_def(FloatAttr)

    assembly_format = f"attr-dict {_OPERANDS} {_RESULTS}"

    def verify_(self) -> None:
        shapes, elements = self.checked_types((3, 4), 1)
        require(len({*map(len, shapes)}) == 1 and len(shapes[0]) >= 2, "matrices of one rank")
        numbers = {*elements[:3], elements[-1]}
        require(len(numbers) == 1 and isinstance(elements[0], AnyFloat), "one type of float")
        require(elements[3] == i1 or isinstance(elements[3], AnyFloat), "a mask of i1 or floats")


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    name = "tm_tensor.yield"

    traits = traits_def(IsTerminator())
