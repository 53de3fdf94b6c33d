"""The custom form of `affine.parallel`, which alone names its kinds of reduction."""

from collections.abc import Sequence
from itertools import islice

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseIntElementsAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineDimExpr, AffineExpr, AffineMap, AffineSymExpr
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from silad.mlir_dialects.syntax.control import result_types, terminated
from silad.mlir_dialects.syntax.subscripts import SubscriptParser


def parse(parser: Parser) -> Operation:
    parens = parser.Delimiter.PAREN
    counters = parser.parse_comma_separated_list(
        parens, lambda: parser.parse_argument(expect_type=False).resolve(IndexType())
    )
    properties: dict[str, Attribute] = {}
    operands: list[SSAValue] = []
    for word, side, extreme in (("=", "lower", "max"), ("to", "upper", "min")):
        parser.parse_characters(word)
        bounds, groups, values = SubscriptParser(parser).parse_bounds(extreme)
        type = TensorType(i32, [len(groups)])
        properties[f"{side}BoundsMap"] = AffineMapAttr(bounds)
        properties[f"{side}BoundsGroups"] = DenseIntOrFPElementsAttr.from_list(type, groups)
        operands += values
    steps, kinds = [1] * len(counters), ()
    if parser.parse_optional_keyword("step"):
        steps = parser.parse_comma_separated_list(parens, parser.parse_integer)
    if parser.parse_optional_keyword("reduce"):
        kinds = parser.parse_comma_separated_list(parens, parser.parse_str_literal)
    properties["steps"] = ArrayAttr(IntegerAttr(step, i64) for step in steps)
    properties["reductions"] = ArrayAttr(map(StringAttr, kinds))
    op = affine.ParallelOp.create(
        operands=operands,
        result_types=result_types(parser),
        properties=properties,
        regions=[terminated(parser.parse_region(counters), affine.YieldOp.get)],
        attributes=parser.parse_optional_attr_dict(),
    )
    if not is_valid(op):
        raise ValueError("expected bounds and a step for each loop, and a kind for each result")
    return op


def _operand_count(bounds: AffineMapAttr) -> int:
    return bounds.data.num_dims + bounds.data.num_symbols


def is_valid(op: Operation) -> bool:
    assert isinstance(op, affine.ParallelOp)
    try:
        op.get_irdl_definition().verify(op)
    except VerifyException:
        return False
    sides = ((op.lowerBoundsMap, op.lowerBoundsGroups), (op.upperBoundsMap, op.upperBoundsGroups))
    body = op.body.block
    return (
        len(op.operands) == sum(_operand_count(bounds) for bounds, _ in sides)
        and all(sum(groups.get_values()) == len(bounds.data.results) for bounds, groups in sides)
        and all(len(groups) == len(op.steps) == len(body.args) for _, groups in sides)
        and all(step.value.data > 0 for step in op.steps)
        and len(op.reductions) == len(op.results)
        and isinstance(body.last_op, affine.YieldOp)
        and body.last_op.operand_types == op.result_types
    )


def _print_expression(
    printer: Printer, expression: AffineExpr, map: AffineMap, operands: Sequence[SSAValue]
) -> None:
    match expression:
        case AffineDimExpr():
            printer.print_operand(operands[expression.position])
        case AffineSymExpr():
            printer.print_operand(operands[map.num_dims + expression.position])
        case AffineBinaryOpExpr():
            with printer.in_parens():
                _print_expression(printer, expression.lhs, map, operands)
                printer.print_string(f" {expression.kind.get_token()} ")
                _print_expression(printer, expression.rhs, map, operands)
        case _:
            printer.print_string(str(expression))


def _print_bounds(
    printer: Printer,
    extreme: str,
    map: AffineMap,
    groups: DenseIntElementsAttr,
    operands: Sequence[SSAValue],
) -> None:
    remaining = iter(map.results)

    def bound(count: int) -> None:
        with printer.delimited(f"{extreme}(", ")") if count > 1 else printer.delimited("", ""):
            group = islice(remaining, count)
            printer.print_list(group, lambda each: _print_expression(printer, each, map, operands))

    with printer.in_parens():
        printer.print_list(groups.get_values(), bound)


def print_parallel(op: affine.ParallelOp, printer: Printer) -> None:
    with printer.delimited(" (", ") = "):
        printer.print_list(op.body.block.args, printer.print_ssa_value)
    _print_bounds(printer, "max", op.lowerBoundsMap.data, op.lowerBoundsGroups, op.operands)
    printer.print_string(" to ")
    upper = op.operands[_operand_count(op.lowerBoundsMap) :]
    _print_bounds(printer, "min", op.upperBoundsMap.data, op.upperBoundsGroups, upper)
    with printer.delimited(" step (", ")"):
        printer.print_list((step.value.data for step in op.steps), printer.print_int)
    if op.results:
        with printer.delimited(" reduce (", ")"):
            printer.print_list(op.reductions, printer.print_attribute)
        with printer.delimited(" -> (", ")"):
            printer.print_list(op.result_types, printer.print_attribute)
    printer.print_string(" ")
    printer.print_region(op.body, print_entry_block_args=False)
    printer.print_op_attributes(op.attributes)
