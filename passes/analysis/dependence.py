"""Proves that two iterations of a loop touch different cells of a buffer."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import gcd

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from silad.passes.analysis import integers
from silad.passes.analysis.accesses import CellAccess
from silad.passes.analysis.layouts import has_distinct_cells
from silad.passes.analysis.loops import counter, loops_between
from silad.passes.analysis.polynomial import LONGEST_STRIDE, Polynomial, Polynomials
from silad.passes.analysis.ranges import Ranges


class _AccessPair:
    """
    Two accesses, each in an iteration of its own, with an index `slope * counter + rest` in common.

    A flat index is a number in a mixed radix, with the counter as one digit. In `(k * n + i) * m
    + j`, with `i` the counter, `j` is a lower digit and `k` a higher one. The cells differ if the
    lower digits cannot make up for one step of the counter, nor the counter for one step of the
    higher digits.
    """

    def __init__(
        self, loop: scf.ForOp, first: CellAccess, second: CellAccess, polynomials: Polynomials
    ):
        self._loop = loop
        self._polynomials = polynomials
        self._indices = list(zip(first.indices, second.indices))
        self._nests = [loops_between(access.op, loop) for access in (first, second)]
        self._naturals: set[int] = set()
        """The symbols that cannot be negative, given that the accesses are reached."""
        for running in (loop, *self._nests[0], *self._nests[1]):
            self._note_naturals(running)
        self._counter = polynomials.symbol(counter(loop))

    def _note_naturals(self, loop: scf.ForOp) -> None:
        """If a loop from zero to `2 * n + 1` runs, neither its counter nor `n` is negative."""
        start, stop = self._polynomials[loop.lb], self._polynomials[loop.ub]
        if start.constant is None or start.constant < 0:
            return
        self._naturals.add(self._polynomials.symbol(counter(loop)))
        match (stop - stop.offset).terms:
            case [((size,), factor)] if factor > 0 and stop.offset <= 1:
                self._naturals.add(size)
            case _:
                pass

    def _is_natural(self, polynomial: Polynomial) -> bool:
        """Whether it is known not to be negative."""
        if any(factor < 0 for _, factor in polynomial.terms):
            return False
        values = (self._polynomials.symbols[s] for s in polynomial.symbols - self._naturals)
        return all(integers.bounds(value)[0] >= 0 for value in values)

    def _is_invariant(self, polynomial: Polynomial) -> bool:
        return self._polynomials.is_invariant(polynomial, self._loop)

    def _maximum(self, polynomial: Polynomial, nest: Sequence[scf.ForOp]) -> Polynomial | None:
        """Over all the iterations of a nest of inner loops."""
        for loop in nest:
            parts = polynomial.linear_in(self._polynomials.symbol(counter(loop)))
            if parts is None:
                return None
            slope, rest = parts
            if self._is_natural(slope):
                polynomial = slope * (self._polynomials[loop.ub] - 1) + rest
            elif self._is_natural(slope * -1):
                polynomial = slope * self._polynomials[loop.lb] + rest
            else:
                return None
        return polynomial if self._is_invariant(polynomial) else None

    def _stay_closer(self, rests: Sequence[Polynomial], distance: Polynomial) -> bool:
        """Whether the two rests always differ by less than `distance`, in either direction."""
        for sign in (1, -1):
            first = self._maximum(rests[0] * sign, self._nests[0])
            second = self._maximum(rests[1] * -sign, self._nests[1])
            if first is None or second is None:
                return False
            if not self._is_natural(distance - 1 - first - second):
                return False
        return True

    def _lower_digits(self, rests: Sequence[Polynomial], slope: Polynomial) -> list[Polynomial]:
        """Drops the multiples of a period that the counter's term never spans."""
        span = self._polynomials[self._loop.ub] - self._polynomials[self._loop.lb]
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

    def _may_wrap(self, slope: Polynomial) -> bool:
        """Whether an index could come round to a value that it had in an earlier iteration."""
        step = self._polynomials[self._loop.step].constant
        if step is None:
            return slope.constant != 1
        return any(abs(factor * step) > LONGEST_STRIDE for _, factor in slope.terms)

    def _differ(self, first: SSAValue, second: SSAValue) -> bool:
        first_parts = self._polynomials[first].linear_in(self._counter)
        second_parts = self._polynomials[second].linear_in(self._counter)
        if first_parts is None or second_parts is None:
            return False
        (slope, first_rest), (second_slope, second_rest) = first_parts, second_parts
        if slope != second_slope or not slope.terms or not self._is_invariant(slope):
            return False
        _, leading_factor = slope.terms[-1]
        if leading_factor < 0:
            slope *= -1
        if self._may_wrap(slope):
            return False
        invariant = (term for term in second_rest.terms if self._is_invariant(Polynomial((term,))))
        base = Polynomial.of(invariant)
        rests = [first_rest - base, second_rest - base]
        if self._stay_closer(rests, slope * self._polynomials[self._loop.step]):
            return True
        return self._stay_closer(self._lower_digits(rests, slope), slope)

    def never_meet(self) -> bool:
        return any(self._differ(first, second) for first, second in self._indices)

    def distance(self) -> Polynomial | None:
        """Between two indices that step by one together, if only the run can tell its size."""
        for first, second in self._indices:
            parts = self._polynomials[first].linear_in(self._counter)
            if parts is None:
                continue
            slope, rest = parts
            distance = self._polynomials[first] - self._polynomials[second]
            if slope.constant in (1, -1) and distance.symbols:
                if self._is_invariant(rest) and self._is_invariant(distance):
                    return distance
        return None


def _stay_in_their_ranges(
    loop: scf.ForOp, first: CellAccess, second: CellAccess, ranges: Ranges
) -> bool:
    pairs = {(first.op, second.op), (second.op, first.op)}
    return all(ranges.are_apart(*pair, loop, later=True) for pair in pairs)


def never_meet(
    loop: scf.ForOp, first: CellAccess, second: CellAccess, polynomials: Polynomials
) -> bool:
    """Whether two accesses to one buffer touch different cells in any two iterations of `loop`."""
    if not has_distinct_cells(first.buffer[0]):
        return False
    return _AccessPair(loop, first, second, polynomials).never_meet()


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
    ranges = Ranges(polynomials)
    for first, second in combinations_with_replacement(accesses, 2):
        if first.stored is None and second.stored is None:
            continue
        pair = _AccessPair(loop, first, second, polynomials)
        if pair.never_meet() or _stay_in_their_ranges(loop, first, second, ranges):
            continue
        if distances is None or (distance := pair.distance()) is None:
            return False
        if distance not in distances and distance * -1 not in distances:
            distances.append(distance)
    return True
