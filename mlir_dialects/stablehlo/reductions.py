"""The ops whose region combines or compares elements: reductions, windows and `sort`."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import BoolAttr, DenseIntElementsAttr, IntegerAttr, TensorType, i1
from xdsl.ir import Attribute, Block, Region
from xdsl.irdl import (
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from silad.mlir_dialects.stablehlo import elementwise
from silad.mlir_dialects.stablehlo.attributes import Integers, integers, parse_integers
from silad.mlir_dialects.stablehlo.base import GenericFormOp, HloOp
from silad.mlir_dialects.stablehlo.control import ReturnOp
from silad.mlir_dialects.stablehlo.types import (
    element,
    other_axes,
    require,
    require_axes,
    require_count,
    require_signature,
    require_type,
    scalars,
    shape,
)
from silad.mlir_dialects.stablehlo.windows import WindowAxis, window_axes

_COMMUTATIVE = {
    kind.name: kind
    for kind in (
        *(elementwise.AddOp, elementwise.MultiplyOp, elementwise.MaximumOp, elementwise.MinimumOp),
        *(elementwise.AndOp, elementwise.OrOp, elementwise.XorOp),
    )
}

_PREDICATE = [TensorType(i1, ())]


def only_operation(body: Region) -> type[HloOp] | None:
    """The kind of op that is all of a region, if it is commutative and takes the two arguments."""
    first, end = body.block.first_op, body.block.last_op
    if first is None or end is None or first.next_op is not end or first.attributes:
        return None
    takes_both = len(body.block.args) == 2 and set(first.operands) == set(body.block.args)
    is_returned = tuple(end.operands) == first.results
    return _COMMUTATIVE.get(first.name) if takes_both and is_returned else None


class ReductionOp(HloOp):
    inputs = var_operand_def(TensorType)
    init_values = var_operand_def(TensorType)
    body = region_def("single_block")
    outputs = var_result_def(TensorType)
    irdl_options = (SameVariadicOperandSize(),)

    def result_shape(self, sizes: Sequence[int]) -> Sequence[int]:
        raise NotImplementedError

    def verify_shapes(self) -> None:
        require(self.inputs, "it needs an operand")
        require_count(self.outputs, len(self.inputs), "results")
        sizes = shape(self.inputs[0])
        for input, initial, output in zip(self.inputs, self.init_values, self.outputs):
            require_type(input, element(initial), sizes)
            require_type(initial, element(input), ())
            require_type(output, element(output), self.result_shape(sizes))
        require_signature(self.body, scalars(self.outputs) * 2, scalars(self.outputs))


def _body_applying(parser: Parser, name: str, type: Attribute) -> Region:
    if name not in _COMMUTATIVE:
        parser.raise_error(f"a reduction applies one of {', '.join(_COMMUTATIVE)}")
    block = Block(arg_types=[type, type])
    step = _COMMUTATIVE[name].create(operands=block.args, result_types=[type])
    block.add_ops([step, ReturnOp.create(operands=step.results)])
    return Region(block)


def _parse_reducer(parser: Parser, count: int) -> Region:
    parser.parse_keyword("reducer")
    pairs = [
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_argument)
        for _ in range(count)
    ]
    if any(len(pair) != 2 for pair in pairs):
        parser.raise_error("expected two arguments for each operand")
    return parser.parse_region([argument for side in zip(*pairs) for argument in side])


@irdl_op_definition
class ReduceOp(ReductionOp):
    name = "stablehlo.reduce"
    dimensions = prop_def(Integers)

    def result_shape(self, sizes: Sequence[int]) -> Sequence[int]:
        require_axes(self.dimensions.get_values(), len(sizes), "dimensions")
        return [sizes[axis] for axis in other_axes(len(sizes), self.dimensions.get_values())]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def pair() -> tuple[UnresolvedOperand, UnresolvedOperand]:
            with parser.in_parens():
                input = parser.parse_unresolved_operand()
                parser.parse_keyword("init")
                parser.parse_punctuation(":")
                return input, parser.parse_unresolved_operand()

        position = parser.pos
        pairs = parser.parse_comma_separated_list(parser.Delimiter.NONE, pair)
        applied = parser.parse_optional_keyword("applies") and parser.parse_identifier()
        for word in ("across", "dimensions", "="):
            parser.parse_characters(word)
        axes = integers(parse_integers(parser))
        entries = parser.parse_optional_attr_dict() | {"dimensions": axes}
        inputs, outputs = cls.parse_signature(parser, 2 * len(pairs))
        names = [operand for side in zip(*pairs) for operand in side]
        operands = parser.resolve_operands(names, inputs, position)
        if applied:
            body = _body_applying(parser, applied, inputs[-1])
        else:
            body = _parse_reducer(parser, len(pairs))
        return cls.assemble(operands, outputs, entries, [body])

    def print(self, printer: Printer) -> None:
        for position, (input, initial) in enumerate(zip(self.inputs, self.init_values)):
            printer.print_string(", (" if position else "(")
            printer.print_list((input, initial), printer.print_operand, " init: ")
            printer.print_string(")")
        arguments = self.body.block.args
        applied = only_operation(self.body) if arguments[0].type == self.operand_types[-1] else None
        printer.print_string(f" applies {applied.name}" if applied else "")
        printer.print_string(f" across dimensions = {[*self.dimensions.get_values()]}")
        self.print_entries(printer, ["dimensions"])
        self.print_signature(printer)
        if applied:
            return
        printer.print_string("\n reducer")
        for pair in zip(arguments, arguments[len(self.inputs) :]):
            with printer.in_parens():
                printer.print_list(pair, printer.print_block_argument)
            printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)


def _positions(window: Sequence[WindowAxis], sizes: Sequence[int]) -> list[int]:
    require_count(window, len(sizes), "dimensions of the window")
    require(all(axis.size > 0 for axis in window), "the window is empty")
    return list(map(WindowAxis.positions, window, sizes))


@irdl_op_definition
class ReduceWindowOp(GenericFormOp, ReductionOp):
    name = "stablehlo.reduce_window"
    window_dimensions = prop_def(Integers)
    window_strides = opt_prop_def(Integers)
    base_dilations = opt_prop_def(Integers)
    window_dilations = opt_prop_def(Integers)
    padding = opt_prop_def(DenseIntElementsAttr)

    @property
    def window(self) -> list[WindowAxis]:
        sizes, dilations = self.window_dimensions.get_values(), self.window_dilations
        return window_axes(sizes, self.window_strides, self.padding, self.base_dilations, dilations)

    def result_shape(self, sizes: Sequence[int]) -> Sequence[int]:
        return _positions(self.window, sizes)


@irdl_op_definition
class SelectAndScatterOp(GenericFormOp):
    name = "stablehlo.select_and_scatter"
    operand = operand_def(TensorType)
    source = operand_def(TensorType)
    init_value = operand_def(TensorType)
    window_dimensions = opt_prop_def(Integers)
    window_strides = opt_prop_def(Integers)
    padding = opt_prop_def(DenseIntElementsAttr)
    select = region_def("single_block")
    scatter = region_def("single_block")
    result = result_def(TensorType)

    @property
    def window(self) -> list[WindowAxis]:
        sizes = () if self.window_dimensions is None else self.window_dimensions.get_values()
        return window_axes(sizes, self.window_strides, self.padding)

    def verify_shapes(self) -> None:
        type, sizes = element(self.operand), shape(self.operand)
        require_type(self.source, type, _positions(self.window, sizes))
        require_type(self.init_value, type, ())
        require_type(self.result, element(self.result), sizes)
        require_signature(self.select, scalars([self.operand]) * 2, _PREDICATE)
        require_signature(self.scatter, scalars([self.result]) * 2, scalars([self.result]))


@irdl_op_definition
class SortOp(GenericFormOp):
    name = "stablehlo.sort"
    inputs = var_operand_def(TensorType)
    dimension = opt_prop_def(IntegerAttr)
    is_stable = opt_prop_def(BoolAttr)
    comparator = region_def("single_block")
    outputs = var_result_def(TensorType)

    @property
    def axis(self) -> int:
        axis = -1 if self.dimension is None else self.dimension.value.data
        return axis + len(shape(self.inputs[0])) if axis < 0 else axis

    def verify_shapes(self) -> None:
        require(self.inputs, "it needs an operand")
        require(self.operand_types == self.result_types, "it cannot change a type")
        sizes = shape(self.inputs[0])
        require_axes([self.axis], len(sizes), "dimension")
        for input in self.inputs:
            require_type(input, element(input), sizes)
        pairs = [type for type in scalars(self.inputs) for _ in range(2)]
        require_signature(self.comparator, pairs, _PREDICATE)
