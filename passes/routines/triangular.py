"""Solving with a triangular matrix."""

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.passes.expansions.indexing import shape_of
from silad.passes.routines.library import Library, Site, SmoothRoutine, Values
from silad.passes.routines.matrices import Entry, Matrix, divide_row, subtract_row, sweep


@dataclass(frozen=True)
class UpperSolve(SmoothRoutine):
    """`(U, B) -> X` where `U X = B`, or `Uᴴ X = B`. What is below the diagonal is not read."""

    name = "triangular_solve"

    is_adjoint: bool

    def body(self, site: Site, arguments: Values) -> Values:
        upper, right_sides = arguments
        count = shape_of(upper.type)[0]

        def coefficient(emit: Emitter, row: Expr, column: Expr) -> Entry:
            if self.is_adjoint:
                return Entry.at(emit, upper, column, row).conjugate()
            return Entry.at(emit, upper, row, column)

        def solve_row(emit: Emitter, step: Expr, x: SSAValue) -> SSAValue:
            row = step if self.is_adjoint else (count - 1) - step
            start, stop = (0, row) if self.is_adjoint else (row + 1, count)

            def eliminate(emit: Emitter, solved: Expr, x: SSAValue) -> SSAValue:
                return subtract_row(x, row, coefficient(emit, row, solved), solved, 0)

            x = sweep(emit, start, stop, x, eliminate)
            return divide_row(x, row, coefficient(emit, row, row), 0)

        return [sweep(site.emit, 0, count, right_sides, solve_row)]

    def residuals(self, arguments: Values, results: Values) -> Values:
        return arguments[0], results[0]

    def differential(self, site: Site, residuals: Values, tangents: Values) -> SSAValue:
        upper, x, d_upper, d_right = (Matrix(site.emit, v) for v in (*residuals, *tangents))
        change = d_upper.where(lambda i, j: i <= j)
        if self.is_adjoint:
            change = change.adjoint()
        return solve_upper(site, upper, d_right - change @ x, adjoint=self.is_adjoint).value

    def pullback(self, site: Site, residuals: Values, adjoint: SSAValue) -> Values:
        upper, x, x_bar = (Matrix(site.emit, value) for value in (*residuals, adjoint))
        right_bar = solve_upper(site, upper, x_bar, adjoint=not self.is_adjoint)
        outer = x @ right_bar.adjoint() if self.is_adjoint else right_bar @ x.adjoint()
        return (-outer).where(lambda i, j: i <= j).value, right_bar.value

    def register(self, library: Library, function: func.FuncOp) -> None:
        super().register(library, function)

        def vjp(site: Site, operands: Values) -> Values:
            upper, _, adjoint = operands
            return site.call(UpperSolve(not self.is_adjoint), upper, adjoint)

        library.witness_by_right_sides(function, vjp)


def solve_upper(site: Site, upper: Matrix, right_sides: Matrix, *, adjoint: bool = False) -> Matrix:
    return Matrix(site.emit, *site.call(UpperSolve(adjoint), upper.value, right_sides.value))


@dataclass(frozen=True)
class TriangularSystem:
    """`op(A) X = B` or `X op(A) = B`, with the choices that BLAS offers."""

    on_left: bool
    is_lower: bool
    has_unit_diagonal: bool
    is_transposed: bool
    is_conjugated: bool

    def solve(self, site: Site, matrix: SSAValue, right_sides: SSAValue) -> SSAValue:
        a, b = Matrix(site.emit, matrix), Matrix(site.emit, right_sides)
        if self.has_unit_diagonal:
            a = a.with_diagonal(lambda x: x.like(1))
        # `X M = B` is `Mᵀ Xᵀ = Bᵀ`, and a lower triangle is the transpose of an upper one.
        transposes = self.is_transposed ^ (not self.on_left) ^ self.is_lower
        upper = a.transposed() if self.is_lower else a
        # The routine conjugates when it transposes.
        if self.is_conjugated != transposes:
            upper = upper.conjugate()
        if self.on_left:
            return solve_upper(site, upper, b, adjoint=transposes).value
        return solve_upper(site, upper, b.transposed(), adjoint=transposes).transposed().value
