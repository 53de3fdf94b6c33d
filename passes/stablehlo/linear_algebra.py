"""Factorizations and solves: StableHLO's own ops, and the calls of LAPACK that JAX has on a CPU."""

from collections.abc import Callable, Mapping, Sequence
from math import nan, prod
from typing import TypeVar

from xdsl.dialects.builtin import ComplexType, IntegerAttr, TensorType, f32, f64, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter
from silad.mlir_dialects.stablehlo.attributes import Transpose
from silad.mlir_dialects.stablehlo.library import CholeskyOp, CustomCallOp, TriangularSolveOp
from silad.mlir_dialects.stablehlo.registration import lapack_calls
from silad.mlir_dialects.stablehlo.types import element, shape
from silad.passes.expansions.indexing import allocate, shape_of, write
from silad.passes.expansions.tensor import Window, extract_slice, insert_slice
from silad.passes.routines.cholesky import cholesky
from silad.passes.routines.library import Site, Values
from silad.passes.routines.lu import PivotedLU
from silad.passes.routines.matrices import Entry, Matrix
from silad.passes.routines.triangular import TriangularSystem
from silad.passes.stablehlo.arrays import Array
from silad.passes.stablehlo.storage import exported, imported, reshaped
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk

T = TypeVar("T")

_PRECISIONS: Mapping[str, Attribute] = {
    "s": f32,
    "d": f64,
    "c": ComplexType(f32),
    "z": ComplexType(f64),
}


def _window(stack: SSAValue, position: SSAValue) -> Window:
    sizes = shape_of(stack.type)[1:]
    return [position, *[0] * len(sizes)], [1, *sizes], [1] * (1 + len(sizes))


def _for_each_matrix(
    op: Operation, walk: Walk, body: Callable[[Site, Values], Values]
) -> list[Array]:
    """The operands are stacks of matrices. For a status, `body` gives a number."""
    emit, batch = walk.emit, shape(op.operands[0])[:-2]

    def stack_type(value: SSAValue) -> TensorType:
        return TensorType(element(value), (prod(batch), *shape(value)[len(batch) :]))

    stacks: list[SSAValue] = []
    for operand in op.operands:
        type = stack_type(operand)
        stacks.append(exported(emit, reshaped(emit, walk.array(operand), type.get_shape()), type))

    def step(emit: Emitter, position: SSAValue, outputs: Values) -> Values:
        matrices = [
            extract_slice(emit, s, _window(s, position), TensorType(element(s), shape(s)[1:]))
            for s in stacks
        ]
        return [
            insert_slice(emit, part, output, _window(output, position))
            if isinstance(part.type, TensorType)
            else write(emit, part, output, [position])
            for part, output in zip(body(walk.site.at(emit), matrices), outputs, strict=True)
        ]

    blanks = [allocate(emit, stack_type(result), ()) for result in op.results]
    outputs = emit.loop(emit.index(0), emit.index(prod(batch)), step, blanks).results
    return [reshaped(emit, imported(emit, x), shape(r)) for x, r in zip(outputs, op.results)]


@lowers(CholeskyOp)
def cholesky_op(op: CholeskyOp, walk: Walk) -> list[Array]:
    def body(site: Site, matrices: Values) -> Values:
        factor, status = cholesky(site, matrices[0], is_lower=op.is_lower)
        # A product, so that the derivative of a failure is NaN too.
        one = site.emit(Entry.of(site.emit, 1, element(op.a)).parts[0])
        scale = site.emit(status).eq(0).select(one, nan)
        return [factor.map(lambda i, j, x: x * x.like(scale)).value]

    return _for_each_matrix(op, walk, body)


@lowers(TriangularSolveOp)
def triangular_solve(op: TriangularSolveOp, walk: Walk) -> list[Array]:
    system = TriangularSystem(
        on_left=bool(op.left_side.value.data),
        is_lower=bool(op.lower.value.data),
        has_unit_diagonal=bool(op.unit_diagonal.value.data),
        is_transposed=op.transpose_a.data != Transpose.NO_TRANSPOSE,
        is_conjugated=op.transpose_a.data == Transpose.ADJOINT,
    )
    return _for_each_matrix(op, walk, lambda site, x: [system.solve(site, x[0], x[1])])


