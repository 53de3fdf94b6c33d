"""The Cholesky factorization."""

from dataclasses import dataclass

from xdsl.dialects import math
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.passes.expansions.indexing import shape_of
from silad.passes.routines.library import Site, SmoothRoutine, Values
from silad.passes.routines.matrices import Entry, Matrix, divide_row, subtract_row, sweep
from silad.passes.routines.triangular import solve_upper


def first_failure(status: SSAValue, fails: Expr, step: Expr) -> SSAValue:
    """LAPACK's status: zero, or the first step that failed, counted from one."""
    emit = step.emit
    return (fails & emit(status).eq(0)).select(emit.index_cast(step + 1, i32), status).value


def _upper_half(matrix: Matrix) -> Matrix:
    """Of a Hermitian `H`, the upper triangular `T` with `T + Tᴴ = H`."""
    return matrix.where(lambda i, j: i <= j).with_diagonal(lambda x: x.real().scaled(0.5))


def hermitian(matrix: Matrix) -> Matrix:
    """The one that has this upper triangle."""
    half = _upper_half(matrix)
    return half + half.adjoint()


@dataclass(frozen=True)
class UpperCholesky(SmoothRoutine):
    """`A -> (U, status)` where `A = Uᴴ U`. What is below the diagonal of `A` is not read."""

    name = "cholesky"

    def body(self, site: Site, arguments: Values) -> Values:
        count = shape_of(arguments[0].type)[0]

        def step(emit: Emitter, counter: SSAValue, carried: Values) -> Values:
            k, (a, status) = emit(counter), carried
            diagonal = Entry.at(emit, a, k, k)
            square = diagonal.parts[0]
            pivot = diagonal.like(square.apply(math.SqrtOp))
            a = divide_row(pivot.put(a, k, k), k, pivot, k + 1)

            def update(emit: Emitter, i: Expr, a: SSAValue) -> SSAValue:
                return subtract_row(a, i, Entry.at(emit, a, k, i).conjugate(), k, i)

            return sweep(emit, k + 1, count, a, update), first_failure(status, ~(square > 0), k)

        emit = site.emit
        upper = Matrix(emit, arguments[0]).where(lambda i, j: i <= j)
        start = [upper.value, emit.constant(0, i32)]
        return emit.loop(emit.index(0), emit.index(count), step, start).results

    def residuals(self, arguments: Values, results: Values) -> Values:
        return results[:1]

    def differential(self, site: Site, residuals: Values, tangents: Values) -> SSAValue:
        """`dU = half(U⁻ᴴ dA U⁻¹) U`"""
        upper, change = Matrix(site.emit, *residuals), hermitian(Matrix(site.emit, *tangents))
        once = solve_upper(site, upper, change, adjoint=True)
        twice = solve_upper(site, upper, once.adjoint(), adjoint=True)
        return (_upper_half(twice) @ upper).value

    def pullback(self, site: Site, residuals: Values, adjoint: SSAValue) -> Values:
        upper = Matrix(site.emit, *residuals)
        upper_bar = Matrix(site.emit, adjoint).where(lambda i, j: i <= j)
        once = solve_upper(site, upper, hermitian(upper_bar @ upper.adjoint()))
        return [_upper_half(solve_upper(site, upper, once.adjoint())).value]


def cholesky(site: Site, matrix: SSAValue, *, is_lower: bool) -> tuple[Matrix, SSAValue]:
    """The factor, with zeros in the other triangle, and the status."""
    a = Matrix(site.emit, matrix)
    upper, status = site.call(UpperCholesky(), (a.adjoint() if is_lower else a).value)
    factor = Matrix(site.emit, upper)
    return factor.adjoint() if is_lower else factor, status
