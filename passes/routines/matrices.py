"""Real and complex matrices of known extents, with Python's operators, for writing formulas."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, complex
from xdsl.dialects.builtin import ComplexType, TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.emit import Emitter, Expr, Value, ssa
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of, part_of
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.complex_numbers import Complex, from_real, magnitude
from silad.passes.expansions.generic import fill, generic, pointwise
from silad.passes.expansions.indexing import allocate, read, shape_of, write
from silad.passes.expansions.tensor import extract_slice, insert_slice


@dataclass(frozen=True)
class Entry:
    """A real or a complex number."""

    emit: Emitter
    value: SSAValue

    @staticmethod
    def of(emit: Emitter, number: float | Expr, type: Attribute) -> Entry:
        return Entry(emit, from_real(emit, number, type))

    @staticmethod
    def at(emit: Emitter, matrix: SSAValue, *indices: Value) -> Entry:
        return Entry(emit, read(emit, matrix, [*map(ssa, indices)]))

    def put(self, matrix: SSAValue, *indices: Value) -> SSAValue:
        return write(self.emit, self.value, matrix, [*map(ssa, indices)])

    @property
    def is_complex(self) -> bool:
        return isinstance(self.value.type, ComplexType)

    @property
    def parts(self) -> Sequence[Expr]:
        return Complex(self.emit, self.value).parts if self.is_complex else [self.emit(self.value)]

    def like(self, number: float | Expr) -> Entry:
        return Entry.of(self.emit, number, self.value.type)

    def _from_parts(self, *parts: Expr) -> Entry:
        if not self.is_complex:
            return Entry(self.emit, parts[0].value)
        return Entry(self.emit, Complex(self.emit, self.value).like(*parts).value)

    def _apply(self, other: Entry, on_reals: type[Operation], on_pairs: type[Operation]) -> Entry:
        kind = on_pairs if self.is_complex else on_reals
        op = kind.create(operands=[self.value, other.value], result_types=[self.value.type])
        return Entry(self.emit, self.emit.value(op))

    def __add__(self, other: Entry) -> Entry:
        return self._apply(other, arith.AddfOp, complex.AddOp)

    def __sub__(self, other: Entry) -> Entry:
        return self._apply(other, arith.SubfOp, complex.SubOp)

    def __truediv__(self, other: Entry) -> Entry:
        return self._apply(other, arith.DivfOp, complex.DivOp)

    def __mul__(self, other: Entry) -> Entry:
        """As in BLAS, without the care for infinities that makes `complex.mul` slow."""
        if not self.is_complex:
            return self._from_parts(self.parts[0] * other.parts[0])
        (a, b), (c, d) = self.parts, other.parts
        return self._from_parts(a * c - b * d, a * d + b * c)

    def scaled(self, factor: float | Expr) -> Entry:
        return self._from_parts(*(part * factor for part in self.parts))

    def conjugate(self) -> Entry:
        if not self.is_complex:
            return self
        real, imaginary = self.parts
        return self._from_parts(real, -imaginary)

    def real(self) -> Entry:
        return self.like(self.parts[0])

    def squared_size(self) -> Expr:
        first, *others = (part * part for part in self.parts)
        return sum(others, first)

    def size(self) -> Expr:
        """The sum of the magnitudes of the parts, by which LAPACK chooses pivots."""
        first, *others = map(magnitude, self.parts)
        return sum(others, first)

    def unless(self, condition: Expr, other: Entry) -> Entry:
        return Entry(self.emit, condition.select(other.value, self.value).value)


@dataclass(frozen=True)
class Matrix:
    emit: Emitter
    value: SSAValue

    @property
    def shape(self) -> tuple[int, ...]:
        return shape_of(self.value.type)

    def _blank(self, *shape: int) -> SSAValue:
        return allocate(self.emit, TensorType(element_of(self.value.type), shape), ())

    def zeros(self, *shape: int) -> Matrix:
        zero = Entry.of(self.emit, 0, element_of(self.value.type))
        return Matrix(self.emit, fill(self.emit, zero.value, self._blank(*shape)))

    def _pointwise(
        self, others: Sequence[Matrix], formula: Callable[[Expr, Expr, Sequence[Entry]], Entry]
    ) -> Matrix:
        def body(emit: Emitter, elements: Sequence[SSAValue]) -> list[SSAValue]:
            row, column = emit(linalg.IndexOp(0)), emit(linalg.IndexOp(1))
            return [formula(row, column, [Entry(emit, x) for x in elements]).value]

        inputs = [matrix.value for matrix in (self, *others)]
        return Matrix(self.emit, *pointwise(self.emit, inputs, [self._blank(*self.shape)], body))

    def map(self, formula: Callable[[Expr, Expr, Entry], Entry]) -> Matrix:
        """`formula` gets the row, the column, and the entry there."""
        return self._pointwise((), lambda i, j, x: formula(i, j, x[0]))

    def merged(self, keeps: Callable[[Expr, Expr], Expr], other: Matrix) -> Matrix:
        """The other's entry at each row and column that it does not keep."""
        return self._pointwise([other], lambda i, j, x: x[1].unless(keeps(i, j), x[0]))

    def where(self, keeps: Callable[[Expr, Expr], Expr]) -> Matrix:
        """Zero at each row and column that it does not keep."""
        return self.map(lambda i, j, x: x.like(0).unless(keeps(i, j), x))

    def with_diagonal(self, change: Callable[[Entry], Entry]) -> Matrix:
        return self.map(lambda i, j, x: x.unless(i.eq(j), change(x)))

    def conjugate(self) -> Matrix:
        if not isinstance(element_of(self.value.type), ComplexType):
            return self
        return self.map(lambda i, j, x: x.conjugate())

    def transposed(self) -> Matrix:
        source = IndexedOperand(self.value, projection(2, (1, 0)))
        target = IndexedOperand(self._blank(*reversed(self.shape)), projection(2, (0, 1)))
        return Matrix(self.emit, *generic(self.emit, [source], [target], lambda _, x: x[:1]))

    def adjoint(self) -> Matrix:
        return self.transposed().conjugate()

    def resized(self, rows: int, columns: int) -> Matrix:
        """Its top left corner, padded with zeros where that is too small."""
        if (rows, columns) == self.shape:
            return self
        common = min(rows, self.shape[0]), min(columns, self.shape[1])
        window = [0, 0], list(common), [1, 1]
        type = TensorType(element_of(self.value.type), common)
        corner = extract_slice(self.emit, self.value, window, type)
        whole = self.zeros(rows, columns).value
        return Matrix(self.emit, insert_slice(self.emit, corner, whole, window))

    def normalized(self) -> tuple[Matrix, Expr]:
        """Divided by its largest entry, so that squares stay in range, and that divisor."""

        def body(emit: Emitter, x: Sequence[SSAValue]) -> list[Expr]:
            return [Entry(emit, x[0]).size().apply(arith.MaximumfOp, x[1])]

        real = part_of(element_of(self.value.type))
        zero = fill(
            self.emit, self.emit.constant(0, real), allocate(self.emit, TensorType(real, ()), ())
        )
        source = IndexedOperand(self.value, projection(2, (0, 1)))
        (found,) = generic(self.emit, [source], [IndexedOperand(zero, projection(2, ()))], body)
        largest = self.emit(read(self.emit, found, ()))
        divisor = largest.eq(0).select(1, largest)
        return self.map(lambda i, j, x: x / x.like(divisor)), divisor

    def real_diagonal(self) -> SSAValue:
        """As a vector."""
        count = min(self.shape)
        type = TensorType(part_of(element_of(self.value.type)), [count])

        def step(emit: Emitter, i: Expr, vector: SSAValue) -> SSAValue:
            return write(emit, Entry.at(emit, self.value, i, i).parts[0].value, vector, [i.value])

        return sweep(self.emit, 0, count, allocate(self.emit, type, ()), step)

    def __add__(self, other: Matrix) -> Matrix:
        return self._pointwise([other], lambda i, j, x: x[0] + x[1])

    def __sub__(self, other: Matrix) -> Matrix:
        return self._pointwise([other], lambda i, j, x: x[0] - x[1])

    def __neg__(self) -> Matrix:
        return self.map(lambda i, j, x: x.scaled(-1))

    def __matmul__(self, other: Matrix) -> Matrix:
        def body(emit: Emitter, elements: Sequence[SSAValue]) -> list[SSAValue]:
            x, y, so_far = (Entry(emit, element) for element in elements)
            return [(so_far + x * y).value]

        factors = [
            IndexedOperand(self.value, projection(3, (0, 1))),
            IndexedOperand(other.value, projection(3, (1, 2))),
        ]
        zeros = self.zeros(self.shape[0], other.shape[1]).value
        product = generic(self.emit, factors, [IndexedOperand(zeros, projection(3, (0, 2)))], body)
        return Matrix(self.emit, *product)


