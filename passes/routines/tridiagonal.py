"""Solving with a tridiagonal matrix, in linear time."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, func
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.passes.expansions.tensor import extract_slice, insert_slice
from silad.passes.routines.library import ForwardRoutine, Library, Site, Values
from silad.passes.routines.matrices import (
    Entry,
    Matrix,
    divide_row,
    subtract_row,
    swap_rows,
    sweep,
)

BAND = 3


def _neighbour(matrix: Matrix, row: Expr, offset: Expr | int, column: Expr) -> Entry:
    """Zero past the first and the last row."""
    wanted = row + offset
    nearest = wanted.apply(arith.MaxSIOp, 0).apply(arith.MinSIOp, matrix.shape[0] - 1)
    entry = Entry.at(row.emit, matrix.value, nearest, column)
    return entry.unless(wanted.ne(nearest), entry.like(0))


def _start_at_diagonal(emit: Emitter, w: SSAValue, row: Expr) -> SSAValue:
    first, second, third = (emit.index(column) for column in range(BAND))
    middle, last = Entry.at(emit, w, row, second), Entry.at(emit, w, row, third)
    return last.like(0).put(last.put(middle.put(w, row, first), row, second), row, third)


def _eliminate(emit: Emitter, row: Expr, w: SSAValue) -> SSAValue:
    """Both rows start at the same column, so they can be swapped and combined as they are."""
    first, following = emit.index(0), row + 1
    is_larger = Entry.at(emit, w, following, first).size() > Entry.at(emit, w, row, first).size()
    w = swap_rows(emit, w, row, is_larger.select(following, row))
    factor = Entry.at(emit, w, following, first) / Entry.at(emit, w, row, first)
    return _start_at_diagonal(emit, subtract_row(w, following, factor, row, 1), following)


@dataclass(frozen=True)
class TridiagonalSolve(ForwardRoutine):
    """`(band, B) -> X`. Row `i` of the band has columns `i - 1` to `i + 1`, or zero for none."""

    name = "tridiagonal_solve"
    results_with_derivative = ([0],)

    def body(self, site: Site, arguments: Values) -> Values:
        emit, (band, sides) = site.emit, (Matrix(site.emit, value) for value in arguments)
        count, width = sides.shape
        right = [0, BAND], [count, width], [1, 1]
        w = insert_slice(emit, sides.value, band.resized(count, BAND + width).value, right)
        w = sweep(emit, 0, count - 1, _start_at_diagonal(emit, w, emit(emit.index(0))), _eliminate)

        def solve_row(emit: Emitter, step: Expr, w: SSAValue) -> SSAValue:
            row = (count - 1) - step

            def substitute(emit: Emitter, offset: Expr, w: SSAValue) -> SSAValue:
                return subtract_row(w, row, Entry.at(emit, w, row, offset), offset + row, BAND)

            w = sweep(emit, 1, (step + 1).apply(arith.MinSIOp, BAND), w, substitute)
            return divide_row(w, row, Entry.at(emit, w, row, emit.index(0)), BAND)

        return [extract_slice(emit, sweep(emit, 0, count, w, solve_row), right, sides.value.type)]

    def differentials(
        self, site: Site, arguments: Values, results: Values, tangents: Values, of: Sequence[int]
    ) -> Values:
        x, d_band, d_sides = (Matrix(site.emit, value) for value in (*results, *tangents))

        def residual(i: Expr, j: Expr, entry: Entry) -> Entry:
            for column in range(BAND):
                change = Entry.at(i.emit, d_band.value, i, i.like(column))
                entry -= change * _neighbour(x, i, column - 1, j)
            return entry

        return site.call(self, arguments[0], d_sides.map(residual).value)

    def register(self, library: Library, function: func.FuncOp) -> None:
        super().register(library, function)

        def vjp(site: Site, operands: Values) -> Values:
            band = Matrix(site.emit, operands[0])
            adjoint = band.map(lambda i, j, _: _neighbour(band, i, j - 1, 2 - j).conjugate())
            return site.call(self, adjoint.value, operands[2])

        library.witness_by_right_sides(function, vjp)
