"""Indices as polynomials in the values that they are computed from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import INDEX, Emitter, constant_value

Monomial = tuple[int, ...]
"""The numbers of the symbols that are multiplied, in ascending order."""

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
        return Polynomial.of([((), value)]) if isinstance(value, int) else value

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

    @property
    def offset(self) -> int:
        """The constant term."""
        return dict(self.terms).get((), 0)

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
}


def is_wide(value: SSAValue) -> bool:
    """Narrower integers wrap around within the range of real indices."""
    return value.type == INDEX or value.type == i64


class Polynomials:
    """Gives the polynomial of an integer value. What it cannot see through becomes a symbol."""

    def __init__(self) -> None:
        self.symbols: list[SSAValue] = []
        self._known: dict[SSAValue, Polynomial] = {}

    def __getitem__(self, value: SSAValue) -> Polynomial:
        pending = [value]
        while pending:
            top = pending[-1]
            operands = self._operands(top)
            if top in self._known:
                pending.pop()
            elif missing := [operand for operand in operands if operand not in self._known]:
                pending += missing
            else:
                self._known[top] = self._combine(top, operands)
        return self._known[value]

    def symbol(self, counter: SSAValue) -> int:
        (symbol,) = self[counter].symbols
        return symbol

    def values(self, polynomial: Polynomial) -> list[SSAValue]:
        return [self.symbols[symbol] for symbol in polynomial.symbols]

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
            product = emit(factors.pop() if factors and factor == 1 else emit.index(factor))
            for other in factors:
                product *= other
            total = product if total is None else total + product
        return emit.index(0) if total is None else total.value

    @staticmethod
    def _operands(value: SSAValue) -> tuple[SSAValue, ...]:
        op = value.owner
        if isinstance(op, Operation) and type(op) in _ARITHMETIC:
            if is_wide(value) and is_wide(op.operands[0]):
                return tuple(op.operands)
        return ()

    def _combine(self, value: SSAValue, operands: tuple[SSAValue, ...]) -> Polynomial:
        if isinstance(number := constant_value(value), int):
            return Polynomial.lift(number)
        if operands:
            assert isinstance(value.owner, Operation)
            result = _ARITHMETIC[type(value.owner)](*(self._known[x] for x in operands))
            if len(result.terms) <= _MOST_TERMS and all(
                len(monomial) <= _HIGHEST_DEGREE and abs(factor) < 2**62
                for monomial, factor in result.terms
            ):
                return result
        self.symbols.append(value)
        return Polynomial.of([((len(self.symbols) - 1,), 1)])
