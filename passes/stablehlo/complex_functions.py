"""The functions of complex numbers that the `complex` dialect has no op for."""

from collections.abc import Callable

from xdsl.dialects import complex, math
from xdsl.ir import Operation

from ad_dialect.emit import Expr
from silad.mlir_dialects.stablehlo import chlo
from silad.mlir_dialects.stablehlo.elementwise import CbrtOp, ElementwiseOp, LogisticOp
from silad.mlir_dialects.stablehlo.types import Kind
from silad.passes.expansions.complex_numbers import Complex
from silad.passes.stablehlo.formulas import formula

_Function = Callable[[Complex], Complex]


def _function(kind: type[ElementwiseOp]) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        @formula(kind, Kind.COMPLEX)
        def apply(op: Operation, z: Expr) -> Expr:
            return z.emit(function(Complex(z.emit, z.value)).value)

        return function

    return register


def _turned(function: _Function, z: Complex) -> Complex:
    """`function(iz) / i`."""
    x, y = z.parts
    re, im = function(z.like(-y, x)).parts
    return z.like(im, -re)


def _root(z: Complex, re: Expr, im: Expr) -> tuple[Expr, Expr]:
    return z.like(re, im).apply(complex.SqrtOp).parts


@_function(LogisticOp)
def logistic(z: Complex) -> Complex:
    return z.like(1) / ((-z).apply(complex.ExpOp) + 1)


@_function(CbrtOp)
def cube_root(z: Complex) -> Complex:
    return z.apply(complex.PowOp, 1 / 3)


@_function(chlo.SinhOp)
def sinh(z: Complex) -> Complex:
    return _turned(lambda w: w.apply(complex.SinOp), z)


@_function(chlo.CoshOp)
def cosh(z: Complex) -> Complex:
    x, y = z.parts
    return z.like(-y, x).apply(complex.CosOp)


# The inverses are in Kahan's forms, in which the sign of a zero chooses the side of a cut.


@_function(chlo.AsinOp)
def asin(z: Complex) -> Complex:
    x, y = z.parts
    (a, b), (c, d) = _root(z, 1 - x, -y), _root(z, 1 + x, y)
    return z.like(x.apply(math.Atan2Op, a * c - b * d), (a * d - b * c).apply(math.AsinhOp))


@_function(chlo.AcosOp)
def acos(z: Complex) -> Complex:
    x, y = z.parts
    (a, b), (c, d) = _root(z, 1 - x, -y), _root(z, 1 + x, y)
    return z.like(2 * a.apply(math.Atan2Op, c), (b * c - a * d).apply(math.AsinhOp))


@_function(chlo.AcoshOp)
def acosh(z: Complex) -> Complex:
    x, y = z.parts
    (a, b), (c, d) = _root(z, x - 1, y), _root(z, x + 1, y)
    return z.like((a * c + b * d).apply(math.AsinhOp), 2 * b.apply(math.Atan2Op, c))


@_function(chlo.AsinhOp)
def asinh(z: Complex) -> Complex:
    return _turned(asin, z)


@_function(chlo.AtanhOp)
def atanh(z: Complex) -> Complex:
    return (z.apply(complex.Log1pOp) - (-z).apply(complex.Log1pOp)).scaled(0.5)


@_function(chlo.AtanOp)
def atan(z: Complex) -> Complex:
    return _turned(atanh, z)
