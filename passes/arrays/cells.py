"""Which element of an array an offset names, and which field of it."""

from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.constants import integer

_MOST_TERMS = 8


class Index(NamedTuple):
    """A sum of values, each with a factor, and of a constant."""

    terms: tuple[tuple[SSAValue, int], ...]
    constant: int

    @staticmethod
    def of(value: SSAValue) -> "Index":
        return Index(((value, 1),), 0)

    def emit(self, emit: Emitter) -> SSAValue:
        parts = [
            emit(value) if factor == 1 else emit(value) * factor for value, factor in self.terms
        ]
        if self.constant or not parts:
            parts.append(emit(emit.i64(self.constant)))
        total, *others = parts
        for part in others:
            total += part
        return total.value


class Cell(NamedTuple):
    element: Index
    field: int
    """In bytes from the start of the element."""


def as_sum(offset: SSAValue) -> Index:
    terms: list[tuple[SSAValue, int]] = []
    constant, pending = 0, [offset]
    while pending:
        value = pending.pop()
        op = value.owner
        if (number := integer(value)) is not None:
            constant += number
        elif type(op) is arith.AddiOp and len(terms) + len(pending) < _MOST_TERMS:
            pending += (op.rhs, op.lhs)
        elif type(op) is arith.MuliOp and (factor := integer(op.rhs)) is not None:
            terms.append((op.lhs, factor))
        else:
            terms.append((value, 1))
    return Index(tuple(terms), constant)


def cell_at(offset: SSAValue, stride: int) -> Cell | None:
    """Unless the field may vary."""
    terms, constant = as_sum(offset)
    if any(factor % stride for _, factor in terms):
        return None
    first, field = divmod(constant, stride)
    return Cell(Index(tuple((value, factor // stride) for value, factor in terms), first), field)
