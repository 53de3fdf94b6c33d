"""
Restores derivatives that JAX drops when it expands one of its own functions.

These are the expansions whose own derivative is a finite number that is not the function's.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import ClassVar

from xdsl.dialects import arith, func, math
from xdsl.dialects.builtin import ModuleOp, f64
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import irdl_op_definition
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.emit import Emitter
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.mlir_dialects.stablehlo import elementwise as hlo
from silad.mlir_dialects.stablehlo.attributes import Direction
from silad.mlir_dialects.stablehlo.control import WhileOp
from silad.mlir_dialects.stablehlo.conversions import CompareOp, SelectOp
from silad.mlir_dialects.stablehlo.movement import BroadcastInDimOp, ConstantOp
from silad.mlir_dialects.stablehlo.reductions import ReduceOp
from silad.mlir_dialects.stablehlo.types import Kind, kind_of, shape
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.scopes import captured
from silad.passes.rewriting import rewrite_ops
from silad.passes.routines.gamma import LogGammaSample
from silad.passes.routines.library import Library, Site, Values
from silad.passes.stablehlo.arrays import Array, mapped
from silad.passes.stablehlo.building import Tensor
from silad.passes.stablehlo.numbers import resized_float
from silad.passes.stablehlo.provenance import Step, source_of
from silad.passes.stablehlo.slopes import SlopeOf
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk


@irdl_op_definition
class GammaSampleOp(hlo.BinaryOp):
    """A sample, drawn with the shape on the right. It exists only within this pass."""

    name = "stablehlo.gamma_sample"


@irdl_op_definition
class LogGammaSampleOp(hlo.BinaryOp):
    """The same for the logarithm of a sample."""

    name = "stablehlo.log_gamma_sample"


_BELOW_ANY_LOGARITHM = -1e3
"""Stands for that of a sample that has underflowed, whose slope is then zero."""


@lowers(GammaSampleOp, LogGammaSampleOp)
def gamma_sample(op: hlo.BinaryOp, walk: Walk) -> list[Array]:
    is_logarithm, site = isinstance(op, LogGammaSampleOp), walk.site

    def compute(emit: Emitter, elements: Sequence[SSAValue]) -> SSAValue:
        sample, a = emit(elements[0]).apply(StopGradientOp), resized_float(emit(elements[1]), f64)
        log_x = resized_float(sample, f64)
        if not is_logarithm:
            log_x = log_x.apply(math.LogOp).apply(arith.MaximumfOp, _BELOW_ANY_LOGARITHM)
        moving = emit(*site.at(emit).call(LogGammaSample(), log_x.value, a.value))
        moving = moving if is_logarithm else moving.apply(math.ExpOp)
        return sample.apply(WithSlopeOp, resized_float(moving, sample.type)).value

    operands = [walk.array(value) for value in op.operands]
    return [mapped(operands, shape(op.result), operands[0].element, compute)]


class MoveSamplesWithTheirQuantile(RewritePattern):
    """
    JAX draws from a gamma distribution by rejection, and ends in `(a - ⅓) v boost` or its
    logarithm. The slope of that leaves out that `a` decides what is rejected, so it is biased.
    """

    FUNCTION: ClassVar = re.compile(r"_gamma(_\d+)*")

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: hlo.MultiplyOp | hlo.AddOp, rewriter: PatternRewriter, /):
        function, is_logarithm = op.parent_op(), isinstance(op, hlo.AddOp)
        if not (
            isinstance(function, func.FuncOp) and self.FUNCTION.fullmatch(function.sym_name.data)
        ):
            return
        logarithm: list[Step] = [(hlo.LogOp, 0)] if is_logarithm else []
        accepted = source_of(op.lhs, (type(op), 1), *logarithm)
        a = source_of(op.lhs, (type(op), 0), *logarithm, (hlo.SubtractOp, 0), (SelectOp, 1))
        if a is None or accepted is None or not isinstance(accepted.owner, WhileOp):
            return
        kind, drawn = LogGammaSampleOp if is_logarithm else GammaSampleOp, op.clone()
        sample = kind.create(operands=[drawn.result, a], result_types=op.result_types)
        emit = Emitter.before(op)
        emit.insert(drawn)
        rewriter.replace(op, (), [emit.value(sample)])


class AwaitTheSlope(RewritePattern):
    """
    The continued fraction of `igamma` stops when its value has converged, which for a whole `a`
    is long before its slope by `a` has. JAX computes that slope's last change too, and drops it.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: WhileOp, rewriter: PatternRewriter, /):
        carried, going_on = op.body.block.args, terminator(op.body.block).operands
        if len(carried) != 15 or (goes_on := source_of(going_on[0], (hlo.AndOp, 1))) is None:
            return
        relative: list[Step] = [(SelectOp, 1), (hlo.AbsOp, 0), (hlo.DivideOp, 0)]
        if source_of(goes_on, (CompareOp, 0), *relative, (hlo.SubtractOp, 0)) is not carried[1]:
            return
        test = goes_on.owner
        assert isinstance(test, CompareOp)
        for other in op.body.block.ops:
            if not isinstance(other, SelectOp) or other.result.uses:
                continue
            before = source_of(other.result, (SelectOp, 1), (hlo.AbsOp, 0), (hlo.SubtractOp, 1))
            if before is carried[-1]:
                changes = test.operands[0], other.result
                larger = hlo.MaximumOp.create(operands=changes, result_types=other.result_types)
                test.operands[0] = Emitter.before(test).value(larger)
                return


