"""Factorizations and solves: StableHLO's own ops, and the calls of LAPACK that JAX has on a CPU."""

from math import nan

from xdsl.dialects.builtin import i32

from ad_dialect.emit import Expr
from silad.mlir_dialects.stablehlo.attributes import Transpose
from silad.mlir_dialects.stablehlo.library import CholeskyOp, CustomCallOp, TriangularSolveOp
from silad.mlir_dialects.stablehlo.registration import lapack_calls
from silad.mlir_dialects.stablehlo.types import element, shape
from silad.passes.routines.cholesky import cholesky
from silad.passes.routines.library import Site, Values
from silad.passes.routines.lu import PivotedLU
from silad.passes.routines.matrices import Entry, Matrix
from silad.passes.routines.triangular import TriangularSystem
from silad.passes.routines.tridiagonal import BAND, TridiagonalSolve
from silad.passes.stablehlo.arrays import Array
from silad.passes.stablehlo.lapack import LapackCall, for_each_matrix
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk


@lowers(CholeskyOp)
def cholesky_op(op: CholeskyOp, walk: Walk) -> list[Array]:
    def body(site: Site, matrices: Values) -> Values:
        factor, status = cholesky(site, matrices[0], is_lower=op.is_lower)
        # A product, so that the derivative of a failure is NaN too.
        one = site.emit(Entry.of(site.emit, 1, element(op.a)).parts[0])
        scale = site.emit(status).eq(0).select(one, nan)
        return [factor.map(lambda i, j, x: x * x.like(scale)).value]

    return for_each_matrix(op, walk, body)


@lowers(TriangularSolveOp)
def triangular_solve(op: TriangularSolveOp, walk: Walk) -> list[Array]:
    system = TriangularSystem(
        on_left=bool(op.left_side.value.data),
        is_lower=bool(op.lower.value.data),
        has_unit_diagonal=bool(op.unit_diagonal.value.data),
        is_transposed=op.transpose_a.data != Transpose.NO_TRANSPOSE,
        is_conjugated=op.transpose_a.data == Transpose.ADJOINT,
    )
    return for_each_matrix(op, walk, lambda site, x: [system.solve(site, x[0], x[1])])


@lowers(*lapack_calls("potrf"))
def potrf(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = LapackCall(op, 1, ["uplo"])
    square = call.matrices(call.rows, call.rows)
    call.require_types([square], [square, call.integers()])
    is_lower = call.option("uplo", {"L": True, "U": False})

    def body(site: Site, matrices: Values) -> Values:
        factor, status = cholesky(site, matrices[0], is_lower=is_lower)
        # LAPACK leaves the other triangle as it was.
        given = Matrix(site.emit, matrices[0])
        whole = factor.merged(lambda i, j: i >= j if is_lower else i <= j, given)
        return whole.value, status

    return for_each_matrix(op, walk, body)


@lowers(*lapack_calls("getrf"))
def getrf(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = LapackCall(op, 1, [])
    matrices = call.matrices(call.rows, call.columns)
    pivots = call.integers(min(call.rows, call.columns))
    call.require_types([matrices], [matrices, pivots, call.integers()])
    return for_each_matrix(op, walk, lambda site, x: site.call(PivotedLU(), *x))


@lowers(*lapack_calls("trsm"))
def trsm(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = LapackCall(op, 2, ["diag", "side", "trans_x", "uplo"])
    system = TriangularSystem(
        on_left=call.option("side", {"L": True, "R": False}),
        is_lower=call.option("uplo", {"L": True, "U": False}),
        has_unit_diagonal=call.option("diag", {"U": True, "N": False}),
        is_transposed=call.option("trans_x", {"N": False, "T": True, "C": True}),
        is_conjugated=call.option("trans_x", {"N": False, "T": False, "C": True}),
    )
    call.require(len(shape(op.operands[1])) >= 2, "other operands")
    size, (rows, columns) = call.rows, shape(op.operands[1])[-2:]
    sides = call.matrices(size, columns) if system.on_left else call.matrices(rows, size)
    call.require_types([call.matrices(size, size), sides], [sides])
    return for_each_matrix(op, walk, lambda site, x: [system.solve(site, x[0], x[1])])


@lowers(*lapack_calls("gtsv"))
def gtsv(op: CustomCallOp, walk: Walk) -> list[Array]:
    """A singular matrix gives infinities or NaN, and no status."""
    call = LapackCall(op, 4, [], main=3)
    operands = [*[call.vectors(call.rows)] * BAND, call.matrices(call.rows, call.columns)]
    call.require_types(operands, [*operands, call.integers()])
    call.require_unused(op.results[:BAND])

    def body(site: Site, given: Values) -> Values:
        *diagonals, sides = given

        def entry(i: Expr, j: Expr, zero: Entry) -> Entry:
            below, middle, above = (Entry.at(i.emit, diagonal, i) for diagonal in diagonals)
            chosen = zero.unless(j.eq(0) & (i > 0), below).unless(j.eq(1), middle)
            return chosen.unless(j.eq(2) & (i < call.rows - 1), above)

        band = Matrix(site.emit, sides).zeros(call.rows, BAND).map(entry)
        (solution,) = site.call(TridiagonalSolve(), band.value, sides)
        return *diagonals, solution, site.emit.constant(0, i32)

    return for_each_matrix(op, walk, body)
