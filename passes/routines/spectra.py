"""Eigenvalues of Hermitian matrices, and singular values. The sign of each vector is left open."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from ad_dialect.emit import Expr
from silad.passes.expansions.indexing import read
from silad.passes.routines.cholesky import hermitian
from silad.passes.routines.jacobi import orthogonal_rows
from silad.passes.routines.library import ForwardRoutine, Site, Values
from silad.passes.routines.matrices import Entry, Matrix
from silad.passes.routines.qr import ReducedQR


def _at(vector: SSAValue, index: Expr) -> Expr:
    return index.emit(read(index.emit, vector, [index.value]))


def _over_gaps(matrix: Matrix, values: SSAValue) -> Matrix:
    """Each entry over the difference of its column's and its row's value; zero on the diagonal."""

    def divided(i: Expr, j: Expr, x: Entry) -> Entry:
        return x.scaled(i.eq(j).select(0, 1 / (_at(values, j) - _at(values, i))))

    return matrix.map(divided)


@dataclass(frozen=True)
class HermitianEigen(ForwardRoutine):
    """`A -> (V, w)` where `A V = V diag(w)`, ascending. What is below the diagonal is not read."""

    name = "eigh"
    # The vectors have no derivative where values are equal, and the values may do without it.
    results_with_derivative = ([1], [0, 1])

    def body(self, site: Site, arguments: Values) -> Values:
        a = hermitian(Matrix(site.emit, *arguments))
        small, _ = a.normalized()

        # No eigenvalue is then negative, so they are the singular values.
        def shift(x: Entry) -> Entry:
            return x + x.like(a.shape[0] + 1)

        _, adjoint = orthogonal_rows(small.with_diagonal(shift), longest_first=False)
        vectors = adjoint.adjoint()
        return vectors.value, (adjoint @ a @ vectors).real_diagonal()

    def differentials(
        self, site: Site, arguments: Values, results: Values, tangents: Values, of: Sequence[int]
    ) -> Values:
        vectors = Matrix(site.emit, results[0])
        inner = vectors.adjoint() @ hermitian(Matrix(site.emit, *tangents)) @ vectors
        if 0 not in of:
            return [inner.real_diagonal()]
        return (vectors @ _over_gaps(inner, results[1])).value, inner.real_diagonal()


@dataclass(frozen=True)
class ThinSVD(ForwardRoutine):
    """`A -> (U, s, V)` where `A = U diag(s) Vᴴ`, descending. `A` has no fewer rows than columns."""

    name = "svd"
    results_with_derivative = ([1], [0, 1, 2])

    def body(self, site: Site, arguments: Values) -> Values:
        small, scale = Matrix(site.emit, *arguments).normalized()
        rows, adjoint = orthogonal_rows(small.adjoint(), longest_first=True)
        # Unlike a division by their lengths, this gives directions to columns that are zero too.
        q, r = (Matrix(site.emit, v) for v in site.call(ReducedQR(), rows.adjoint().value))
        lengths = r.real_diagonal()
        left = q.map(lambda i, j, x: x.unless(_at(lengths, j) < 0, x.scaled(-1)))
        values = r.map(lambda i, j, x: x.like(x.size() * scale)).real_diagonal()
        return left.value, values, adjoint.adjoint().value

    def differentials(
        self, site: Site, arguments: Values, results: Values, tangents: Values, of: Sequence[int]
    ) -> Values:
        u, s, v = Matrix(site.emit, results[0]), results[1], Matrix(site.emit, results[2])
        moved = Matrix(site.emit, *tangents) @ v
        inner = u.adjoint() @ moved
        if 0 not in of:
            return [inner.real_diagonal()]
        # The two sides turn together by the first part, and against each other by the second.
        common = _over_gaps(inner + inner.adjoint(), s).map(lambda i, j, x: x.scaled(0.5))
        skew = inner - inner.adjoint()
        opposed = skew.map(lambda i, j, x: x.scaled(0.5 / (_at(s, i) + _at(s, j))))
        du, dv = u @ (common + opposed), v @ (common - opposed)
        if u.shape != v.shape:
            du += (moved - u @ inner).map(lambda i, j, x: x.scaled(1 / _at(s, j)))
        return du.value, inner.real_diagonal(), dv.value
