"""The `lower-demo` pass, which gives the dialect its meaning. An angle becomes its radians."""

from dataclasses import dataclass
from math import pi

from xdsl.context import Context
from xdsl.dialects import arith, math, memref, scf
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, ModuleOp, f64
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    TypeConversionPattern,
    attr_type_rewrite_pattern,
    op_type_rewrite_pattern,
)

from xdsl_demo.dialect import (
    AngleType,
    DegreesOp,
    DepositOp,
    RepeatOp,
    SlopeOp,
    SoftplusOp,
    YieldOp,
)


def counted_loop(op: RepeatOp, zero: SSAValue, one: SSAValue) -> scf.ForOp:
    """Takes the op's region."""
    body = op.body.detach_block(0)
    body.insert_arg(IndexType(), 0)
    return scf.ForOp(zero, op.count, one, [op.start], body)


class LowerSoftplus(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: SoftplusOp, rewriter: PatternRewriter, /) -> None:
        rewriter.replace(op, [power := math.ExpOp(op.x), math.Log1pOp(power)])


class LowerDegrees(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DegreesOp, rewriter: PatternRewriter, /) -> None:
        degree = arith.ConstantOp(FloatAttr(pi / 180, f64))
        rewriter.replace(op, [degree, arith.MulfOp(op.degrees, degree)])


class LowerSlope(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: SlopeOp, rewriter: PatternRewriter, /) -> None:
        rewriter.replace(op, math.TanOp(op.angle))


class LowerRepeat(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: RepeatOp, rewriter: PatternRewriter, /) -> None:
        zero, one = (arith.ConstantOp(IntegerAttr(n, IndexType())) for n in (0, 1))
        rewriter.replace(op, [zero, one, counted_loop(op, zero.result, one.result)])


class LowerYield(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: YieldOp, rewriter: PatternRewriter, /) -> None:
        rewriter.replace(op, scf.YieldOp(op.value))


class LowerDeposit(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DepositOp, rewriter: PatternRewriter, /) -> None:
        old = memref.LoadOp.get(op.account, [])
        new = arith.AddfOp(old, op.amount)
        rewriter.replace(op, [old, new, memref.StoreOp.get(new, op.account, [])])


class LowerAngle(TypeConversionPattern):
    @attr_type_rewrite_pattern
    def convert_type(self, typ: AngleType, /) -> Attribute:
        return f64


@dataclass(frozen=True)
class LowerDemoPass(ModulePass):
    name = "lower-demo"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        PatternRewriteWalker(LowerAngle(recursive=True)).rewrite_module(op)
        patterns = [
            LowerSoftplus(),
            LowerDegrees(),
            LowerSlope(),
            LowerRepeat(),
            LowerYield(),
            LowerDeposit(),
        ]
        PatternRewriteWalker(GreedyRewritePatternApplier(patterns)).rewrite_module(op)
