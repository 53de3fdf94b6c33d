"""Complex values with Python's operators, for writing formulas."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from xdsl.dialects import arith, complex, math
from xdsl.dialects.builtin import ComplexType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.facts.shaped import part_of


def create(emit: Emitter, re: SSAValue, im: SSAValue, type: Attribute) -> SSAValue:
    return emit.value(complex.CreateOp.create(operands=[re, im], result_types=[type]))


def from_real(emit: Emitter, number: float | Expr, type: Attribute) -> SSAValue:
    """A value of the type, which may be complex or not."""
    part = part_of(type)
    real = number.value if isinstance(number, Expr) else emit.constant(number, part)
    return real if part is type else create(emit, real, emit.constant(0, part), type)


def magnitude(x: Expr) -> Expr:
    return x.apply(math.AbsFOp)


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

    def is_infinite(self) -> Expr:
        re, im = self.parts
        return magnitude(re).eq(inf) | magnitude(im).eq(inf)

    def largest_part(self) -> Expr:
        re, im = self.parts
        return magnitude(re).apply(arith.MaximumfOp, magnitude(im))

    def scaled(self, factor: Expr | float) -> Complex:
        return self.like(*(part * factor for part in self.parts))

    def unless(self, condition: Expr, other: Complex) -> Complex:
        """This number, or `other` where the condition holds."""
        return Complex(self.emit, condition.select(other.value, self.value).value)
