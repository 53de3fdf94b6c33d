"""
Rules for `complex`. A complex number is a pair of reals: the adjoint of `x + iy` is
`∂/∂x + i ∂/∂y`, which for a holomorphic function multiplies by the conjugate of its derivative.
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple, TypeVar

from xdsl.dialects import arith, complex
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Expr
from ad_dialect.tangents import DivideOp, ScaleOp, SlopeKind, StopGradientOp
from silad.passes.autodiff.engine.interfaces import CHEAP, SLOW, VERY_SLOW, attach, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Arithmetic, Flat, Linear, Slope, apply_slope
from silad.passes.autodiff.rules.expanded import Expanded
from silad.passes.autodiff.rules.sums import sum_of
from silad.passes.expansions.complex import COMPLEX, sign
from silad.passes.expansions.complex_numbers import Complex

attach(Flat(), complex.EqualOp, complex.NotEqualOp)
attach(Expanded(COMPLEX[complex.SignOp]), complex.SignOp)


@op_rule(complex.CreateOp)
class Create(Linear[complex.CreateOp]):
    def adjoints(self, op: complex.CreateOp, adjoint: Expr) -> Sequence[Expr]:
        return Complex(adjoint.emit, adjoint.value).parts


@op_rule(complex.ReOp, complex.ImOp)
class Part(Linear[complex.ReOp | complex.ImOp]):
    def adjoints(self, op: complex.ReOp | complex.ImOp, adjoint: Expr) -> Sequence[SSAValue]:
        number = Complex(adjoint.emit, op.complex)
        if isinstance(op, complex.ReOp):
            return [number.like(adjoint, 0).value]
        return [number.like(0, adjoint).value]


class _Signed(Arithmetic[Operation]):
    """A sum of the operands, each with one sign for its real part and one for its imaginary."""

    is_linear = True

    def __init__(self, *signs: tuple[int, int]):
        self._signs = signs

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        terms: list[SSAValue] = []
        for operand, signs in zip(op.operands, self._signs, strict=True):
            if lin.is_active(operand):
                tangent = Complex(lin.linear, lin.tangent(operand))
                pairs = zip(tangent.parts, signs)
                parts = (apply_slope(lin, part.value, Slope(sign)) for part, sign in pairs)
                terms.append(tangent.like(*map(lin.linear, parts)).value)
        lin.set_tangent(op.results[0], sum_of(lin.linear, terms))


attach(_Signed((1, 1), (1, 1)), complex.AddOp)
attach(_Signed((1, 1), (-1, -1)), complex.SubOp)
attach(_Signed((-1, -1)), complex.NegOp)
attach(_Signed((1, -1)), complex.ConjOp)


class _Quotient(NamedTuple):
    """A slope that is not worked out, since it may overflow where its product would not."""

    numerator: Complex
    denominator: Complex
    kind: SlopeKind = SlopeKind.POLE


def _dot(
    lin: Linearizer, tangent: Complex, slopes: Sequence[Expr], kind: SlopeKind | None = None
) -> Expr:
    """The sum of each part of a tangent times its own real slope."""
    pairs = zip(tangent.parts, slopes)
    terms = [lin.linear.value(ScaleOp(part.value, slope.value, kind)) for part, slope in pairs]
    return lin.linear(sum_of(lin.linear, terms))


def _shrunk(z: Complex, size: Expr) -> Complex:
    return z.like(*(part / size for part in z.parts))


def _times(lin: Linearizer, tangent: Complex, slope: Complex | _Quotient) -> Complex:
    if isinstance(slope, Complex):
        a, b = slope.parts
        return tangent.like(_dot(lin, tangent, (a, -b)), _dot(lin, tangent, (b, a)))
    # The tangent is multiplied by `numerator / direction`, and then divided by the real `size`.
    numerator, denominator, kind = slope
    size = denominator.largest_part().apply(StopGradientOp)
    direction = _shrunk(denominator, size).unless(size.eq(0), denominator.like(1))
    # At a pole, the numerator may be infinite too.
    factor = (numerator / direction).unless(size.eq(0), denominator.like(1))
    parts = _times(lin, tangent, factor).parts
    return tangent.like(*(lin.linear(DivideOp(part.value, size.value, kind)) for part in parts))


@op_rule(complex.AbsOp)
class Modulus(Arithmetic[complex.AbsOp]):
    cost = SLOW

    def linearize(self, op: complex.AbsOp, lin: Linearizer) -> None:
        z, tangent = Complex(lin.primal, op.complex), Complex(lin.linear, lin.tangent(op.complex))
        slopes = sign(z).unless(z.is_zero(), z.like(inf, inf)).parts
        lin.set_tangent(op.result, _dot(lin, tangent, slopes, SlopeKind.CONE).value)


@op_rule(complex.AngleOp)
class Angle(Arithmetic[complex.AngleOp]):
    cost = SLOW

    def linearize(self, op: complex.AngleOp, lin: Linearizer) -> None:
        z, tangent = Complex(lin.primal, op.complex), Complex(lin.linear, lin.tangent(op.complex))
        # The angle is the imaginary part of the logarithm.
        _, imaginary = _times(lin, tangent, _Quotient(z.like(1), z)).parts
        lin.set_tangent(op.result, imaginary.value)


_Slopes = Sequence[Complex | _Quotient]
_Formula = TypeVar("_Formula", bound=Callable[..., _Slopes])


class _Holomorphic(Arithmetic[Operation]):
    def __init__(self, formula: Callable[..., _Slopes], cost: int):
        self._formula = formula
        self.cost = cost

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        (result,) = op.results
        slopes = self._formula(*(Complex(lin.primal, z) for z in (*op.operands, result)))
        terms = [
            _times(lin, Complex(lin.linear, lin.tangent(operand)), slope).value
            for operand, slope in zip(op.operands, slopes, strict=True)
            if lin.is_active(operand)
        ]
        lin.set_tangent(result, sum_of(lin.linear, terms))


def _derivatives(op: type[Operation], cost: int = VERY_SLOW) -> Callable[[_Formula], _Formula]:
    """The formula is given the operands and then the result."""

    def decorate(formula: _Formula) -> _Formula:
        attach(_Holomorphic(formula, cost), op)
        return formula

    return decorate


@_derivatives(complex.MulOp, CHEAP)
def multiply(z: Complex, w: Complex, _: Complex) -> _Slopes:
    return w, z


@_derivatives(complex.DivOp, SLOW)
def divide(_: Complex, w: Complex, result: Complex) -> _Slopes:
    return _Quotient(w.like(1), w), _Quotient(-result, w)


@_derivatives(complex.ExpOp)
def exp(_: Complex, result: Complex) -> _Slopes:
    return (result,)


@_derivatives(complex.Expm1Op)
def expm1(z: Complex, _: Complex) -> _Slopes:
    return (z.apply(complex.ExpOp),)


@_derivatives(complex.LogOp)
def log(z: Complex, _: Complex) -> _Slopes:
    return (_Quotient(z.like(1), z),)


@_derivatives(complex.Log1pOp)
def log1p(z: Complex, _: Complex) -> _Slopes:
    return (_Quotient(z.like(1), z + 1),)


@_derivatives(complex.SqrtOp)
def sqrt(z: Complex, result: Complex) -> _Slopes:
    return (_Quotient(z.like(0.5), result, SlopeKind.ROOT),)


@_derivatives(complex.RsqrtOp)
def rsqrt(z: Complex, result: Complex) -> _Slopes:
    return (_Quotient(result.scaled(-0.5), z),)


@_derivatives(complex.PowOp)
def power(z: Complex, w: Complex, result: Complex) -> _Slopes:
    # As for `math.powf`, a low power is divided by the base rather than lowered.
    exponent, at_zero = w.parts[0], z.is_zero()
    divides = ((exponent < 0.5) & ~at_zero) | ((exponent < 1) & at_zero & ~w.is_zero())
    lowered = z.apply(complex.PowOp, (w - 1).unless(w.is_zero(), w))
    by_base = _Quotient(w * lowered.unless(divides, result), z.like(1).unless(divides, z))
    return by_base, (result * z.apply(complex.LogOp)).unless(z.is_zero(), z.like(0))


@_derivatives(complex.SinOp)
def sin(z: Complex, _: Complex) -> _Slopes:
    return (z.apply(complex.CosOp),)


@_derivatives(complex.CosOp)
def cos(z: Complex, _: Complex) -> _Slopes:
    return (-z.apply(complex.SinOp),)


def _secant_squared(z: Complex) -> Complex:
    """Not `1 + tan(z)**2`, which loses every digit far from the real axis."""
    secant = z.like(1) / z.apply(complex.CosOp)
    return secant * secant


@_derivatives(complex.TanOp)
def tan(z: Complex, _: Complex) -> _Slopes:
    return (_secant_squared(z),)


@_derivatives(complex.TanhOp)
def tanh(z: Complex, _: Complex) -> _Slopes:
    a, b = z.parts
    return (_secant_squared(z.like(-b, a)),)


@_derivatives(complex.Atan2Op)
def atan2(y: Complex, x: Complex, _: Complex) -> _Slopes:
    # Scaled, so that the squares neither overflow nor vanish.
    size = x.largest_part().apply(arith.MaximumfOp, y.largest_part()).apply(StopGradientOp)
    u, v = _shrunk(x, size), _shrunk(y, size)
    denominator = (u * u + v * v).scaled(size)
    return _Quotient(u, denominator), _Quotient(-v, denominator)
