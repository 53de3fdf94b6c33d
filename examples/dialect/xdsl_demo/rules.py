"""The derivatives of the `demo` dialect."""

from collections.abc import Sequence
from math import pi

from xdsl.dialects import math, memref, scf, tensor
from xdsl.dialects.builtin import DenseArrayBase, TensorType, f64, i64
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, Region, SSAValue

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
    EnergyOp,
    RepeatOp,
    SlopeOp,
    SoftplusOp,
    SoftsignOp,
    YieldOp,
)
from xdsl_demo.lowering import counted_loop


@partials(SoftplusOp)
def softplus(x: Expr, result: Expr) -> Partials:
    return ((x - result).apply(math.ExpOp),)


@partials(SoftsignOp)
def softsign(x: Expr, result: Expr) -> Partials:
    return ((1 + x**2) ** -1.5,)


@op_rule(EnergyOp)
class Energy(OpRule[EnergyOp]):
    def expand(self, op: EnergyOp, emit: Emitter) -> Sequence[SSAValue]:
        squares = emit(op.x) ** 2
        zero = emit.constant(0, TensorType(f64, []))
        body = Block(arg_types=[f64, f64])
        inner = emit.at_end(body)
        inner.insert(linalg.YieldOp((inner(body.args[0]) + body.args[1]).value))
        axes = DenseArrayBase.from_list(i64, [0])
        total = emit.value(linalg.ReduceOp(squares.value, zero, axes, Region(body)))
        return [emit.value(tensor.ExtractOp(total, [], f64))]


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
