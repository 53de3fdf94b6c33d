"""
`complex` ops as real arithmetic between `complex.re`, `complex.im` and `complex.create`.

Products, quotients and roots treat infinities as Annex G of C99 does. Only a product may overflow
before its result would.
"""

from collections.abc import Callable
from math import inf
from math import log as natural_log
from typing import TypeVar

from xdsl.dialects import arith, complex, math
from xdsl.dialects.builtin import f64
from xdsl.ir import Attribute
from xdsl.irdl import IRDLOperation

from ad_dialect.emit import Emitter, Expr
from silad.passes.expansions.complex_numbers import Complex, create, magnitude
from silad.passes.expansions.table import Expansions, Replacement

COMPLEX = Expansions()


def _largest_exponent(type: Attribute) -> int:
    return 1023 if type == f64 else 127


_Formula = TypeVar("_Formula", bound=Callable[..., Complex | Expr])


def _formula(kind: type[IRDLOperation]) -> Callable[[_Formula], _Formula]:
    def register(formula: _Formula) -> _Formula:
        COMPLEX[kind] = lambda op, emit: [formula(*(Complex(emit, z) for z in op.operands)).value]
        return formula

    return register


@COMPLEX.of(complex.ConstantOp)
def constant(op: complex.ConstantOp, emit: Emitter) -> Replacement:
    re, im = (emit.value(arith.ConstantOp(part)) for part in op.value)
    return [create(emit, re, im, op.complex.type)]


@_formula(complex.AddOp)
def add(z: Complex, w: Complex) -> Complex:
    return z.like(*(a + b for a, b in zip(z.parts, w.parts)))


@_formula(complex.SubOp)
def subtract(z: Complex, w: Complex) -> Complex:
    return z.like(*(a - b for a, b in zip(z.parts, w.parts)))


@_formula(complex.NegOp)
def negate(z: Complex) -> Complex:
    return z.like(*(-part for part in z.parts))


@_formula(complex.ConjOp)
def conjugate(z: Complex) -> Complex:
    a, b = z.parts
    return z.like(a, -b)


