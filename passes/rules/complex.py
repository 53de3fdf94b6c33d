"""
Rules for `complex`. A complex number is a pair of reals: the adjoint of `x + iy` is
`∂/∂x + i ∂/∂y`, which for a holomorphic function multiplies by the conjugate of its derivative.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeVar

from xdsl.dialects import complex
from xdsl.ir import Operation, SSAValue

from ad_dialect.expansions.complex import COMPLEX, Complex, create, sign
from ad_dialect.support.emit import Emitter, Expr
from ad_dialect.tangents import AddOp, ScaleOp
from passes.engine.interfaces import CHEAP, SLOW, VERY_SLOW, attach, op_rule
from passes.engine.linearize import Linearizer
from passes.engine.simple_rules import Arithmetic, Flat, Linear
from passes.rules.expanded import Expanded

attach(Flat(), complex.EqualOp, complex.NotEqualOp)
attach(Expanded(COMPLEX[complex.SignOp]), complex.SignOp)


class _Linear(Linear[Operation]):
    def __init__(self, transposed: Callable[[Complex], Sequence[Complex | Expr]]):
        self._transposed = transposed

    def adjoints(self, op: Operation, adjoint: Expr) -> Sequence[SSAValue]:
        return [part.value for part in self._transposed(Complex(adjoint.emit, adjoint.value))]


attach(_Linear(lambda z: z.parts), complex.CreateOp)
attach(_Linear(lambda z: (z, z)), complex.AddOp)
attach(_Linear(lambda z: (z, -z)), complex.SubOp)
attach(_Linear(lambda z: (-z,)), complex.NegOp)
attach(_Linear(lambda z: (z.apply(complex.ConjOp),)), complex.ConjOp)


@op_rule(complex.ReOp, complex.ImOp)
class Part(Linear[complex.ReOp | complex.ImOp]):
    def adjoints(self, op: complex.ReOp | complex.ImOp, adjoint: Expr) -> Sequence[SSAValue]:
        number = Complex(adjoint.emit, op.complex)
        return [
            (
                number.like(adjoint) if isinstance(op, complex.ReOp) else number.like(0, adjoint)
            ).value
        ]


def _sum(emit: Emitter, terms: Sequence[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: emit.value(AddOp(a, b)), terms)


def _dot(emit: Emitter, tangents: Sequence[Expr], partials: Sequence[Expr]) -> SSAValue:
    return _sum(emit, [emit.value(ScaleOp(t.value, p.value)) for t, p in zip(tangents, partials)])


class _RealValued(Arithmetic[Operation]):
    cost = SLOW

    def __init__(self, gradient: Callable[[Complex], Sequence[Expr]]):
        self._gradient = gradient

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        (z,), (result,) = op.operands, op.results
        tangents = Complex(lin.linear, lin.tangent(z)).parts
        lin.set_tangent(result, _dot(lin.linear, tangents, self._gradient(Complex(lin.primal, z))))


attach(_RealValued(lambda z: sign(z).parts), complex.AbsOp)
attach(_RealValued(lambda z: (z.like(1) / z).parts[::-1]), complex.AngleOp)

_Formula = TypeVar("_Formula", bound=Callable[..., Sequence[Complex]])


class _Holomorphic(Arithmetic[Operation]):
    def __init__(self, formula: Callable[..., Sequence[Complex]], cost: int):
        self._formula = formula
        self.cost = cost

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        emit, (result,) = lin.linear, op.results
        slopes = self._formula(*(Complex(lin.primal, z) for z in (*op.operands, result)))
        terms: list[SSAValue] = []
        for operand, slope in zip(op.operands, slopes, strict=True):
            if lin.is_active(operand):
                tangents, (a, b) = Complex(emit, lin.tangent(operand)).parts, slope.parts
                re, im = _dot(emit, tangents, (a, -b)), _dot(emit, tangents, (b, a))
                terms.append(create(emit, re, im, result.type))
        lin.set_tangent(result, _sum(emit, terms))


def _derivatives(op: type[Operation], cost: int = VERY_SLOW) -> Callable[[_Formula], _Formula]:
    """The formula is given the operands and then the result."""

    def decorate(formula: _Formula) -> _Formula:
        attach(_Holomorphic(formula, cost), op)
        return formula

    return decorate


@_derivatives(complex.MulOp, CHEAP)
def multiply(z: Complex, w: Complex, _: Complex) -> Sequence[Complex]:
    return w, z


@_derivatives(complex.DivOp, SLOW)
def divide(_: Complex, w: Complex, result: Complex) -> Sequence[Complex]:
    return w.like(1) / w, -result / w


@_derivatives(complex.ExpOp)
def exp(_: Complex, result: Complex) -> Sequence[Complex]:
    return (result,)


@_derivatives(complex.Expm1Op)
def expm1(z: Complex, _: Complex) -> Sequence[Complex]:
    return (z.apply(complex.ExpOp),)


@_derivatives(complex.LogOp)
def log(z: Complex, _: Complex) -> Sequence[Complex]:
    return (z.like(1) / z,)


@_derivatives(complex.Log1pOp)
def log1p(z: Complex, _: Complex) -> Sequence[Complex]:
    return (z.like(1) / (z + 1),)


@_derivatives(complex.SqrtOp)
def sqrt(z: Complex, result: Complex) -> Sequence[Complex]:
    return (z.like(0.5) / result,)


@_derivatives(complex.RsqrtOp)
def rsqrt(z: Complex, result: Complex) -> Sequence[Complex]:
    return (result / (z * -2),)


@_derivatives(complex.PowOp)
def power(z: Complex, w: Complex, result: Complex) -> Sequence[Complex]:
    by_base = (w * z.apply(complex.PowOp, w - 1)).unless(z.is_zero() & w.is_zero(), z.like(0))
    return by_base, (result * z.apply(complex.LogOp)).unless(z.is_zero(), z.like(0))


@_derivatives(complex.SinOp)
def sin(z: Complex, _: Complex) -> Sequence[Complex]:
    return (z.apply(complex.CosOp),)


@_derivatives(complex.CosOp)
def cos(z: Complex, _: Complex) -> Sequence[Complex]:
    return (-z.apply(complex.SinOp),)


@_derivatives(complex.TanOp)
def tan(_: Complex, result: Complex) -> Sequence[Complex]:
    return (result * result + 1,)


@_derivatives(complex.TanhOp)
def tanh(_: Complex, result: Complex) -> Sequence[Complex]:
    return (-(result * result) + 1,)


@_derivatives(complex.Atan2Op)
def atan2(y: Complex, x: Complex, _: Complex) -> Sequence[Complex]:
    size = x * x + y * y
    return x / size, -y / size
