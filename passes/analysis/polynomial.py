"""
Indices as polynomials in the values that they are computed from.

A polynomial equals its value modulo 2^64, with narrower integers read as signed. So arithmetic on
64 bits is always seen through, and narrower arithmetic only if it never wraps. Whoever concludes
from a polynomial that two values differ must also bound its steps, by `LONGEST_STRIDE`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects import arith
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import INDEX, Emitter
from silad.passes.analysis import integers
from silad.passes.analysis.constants import integer
from silad.passes.analysis.scopes import is_inside

Monomial = tuple[int, ...]
"""The numbers of the symbols that are multiplied, in ascending order."""

LONGEST_STRIDE = 1 << 20
"""An index that steps by no more than this cannot wrap around 64 bits in any loop that ends."""

_LARGEST_FACTOR = 1 << 62
_MOST_TERMS = 24
_HIGHEST_DEGREE = 6


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
        sums: dict[Monomial, int] = {}
        for monomial, factor in terms:
            sums[monomial] = sums.get(monomial, 0) + factor
        return Polynomial(tuple(sorted(term for term in sums.items() if term[1])))

    @staticmethod
    def lift(value: Polynomial | int) -> Polynomial:
        if isinstance(value, Polynomial):
            return value
        return Polynomial((((), value),) if value else ())

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial.of(self.terms + Polynomial.lift(other).terms)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + other * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial.of(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms
            for right, b in Polynomial.lift(other).terms
        )

    @property
    def symbols(self) -> set[int]:
        return {symbol for monomial, _ in self.terms for symbol in monomial}

    @cached_property
    def offset(self) -> int:
        """The constant term."""
        return dict(self.terms).get((), 0)

    @cached_property
    def variable_terms(self) -> tuple[tuple[Monomial, int], ...]:
        return tuple((monomial, factor) for monomial, factor in self.terms if monomial)

    @property
    def constant(self) -> int | None:
        return None if self.symbols else self.offset

    def linear_in(self, symbol: int) -> tuple[Polynomial, Polynomial] | None:
        """`(slope, rest)` such that this is `slope * symbol + rest`."""
        if any(monomial.count(symbol) > 1 for monomial, _ in self.terms):
            return None
        slope = Polynomial.of(
            (tuple(other for other in monomial if other != symbol), factor)
            for monomial, factor in self.terms
            if symbol in monomial
        )
        return slope, Polynomial.of(term for term in self.terms if symbol not in term[0])


_ARITHMETIC: dict[type[Operation], Callable[..., Polynomial]] = {
    arith.AddiOp: Polynomial.__add__,
    arith.SubiOp: Polynomial.__sub__,
    arith.MuliOp: Polynomial.__mul__,
    arith.IndexCastOp: Polynomial.lift,
    arith.ExtSIOp: Polynomial.lift,
}


def is_wide(value: SSAValue) -> bool:
    """Narrower integers wrap around within the range of real indices."""
    return value.type == INDEX or value.type == i64


def _is_transparent(op: Operation) -> bool:
    """Whether the polynomial of an op's result follows from those of its operands."""
    if type(op) not in _ARITHMETIC:
        return False
    source, result = op.operands[0].type, op.results[0].type
    if not integers.is_scalar_integer(result):
        return False
    if max(integers.width(source), integers.width(result)) > 64:
        return False
    return is_wide(op.results[0]) or integers.never_wraps(op)


def _is_small(polynomial: Polynomial) -> bool:
    return len(polynomial.terms) <= _MOST_TERMS and all(
        len(monomial) <= _HIGHEST_DEGREE and abs(factor) < _LARGEST_FACTOR
        for monomial, factor in polynomial.terms
    )


class Polynomials:
    """Gives the polynomial of an integer value. What it cannot see through becomes a symbol."""

    def __init__(self, is_symbol: Callable[[SSAValue], bool] = lambda value: False) -> None:
        """`is_symbol` tells which values are left as they are, unless they are constants."""
        self._is_symbol = is_symbol
        self.symbols: list[SSAValue] = []
        self._known: dict[SSAValue, Polynomial] = {}

    def __getitem__(self, value: SSAValue) -> Polynomial:
        if (known := self._known.get(value)) is not None:
            return known
        pending = [value]
        while pending:
            top = pending[-1]
            if top in self._known:
                pending.pop()
                continue
            operands = self._operands(top)
            if missing := [operand for operand in operands if operand not in self._known]:
                pending += missing
            else:
                self._known[top] = self._combine(top, operands)
        return self._known[value]

    def symbol(self, counter: SSAValue) -> int:
        (symbol,) = self[counter].symbols
        return symbol

    def differ_by_a_constant(self, first: SSAValue, second: SSAValue) -> bool:
        """Whether two values are never equal, as `i + 1` and `i - 2`."""
        a, b = self[first], self[second]
        return a.variable_terms == b.variable_terms and a.offset != b.offset

    def slope(
        self, value: SSAValue, counter: SSAValue, is_invariant: Callable[[SSAValue], bool]
    ) -> Polynomial | None:
        """What one more on `counter` adds to `value`, if nothing else in it varies."""
        polynomial = self[value]
        if not all(other is counter or is_invariant(other) for other in self.values(polynomial)):
            return None
        parts = polynomial.linear_in(self.symbol(counter))
        return None if parts is None else parts[0]

    def values(self, polynomial: Polynomial) -> list[SSAValue]:
        return [self.symbols[symbol] for symbol in polynomial.symbols]

    def is_invariant(self, polynomial: Polynomial, loop: Operation) -> bool:
        """Whether all its values are defined outside the loop."""
        return not any(is_inside(value, loop) for value in self.values(polynomial))

    def emit(
        self,
        emit: Emitter,
        polynomial: Polynomial,
        current: Callable[[SSAValue], SSAValue] = lambda value: value,
    ) -> SSAValue:
        """Computes `polynomial` as an `index`, with `current(value)` for each symbol."""
        total = None
        for monomial, factor in polynomial.terms:
            factors = [emit.index_cast(current(self.symbols[s]), INDEX) for s in monomial]
            if factor != 1 or not factors:
                factors.append(emit.index(factor))
            product = emit(factors.pop())
            for other in factors:
                product *= other
            total = product if total is None else total + product
        return emit.index(0) if total is None else total.value

    def _operands(self, value: SSAValue) -> tuple[SSAValue, ...]:
        """Those to look into: none for a symbol or a constant."""
        op = value.owner
        if isinstance(op, Operation) and _is_transparent(op) and not self._is_symbol(value):
            return tuple(op.operands)
        return ()

    def _combine(self, value: SSAValue, operands: tuple[SSAValue, ...]) -> Polynomial:
        if (number := integer(value)) is not None:
            return Polynomial.lift(number)
        if operands:
            assert isinstance(value.owner, Operation)
            result = _ARITHMETIC[type(value.owner)](*(self._known[x] for x in operands))
            if _is_small(result):
                return result
        self.symbols.append(value)
        return Polynomial.of([((len(self.symbols) - 1,), 1)])
