"""Dividing a tangent: by a reciprocal where that is sure to be in range, and otherwise outright."""

from math import inf, nan, sqrt

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import SSAValue
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.emit import Expr, constant_value
from ad_dialect.tangents import SlopeKind
from silad.passes.autodiff.engine.simple_rules import Slope

_DEEPEST = 6
_SAFE_DIVISOR = 1e-30
_SUBNORMALS = {32: (2.0**-126, 2.0**24), 64: (2.0**-1022, 2.0**53)}
"""By width in bits: the least normal number, and a factor that makes any subnormal one normal."""


def lower_bound(value: SSAValue, depth: int = _DEEPEST) -> float:
    """A number that the value is never below, as far as the nearest ops show."""
    if (known := constant_value(value)) is not None:
        return known
    op = value.owner
    if isinstance(op, math.ExpOp | math.Exp2Op | math.AbsFOp | math.CoshOp):
        return 0
    if isinstance(op, arith.MulfOp) and op.lhs is op.rhs:
        return 0
    if depth > 0 and isinstance(op, arith.AddfOp):
        return lower_bound(op.lhs, depth - 1) + lower_bound(op.rhs, depth - 1)
    if depth > 0 and isinstance(op, math.SqrtOp):
        return sqrt(max(0, lower_bound(op.operand, depth - 1)))
    return -inf


def may_vanish(x: Expr) -> bool:
    """Whether `x` may be so near zero that its reciprocal overflows."""
    known = constant_value(x.value)
    least = lower_bound(x.value) if known is None else abs(known)
    return not least > _SAFE_DIVISOR  # Not `<=`, since `least` may be NaN.


def over(divisor: Expr, kind: SlopeKind = SlopeKind.POLE) -> Slope:
    """The slope `1 / divisor`."""
    if may_vanish(divisor):
        return Slope(divisor=divisor, divisor_kind=kind)
    return Slope(1 / divisor, in_order=True)


def gain(x: Expr, applies: Expr) -> Expr:
    """A power of two that makes a subnormal `x` normal where `applies` holds, and otherwise one."""
    type = get_element_type_or_self(x.type)
    assert isinstance(type, AnyFloat)
    least_normal, factor = _SUBNORMALS.get(type.bitwidth, (0, 1))
    return (applies & (x.apply(math.AbsFOp) < least_normal)).select(x.like(factor), 1)


def ratio(factor: Expr, divisor: Expr, kind: SlopeKind | None = None) -> Slope:
    """
    The slope `factor / divisor`. An adjoint over a subnormal divisor would overflow before a small
    factor could bring it back, so both are scaled up.
    """
    scale = gain(divisor, factor.apply(math.AbsFOp) < 1)
    return Slope(factor * scale, kind, divisor * scale)


def unless_infinite(x: Expr) -> Expr:
    """
    NaN in place of infinity, for the divisor in a slope such as that of `log`. In `log(exp(x))` the
    argument may overflow although the slope of the whole is one, so zero would be a wrong answer.
    """
    return x.eq(inf).select(nan, x)
