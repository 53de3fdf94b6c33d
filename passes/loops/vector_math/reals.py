"""Operators on a float or a vector of floats, and on its bits, for writing numerical kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType, f32, f64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.passes.loops.lanes.ops import compare, elementwise, lane_type, select

# With flags of their own, these ops stay out of reach of a global fast-math setting, under which
# `(x + c) - c` would no longer round.
_CONTRACT = {"fastmath": arith.FastMathFlagsAttr([FastMathFlag.ALLOW_CONTRACT])}


@dataclass(frozen=True)
class Format:
    """An IEEE 754 binary format."""

    width: int
    fraction_bits: int
    bias: int

    def choose(self, *, single: int, double: int) -> int:
        return double if self.width == 64 else single


FORMATS: dict[Attribute, Format] = {f32: Format(32, 23, 127), f64: Format(64, 52, 1023)}


@dataclass(frozen=True)
class Bits:
    """Unsigned integer lanes."""

    emit: Emitter
    value: SSAValue

    def _binary(self, kind: type[Operation], other: "Bits | int") -> "Bits":
        if isinstance(other, int):
            other = Bits(self.emit, self.emit.constant(other, self.value.type))
        return Bits(self.emit, elementwise(self.emit, kind, self.value, other.value))

    def __add__(self, other: "Bits | int") -> "Bits":
        return self._binary(arith.AddiOp, other)

    def __sub__(self, other: "Bits | int") -> "Bits":
        return self._binary(arith.SubiOp, other)

    def __and__(self, other: "Bits | int") -> "Bits":
        return self._binary(arith.AndIOp, other)

    def __xor__(self, other: "Bits | int") -> "Bits":
        return self._binary(arith.XOrIOp, other)

    def __lshift__(self, count: int) -> "Bits":
        return self._binary(arith.ShLIOp, count)

    def __rshift__(self, count: int) -> "Bits":
        return self._binary(arith.ShRUIOp, count)

    def as_real(self) -> "Real":
        element = f64 if lane_type(self.value.type) == IntegerType(64) else f32
        return Real(self.emit, elementwise(self.emit, arith.BitcastOp, self.value, element=element))


@dataclass(frozen=True)
class Real:
    """Floating-point lanes. Arithmetic rounds as written, except that `a * b + c` may fuse."""

    emit: Emitter
    value: SSAValue

    @property
    def format(self) -> Format:
        return FORMATS[lane_type(self.value.type)]

    def like(self, other: "Real | float") -> "Real":
        if isinstance(other, Real):
            return other
        return Real(self.emit, self.emit.constant(other, self.value.type))

    def apply(self, kind: type[Operation], *others: "Real | float") -> "Real":
        operands = [self.like(other).value for other in others]
        return Real(
            self.emit, elementwise(self.emit, kind, self.value, *operands, properties=_CONTRACT)
        )

    def __add__(self, other: "Real | float") -> "Real":
        return self.apply(arith.AddfOp, other)

    def __sub__(self, other: "Real | float") -> "Real":
        return self.apply(arith.SubfOp, other)

    def __mul__(self, other: "Real | float") -> "Real":
        return self.apply(arith.MulfOp, other)

    def __truediv__(self, other: "Real | float") -> "Real":
        return self.apply(arith.DivfOp, other)

    def __abs__(self) -> "Real":
        return self.apply(math.AbsFOp)

    def with_sign_of(self, other: "Real") -> "Real":
        return self.apply(math.CopySignOp, other)

    def test(self, predicate: str, other: "Real | float") -> SSAValue:
        return compare(self.emit, predicate, self.value, self.like(other).value)

    def unless(self, condition: SSAValue, other: "Real | float") -> "Real":
        """`other` in the lanes where `condition` holds."""
        chosen = select(self.emit, condition, self.like(other).value, self.value)
        return Real(self.emit, chosen)

    def at_most(self, limit: float) -> "Real":
        """Unlike `minnumf`, this keeps a NaN."""
        bound = self.like(limit)
        return self.unless(self.test("ogt", bound), bound)

    def at_least(self, limit: float) -> "Real":
        bound = self.like(limit)
        return self.unless(self.test("olt", bound), bound)

    def bits(self) -> Bits:
        element = IntegerType(self.format.width)
        return Bits(self.emit, elementwise(self.emit, arith.BitcastOp, self.value, element=element))

    def polynomial(self, coefficients: Sequence[float]) -> "Real":
        """Lowest power first. Even and odd powers form two chains, which halves the latency."""
        square = self * self

        def horner(chain: Sequence[float]) -> Real:
            total = self.like(chain[-1])
            for coefficient in reversed(chain[:-1]):
                total = total * square + coefficient
            return total

        return horner(coefficients[1::2]) * self + horner(coefficients[::2])
