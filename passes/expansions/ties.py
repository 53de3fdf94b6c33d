"""The slope of a maximum or minimum of several numbers: those that tie share it equally."""

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import arith, math, memref
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation
from xdsl.traits import is_side_effect_free
from xdsl.utils.hints import isa

from ad_dialect.emit import Expr
from ad_dialect.runtime import CheckOp
from ad_dialect.tangents import WithSlopeOp

_EXACT = (memref.LoadOp, arith.ConstantOp, arith.NegfOp, math.AbsFOp, CheckOp)


def is_repeatable(op: Operation) -> bool:
    """Whether it gives the same bits each time, whatever is fused or reassociated around it."""
    if isinstance(op, _EXACT):
        return True
    on_integers = all(isa(type, IntegerType | IndexType) for type in op.result_types)
    return on_integers and not op.regions and is_side_effect_free(op)


def attains(term: Expr, extremum: Expr) -> Expr:
    """Whether the two are equal, or both NaN."""
    return term.eq(extremum) | (term.ne(term) & extremum.ne(extremum))


def with_mean_slope(extremum: Expr, total: Expr, count: Expr) -> Expr:
    """`total` is the sum of the terms that attain the extremum, and `count` their number."""
    return extremum.apply(WithSlopeOp, total * (1 / count))


def shared_by_ties(extremum: Expr, terms: Sequence[Expr]) -> Expr:
    winners = [attains(term, extremum) for term in terms]
    total = reduce(Expr.__add__, (wins.select(x, 0) for wins, x in zip(winners, terms)))
    count = reduce(Expr.__add__, (wins.select(extremum.like(1), 0) for wins in winners))
    return with_mean_slope(extremum, total, count)


def halved_at_tie(chosen: Expr, x: Expr, y: Expr) -> Expr:
    """`chosen` is one of `x` and `y`."""
    return chosen.apply(WithSlopeOp, x.eq(y).select((x + y) * 0.5, chosen))
