"""Rewrites smooth functions that are written with `abs`, whose second derivatives would be NaN."""

from xdsl.dialects.builtin import ModuleOp, TensorType, i1
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter
from silad.mlir_dialects.stablehlo import elementwise as hlo
from silad.mlir_dialects.stablehlo.attributes import Direction, DirectionAttr
from silad.mlir_dialects.stablehlo.chlo import SquareOp
from silad.mlir_dialects.stablehlo.conversions import CompareOp, SelectOp
from silad.mlir_dialects.stablehlo.movement import BroadcastInDimOp, ConstantOp
from silad.mlir_dialects.stablehlo.types import Kind, kind_of, shape
from silad.passes.rewriting import rewrite_ops

_STEPS = (hlo.NegateOp, hlo.ExponentialOp, hlo.LogPlusOneOp, hlo.AddOp)
"""From the absolute value on."""


def _are_same(a: SSAValue, b: SSAValue) -> bool:
    """JAX broadcasts an operand anew for each use."""
    x, y = a.owner, b.owner
    if a is b or not isinstance(x, BroadcastInDimOp | ConstantOp) or not isinstance(y, type(x)):
        return a is b
    return x.properties == y.properties and all(map(_are_same, x.operands, y.operands))


def _final_sum(distance: hlo.AbsOp) -> Operation | None:
    op: Operation | None = distance
    for kind in _STEPS:
        op = op.results[0].get_user_of_unique_use()
        # Another base than `e` adds factors.
        if isinstance(op, hlo.MultiplyOp):
            op = op.result.get_user_of_unique_use()
        if not isinstance(op, kind):
            return None
    return op


class ChooseOneSide(RewritePattern):
    """
    JAX writes `logaddexp` and `softplus` as `max(a, b) + log1p(exp(-|a - b|))`. With one side
    chosen for both kinks, the value is the same and each side is the smooth function.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: hlo.AbsOp, rewriter: PatternRewriter, /) -> None:
        difference, total, type = op.operand.owner, _final_sum(op), op.result.type
        larger = total and total.operands[0].owner
        if not (isinstance(difference, hlo.SubtractOp) and isinstance(larger, hlo.MaximumOp)):
            return
        is_of_same = all(map(_are_same, larger.operands, difference.operands))
        if not is_of_same or kind_of(type) != Kind.FLOAT or not larger.result.has_one_use():
            return

        def chosen(
            emit: Emitter, pair: hlo.BinaryOp, first: SSAValue, second: SSAValue
        ) -> SSAValue:
            is_first = CompareOp.create(
                operands=pair.operands,
                result_types=[TensorType(i1, shape(op.result))],
                properties={"comparison_direction": DirectionAttr(Direction.GE)},
            )
            operands = emit.value(is_first), first, second
            return emit.value(SelectOp.create(operands=operands, result_types=[type]))

        Rewriter.replace_op(larger, (), [chosen(Emitter.before(larger), larger, *larger.operands)])
        emit = Emitter.before(op)
        opposite = emit.value(hlo.NegateOp.create(operands=[op.operand], result_types=[type]))
        rewriter.replace(op, (), [chosen(emit, difference, op.operand, opposite)])


class SquareTheParts(RewritePattern):
    """`|x|²` is `x²`, or the sum of the squares of its parts."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: hlo.MultiplyOp | SquareOp, rewriter: PatternRewriter, /
    ) -> None:
        size = op.operands[0].owner
        if not isinstance(size, hlo.AbsOp) or op.operands[-1] is not size.result:
            return
        emit = Emitter.before(op)

        def apply(kind: type[Operation], *operands: SSAValue) -> SSAValue:
            return emit.value(kind.create(operands=operands, result_types=op.result_types))

        if kind_of(size.operand.type) == Kind.COMPLEX:
            parts = (apply(kind, size.operand) for kind in (hlo.RealOp, hlo.ImagOp))
            square = apply(hlo.AddOp, *(apply(SquareOp, part) for part in parts))
        else:
            square = apply(SquareOp, size.operand)
        rewriter.replace(op, (), [square])
        if not size.result.uses:
            rewriter.erase(size)


def remove_kinks(module: ModuleOp) -> None:
    sizes = [op for op in module.walk() if isinstance(op, hlo.AbsOp)]
    users = dict.fromkeys(use.operation for op in sizes for use in op.result.uses)
    rewrite_ops(sizes, [ChooseOneSide()])
    rewrite_ops(users, [SquareTheParts()])
