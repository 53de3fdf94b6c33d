"""
The `ad-isolate-extrema` pass: prepares loops that find a maximum or minimum for differentiation.

Differentiated as written, such a loop tapes every comparison and reverses into a recurrence. Here
the extremum has no derivative. It takes that of the mean of the elements that attain it: a sum,
which needs no tape, and in which tied elements have equal shares.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, nan

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter, Expr, constant_value
from ad_dialect.tangents import AddOp, StopGradientOp
from silad.passes.analysis.loops import trip_count
from silad.passes.analysis.polynomial import is_wide
from silad.passes.analysis.reductions import extremum_step
from silad.passes.expansions.ties import attains, is_repeatable, with_mean_slope

_BLOCK = 512
_NEUTRAL: dict[type[Operation], float] = {
    arith.MaximumfOp: -inf,
    arith.MinimumfOp: inf,
    arith.MaxnumfOp: nan,
    arith.MinnumfOp: nan,
}


def _repeatable_extremum_step(loop: scf.ForOp) -> Operation | None:
    body = loop.body.block
    if len(loop.results) != 1 or constant_value(loop.step) != 1:
        return None
    if (step := extremum_step(body)) is None:
        return None
    others = (op for op in body.ops if op is not step and op is not body.last_op)
    return step if all(map(is_repeatable, others)) else None


def _pays_to_locate(loop: scf.ForOp) -> bool:
    """Most elements lose. Inside a loop, though, bounds that vary would keep that from lanes."""
    trips = trip_count(loop)
    is_long = is_wide(loop.step) and (trips is None or trips > _BLOCK)
    return is_long and not isinstance(loop.parent_op(), scf.ForOp)


def _isolate(loop: scf.ForOp, step: Operation) -> None:
    body, start = loop.body.block, loop.iter_args[0]
    counter, carried = body.args
    (term,) = (operand for operand in step.operands if operand is not carried)

    def element(emit: Emitter, place: SSAValue) -> SSAValue:
        """What the iteration with the counter `place` compares."""
        values: dict[SSAValue, SSAValue] = {counter: place}
        for op in body.ops:
            if op is not step and op is not body.last_op:
                emit.insert(op.clone(values))
        return values.get(term, term)

    def constant(emit: Emitter, value: SSAValue) -> SSAValue:
        return emit.value(StopGradientOp(value))

    def combine(emit: Emitter, place: SSAValue, best: Sequence[SSAValue]) -> list[SSAValue]:
        candidate = constant(emit, element(emit, place))
        return [emit.value(step.clone({carried: best[0], term: candidate}))]

    def search_block(emit: Emitter, number: SSAValue, found: Sequence[SSAValue]) -> list[Expr]:
        """Carries the extremum so far, and a range that holds every element which attains it."""
        old, first, end = map(emit, found)
        begin = emit(number) * _BLOCK + loop.lb
        stop = (emit(loop.ub) - begin).apply(arith.MinSIOp, _BLOCK) + begin
        nothing = old.like(_NEUTRAL[type(step)])
        (here,) = emit.loop(begin.value, stop, combine, [nothing.value]).results
        new = emit(step.clone({carried: old.value, term: here}))
        return [
            new,
            attains(old, new).select(first, begin),
            attains(emit(here), new).select(stop, end),
        ]

    def sum_of_winners(worth: Callable[[Expr], Expr]) -> Expr:
        def share(emit: Emitter, value: SSAValue) -> Expr:
            return attains(emit(value), emit(best)).select(worth(emit(value)), 0)

        def add(emit: Emitter, place: SSAValue, total: Sequence[SSAValue]) -> list[Expr]:
            return [emit(total[0]).apply(AddOp, share(emit, element(emit, place)))]

        return emit(emit.loop(first, end, add, [share(emit, start)]).results[0])

    emit = Emitter.before(loop)
    best, first, end = constant(emit, start), loop.lb, loop.ub
    if _pays_to_locate(loop):
        blocks = (emit(loop.ub).apply(arith.MaxSIOp, loop.lb) - loop.lb + (_BLOCK - 1)) / _BLOCK
        best, first, end = emit.loop(
            blocks.like(0), blocks, search_block, [best, first, first]
        ).results
    else:
        (best,) = emit.loop(loop.lb, loop.ub, combine, [best]).results
    total, count = sum_of_winners(lambda x: x), sum_of_winners(lambda x: x.like(1))
    Rewriter.replace_op(loop, [], [with_mean_slope(emit(best), total, count).value])


def isolate_extrema(function: Operation) -> None:
    for loop in [op for op in function.walk() if isinstance(op, scf.ForOp)]:
        if step := _repeatable_extremum_step(loop):
            _isolate(loop, step)


@dataclass(frozen=True)
class IsolateExtremaPass(ModulePass):
    """
    Gives an `scf.for` that only finds a maximum or minimum the derivative of the mean of the
    elements that attain it. `differentiation` does this itself, to its copy of each function.
    """

    name = "ad-isolate-extrema"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        isolate_extrema(op)
