"""
Prepares loops that find a maximum or minimum for differentiation.

Differentiated as written, such a loop tapes every comparison and reverses into a recurrence. Here
it becomes two loops that have no derivative and vectorize, one for the extremum and one for its
place, and a second read of the winning element, whose adjoint is a single addition.
"""

from collections.abc import Sequence

from xdsl.dialects import arith, math, memref, scf
from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from ad_dialect.support.emit import Emitter, Expr, constant_value
from ad_dialect.tangents import StopGradientOp

_MAXIMA = (arith.MaxnumfOp, arith.MaximumfOp)
_MINIMA = (arith.MinnumfOp, arith.MinimumfOp)
_PROPAGATE_NAN = (arith.MaximumfOp, arith.MinimumfOp)

_EXACT = (
    *(memref.LoadOp, arith.ConstantOp, arith.NegfOp, math.AbsFOp),
    *(arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.IndexCastOp),
)
"""Ops that give the same bits each time, whatever is fused or reassociated around them."""


def _extremum_step(loop: scf.ForOp) -> Operation | None:
    body = loop.body.block
    if len(body.args) != 2 or constant_value(loop.step) != 1 or body.last_op is None:
        return None
    carried, step = body.args[1], body.last_op.operands[0].owner
    if not isinstance(step, _MAXIMA + _MINIMA) or not isinstance(carried.type, AnyFloat):
        return None
    if not (carried.has_one_use() and carried in step.operands and step.result.has_one_use()):
        return None
    others = (op for op in body.ops if op is not step and op is not body.last_op)
    return step if all(isinstance(op, _EXACT) for op in others) else None


def _rewrite(loop: scf.ForOp, step: Operation) -> None:
    body, start = loop.body.block, loop.iter_args[0]
    counter, carried = body.args
    position = list(step.operands).index(carried)
    assert isinstance(start.type, AnyFloat)
    bits = IntegerType(start.type.bitwidth)
    # As in the derivative of one step, a tie goes to the right operand of a maximum and to the
    # left one of a minimum.
    last_wins = isinstance(step, _MAXIMA) == (position == 0)

    def element(emit: Emitter, place: SSAValue) -> SSAValue:
        values: dict[SSAValue, SSAValue] = {counter: place}
        for op in body.ops:
            if op is not step and op is not body.last_op:
                emit.insert(op.clone(values))
        term = step.operands[1 - position]
        return values.get(term, term)

    def constant(emit: Emitter, value: SSAValue) -> SSAValue:
        return emit.value(StopGradientOp(value))

    def combine(emit: Emitter, place: SSAValue, best: Sequence[SSAValue]) -> list[SSAValue]:
        term = constant(emit, element(emit, place))
        return [emit.value(step.clone({carried: best[0], step.operands[1 - position]: term}))]

    def wins(emit: Emitter, value: SSAValue) -> Expr:
        value = constant(emit, value)
        same = emit(arith.BitcastOp(value, bits)).eq(emit(arith.BitcastOp(best, bits)))
        return same | emit(value).ne(value) if isinstance(step, _PROPAGATE_NAN) else same

    def locate(emit: Emitter, place: SSAValue, found: Sequence[SSAValue]) -> list[Expr]:
        candidate = wins(emit, element(emit, place)).select(place, nowhere)
        return [emit(found[0]).apply(arith.MaxSIOp if last_wins else arith.MinSIOp, candidate)]

    def read_again(emit: Emitter) -> list[Expr]:
        found = emit(winner).ne(nowhere)
        if not last_wins:
            found &= ~wins(emit, start)
        return [found.select(element(emit, found.select(winner, loop.lb).value), start)]

    emit = Emitter.before(loop)
    (best,) = emit.loop(loop.lb, loop.ub, combine, [constant(emit, start)]).results
    nowhere = (emit(loop.lb) - 1).value if last_wins else loop.ub
    (winner,) = emit.loop(loop.lb, loop.ub, locate, [nowhere]).results
    Rewriter.replace_op(
        loop, [], emit.branch(emit(loop.lb) < loop.ub, read_again, lambda _: [start])
    )


def isolate_extrema(function: Operation) -> None:
    for loop in [op for op in function.walk() if isinstance(op, scf.ForOp)]:
        if step := _extremum_step(loop):
            _rewrite(loop, step)
