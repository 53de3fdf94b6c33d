"""Derivatives of the `arith` dialect. At a tie, `max` takes its second operand, `min` its first."""

from collections.abc import Sequence

from xdsl.dialects import arith, math
from xdsl.ir import Operation, SSAValue

from ad_dialect.support.emit import Expr
from ad_dialect.tangents import ZeroOp
from passes.engine.facts import Facts
from passes.engine.interfaces import CHEAP, SLOW, TRIVIAL, OpRule, attach, op_rule
from passes.engine.linearize import Linearizer
from passes.engine.simple_rules import Arithmetic, Flat, Linear, Partials, partials


@partials(arith.AddfOp, is_linear=True)
def add(x: Expr, y: Expr, result: Expr) -> Partials:
    return 1, 1


@partials(arith.SubfOp, is_linear=True)
def subtract(x: Expr, y: Expr, result: Expr) -> Partials:
    return 1, -1


@partials(arith.MulfOp, factors=(0, 1))
def multiply(x: Expr, y: Expr, result: Expr) -> Partials:
    return y, x


@partials(arith.DivfOp, cost=SLOW, factors=(0,))
def divide(x: Expr, y: Expr, result: Expr) -> Partials:
    reciprocal = 1 / y
    return reciprocal, -result * reciprocal


@partials(arith.MaximumfOp, arith.MaxnumfOp)
def maximum(x: Expr, y: Expr, result: Expr) -> Partials:
    second = result.eq(y)
    return ~second, second


@partials(arith.MinimumfOp, arith.MinnumfOp)
def minimum(x: Expr, y: Expr, result: Expr) -> Partials:
    first = result.eq(x)
    return first, ~first


@op_rule(arith.NegfOp)
class Negate(Linear[arith.NegfOp]):
    cost = TRIVIAL

    def adjoints(self, op: arith.NegfOp, adjoint: Expr) -> Sequence[Expr]:
        return (-adjoint,)


@op_rule(arith.ExtFOp, arith.TruncFOp)
class Convert(Linear[Operation]):
    def adjoints(self, op: Operation, adjoint: Expr) -> Sequence[Expr]:
        back = arith.TruncFOp if isinstance(op, arith.ExtFOp) else arith.ExtFOp
        types = [op.operands[0].type]
        return (adjoint.emit(back.create(operands=[adjoint.value], result_types=types)),)


@op_rule(arith.SelectOp)
class Select(Linear[arith.SelectOp]):
    cost = CHEAP

    def describe(self, op: arith.SelectOp, facts: Facts) -> None:
        facts.same(op.lhs, op.result)
        facts.same(op.rhs, op.result)

    def linearize(self, op: arith.SelectOp, lin: Linearizer) -> None:
        if lin.activity.has_companion(op.result):
            lin.set_tangent(op.result, lin.copy_of(op, lin.primal, [1, 2]).results[0])
        else:
            super().linearize(op, lin)

    def adjoints(self, op: arith.SelectOp, adjoint: Expr) -> Sequence[Expr | SSAValue | None]:
        emit = adjoint.emit
        zero = emit.value(ZeroOp(adjoint.type, emit.tensor_extents(adjoint.value)))
        return None, emit(op.cond).select(adjoint, zero), emit(op.cond).select(zero, adjoint)


attach(Flat(), arith.CmpfOp, arith.CmpiOp)
attach(Flat(CHEAP), arith.FPToSIOp, arith.FPToUIOp)


@op_rule(arith.BitcastOp)
class Bitcast(OpRule[arith.BitcastOp]):
    cost = TRIVIAL

    def linearize(self, op: arith.BitcastOp, lin: Linearizer) -> None:
        if op.input.type == op.result.type and lin.is_active(op.result):
            lin.set_tangent(op.result, lin.tangent(op.input))
        else:
            lin.refuse(op, "a differentiated value is reinterpreted as bits")


class OnIntegers(Arithmetic[Operation]):
    """Active only on the bits of an active number, which is an error."""

    def __init__(self, cost: int):
        self.cost = cost


attach(
    OnIntegers(TRIVIAL),
    *(arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.AndIOp, arith.OrIOp, arith.XOrIOp),
    *(arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp, arith.MaxSIOp, arith.MaxUIOp, arith.MinSIOp),
    *(arith.MinUIOp, arith.IndexCastOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp, math.AbsIOp),
)
attach(OnIntegers(CHEAP), arith.SIToFPOp, arith.UIToFPOp)
attach(
    OnIntegers(4 * CHEAP),
    *(arith.DivSIOp, arith.DivUIOp, arith.RemSIOp, arith.RemUIOp),
    *(arith.FloorDivSIOp, arith.CeilDivSIOp, arith.CeilDivUIOp),
)
