"""Gives each choice between values an edge of its own, on which a linear step can stand."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ArrayAttr, IntAttr
from xdsl.ir import Block, Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from sil_dialect.ops.aggregates import Selecting
from sil_dialect.ops.calls import BuiltinOp
from sil_dialect.ops.control import BrOp, CondBrOp
from sil_dialect.ops.literals import IntegerLiteralOp
from sil_dialect.types import INT1
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.builder import SILBuilder
from silad.passes.sil.editing.lifetimes import on_edge


def _is_selection(op: Operation) -> bool:
    if isinstance(op, BuiltinOp):
        return op.operation == "select" and len(op.arguments) == 3 and op.arguments[0].type is INT1
    return isinstance(op, Selecting) and op.result.type is not INT1


def _shares_arguments(op: Operation) -> bool:
    """Whether it gives values to a block that other edges enter too."""
    if isinstance(op, BrOp):
        return False
    return any(target.args and not target.has_one_use() for target in op.successors)


def _has_arguments(op: Operation) -> bool:
    return isinstance(op, CondBrOp) and len(op.operands) > 1


def needs_branches(op: Operation) -> bool:
    return _is_selection(op) or _shares_arguments(op) or _has_arguments(op)


@dataclass
class SelectByBranch(RewritePattern):
    """Restates `select_enum`, `select_enum_addr` and the builtin `select`."""

    types: TypeContext

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not _is_selection(op):
            return
        b = SILBuilder(op, self.types)
        if not isinstance(op, Selecting):
            rewriter.replace(op, [], [b.choose(*op.operands)])
            return
        *choices, value = op.choices
        answers = [b.value(IntegerLiteralOp(type=INT1, value=IntAttr(bit))) for bit in (-1, 0)]
        for case, choice in zip(op.cases, choices):
            test = op.__class__(op.operand, answers, type=INT1, cases=ArrayAttr([case]))
            value = b.choose(b.value(test), choice, value)
        rewriter.replace(op, [], [value])


class SplitEdges(RewritePattern):
    """Leaves it to `br` to pass values to a block that has other predecessors."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if isinstance(op, CondBrOp) and _has_arguments(op):
            region = op.parent_region()
            assert region is not None
            edges = zip((op.true_arguments, op.false_arguments), op.successors)
            sides = [
                Block([BrOp(values, successors=[to], location=op.location)]) for values, to in edges
            ]
            region.add_block(sides)
            rewriter.replace(
                op, CondBrOp(op.condition, (), (), successors=sides, location=op.location)
            )
        elif _shares_arguments(op):
            for index in range(len(op.successors)):
                on_edge(op, index)
            rewriter.notify_op_modified(op)