class _LapackCall:
    """Checks a custom call, which its op's verifier knows nothing about."""

    def __init__(self, op: CustomCallOp, operands: int, options: Sequence[str]) -> None:
        self._op = op
        self.element = _PRECISIONS[op.target.removeprefix("lapack_")[0]]
        has_matrices = all(len(shape(operand)) >= 2 for operand in op.operands)
        self._require(len(op.operands) == operands and has_matrices, "other operands")
        self._require(set(op.configuration) == set(options), f"the options {list(options)}")
        *self.batch, self.rows, self.columns = shape(op.operands[0])

    def _require(self, holds: bool, what: str) -> None:
        if not holds:
            raise compile_error(self._op, f"the custom call '{self._op.target}' needs {what}")

    def option(self, name: str, meanings: Mapping[str, T]) -> T:
        """LAPACK's options are letters."""
        given = self._op.configuration[name]
        codes = {ord(letter): meaning for letter, meaning in meanings.items()}
        code = given.value.data if isinstance(given, IntegerAttr) else 0
        self._require(code in codes, f"one of {', '.join(meanings)} for '{name}'")
        return codes[code]

    def matrices(self, rows: int, columns: int) -> TensorType:
        return TensorType(self.element, (*self.batch, rows, columns))

    def integers(self, *sizes: int) -> TensorType:
        return TensorType(i32, (*self.batch, *sizes))

    def require_types(self, operands: Sequence[Attribute], results: Sequence[Attribute]) -> None:
        op, rank = self._op, len(self.batch) + 2
        self._require([*op.operand_types] == [*operands], "operands of other types")
        self._require([*op.result_types] == [*results], "results of other types")
        layouts = [*(op.operand_layouts or ()), *(op.result_layouts or ())]
        by_columns = (rank - 2, rank - 1, *reversed(range(rank - 2)))
        found = [tuple(layout.get_values()) for layout in layouts if len(layout) == rank]
        self._require(found == [by_columns] * (len(operands) + 1), "column-major layouts")


@lowers(*lapack_calls("potrf"))
def potrf(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = _LapackCall(op, 1, ["uplo"])
    square = call.matrices(call.rows, call.rows)
    call.require_types([square], [square, call.integers()])
    is_lower = call.option("uplo", {"L": True, "U": False})

    def body(site: Site, matrices: Values) -> Values:
        factor, status = cholesky(site, matrices[0], is_lower=is_lower)
        # LAPACK leaves the other triangle as it was.
        given = Matrix(site.emit, matrices[0])
        whole = factor.merged(lambda i, j: i >= j if is_lower else i <= j, given)
        return whole.value, status

    return _for_each_matrix(op, walk, body)


@lowers(*lapack_calls("getrf"))
def getrf(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = _LapackCall(op, 1, [])
    matrices = call.matrices(call.rows, call.columns)
    pivots = call.integers(min(call.rows, call.columns))
    call.require_types([matrices], [matrices, pivots, call.integers()])
    return _for_each_matrix(op, walk, lambda site, x: site.call(PivotedLU(), *x))


@lowers(*lapack_calls("trsm"))
def trsm(op: CustomCallOp, walk: Walk) -> list[Array]:
    call = _LapackCall(op, 2, ["diag", "side", "trans_x", "uplo"])
    system = TriangularSystem(
        on_left=call.option("side", {"L": True, "R": False}),
        is_lower=call.option("uplo", {"L": True, "U": False}),
        has_unit_diagonal=call.option("diag", {"U": True, "N": False}),
        is_transposed=call.option("trans_x", {"N": False, "T": True, "C": True}),
        is_conjugated=call.option("trans_x", {"N": False, "T": False, "C": True}),
    )
    size, (rows, columns) = call.rows, shape(op.operands[1])[-2:]
    sides = call.matrices(size, columns) if system.on_left else call.matrices(rows, size)
    call.require_types([call.matrices(size, size), sides], [sides])
    return _for_each_matrix(op, walk, lambda site, x: [system.solve(site, x[0], x[1])])
