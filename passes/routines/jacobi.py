"""Jacobi's one-sided method, on which singular values and eigenvalues both rest."""

from xdsl.dialects import math
from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.expansions.indexing import shape_of
from silad.passes.expansions.tensor import extract_slice, insert_slice
from silad.passes.routines.library import Values
from silad.passes.routines.matrices import Entry, Matrix, swap_rows, sweep, total

_MOST_SWEEPS = 60
"""It converges quadratically, and seldom needs ten."""


def _dot(emit: Emitter, w: SSAValue, p: Expr, q: Expr, length: int) -> Entry:
    def term(emit: Emitter, j: Expr) -> Entry:
        return Entry.at(emit, w, p, j).conjugate() * Entry.at(emit, w, q, j)

    return total(0, length, Entry.of(emit, 0, element_of(w.type)), term)


def _rotate(emit: Emitter, w: SSAValue, p: Expr, q: Expr, length: int) -> tuple[SSAValue, Expr]:
    """Makes the first `length` entries of two rows orthogonal, and says whether they were not."""
    a, b = (_dot(emit, w, row, row, length).parts[0] for row in (p, q))
    overlap = _dot(emit, w, p, q, length)
    size = overlap.squared_size().apply(math.SqrtOp)
    rounding = 2.0 ** (-23 if size.type == f32 else -52) * length**0.5
    turns = size > a.apply(math.SqrtOp) * b.apply(math.SqrtOp) * rounding
    cotangent = (b - a) / (2 * size)
    root = (1 + cotangent * cotangent).apply(math.SqrtOp)
    tangent = turns.select(1 / (cotangent + root.apply(math.CopySignOp, cotangent)), 0)
    cosine = (1 + tangent * tangent).apply(math.RsqrtOp)
    sine = overlap.scaled(turns.select(tangent * cosine / size, 0))
    conjugate = sine.conjugate()

    def column(emit: Emitter, j: Expr, w: SSAValue) -> SSAValue:
        x, y = Entry.at(emit, w, p, j), Entry.at(emit, w, q, j)
        w = (x.scaled(cosine) - y * conjugate).put(w, p, j)
        return (x * sine + y.scaled(cosine)).put(w, q, j)

    return sweep(emit, 0, shape_of(w.type)[1], w, column), turns


def _orthogonalized(emit: Emitter, w: SSAValue, length: int) -> SSAValue:
    count = emit.index(shape_of(w.type)[0])

    def with_later_rows(emit: Emitter, p: SSAValue, state: Values) -> Values:
        def pair(inner: Emitter, q: SSAValue, state: Values) -> Values:
            w, turned = _rotate(inner, state[0], inner(p), inner(q), length)
            return w, (turned | state[1]).value

        return emit.loop(emit(p) + 1, count, pair, state).results

    def all_pairs(emit: Emitter, _: SSAValue, state: Values) -> Values:
        w, last_changed = state
        stop = emit(last_changed).select(count, 0)
        return emit.loop(emit.index(0), stop, with_later_rows, [w, emit.boolean(False)]).results

    start = [w, emit.boolean(True)]
    return emit.loop(emit.index(0), emit.index(_MOST_SWEEPS), all_pairs, start).results[0]


def _sorted(emit: Emitter, w: SSAValue, length: int, longest_first: bool) -> SSAValue:
    count = shape_of(w.type)[0]

    def place(emit: Emitter, i: Expr, w: SSAValue) -> SSAValue:
        def compare(emit: Emitter, row: Expr, best: SSAValue) -> SSAValue:
            new, old = (_dot(emit, w, r, r, length).parts[0] for r in (row, emit(best)))
            return (new > old if longest_first else new < old).select(row, best).value

        return swap_rows(emit, w, i, emit(sweep(emit, i + 1, count, i.value, compare)))

    return sweep(emit, 0, count, w, place)


def orthogonal_rows(a: Matrix, *, longest_first: bool) -> tuple[Matrix, Matrix]:
    """`Q A` and a unitary `Q`. The squares of the entries must be in range."""
    emit, (count, length) = a.emit, a.shape
    identity = a.zeros(count, count).with_diagonal(lambda x: x.like(1))
    # The rotations gather in the columns to the right of `A`.
    right = [0, length], [count, count], [1, 1]
    w = insert_slice(emit, identity.value, a.resized(count, length + count).value, right)
    w = _sorted(emit, _orthogonalized(emit, w, length), length, longest_first)
    rotations = extract_slice(emit, w, right, identity.value.type)
    return Matrix(emit, w).resized(count, length), Matrix(emit, rotations)
