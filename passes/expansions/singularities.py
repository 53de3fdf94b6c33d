"""
What the arithmetic of tangents gives where zeros meet infinities, on numbers and vectors.

With `marks`, the sign of a zero tangent tells its origin: +0 was discarded by the path taken, and
stays zero whatever it meets; -0 was computed, and gives NaN at a pole. With `resolves`, a NaN with
the bits `_BOUNDED` is a finite number that is not known, which a zero slope turns into zero.
"""

from math import inf, nan

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, IntegerType, f64
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.emit import Emitter, Expr
from ad_dialect.tangents import AddOp, DivideOp, SlopeKind, SlopeOp
from silad.mlir_dialects.facts.shaped import with_element
from silad.passes.expansions.casts import cast

_BOUNDED = 0x7FFC << 48
"""The NaN that stands for an unknown finite number. Arithmetic and conversions pass its bits on."""


def _width(x: Expr) -> int:
    element = get_element_type_or_self(x.type)
    assert isinstance(element, AnyFloat)
    return element.bitwidth


def _bits(x: Expr) -> Expr:
    return cast(arith.BitcastOp, x, IntegerType(_width(x)))


def _bounded_like(x: Expr) -> Expr:
    bits = x.emit(x.emit.constant(_BOUNDED, with_element(x.type, IntegerType(64))))
    double = cast(arith.BitcastOp, bits, f64)
    if _width(x) == 64:
        return double
    convert = arith.TruncFOp if _width(x) < 64 else arith.ExtFOp
    return cast(convert, double, get_element_type_or_self(x.type))


def _is_bounded_nan(x: Expr) -> Expr:
    return _bits(x.apply(math.AbsFOp)).eq(_bits(_bounded_like(x)))


def _is_infinite(x: Expr) -> Expr:
    return x.apply(math.AbsFOp).eq(inf)


def _is_bounded(x: Expr) -> Expr:
    return (x.apply(math.AbsFOp) < inf) | _is_bounded_nan(x)


def add_tangents(op: AddOp, emit: Emitter) -> Expr:
    x, y = emit(op.lhs), emit(op.rhs)
    # A marked sum must be +0 only if both terms are. IEEE addition does that for -0, so negate.
    total = x + y if op.marks is None else -(-x - y)
    if op.resolves is None:
        return total
    # An unknown finite number plus an infinity or a plain NaN must not pass for finite.
    return (total.eq(total) | (_is_bounded(x) & _is_bounded(y))).select(total, nan)


def apply_partial(op: SlopeOp, emit: Emitter) -> Expr:
    """The result of an `ad.scale` or `ad.divide` that is not `plain`."""
    tangent, partial, kind = emit(op.tangent), emit(op.partial), op.get_kind()
    divides = isinstance(op, DivideOp)

    def is_flat() -> Expr:
        return _is_infinite(partial) if divides else partial.eq(0)

    result = tangent / partial if divides else tangent * partial
    if kind is SlopeKind.CONE:
        result = _is_infinite(partial).select(tangent * 0, result)
    vanishes = tangent.eq(0)
    if kind is SlopeKind.SATURATING:
        vanishes |= is_flat() & _is_infinite(tangent)
    if op.resolves is not None:
        vanishes |= is_flat() & _is_bounded_nan(tangent)

    if op.marks is None:
        result = vanishes.select(0, result)
    else:
        # Every zero counts as computed, unless the tangent is a discarded one.
        result = (vanishes | result.eq(0)).select(-0.0, result)
        result = _bits(tangent).eq(0).select(0, result)
    if kind is SlopeKind.CONSTANT:
        result = is_flat().select(0, result)
    if kind is None or not kind.is_singular:
        return result
    return _with_poles(result, tangent, partial, kind, divides)


def _with_poles(result: Expr, tangent: Expr, partial: Expr, kind: SlopeKind, divides: bool) -> Expr:
    """Corrects `result` where the slope is infinite and the tangent was not discarded."""
    # An estimate of a reciprocal root, which fast math allows, gives NaN at the pole.
    is_steep = partial.eq(0) if divides else ~(partial.apply(math.AbsFOp) < inf)
    at_pole = is_steep & _bits(tangent).ne(0)
    if kind is SlopeKind.UNDEFINED:
        return at_pole.select(nan, result)
    # A bounded number times infinity is not bounded.
    result = (at_pole & tangent.ne(tangent)).select(nan, result)
    unknown = _bounded_like(result) if kind is SlopeKind.ROOT else nan
    return (at_pole & tangent.eq(0)).select(unknown, result)
