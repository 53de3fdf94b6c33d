"""The slopes of maxima and minima of floating-point numbers, which tied ones share equally."""

from collections.abc import Callable, Iterable, Sequence

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import is_float
from silad.passes.expansions.ties import attains, halved_at_tie, shared_by_ties, with_mean_slope


def one_of(c: Context, chosen: Value, candidates: Sequence[Value]) -> Value:
    """`chosen` is the greatest or the least of the candidates."""
    if not is_float(chosen.type):
        return chosen
    if len(candidates) != 2:
        return c.b.make(chosen.type, shared_by_ties(c(chosen), [c(x) for x in candidates]))
    return c.b.make(chosen.type, halved_at_tie(c(chosen), *map(c, candidates)))


def one_of_many(c: Context, chosen: Value, candidates: Iterable[Value]) -> Value:
    """As `one_of`, for floating-point candidates that a loop may yield."""
    type = chosen.type
    total, count = c.variable(type, 0), c.variable(type, 0)
    for candidate in candidates:
        wins = attains(c(candidate), c(chosen))
        total.assign(c.b.make(type, c(total.load()) + wins.select(candidate.ssa, 0)))
        count.assign(c.b.make(type, c(count.load()) + wins.select(c(chosen).like(1), 0)))
    return c.b.make(type, with_mean_slope(c(chosen), c(total.load()), c(count.load())))


def extreme_number(
    c: Context, numbers: Iterable[Value], beats: Callable[[Value, Value], Expr]
) -> Value:
    """The optional result of `max()` or `min()`, in one pass over numbers that a loop yields."""
    type = c.result.arguments[0]
    best, total, count = (c.variable(type, 0) for _ in range(3))
    for number in numbers:
        x, so_far, ties, weight = c(number), best.load(), c(total.load()), c(count.load())
        wins, is_tie = weight.eq(0) | beats(number, so_far), x.eq(so_far.ssa)
        best.assign(c.b.make(type, wins.select(x, so_far.ssa)))
        total.assign(c.b.make(type, wins.select(x, is_tie.select(ties + x, ties))))
        count.assign(c.b.make(type, wins.select(1, is_tie.select(weight + 1, weight))))
    with c.when(c(count.load()).eq(0)):
        c.returns(c.b.case(c.result, "none"))
    result = with_mean_slope(*(c(variable.load()) for variable in (best, total, count)))
    return c.b.case(c.result, "some", c.b.make(type, result))
