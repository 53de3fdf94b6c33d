"""Ops of `affine` that compute indices."""

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.ops import indices
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.indexing import apply_map, as_values, mixed
from silad.passes.expansions.table import Replacement


def linearized(emit: Emitter, digits: Sequence[SSAValue], basis: Sequence[SSAValue]) -> Expr:
    """`basis` has a number for each digit after the first."""
    total = emit(digits[0])
    for digit, size in zip(digits[1:], basis, strict=True):
        total = total * size + digit
    return total


def delinearized(linear: Expr, basis: Sequence[SSAValue]) -> list[SSAValue]:
    """The inverse of `linearized`. Only the first digit may be negative."""
    digits: list[SSAValue] = []
    for size in reversed(basis):
        quotient = linear.apply(arith.FloorDivSIOp, size)
        digits.append((linear - quotient * size).value)
        linear = quotient
    return [linear.value, *reversed(digits)]


def _inner_basis(
    emit: Emitter, static: Sequence[int], dynamic: Sequence[SSAValue], digits: int
) -> list[SSAValue]:
    """Without the bound of the first digit, which is only a promise."""
    basis = mixed(DenseArrayBase.from_list(i64, static), dynamic)
    return as_values(emit, basis[len(basis) + 1 - digits :])


@COMPOSITE.of(indices.MaxOp)
def maximum(op: indices.MaxOp, emit: Emitter) -> Replacement:
    candidates = apply_map(emit, op.map.data, op.operands)
    return [reduce(lambda a, b: emit.value(arith.MaxSIOp(a, b)), candidates)]


@COMPOSITE.of(indices.DelinearizeIndexOp)
def delinearize(op: indices.DelinearizeIndexOp, emit: Emitter) -> Replacement:
    basis = _inner_basis(emit, op.basis, op.dynamic_basis, len(op.digits))
    return delinearized(emit(op.linear), basis)


@COMPOSITE.of(indices.LinearizeIndexOp)
def linearize(op: indices.LinearizeIndexOp, emit: Emitter) -> Replacement:
    basis = _inner_basis(emit, op.static_basis.get_values(), op.dynamic_basis, len(op.digits))
    return [linearized(emit, op.digits, basis)]