def _taming_factor(size: Expr) -> Expr:
    """A power of four that brings a number of this size away from both ends of its type's range."""
    exponent = _largest_exponent(size.type)
    is_huge, is_tiny = size > 2.0 ** (exponent - 2), size < 2.0 ** (-3 * exponent // 4)
    return is_huge.select(0.25, is_tiny.select(4.0 ** (exponent // 8), size.like(1)))


def _recovered(result: Complex, recover: Callable[[Emitter], Complex]) -> Complex:
    """`result`, or what `recover` gives if both its parts are NaN: it may be infinite or zero."""
    re, im = result.parts
    is_lost = re.ne(re) & im.ne(im)
    (value,) = result.emit.branch(is_lost, lambda e: [recover(e).value], lambda _: [result.value])
    return Complex(result.emit, value)


def _direction(z: Complex) -> Complex:
    """For an infinite number, signed parts of zero or one. In any other, NaNs become zeros."""
    is_infinite = z.is_infinite()

    def of(part: Expr) -> Expr:
        unit = magnitude(part).eq(inf).select(1, part.like(0)).apply(math.CopySignOp, part)
        return (is_infinite | part.ne(part)).select(unit, part)

    return z.like(*map(of, z.parts))


def _product(z: Complex, w: Complex) -> Complex:
    (a, b), (c, d) = z.parts, w.parts
    return z.like(a * c - b * d, a * d + b * c)


@_formula(complex.MulOp)
def multiply(z: Complex, w: Complex) -> Complex:
    plain = _product(z, w)

    def recover(emit: Emitter) -> Complex:
        x, y = Complex(emit, z.value), Complex(emit, w.value)
        u, v = _direction(x), _direction(y)
        overflows = (u.largest_part() * v.largest_part()).eq(inf)
        is_infinite = x.is_infinite() | y.is_infinite() | overflows
        return _product(u, v).scaled(inf).unless(~is_infinite, plain)

    return _recovered(plain, recover)


def _quotient(z: Complex, w: Complex) -> Complex:
    """Smith's method, which squares nothing."""
    (a, b), (c, d) = z.parts, w.parts
    steep = magnitude(c) < magnitude(d)
    major, minor = steep.select(d, c), steep.select(c, d)
    ratio = minor / major
    scale = major + minor * ratio
    a_ratio, b_ratio = a * ratio, b * ratio
    re = steep.select(a_ratio + b, a + b_ratio)
    im = steep.select(b_ratio - a, b - a_ratio)
    return z.like(re / scale, im / scale)


@_formula(complex.DivOp)
def divide(z: Complex, w: Complex) -> Complex:
    above, below = _taming_factor(z.largest_part()), _taming_factor(w.largest_part())
    plain = _quotient(z.scaled(above), w.scaled(below)).scaled(below / above)

    def recover(emit: Emitter) -> Complex:
        x, y = Complex(emit, z.value), Complex(emit, w.value)
        turned = _product(_direction(x.scaled(above)), conjugate(_direction(y)))
        real = y.parts[0]
        return (
            Complex(emit, plain.value)
            .unless((x.largest_part() < inf) & y.is_infinite(), turned.scaled(0))
            .unless(x.is_infinite() & (y.largest_part() < inf), turned.scaled(inf))
            .unless(y.is_zero(), x.scaled(real.like(inf).apply(math.CopySignOp, real)))
        )

    return _recovered(plain, recover)


@_formula(complex.EqualOp)
def equal(z: Complex, w: Complex) -> Expr:
    (a, b), (c, d) = z.parts, w.parts
    return a.eq(c) & b.eq(d)


@_formula(complex.NotEqualOp)
def unequal(z: Complex, w: Complex) -> Expr:
    return ~equal(z, w)


def _aspect(z: Complex) -> Expr:
    """The size of the smaller part over that of the larger; zero at zero and at infinity."""
    a, b = map(magnitude, z.parts)
    large = z.largest_part()
    return (large.eq(0) | large.eq(inf)).select(0, a.apply(arith.MinimumfOp, b) / large)


@_formula(complex.AbsOp)
def modulus(z: Complex) -> Expr:
    ratio = _aspect(z)
    return z.largest_part() * (1 + ratio * ratio).apply(math.SqrtOp)


@_formula(complex.AngleOp)
def angle(z: Complex) -> Expr:
    a, b = z.parts
    return b.apply(math.Atan2Op, a)


@_formula(complex.SignOp)
def sign(z: Complex) -> Complex:
    tame = z.scaled(_taming_factor(z.largest_part()))
    size = tame.real(complex.AbsOp)
    return z.like(*(part / size for part in tame.parts)).unless(size.eq(0), z)


def _is_beyond_exp(x: Expr) -> Expr:
    return x > _largest_exponent(x.type) * natural_log(2)


def _grown(factor: Expr, growth: Expr, exponent: Expr, share: float = 1) -> Expr:
    """`factor * growth`, where a `growth` that overflows stands for `share * exp(exponent)`."""

    def in_steps(emit: Emitter) -> list[Expr]:
        step, start = (emit(exponent) / 4).apply(math.ExpOp), emit(factor)
        return [start.eq(0).select(start, start * step * share * step * step * step)]

    (value,) = factor.emit.branch(
        _is_beyond_exp(exponent), in_steps, lambda e: [e(factor) * growth]
    )
    return factor.emit(value)


@_formula(complex.ExpOp)
def exp(z: Complex) -> Complex:
    a, b = z.parts
    size = a.apply(math.ExpOp)
    re, im = (_grown(b.apply(kind), size, a) for kind in (math.CosOp, math.SinOp))
    return z.like(re, b.eq(0).select(b, im))


@_formula(complex.Expm1Op)
def expm1(z: Complex) -> Complex:
    a, b = z.parts
    half = (b / 2).apply(math.SinOp)
    re = _grown(b.apply(math.CosOp), a.apply(math.ExpM1Op), a) - 2 * half * half
    return z.like(re, exp(z).parts[1])


@_formula(complex.LogOp)
def log(z: Complex) -> Complex:
    ratio = _aspect(z)
    re = z.largest_part().apply(math.LogOp) + (ratio * ratio).apply(math.Log1pOp) / 2
    return z.like(re, angle(z))


@_formula(complex.Log1pOp)
def log1p(z: Complex) -> Complex:
    a, b = z.parts
    far, turn = log(z.like(a + 1, b)).parts
    near = (a * (a + 2) + b * b).apply(math.Log1pOp) / 2
    return z.like((modulus(z) < 0.5).select(near, far), turn)


@_formula(complex.SqrtOp)
def sqrt(z: Complex) -> Complex:
    a, b = z.parts
    factor = _taming_factor(z.largest_part())
    root = ((magnitude(a) * factor + modulus(z.scaled(factor))) / 2).apply(math.SqrtOp)
    large = z.is_infinite().select(inf, root / factor.apply(math.SqrtOp))
    small = (large.eq(0) | magnitude(b).eq(inf)).select(large, magnitude(b) / (2 * large))
    is_left = a < 0
    return z.like(
        is_left.select(small, large), is_left.select(large, small).apply(math.CopySignOp, b)
    )


@_formula(complex.RsqrtOp)
def rsqrt(z: Complex) -> Complex:
    return z.like(1) / sqrt(z)


@_formula(complex.PowOp)
def power(z: Complex, w: Complex) -> Complex:
    def times(x: Expr, y: Expr) -> Expr:
        """A zero wins, so that `z ** 0`, `1 ** w` and real powers of infinity have a value."""
        product = x * y
        return (product.ne(product) & (x.eq(0) | y.eq(0))).select(0, product)

    (a, b), (c, d) = log(z).parts, w.parts
    exponent = z.like(times(a, c) - times(b, d), times(a, d) + times(b, c))
    return exp(exponent).unless(z.is_zero() & (c > 0), z.like(0))


def _times_cosh(factor: Expr, x: Expr) -> Expr:
    return _grown(factor, x.apply(math.CoshOp), magnitude(x), 0.5)


def _times_sinh(factor: Expr, x: Expr) -> Expr:
    signed = factor * x.like(1).apply(math.CopySignOp, x)
    return _grown(signed, magnitude(x).apply(math.SinhOp), magnitude(x), 0.5)


@_formula(complex.SinOp)
def sin(z: Complex) -> Complex:
    a, b = z.parts
    return z.like(_times_cosh(a.apply(math.SinOp), b), _times_sinh(a.apply(math.CosOp), b))


@_formula(complex.CosOp)
def cos(z: Complex) -> Complex:
    a, b = z.parts
    return z.like(_times_cosh(a.apply(math.CosOp), b), _times_sinh(-a.apply(math.SinOp), b))


@_formula(complex.TanOp)
def tan(z: Complex) -> Complex:
    a, b = z.parts
    im, re = tanh(z.like(b, a)).parts
    return z.like(re, im)


@_formula(complex.TanhOp)
def tanh(z: Complex) -> Complex:
    """The addition theorem with a real denominator, in which nothing cancels."""
    a, b = z.parts
    h, t, sech = a.apply(math.TanhOp), b.apply(math.TanOp), 1 / a.apply(math.CoshOp)
    below = 1 + (h * t) * (h * t)
    general = z.like(h * (1 + t * t) / below, b.eq(0).select(b, t / below * sech * sech))
    return general.unless(magnitude(a).eq(inf) & t.ne(t), z.like(h, 0))


@_formula(complex.Atan2Op)
def atan2(y: Complex, x: Complex) -> Complex:
    # The angle does not depend on the scale, and the squares would overflow.
    size = x.largest_part().apply(arith.MaximumfOp, y.largest_part())
    (a, b), (c, d) = ([part / size for part in z.parts] for z in (x, y))
    x, y = x.like(a, b), y.like(c, d)
    re, im = log(x.like(a - d, b + c) / sqrt(_product(x, x) + _product(y, y))).parts
    return y.like(im, -re)
