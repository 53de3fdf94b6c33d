"""The LU factorization with partial pivoting."""

from dataclasses import dataclass

from xdsl.dialects.builtin import TensorType, i32
from xdsl.ir import SSAValue

from ad_dialect.emit import INDEX, Emitter, Expr
from silad.passes.expansions.indexing import allocate, read, shape_of, write
from silad.passes.routines.cholesky import first_failure
from silad.passes.routines.library import Site, SmoothRoutine, Values
from silad.passes.routines.matrices import Entry, Matrix, subtract_row, swap_rows, sweep
from silad.passes.routines.triangular import solve_upper


def _pivot_row(emit: Emitter, a: SSAValue, k: Expr) -> Expr:
    """The first, from row `k` on, with the largest entry in column `k`."""

    def compare(emit: Emitter, row: SSAValue, best: Values) -> list[Expr]:
        size = Entry.at(emit, a, row, k).size()
        is_larger = size > best[1]
        return [is_larger.select(row, best[0]), is_larger.select(size, best[1])]

    start = [k, Entry.at(emit, a, k, k).size()]
    return emit(emit.loop(k + 1, emit.index(shape_of(a.type)[0]), compare, start).results[0])


def _permuted(matrix: Matrix, pivots: SSAValue, *, backwards: bool = False) -> Matrix:
    count = shape_of(pivots.type)[0]

    def swap(emit: Emitter, step: Expr, a: SSAValue) -> SSAValue:
        k = (count - 1) - step if backwards else step
        other = emit(emit.index_cast(read(emit, pivots, [k.value]), INDEX)) - 1
        return swap_rows(emit, a, k, other)

    return Matrix(matrix.emit, sweep(matrix.emit, 0, count, matrix.value, swap))


def _square_factors(packed: Matrix) -> tuple[Matrix, Matrix]:
    """`L` and `U`, each made square with rows or columns of the identity."""
    rows, columns = packed.shape
    lower = packed.where(lambda i, j: i > j).resized(rows, rows).with_diagonal(lambda x: x.like(1))
    upper = packed.where(lambda i, j: i <= j).resized(columns, columns)
    if columns > rows:
        upper = upper.map(lambda i, j, x: x.unless(i.eq(j) & (i >= rows), x.like(1)))
    return lower, upper


def _packed(below: Matrix, rest: Matrix) -> Matrix:
    return below.merged(lambda i, j: i > j, rest)


@dataclass(frozen=True)
class PivotedLU(SmoothRoutine):
    """
    `A -> (packed, pivots, status)` as LAPACK gives them: `P A = L U`, with `L` below the diagonal.
    Step `k` swapped row `k` with the row `pivots[k]`, counted from one.
    """

    name = "lu"

    def body(self, site: Site, arguments: Values) -> Values:
        rows, columns = shape_of(arguments[0].type)

        def step(emit: Emitter, counter: SSAValue, carried: Values) -> Values:
            k, (a, pivots, status) = emit(counter), carried
            best = _pivot_row(emit, a, k)
            pivots = write(emit, emit.index_cast(best + 1, i32), pivots, [counter])
            a = swap_rows(emit, a, k, best)
            pivot = Entry.at(emit, a, k, k)
            is_singular = pivot.size().eq(0)
            # Then the column is zero, and stays so.
            divisor = pivot.unless(is_singular, pivot.like(1))

            def eliminate(emit: Emitter, i: Expr, a: SSAValue) -> SSAValue:
                factor = Entry.at(emit, a, i, k) / divisor
                return subtract_row(factor.put(a, i, k), i, factor, k, emit(k) + 1)

            a = sweep(emit, k + 1, rows, a, eliminate)
            return a, pivots, first_failure(status, is_singular, k)

        emit, count = site.emit, min(rows, columns)
        start = [arguments[0], allocate(emit, TensorType(i32, [count]), ()), emit.constant(0, i32)]
        return emit.loop(emit.index(0), emit.index(count), step, start).results

    def residuals(self, arguments: Values, results: Values) -> Values:
        return results[:2]

    def differential(self, site: Site, residuals: Values, tangents: Values) -> SSAValue:
        """With `F = L⁻¹ P dA U⁻¹`: `dL = L below(F)`, and `dU = rest(F) U`."""
        packed, pivots = residuals
        lower, upper = _square_factors(Matrix(site.emit, packed))
        change = _permuted(Matrix(site.emit, *tangents), pivots)
        half = solve_upper(site, lower.adjoint(), change, adjoint=True)
        f = solve_upper(site, upper, half.adjoint(), adjoint=True).adjoint()
        d_lower = lower @ f.where(lambda i, j: i > j)
        return _packed(d_lower, f.where(lambda i, j: i <= j) @ upper).value

    def pullback(self, site: Site, residuals: Values, adjoint: SSAValue) -> Values:
        packed, pivots = residuals
        lower, upper = _square_factors(Matrix(site.emit, packed))
        packed_bar, lower_adjoint = Matrix(site.emit, adjoint), lower.adjoint()
        f_bar = _packed(
            lower_adjoint @ packed_bar.where(lambda i, j: i > j),
            packed_bar.where(lambda i, j: i <= j) @ upper.adjoint(),
        )
        half = solve_upper(site, upper, f_bar.adjoint()).adjoint()
        return [_permuted(solve_upper(site, lower_adjoint, half), pivots, backwards=True).value]
