"""The calls of LAPACK behind `qr`, `eigh` and `svd`."""

from math import nan

from xdsl.dialects.builtin import TensorType, i32
from xdsl.ir import Attribute, Operation, SSAValue

from silad.mlir_dialects.stablehlo.library import CustomCallOp
from silad.mlir_dialects.stablehlo.movement import SliceOp
from silad.mlir_dialects.stablehlo.registration import lapack_calls
from silad.mlir_dialects.stablehlo.types import shape
from silad.passes.expansions.generic import fill
from silad.passes.expansions.indexing import allocate
from silad.passes.routines.library import Site, Values
from silad.passes.routines.matrices import Entry, Matrix
from silad.passes.routines.qr import ReducedQR
from silad.passes.routines.spectra import HermitianEigen, ThinSVD
from silad.passes.stablehlo.arrays import Array
from silad.passes.stablehlo.lapack import LapackCall, for_each_matrix
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk

_FACTORS = lapack_calls("geqrf")
_FORMS_Q = lapack_calls("orgqr", precisions="sd") + lapack_calls("ungqr", precisions="cz")


def _calls(op: object, targets: list[str]) -> bool:
    return isinstance(op, CustomCallOp) and op.target in targets


def _unknown(site: Site, element: Attribute, *sizes: int) -> SSAValue:
    blank = allocate(site.emit, TensorType(element, sizes), ())
    return fill(site.emit, Entry.of(site.emit, nan, element).value, blank)


@lowers(*_FACTORS)
def geqrf(op: CustomCallOp, walk: Walk) -> list[Array]:
    """Gives `R`, with NaN for the reflections: they can jump where `Q` is smooth."""
    call = LapackCall(op, 1, [])
    matrices, count = call.matrices(call.rows, call.columns), min(call.rows, call.columns)
    call.require_types([matrices], [matrices, call.vectors(count)])
    only_forms_q = all(_calls(use.operation, _FORMS_Q) for use in op.results[1].uses)
    call.require(only_forms_q, "to be part of a reduced QR factorization")

    def body(site: Site, given: Values) -> Values:
        r = Matrix(site.emit, site.call(ReducedQR(), *given)[1]).resized(call.rows, call.columns)
        packed = r.map(lambda i, j, x: x.unless(i > j, x.like(nan)))
        return packed.value, _unknown(site, call.element, count)

    return for_each_matrix(op, walk, body)


def _is_start_of(part: SSAValue, whole: SSAValue) -> bool:
    if not isinstance(cut := part.owner, SliceOp):
        return part is whole
    is_corner = not any(cut.start_indices.get_values()) and {*cut.strides.get_values()} == {1}
    return is_corner and cut.operand is whole


@lowers(*_FORMS_Q)
def orgqr(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = LapackCall(op, 2, [])
    matrices, source = call.matrices(call.rows, call.columns), op.operands[1].owner
    is_reduced = (
        isinstance(source, Operation)
        and _calls(source, _FACTORS)
        and _is_start_of(op.operands[0], source.results[0])
        and shape(source.results[0])[-2] == call.rows
    )
    call.require(is_reduced, "to be part of a reduced QR factorization")
    assert isinstance(source, Operation)
    call.require_types([matrices, call.vectors(call.columns)], [matrices])
    return for_each_matrix(
        op, walk, lambda site, a: site.call(ReducedQR(), *a)[:1], source.operands
    )


@lowers(*lapack_calls("syevd", precisions="sd"), *lapack_calls("heevd", precisions="cz"))
def syevd(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = LapackCall(op, 1, ["mode", "uplo"])
    square = call.matrices(call.rows, call.rows)
    call.require_types([square], [square, call.vectors(call.rows, real=True), call.integers()])
    is_lower = call.option("uplo", {"L": True, "U": False})
    if not call.option("mode", {"V": True, "N": False}):
        call.require_unused(op.results[:1])

    def body(site: Site, given: Values) -> Values:
        a = Matrix(site.emit, *given)
        upper = a.adjoint() if is_lower else a
        return *site.call(HermitianEigen(), upper.value), site.emit.constant(0, i32)

    return for_each_matrix(op, walk, body)


@lowers(*lapack_calls("gesdd"))
def gesdd(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = LapackCall(op, 1, ["mode"])
    rows, columns, count = call.rows, call.columns, min(call.rows, call.columns)
    mode = call.option("mode", {"S": "thin", "A": "full", "N": "values"})
    call.require(mode != "full" or rows == columns, "`full_matrices=False`")
    # Without vectors, their results have the shapes of either other mode.
    is_thin = mode == "thin" or op.result_types[2:4] == (
        call.matrices(rows, count),
        call.matrices(count, columns),
    )
    left, right = ((rows, count), (count, columns)) if is_thin else ((rows,) * 2, (columns,) * 2)
    matrices, values = call.matrices(rows, columns), call.vectors(count, real=True)
    vectors = call.matrices(*left), call.matrices(*right)
    call.require_types([matrices], [matrices, values, *vectors, call.integers()])
    call.require_unused([op.results[0], *(op.results[2:4] if mode == "values" else ())])

    def body(site: Site, given: Values) -> Values:
        a = Matrix(site.emit, *given)
        if rows >= columns:
            u, s, v = site.call(ThinSVD(), a.value)
        else:
            v, s, u = site.call(ThinSVD(), a.adjoint().value)
        sides = Matrix(site.emit, u).resized(*left), Matrix(site.emit, v).adjoint().resized(*right)
        return a.value, s, *(side.value for side in sides), site.emit.constant(0, i32)

    return for_each_matrix(op, walk, body)
