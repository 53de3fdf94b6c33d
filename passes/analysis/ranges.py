"""
Proves from the bounds of the loops around them that two indices differ.

That takes in triangular nests: an elimination reads row `k` and writes the rows below it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from silad.passes.analysis import integers
from silad.passes.analysis.inequalities import contradict, implies
from silad.passes.analysis.layouts import has_distinct_cells
from silad.passes.analysis.loops import counter
from silad.passes.analysis.memory_areas import BUFFER, LOADS, STORES, MemoryArea
from silad.passes.analysis.polynomial import LONGEST_STRIDE, Polynomial, Polynomials, is_wide
from silad.passes.analysis.scopes import is_inside

_DEEPEST_NEST = 6
"""Loops further out than this are not asked for their bounds."""


def cell_of(op: Operation) -> MemoryArea | None:
    """The cell of a plain load or store."""
    describe = LOADS.get(type(op)) or STORES.get(type(op))
    return None if describe is None else describe(op)


def _are_comparable(first: MemoryArea, second: MemoryArea, scope: Operation | None) -> bool:
    """Whether different indices name different cells. Two objects are one, or share no cell."""
    if first.space != second.space or first.base is None or not first.indices:
        return False
    if first.space == BUFFER:
        # A view that `scope` defines may start somewhere else in each iteration.
        is_fixed = scope is None or not is_inside(first.base, scope)
        return first.base is second.base and is_fixed and has_distinct_cells(first.base)
    return isinstance(first.space, type)


def _is_tame(polynomial: Polynomial) -> bool:
    """Others could wrap around within a few iterations."""
    return all(abs(factor) <= LONGEST_STRIDE for _, factor in polynomial.terms)


class _Index(NamedTuple):
    value: Polynomial
    facts: Sequence[Polynomial]
    """What is zero or more wherever the index is used."""

    def digits(self, radix: Polynomial) -> tuple[Polynomial, Polynomial] | None:
        """The quotient and the remainder by `radix`, which is one term."""
        ((divisor, size),) = radix.terms
        quotient = Polynomial.of(
            (tuple((Counter(monomial) - Counter(divisor)).elements()), factor // size)
            for monomial, factor in self.value.terms
            if Counter(divisor) <= Counter(monomial) and factor % size == 0
        )
        for carry in (0, -1):
            rest = self.value - (quotient + carry) * radix
            if implies(self.facts, rest) and implies(self.facts, radix - rest - 1):
                return quotient + carry, rest
        return None


class Ranges:
    """What is remembered holds for as long as the bounds of the loops stay as they are."""

    def __init__(self, polynomials: Polynomials | None = None):
        self._polynomials = polynomials or Polynomials()
        self._facts: dict[tuple[scf.ForOp, ...], list[Polynomial]] = {}

    def _facts_at(self, op: Operation) -> list[Polynomial]:
        loops: list[scf.ForOp] = []
        while (parent := op.parent_op()) is not None and len(loops) < _DEEPEST_NEST:
            if isinstance(op := parent, scf.ForOp) and is_wide(op.step):
                loops.insert(0, op)
        return self._facts_within(tuple(loops))

    def _facts_within(self, nest: tuple[scf.ForOp, ...]) -> list[Polynomial]:
        if not nest:
            return []
        if nest not in self._facts:
            loop, polynomials = nest[-1], self._polynomials
            position = polynomials[counter(loop)]
            ends = (position - polynomials[loop.lb], polynomials[loop.ub] - position - 1)
            facts = self._facts[nest] = [*self._facts_within(nest[:-1]), *filter(_is_tame, ends)]
            for value in dict.fromkeys(v for end in ends for v in polynomials.values(end)):
                facts += self._facts_of(value, facts)
        return self._facts[nest]

    def _facts_of(self, value: SSAValue, known: Sequence[Polynomial]) -> list[Polynomial]:
        symbol, op = self._polynomials[value], value.owner
        if not isinstance(op, arith.MaxSIOp | arith.MinSIOp):
            return [symbol] if integers.bounds(value)[0] >= 0 else []
        sign = 1 if isinstance(op, arith.MaxSIOp) else -1
        gaps = [(symbol - self._polynomials[operand]) * sign for operand in op.operands]
        if not all(map(_is_tame, gaps)):
            return []
        # If it is not the one operand, it is the other.
        closed = [other * -1 for gap, other in (gaps, gaps[::-1]) if implies(known, gap - 1)]
        return gaps + closed

    def _radices(self, index: Polynomial, scope: Operation | None) -> Iterator[Polynomial]:
        """What a counter is multiplied by, if that is the same for both accesses."""
        symbols = self._polynomials.symbols
        for monomial, factor in index.variable_terms:
            for place, symbol in enumerate(monomial):
                rest = monomial[:place] + monomial[place + 1 :]
                moves = isinstance(symbols[symbol].owner.parent_op(), scf.ForOp)
                varies = scope is not None and any(is_inside(symbols[s], scope) for s in rest)
                if moves and not varies and (rest or abs(factor) > 1):
                    yield Polynomial(((rest, abs(factor)),))

    def _in_another_run(self, polynomial: Polynomial, scope: Operation | None) -> Polynomial:
        """With new symbols for what `scope` defines."""
        if scope is None:
            return polynomial
        symbols = self._polynomials.symbols
        return Polynomial.of(
            (tuple(sorted(~s if is_inside(symbols[s], scope) else s for s in monomial)), factor)
            for monomial, factor in polynomial.terms
        )

    def are_apart(
        self, first: Operation, second: Operation, scope: Operation | None, later: bool = False
    ) -> bool:
        """
        Whether two loads or stores never touch the same cell, in any iterations of the loop
        `scope` and in the same one of the loops around it. With `later`, only if `second` is in a
        later iteration than `first`.
        """
        cell, other = cell_of(first), cell_of(second)
        if cell is None or other is None or not _are_comparable(cell, other, scope):
            return False
        polynomials, facts = self._polynomials, self._facts_at(first)
        other_facts = [self._in_another_run(fact, scope) for fact in self._facts_at(second)]
        naturals = [*facts, *other_facts]
        if later and isinstance(scope, scf.ForOp):
            position = polynomials[counter(scope)]
            naturals.append(self._in_another_run(position, scope) - position - 1)
        for pair in zip(cell.indices or (), other.indices or ()):
            a, b = (polynomials[index] for index in pair)
            if not (_is_tame(a) and _is_tame(b)):
                continue
            radices = {*self._radices(a, scope), *self._radices(b, scope)}
            index, rival = _Index(a, facts), _Index(self._in_another_run(b, scope), other_facts)
            equal = [(index.value, rival.value)]
            for radix in radices:
                if (ours := index.digits(radix)) and (theirs := rival.digits(radix)):
                    equal += zip(ours, theirs)
            naturals += (difference for x, y in equal for difference in (x - y, y - x))
        return contradict(naturals)
