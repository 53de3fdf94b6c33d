"""The derivatives of the `demo` dialect."""

from collections.abc import Sequence
from math import pi

from xdsl.dialects import math, memref, scf
from xdsl.dialects.builtin import f64
from xdsl.ir import Attribute, SSAValue

from silad.rules import (
    Emitter,
    Expr,
    Facts,
    Linearizer,
    OpRule,
    Partials,
    Transposer,
    ValueRule,
    op_rule,
    partials,
    type_rule,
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
from xdsl_demo.lowering import counted_loop


@partials(SoftplusOp)
def softplus(x: Expr, result: Expr) -> Partials:
    return ((x - result).apply(math.ExpOp),)


@type_rule(AngleType)
class Angle(ValueRule):
    """A small change of an angle is a number of radians."""

    def tangent(self, type: Attribute) -> Attribute:
        return f64


@partials(DegreesOp)
def degrees(x: Expr, result: Expr) -> Partials:
    return (pi / 180,)


@partials(SlopeOp)
def slope(angle: Expr, result: Expr) -> Partials:
    return (1 + result * result,)


@op_rule(RepeatOp)
class Repeat(OpRule[RepeatOp]):
    def expand(self, op: RepeatOp, emit: Emitter) -> Sequence[SSAValue]:
        return emit.insert(counted_loop(op, emit.index(0), emit.index(1))).results


@op_rule(YieldOp)
class Yield(OpRule[YieldOp]):
    def expand(self, op: YieldOp, emit: Emitter) -> Sequence[SSAValue]:
        return emit.insert(scf.YieldOp(op.value)).results


@op_rule(DepositOp)
class Deposit(OpRule[DepositOp]):
    is_linear = True

    def describe(self, op: DepositOp, facts: Facts) -> None:
        facts.reads(op.account)
        facts.stores(op.amount, op.account)

    def linearize(self, op: DepositOp, lin: Linearizer) -> None:
        """The amount's tangent goes into the account's shadow."""
        lin.copy_of(op, lin.linear, [0, 1])

    def transpose(self, op: DepositOp, tr: Transposer) -> None:
        """`op` is the copy, so its account is the shadow, which now holds an adjoint."""
        tr.accumulate(op.amount, tr.emit.value(memref.LoadOp.get(op.account, [])))
