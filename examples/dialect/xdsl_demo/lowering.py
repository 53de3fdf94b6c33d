"""What the dialect means, in upstream ops. An angle becomes its radians."""

from collections.abc import Sequence
from math import pi

from xdsl.dialects import math, memref, scf
from xdsl.dialects.builtin import IndexType, f64
from xdsl.ir import Attribute, SSAValue

from silad.rules import Emitter, Expr, op_lowering, type_lowering
from xdsl_demo.dialect import (
    AngleType,
    DegreesOp,
    DepositOp,
    RepeatOp,
    SlopeOp,
    SoftplusOp,
    SoftsignOp,
)


@op_lowering(SoftplusOp)
def softplus(op: SoftplusOp, emit: Emitter) -> Sequence[Expr]:
    return [emit(op.x).apply(math.ExpOp).apply(math.Log1pOp)]


@op_lowering(SoftsignOp)
def softsign(op: SoftsignOp, emit: Emitter) -> Sequence[Expr]:
    x = emit(op.x)
    return [x / (1 + x**2) ** 0.5]


@type_lowering(AngleType)
def angle(type: AngleType) -> Attribute:
    return f64


@op_lowering(DegreesOp)
def degrees(op: DegreesOp, emit: Emitter) -> Sequence[Expr]:
    return [emit(op.degrees) * (pi / 180)]


@op_lowering(SlopeOp)
def slope(op: SlopeOp, emit: Emitter) -> Sequence[Expr]:
    return [emit(op.angle).apply(math.TanOp)]


@op_lowering(DepositOp)
def deposit(op: DepositOp, emit: Emitter) -> Sequence[Expr]:
    total = emit(memref.LoadOp.get(op.account, [])) + op.amount
    emit.insert(memref.StoreOp.get(total.value, op.account, []))
    return []


def counted_loop(op: RepeatOp, zero: SSAValue, one: SSAValue) -> scf.ForOp:
    """Takes the op's region."""
    body = op.body.detach_block(0)
    body.insert_arg(IndexType(), 0)
    return scf.ForOp(zero, op.count, one, [op.start], body)
