"""Proves that two iterations of a loop touch different cells of a buffer."""

from collections import Counter
from collections.abc import Sequence
from math import gcd

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import constant_value
from silad.passes.analysis.accesses import CellAccess
from silad.passes.analysis.layouts import LONGEST_STRIDE, has_distinct_cells
from silad.passes.analysis.polynomial import Polynomial, Polynomials
from silad.passes.analysis.scopes import is_inside


def loops_between(op: Operation, outer: Operation) -> list[scf.ForOp]:
    """The loops around `op` inside `outer`, innermost first."""
    loops: list[scf.ForOp] = []
    parent = op.parent_op()
    while parent is not None and parent is not outer:
        if isinstance(parent, scf.ForOp):
            loops.append(parent)
        parent = parent.parent_op()
    return loops


def counter(loop: scf.ForOp) -> SSAValue:
    return loop.body.block.args[0]


def _is_never_negative(value: SSAValue) -> bool:
    op = value.owner
    if isinstance(op, arith.MaxSIOp):
        return any(constant_value(operand) == 0 for operand in op.operands)
    return isinstance(op, memref.DimOp)


class _Pair:
    """
    Two accesses, each in an iteration of its own, with an index `slope * counter + rest` in common.

    Flat indices are numbers in a mixed radix, with the counter as one digit. The cells differ if
    the lower digits cannot make up for one step of the counter, nor the counter for one step of
    the higher digits.
    """

    def __init__(self, loop: scf.ForOp, accesses: Sequence[CellAccess], polynomials: Polynomials):
        self.loop = loop
        self.polynomials = polynomials
        self.nests = [loops_between(access.op, loop) for access in accesses]
        self.natural: set[int] = set()
        for running in (loop, *self.nests[0], *self.nests[1]):
            start, stop = polynomials[running.lb], polynomials[running.ub]
            if start.constant is not None and start.constant >= 0:
                self.natural.add(polynomials.symbol(counter(running)))
                match (stop - stop.offset).terms:
                    case [((size,), factor)] if factor > 0 and stop.offset <= 1:
                        self.natural.add(size)
                    case _:
                        pass

    def is_natural(self, polynomial: Polynomial) -> bool:
        return all(factor > 0 for _, factor in polynomial.terms) and all(
            symbol in self.natural or _is_never_negative(self.polynomials.symbols[symbol])
            for symbol in polynomial.symbols
        )

    def is_fixed(self, polynomial: Polynomial) -> bool:
        return not any(is_inside(v, self.loop) for v in self.polynomials.values(polynomial))

    def maximum(self, polynomial: Polynomial, nest: Sequence[scf.ForOp]) -> Polynomial | None:
        for loop in nest:
            if (parts := polynomial.linear_in(self.polynomials.symbol(counter(loop)))) is None:
                return None
            slope, rest = parts
            if self.is_natural(slope):
                polynomial = slope * (self.polynomials[loop.ub] - 1) + rest
            elif self.is_natural(slope * -1):
                polynomial = slope * self.polynomials[loop.lb] + rest
            else:
                return None
        return polynomial if self.is_fixed(polynomial) else None

    def stay_closer(self, rests: Sequence[Polynomial], distance: Polynomial) -> bool:
        for sign in (1, -1):
            first = self.maximum(rests[0] * sign, self.nests[0])
            second = self.maximum(rests[1] * -sign, self.nests[1])
            if first is None or second is None:
                return False
            if not self.is_natural(distance - 1 - first - second):
                return False
        return True

    def lower_digits(self, rests: Sequence[Polynomial], slope: Polynomial) -> list[Polynomial]:
        """Drops the multiples of a period that the counter's term never spans."""
        span = self.polynomials[self.loop.ub] - self.polynomials[self.loop.lb]
        if span.symbols and span.offset < 0:
            span -= span.offset
        match (span * slope).terms:
            case [(period, size)] if size > 0:
                higher = {
                    (monomial, factor)
                    for rest in rests
                    for monomial, factor in rest.terms
                    if abs(factor) >= size and Counter(period) <= Counter(monomial)
                }
                if gcd(*(factor for _, factor in higher)) >= size:
                    return [Polynomial.of(set(rest.terms) - higher) for rest in rests]
            case _:
                pass
        return list(rests)

    def differ(self, first: SSAValue, second: SSAValue) -> bool:
        symbol = self.polynomials.symbol(counter(self.loop))
        a, b = (self.polynomials[index].linear_in(symbol) for index in (first, second))
        if a is None or b is None or a[0] != b[0] or not a[0].terms or not self.is_fixed(a[0]):
            return False
        slope = a[0] if a[0].terms[-1][1] > 0 else a[0] * -1
        stride = slope * self.polynomials[self.loop.step]
        if any(abs(factor) > LONGEST_STRIDE for _, factor in stride.terms):
            return False
        fixed = Polynomial.of(term for term in b[1].terms if self.is_fixed(Polynomial((term,))))
        rests = [a[1] - fixed, b[1] - fixed]
        return self.stay_closer(rests, stride) or (
            self.stay_closer(self.lower_digits(rests, slope), slope)
        )

    def distance(self, first: SSAValue, second: SSAValue) -> Polynomial | None:
        """Between two indices that step by one together, if only the run can tell its size."""
        index = self.polynomials[first]
        parts = index.linear_in(self.polynomials.symbol(counter(self.loop)))
        if parts is None or parts[0].constant not in (1, -1) or not self.is_fixed(parts[1]):
            return None
        distance = index - self.polynomials[second]
        return distance if distance.symbols and self.is_fixed(distance) else None


def are_independent(
    loop: scf.ForOp,
    accesses: Sequence[CellAccess],
    polynomials: Polynomials,
    distances: list[Polynomial] | None = None,
) -> bool:
    """
    Whether no iteration of `loop` writes a cell that another touches, all in one buffer.

    The answer may add to `distances`, and then holds if each is zero or at least the loop's span.
    """
    if not has_distinct_cells(accesses[0].buffer[0]):
        return False
    for position, first in enumerate(accesses):
        for second in accesses[position:]:
            if first.stored is None and second.stored is None:
                continue
            pair = _Pair(loop, (first, second), polynomials)
            if any(map(pair.differ, first.indices, second.indices)):
                continue
            distance = next(filter(None, map(pair.distance, first.indices, second.indices)), None)
            if distances is None or distance is None:
                return False
            if distance not in distances and distance * -1 not in distances:
                distances.append(distance)
    return True
