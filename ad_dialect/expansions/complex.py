"""`complex` ops as real arithmetic between `complex.re`, `complex.im` and `complex.create`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from xdsl.dialects import arith, complex, math
from xdsl.dialects.builtin import ComplexType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.hints import isa

from ad_dialect.expansions.table import Expansions, Replacement
from ad_dialect.support.emit import Emitter, Expr

COMPLEX = Expansions()


def create(emit: Emitter, re: SSAValue, im: SSAValue, type: Attribute) -> SSAValue:
    return emit.value(complex.CreateOp.create(operands=[re, im], result_types=[type]))


@dataclass(frozen=True)
class Complex:
    """A complex value with operators, each of which emits an op of `complex`."""

    emit: Emitter
    value: SSAValue

    @property
    def part_type(self) -> Attribute:
        assert isa(self.value.type, ComplexType)
        return self.value.type.element_type

    def real(self, kind: type[IRDLOperation]) -> Expr:
        """An op with a real result, such as `complex.abs`."""
        return self.emit(kind.build(operands=[self.value], result_types=[self.part_type]))

    @property
    def parts(self) -> tuple[Expr, Expr]:
        if isinstance(made := self.value.owner, complex.CreateOp):
            return self.emit(made.real), self.emit(made.imaginary)
        return self.real(complex.ReOp), self.real(complex.ImOp)

    def like(self, re: Expr | float, im: Expr | float = 0) -> Complex:
        """A number of this type."""
        real, imaginary = (
            part.value if isinstance(part, Expr) else self.emit.constant(part, self.part_type)
            for part in (re, im)
        )
        return Complex(self.emit, create(self.emit, real, imaginary, self.value.type))

    def apply(self, kind: type[IRDLOperation], *others: Complex | float) -> Complex:
        rest = [(z if isinstance(z, Complex) else self.like(z)).value for z in others]
        op = kind.build(operands=[self.value, *rest], result_types=[self.value.type])
        return Complex(self.emit, self.emit.value(op))

    def __add__(self, other: Complex | float) -> Complex:
        return self.apply(complex.AddOp, other)

    def __sub__(self, other: Complex | float) -> Complex:
        return self.apply(complex.SubOp, other)

    def __mul__(self, other: Complex | float) -> Complex:
        return self.apply(complex.MulOp, other)

    def __truediv__(self, other: Complex | float) -> Complex:
        return self.apply(complex.DivOp, other)

    def __neg__(self) -> Complex:
        return self.apply(complex.NegOp)

    def is_zero(self) -> Expr:
        re, im = self.parts
        return re.eq(0) & im.eq(0)

    def unless(self, condition: Expr, other: Complex) -> Complex:
        return Complex(self.emit, condition.select(other.value, self.value).value)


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


@_formula(complex.MulOp)
def multiply(z: Complex, w: Complex) -> Complex:
    (a, b), (c, d) = z.parts, w.parts
    return z.like(a * c - b * d, a * d + b * c)


@_formula(complex.DivOp)
def divide(z: Complex, w: Complex) -> Complex:
    """Smith's method, which squares nothing and so overflows only if the quotient does."""
    (a, b), (c, d) = z.parts, w.parts
    steep = c.apply(math.AbsFOp) < d.apply(math.AbsFOp)
    # Multiplying both by -i swaps the parts, and makes the divisor's real part the larger.
    a, b = steep.select(b, a), steep.select(-a, b)
    c, d = steep.select(d, c), steep.select(-c, d)
    ratio = c.eq(0).select(0, d / c)
    scale = c + d * ratio
    return z.like((a + b * ratio) / scale, (b - a * ratio) / scale)


@_formula(complex.EqualOp)
def equal(z: Complex, w: Complex) -> Expr:
    (a, b), (c, d) = z.parts, w.parts
    return a.eq(c) & b.eq(d)


@_formula(complex.NotEqualOp)
def unequal(z: Complex, w: Complex) -> Expr:
    return ~equal(z, w)