def sweep(
    emit: Emitter,
    start: int | Value,
    stop: int | Value,
    matrix: SSAValue,
    step: Callable[[Emitter, Expr, SSAValue], SSAValue],
) -> SSAValue:
    """A loop that changes one matrix."""
    start, stop = (emit.index(n) if isinstance(n, int) else n for n in (start, stop))
    return emit.loop(start, stop, lambda e, i, x: [step(e, e(i), x[0])], [matrix]).results[0]


def subtract_row(
    matrix: SSAValue, target: Expr, factor: Entry, source: Expr, start: int | Expr
) -> SSAValue:
    """Takes a multiple of one row from another, from the column `start` on."""

    def column(emit: Emitter, j: Expr, matrix: SSAValue) -> SSAValue:
        part = Entry(emit, factor.value) * Entry.at(emit, matrix, source, j)
        return (Entry.at(emit, matrix, target, j) - part).put(matrix, target, j)

    return sweep(factor.emit, start, shape_of(matrix.type)[1], matrix, column)


def divide_row(matrix: SSAValue, row: Expr, divisor: Entry, start: int | Expr) -> SSAValue:
    def column(emit: Emitter, j: Expr, matrix: SSAValue) -> SSAValue:
        return (Entry.at(emit, matrix, row, j) / divisor).put(matrix, row, j)

    return sweep(divisor.emit, start, shape_of(matrix.type)[1], matrix, column)


def swap_rows(emit: Emitter, a: SSAValue, first: Expr, second: Expr) -> SSAValue:
    def column(emit: Emitter, j: Expr, a: SSAValue) -> SSAValue:
        x, y = Entry.at(emit, a, first, j), Entry.at(emit, a, second, j)
        return y.put(x.put(a, second, j), first, j)

    return sweep(emit, 0, shape_of(a.type)[1], a, column)


def total(
    start: int | Expr, stop: int, zero: Entry, term: Callable[[Emitter, Expr], Entry]
) -> Entry:
    def add(emit: Emitter, i: Expr, so_far: SSAValue) -> SSAValue:
        return (Entry(emit, so_far) + term(emit, i)).value

    return Entry(zero.emit, sweep(zero.emit, start, stop, zero.value, add))
