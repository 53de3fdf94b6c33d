"""Derivatives of the `arith` dialect."""

from collections.abc import Sequence

from xdsl.dialects import arith, math
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter, Expr
from ad_dialect.tangents import SlopeKind, ZeroOp
from silad.mlir_dialects.ops.primitives import RemFOp
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import CHEAP, SLOW, TRIVIAL, OpRule, attach, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import (
    Arithmetic,
    Flat,
    Linear,
    Partials,
    Slope,
    apply_slope,
    on_elements,
    partials,
)
from silad.passes.autodiff.rules.quotients import over
from silad.passes.autodiff.rules.sums import sum_of


@partials(arith.AddfOp, is_linear=True)
def add(x: Expr, y: Expr, result: Expr) -> Partials:
    return 1, 1


@partials(arith.SubfOp, is_linear=True)
def subtract(x: Expr, y: Expr, result: Expr) -> Partials:
    return 1, -1


@partials(arith.NegfOp, cost=TRIVIAL, is_linear=True)
def negate(x: Expr, result: Expr) -> Partials:
    return (-1,)


def _cofactor(x: Expr, other: Expr) -> Expr | Slope:
    """In `x * sqrt(x)`, a zero `x` outweighs the root's infinite slope."""
    root = other.value.owner
    is_own_root = isinstance(root, math.SqrtOp | math.CbrtOp) and root.operand is x.value
    return Slope(x, kind=SlopeKind.CONSTANT) if is_own_root else x


@partials(arith.MulfOp, factors=(0, 1))
def multiply(x: Expr, y: Expr, result: Expr) -> Partials:
    return _cofactor(y, x), _cofactor(x, y)


@op_rule(arith.DivfOp)
class Divide(Arithmetic[arith.DivfOp]):
    """`(dx - result * dy) / y`, in which nothing is as large or as small as `x / y**2`."""

    cost = SLOW
    factors = (0,)

    def expand(self, op: arith.DivfOp, emit: Emitter) -> Sequence[SSAValue] | None:
        return on_elements(op, emit)

    def linearize(self, op: arith.DivfOp, lin: Linearizer) -> None:
        terms = [lin.tangent(op.lhs)] if lin.is_active(op.lhs) else []
        kind = SlopeKind.CONSTANT
        if lin.is_active(op.rhs):
            kind = SlopeKind.POLE
            by_divisor = Slope(-lin.primal(op.result), kind=SlopeKind.SATURATING)
            terms.append(apply_slope(lin, lin.tangent(op.rhs), by_divisor))
        change = sum_of(lin.linear, terms)
        lin.set_tangent(op.result, apply_slope(lin, change, over(lin.primal(op.rhs), kind)))


@partials(arith.MaximumfOp, arith.MaxnumfOp, arith.MinimumfOp, arith.MinnumfOp)
def extremum(x: Expr, y: Expr, result: Expr) -> Partials:
    """At a tie, each side has half."""
    share_of_y = x.eq(y).select(0.5, result.eq(y).select(x.like(1), 0))
    return [Slope(share, where=share.ne(0)) for share in (1 - share_of_y, share_of_y)]


@partials(RemFOp, cost=SLOW)
def remainder(x: Expr, y: Expr, result: Expr) -> Partials:
    # Not `trunc(x / y)`, whose quotient may round up to the next whole number.
    return 1, -((x - result) / y).apply(math.RoundOp)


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
        elif lin.rules.tangent_type(op.result.type) not in (None, op.result.type):
            # A copy of the op would keep the type of the value, which is not that of its tangent.
            tangent = lin.linear(op.cond).select(lin.tangent(op.lhs), lin.tangent(op.rhs))
            lin.set_tangent(op.result, tangent.value)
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
    """An op with no derivative. It is refused if it computes on the bits of an active number."""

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