@_formula(complex.AbsOp)
def modulus(z: Complex) -> Expr:
    a, b = (part.apply(math.AbsFOp) for part in z.parts)
    large = a.apply(arith.MaximumfOp, b)
    ratio = a.apply(arith.MinimumfOp, b) / large
    scaled = large * (1 + ratio * ratio).apply(math.SqrtOp)
    return (large.eq(0) | large.eq(inf)).select(large, scaled)


@_formula(complex.AngleOp)
def angle(z: Complex) -> Expr:
    a, b = z.parts
    return b.apply(math.Atan2Op, a)


@_formula(complex.SignOp)
def sign(z: Complex) -> Complex:
    size = z.real(complex.AbsOp)
    return z.like(*(part / size for part in z.parts)).unless(size.eq(0), z)


@_formula(complex.ExpOp)
def exp(z: Complex) -> Complex:
    a, b = z.parts
    size = a.apply(math.ExpOp)
    return z.like(size * b.apply(math.CosOp), b.eq(0).select(b, size * b.apply(math.SinOp)))


@_formula(complex.Expm1Op)
def expm1(z: Complex) -> Complex:
    a, b = z.parts
    half = (b / 2).apply(math.SinOp)
    return z.like(a.apply(math.ExpM1Op) * b.apply(math.CosOp) - 2 * half * half, exp(z).parts[1])


@_formula(complex.LogOp)
def log(z: Complex) -> Complex:
    return z.like(modulus(z).apply(math.LogOp), angle(z))


@_formula(complex.Log1pOp)
def log1p(z: Complex) -> Complex:
    a, b = z.parts
    far, turn = log(z.like(a + 1, b)).parts
    near = (a * (a + 2) + b * b).apply(math.Log1pOp) / 2
    return z.like((modulus(z) < 0.5).select(near, far), turn)


@_formula(complex.SqrtOp)
def sqrt(z: Complex) -> Complex:
    a, b = z.parts
    large = (a.apply(math.AbsFOp) / 2 + modulus(z) / 2).apply(math.SqrtOp)
    small = large.eq(0).select(0, b.apply(math.AbsFOp) / (2 * large))
    left = a < 0
    return z.like(left.select(small, large), left.select(large, small).apply(math.CopySignOp, b))


@_formula(complex.RsqrtOp)
def rsqrt(z: Complex) -> Complex:
    return z.like(1) / sqrt(z)


@_formula(complex.PowOp)
def power(z: Complex, w: Complex) -> Complex:
    vanishes = z.is_zero() & (w.parts[0] > 0)
    return exp(w * log(z)).unless(vanishes, z.like(0)).unless(w.is_zero(), z.like(1))


@_formula(complex.SinOp)
def sin(z: Complex) -> Complex:
    a, b = z.parts
    re = a.apply(math.SinOp) * b.apply(math.CoshOp)
    return z.like(re, a.apply(math.CosOp) * b.apply(math.SinhOp))


@_formula(complex.CosOp)
def cos(z: Complex) -> Complex:
    a, b = z.parts
    re = a.apply(math.CosOp) * b.apply(math.CoshOp)
    return z.like(re, -a.apply(math.SinOp) * b.apply(math.SinhOp))


@_formula(complex.TanOp)
def tan(z: Complex) -> Complex:
    a, b = z.parts
    t, h = a.apply(math.TanOp), b.apply(math.TanhOp)
    return z.like(t, h) / z.like(1, -t * h)


@_formula(complex.TanhOp)
def tanh(z: Complex) -> Complex:
    a, b = z.parts
    h, t = a.apply(math.TanhOp), b.apply(math.TanOp)
    return z.like(h, t) / z.like(1, h * t)


@_formula(complex.Atan2Op)
def atan2(y: Complex, x: Complex) -> Complex:
    re, im = log((x + y * y.like(0, 1)) / sqrt(x * x + y * y)).parts
    return y.like(im, -re)