@dataclass
class TakeEveryStepForTheSlope(RewritePattern):
    """
    Lentz's method in `betainc` stops early in the same way, and nothing measures its slope. So
    derivatives come from a copy of the loop that only its limit on the steps ends.
    """

    library: Library

    @staticmethod
    def _test(loop: WhileOp) -> Operation | None:
        """The `|c d - 1| >= tolerance` of the step that multiplies the fraction by `c d`."""
        carried, going_on = loop.body.block.args, terminator(loop.body.block).operands
        if len(carried) < 5 or source_of(going_on[-1], (hlo.MultiplyOp, 0)) is not carried[-1]:
            return None
        in_time = source_of(terminator(loop.cond.block).operands[0], (hlo.AndOp, 0), (CompareOp, 0))
        test = source_of(going_on[-4], (ReduceOp, 0))
        if test is None or in_time is not loop.cond.block.args[-5]:
            return None
        factor = source_of(test, (CompareOp, 0), (hlo.AbsOp, 0), (hlo.SubtractOp, 0))
        is_lentz = factor is source_of(going_on[-1], (hlo.MultiplyOp, 1))
        return test.owner if is_lentz and isinstance(test.owner, CompareOp) else None

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: WhileOp, rewriter: PatternRewriter, /):
        if self._test(op) is None or captured(op):
            return

        def to_the_limit(site: Site, inputs: Values) -> SSAValue:
            whole = site.emit.insert(op.clone())
            whole.operands = inputs
            test = self._test(whole)
            assert test is not None
            test.operands[1] = test.operands[0]
            return whole.results[-1]

        site = Site(self.library, Emitter.before(op))
        *others, fraction = site.emit.insert(op.clone()).results
        fraction = SlopeOf(to_the_limit).given_to(site, fraction, op.inputs)
        rewriter.replace(op, (), [*others, fraction])


def _is_zero(value: SSAValue | None) -> bool:
    constant = value and (source_of(value, (BroadcastInDimOp, 0)) or value).owner
    return isinstance(constant, ConstantOp) and not any(constant.value.data.data)


class KeepTheProductAtZero(RewritePattern):
    """`xlogy` and `xlog1py` choose 0 for `x log y` at `x = 0`, and so lose the slope `log y`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: hlo.MultiplyOp, rewriter: PatternRewriter, /):
        choice = op.result.get_user_of_unique_use()
        if not isinstance(op.rhs.owner, hlo.LogOp | hlo.LogPlusOneOp):
            return
        if not isinstance(choice, SelectOp) or not _is_zero(choice.operands[2]):
            return
        test = source_of(choice.operands[0], (hlo.OrOp, 0))
        if test is None or not isinstance(test.owner, CompareOp):
            return
        x, zero = test.owner.operands
        is_unequal = test.owner.comparison_direction.data == Direction.NE
        if is_unequal and x is op.lhs and _is_zero(zero) and kind_of(x.type) == Kind.FLOAT:
            emit = Emitter.before(choice)
            is_finite = abs(Tensor(emit, op.rhs)) < inf
            either = is_finite.apply(hlo.OrOp, Tensor(emit, choice.operands[0]))
            choice.operands[0] = either.value


def restore_slopes_at_zero(module: ModuleOp) -> None:
    """After inlining, since JAX's `where` is a function."""
    products = [op for op in module.walk() if isinstance(op, hlo.MultiplyOp)]
    rewrite_ops(products, [KeepTheProductAtZero()])


def restore_lost_rules(module: ModuleOp, library: Library) -> None:
    """Before inlining, which loses the names of JAX's functions."""
    loops = [op for op in module.walk() if isinstance(op, WhileOp)]
    beside_loops = dict.fromkeys(loop.parent_block() for loop in loops)
    neighbours = [op for block in beside_loops if block for op in block.ops]
    rewrite_ops(neighbours, [MoveSamplesWithTheirQuantile()])
    rewrite_ops(loops, [AwaitTheSlope(), TakeEveryStepForTheSlope(library)])
