"""Literals, which stay static until the initializer that they are passed to gives them a type."""

import math
from dataclasses import dataclass
from fractions import Fraction

from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Head, Value

# Bits of precision, and the exponents of the least and the greatest normal number.
_FORMATS = {"f32": (24, -126, 127), "f64": (53, -1022, 1023)}


@dataclass(frozen=True)
class NumberLiteral(Head):
    """`is_negative` tells the zeros apart."""

    number: int | Fraction | float
    is_negative: bool = False


@dataclass(frozen=True)
class TextLiteral(Head):
    text: str


def number_of(literal: Value) -> int | Fraction | float:
    if literal.static is None or not isinstance(literal.static.head, NumberLiteral):
        raise Unsupported("a literal that is chosen at run time is not supported")
    return literal.static.head.number


def text_of(pointer: Value) -> str:
    if pointer.static is None or not isinstance(pointer.static.head, TextLiteral):
        raise Unsupported("a string literal that is chosen at run time is not supported")
    return pointer.static.head.text


def rounded(number: int | Fraction | float, leaf: str) -> float:
    """The nearest `f32` or `f64`, ties to even. Going through `float` would round twice."""
    if isinstance(number, float) or number == 0:
        return float(number)
    precision, least, greatest = _FORMATS[leaf]
    size = abs(Fraction(number))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, least) - precision + 1)
    nearest = round(size / unit) * unit
    magnitude = math.inf if nearest >= 2 ** (greatest + 1) else float(nearest)
    return -magnitude if number < 0 else magnitude
