"""The reduced QR factorization, by Householder's reflections, with LAPACK's signs."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import math
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.passes.expansions.indexing import shape_of
from silad.passes.routines.library import ForwardRoutine, Site, Values
from silad.passes.routines.matrices import Entry, Matrix, sweep, total
from silad.passes.routines.triangular import solve_upper


def _reflect(x: SSAValue, vectors: SSAValue, k: Expr, weight: Entry) -> SSAValue:
    """Applies `I - weight v vᴴ` to the columns from `k` on. `v` is column `k` of the vectors."""
    rows, columns = shape_of(x.type)

    def column(emit: Emitter, j: Expr, x: SSAValue) -> SSAValue:
        def term(emit: Emitter, i: Expr) -> Entry:
            return Entry.at(emit, vectors, i, k).conjugate() * Entry.at(emit, x, i, j)

        amount = total(k, rows, Entry(emit, weight.value).like(0), term) * weight

        def update(emit: Emitter, i: Expr, x: SSAValue) -> SSAValue:
            return (Entry.at(emit, x, i, j) - Entry.at(emit, vectors, i, k) * amount).put(x, i, j)

        return sweep(emit, k, rows, x, update)

    return sweep(weight.emit, k, columns, x, column)


def _clear_column(emit: Emitter, counter: SSAValue, carried: Values) -> Values:
    k, (a, vectors, weights) = emit(counter), carried
    rows, head = shape_of(a.type)[0], Entry.at(emit, a, k, k)

    def square(emit: Emitter, i: Expr) -> Entry:
        entry = Entry.at(emit, a, i, k)
        return entry.like(entry.squared_size())

    below = total(k + 1, rows, head.like(0), square).parts[0]
    length = (below + head.squared_size()).apply(math.SqrtOp)
    target = head.like(-length.apply(math.CopySignOp, head.parts[0]))
    is_clear = below.eq(0) & head.parts[-1].eq(0) if head.is_complex else below.eq(0)
    weight = ((target - head) / target).unless(is_clear, head.like(0))
    divisor = (head - target).unless(is_clear, head.like(1))

    def store(emit: Emitter, i: Expr, vectors: SSAValue) -> SSAValue:
        return (Entry.at(emit, a, i, k) / divisor).put(vectors, i, k)

    vectors = sweep(emit, k + 1, rows, head.like(1).put(vectors, k, k), store)
    return _reflect(a, vectors, k, weight.conjugate()), vectors, weight.put(weights, k, k)


@dataclass(frozen=True)
class ReducedQR(ForwardRoutine):
    """`A -> (Q, R)`, where `R` has a real diagonal and no more rows than columns."""

    name = "qr"
    results_with_derivative = ([0, 1],)

    def body(self, site: Site, arguments: Values) -> Values:
        emit = site.emit
        a, scale = Matrix(emit, *arguments).normalized()
        (rows, columns), count = a.shape, min(a.shape)
        start = [a.value, a.zeros(rows, count).value, a.zeros(count, count).value]
        loop = emit.loop(emit.index(0), emit.index(count), _clear_column, start)
        cleared, vectors, weights = loop.results

        def apply(emit: Emitter, step: Expr, q: SSAValue) -> SSAValue:
            k = (count - 1) - step
            return _reflect(q, vectors, k, Entry.at(emit, weights, k, k))

        identity = a.zeros(rows, count).with_diagonal(lambda x: x.like(1))
        r = Matrix(emit, cleared).resized(count, columns).where(lambda i, j: i <= j)
        r = r.with_diagonal(Entry.real).map(lambda i, j, x: x.scaled(scale))
        return sweep(emit, 0, count, identity.value, apply), r.value

    def differentials(
        self, site: Site, arguments: Values, results: Values, tangents: Values, of: Sequence[int]
    ) -> Values:
        """With `X = dA R⁻¹`, the lower triangle of `Qᴴ X` is that of the skew `Qᴴ dQ`."""
        a, q, r, change = (Matrix(site.emit, v) for v in (*arguments, *results, *tangents))
        rows, count = q.shape
        leading = change.resized(rows, count).adjoint()
        x = solve_upper(site, r.resized(count, count), leading, adjoint=True).adjoint()
        inner = q.adjoint() @ x
        half = inner.where(lambda i, j: i >= j).with_diagonal(lambda z: z.scaled(0.5))
        dq = q @ (half - half.adjoint() - inner) + x
        dr = dq.adjoint() @ a + q.adjoint() @ change
        return dq.value, dr.where(lambda i, j: i <= j).with_diagonal(Entry.real).value
