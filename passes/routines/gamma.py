"""How a sample of the gamma distribution moves with the shape of that distribution."""

from dataclasses import dataclass
from math import inf

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IndexType, f64, i64
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.passes.expansions.special import digamma
from silad.passes.routines.library import Site, SmoothRoutine, Values


def _terms(a: Expr) -> Expr:
    """Enough for either expansion on its side of `a + 1`. None for a shape that is not finite."""
    count = (a.apply(math.SqrtOp) * 10 + 100).apply(arith.MinimumfOp, 2.0**62)
    is_valid = (a >= 0) & (a < inf)
    whole = a.emit(arith.FPToSIOp(is_valid.select(count, 0).value, i64))
    return a.emit(a.emit.index_cast(whole, IndexType()))


def _slope_by_series(log_x: Expr, a: Expr) -> Expr:
    """The sum of `xⁿ (ψ(a + n + 1) - log x) / (a (a + 1) ⋯ (a + n))`."""
    emit, x = a.emit, log_x.apply(math.ExpOp)

    def step(emit: Emitter, _: SSAValue, carried: Values) -> list[Expr]:
        total, term, weight, factor = map(emit, carried)
        return [total + term * weight, term * x / factor, weight + 1 / factor, factor + 1]

    start = [a.like(0), 1 / a, digamma(a + 1) - log_x, a + 1]
    return emit(emit.loop(emit.index(0), _terms(a), step, start).results[0])


def _slope_by_fraction(log_x: Expr, a: Expr) -> Expr:
    """Legendre's fraction for `xᵃ e⁻ˣ / Γ(a, x)` and its slope by `a`, from the far end."""
    emit, x, count = a.emit, log_x.apply(math.ExpOp), _terms(a)

    def step(emit: Emitter, _: SSAValue, carried: Values) -> list[Expr]:
        n, tail, slope = map(emit, carried)
        ratio = (n - a) * n / tail
        return [n - 1, n * 2 - 1 + x - a - ratio, (ratio * slope + n) / tail - 1]

    last = emit(arith.SIToFPOp(emit.index_cast(count, i64), f64))
    start = [last, last * 2 + 1 + x - a, a.like(-1)]
    _, whole, slope = map(emit, emit.loop(emit.index(0), count, step, start).results)
    return (log_x - digamma(a) - slope / whole) / whole


@dataclass(frozen=True)
class LogGammaSample(SmoothRoutine):
    """
    `(log x, a) -> log x`, in `f64`. Its derivative is that of the quantile at which `x` was drawn,
    `-(∂P(a, x)/∂a) / (∂P(a, x)/∂log x)`, and it has none by the `log x` that it is given.
    """

    name = "log_gamma_sample"

    def body(self, site: Site, arguments: Values) -> Values:
        return arguments[:1]

    def residuals(self, arguments: Values, results: Values) -> Values:
        return results[0], arguments[1]

    def differential(self, site: Site, residuals: Values, tangents: Values) -> SSAValue:
        return (self._slope(site.emit, residuals) * tangents[1]).value

    def pullback(self, site: Site, residuals: Values, adjoint: SSAValue) -> Values:
        by_shape = self._slope(site.emit, residuals) * adjoint
        return by_shape.like(0).value, by_shape.value

    def _slope(self, emit: Emitter, residuals: Values) -> Expr:
        log_x, a = map(emit, residuals)
        (slope,) = emit.branch(
            log_x > a.apply(math.Log1pOp),
            lambda emit: [_slope_by_fraction(*map(emit, residuals))],
            lambda emit: [_slope_by_series(*map(emit, residuals))],
        )
        return emit(slope)
