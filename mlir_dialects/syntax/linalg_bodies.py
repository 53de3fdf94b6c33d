"""What the named operations of `linalg` compute at each point, as MLIR builds it from the types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, complex, math
from xdsl.dialects.builtin import AnyFloat, ComplexType, IndexType, IntegerType, f64, i1, i32
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter


@dataclass(frozen=True)
class Scalars:
    """Emits one body. `element` is the type of the output's elements."""

    emit: Emitter
    element: Attribute
    is_unsigned: bool

    def apply(self, kind: type[Operation], *operands: SSAValue) -> SSAValue:
        return self.emit.value(kind.create(operands=operands, result_types=[operands[-1].type]))

    def cast(self, value: SSAValue) -> SSAValue:
        return self._convert(value, self.element)

    def _convert(self, value: SSAValue, target: Attribute) -> SSAValue:
        if value.type == target:
            return value
        if isa(target, ComplexType[AnyFloat]):
            real, imaginary = (self._convert(v, target.element_type) for v in self._parts(value))
            return self._make(complex.CreateOp, target, real, imaginary)
        return self._make(self._conversion(value.type, target), target, value)

    def _parts(self, value: SSAValue) -> list[SSAValue]:
        if isa(type := value.type, ComplexType):
            return [self._make(k, type.element_type, value) for k in (complex.ReOp, complex.ImOp)]
        return [value, self.emit.constant(0, type)]

    def _make(self, kind: type[Operation], type: Attribute, *operands: SSAValue) -> SSAValue:
        return self.emit.value(kind.create(operands=operands, result_types=[type]))

    def _conversion(self, source: Attribute, target: Attribute) -> type[Operation]:
        if isa(target, IntegerType):
            if isinstance(source, AnyFloat):
                return arith.FPToUIOp if self.is_unsigned else arith.FPToSIOp
            if isinstance(source, IndexType):
                return arith.IndexCastOp
            if isa(source, IntegerType) and source.bitwidth > target.bitwidth:
                return arith.TruncIOp
            if isa(source, IntegerType):
                return arith.ExtUIOp if self.is_unsigned else arith.ExtSIOp
        elif isinstance(target, AnyFloat):
            if isa(source, IntegerType):
                return arith.UIToFPOp if self.is_unsigned else arith.SIToFPOp
            if isinstance(source, AnyFloat) and source.bitwidth != target.bitwidth:
                return arith.ExtFOp if source.bitwidth < target.bitwidth else arith.TruncFOp
        raise ValueError(f"a named linalg op cannot convert {source} to {target}")


Body = Callable[[Scalars, Sequence[SSAValue]], SSAValue]
"""From the elements of the inputs and of the output to the new element of the output."""


@dataclass(frozen=True)
class Binary:
    """One function, by the kind of number that it is applied to."""

    floats: type[Operation] | None
    integers: type[Operation] | None
    booleans: type[Operation] | None = None
    complexes: type[Operation] | None = None

    def __call__(self, scalars: Scalars, operands: Sequence[SSAValue]) -> SSAValue:
        left, right, *_ = operands
        type = left.type
        if isinstance(type, AnyFloat):
            kind = self.floats
        elif isa(type, ComplexType):
            kind = self.complexes
        else:
            kind = self.booleans if type == i1 else self.integers
        if kind is None or left.type != right.type:
            raise ValueError(f"this operation is not defined on {left.type} and {right.type}")
        return scalars.apply(kind, left, right)


ADD = Binary(arith.AddfOp, arith.AddiOp, arith.OrIOp, complex.AddOp)
SUB = Binary(arith.SubfOp, arith.SubiOp, None, complex.SubOp)
MUL = Binary(arith.MulfOp, arith.MuliOp, arith.AndIOp, complex.MulOp)
DIV = Binary(arith.DivfOp, arith.DivSIOp, None, complex.DivOp)
DIV_UNSIGNED = Binary(None, arith.DivUIOp)
MAX = Binary(arith.MaximumfOp, arith.MaxSIOp, arith.MaxSIOp)
MIN = Binary(arith.MinimumfOp, arith.MinSIOp, arith.MinSIOp)
MAX_UNSIGNED = Binary(arith.MaximumfOp, arith.MaxUIOp, arith.MaxUIOp)
MIN_UNSIGNED = Binary(arith.MinimumfOp, arith.MinUIOp, arith.MinUIOp)
POWF = Binary(math.PowFOp, None)


def unary(kind: type[Operation]) -> Body:
    return lambda scalars, elements: scalars.apply(kind, elements[0])


def copy(scalars: Scalars, elements: Sequence[SSAValue]) -> SSAValue:
    return scalars.cast(elements[0])


def square(scalars: Scalars, elements: Sequence[SSAValue]) -> SSAValue:
    return scalars.apply(arith.MulfOp, elements[0], elements[0])


def reciprocal(scalars: Scalars, elements: Sequence[SSAValue]) -> SSAValue:
    return scalars.apply(arith.DivfOp, scalars.emit.constant(1, elements[0].type), elements[0])


def select(scalars: Scalars, elements: Sequence[SSAValue]) -> SSAValue:
    return scalars.apply(arith.SelectOp, *elements[:3])


def sum_of_products(scalars: Scalars, elements: Sequence[SSAValue]) -> SSAValue:
    """A quantized product has two further inputs, the zero points of the factors."""
    *inputs, total = elements
    left, right, *zeros = map(scalars.cast, inputs)
    if zeros:
        left, right = (SUB(scalars, pair) for pair in zip((left, right), zeros))
    return ADD(scalars, (total, MUL(scalars, (left, right))))


def pooling(combine: Binary) -> Body:
    """The second input gives the window its shape, and its elements mean nothing."""
    return lambda scalars, elements: combine(scalars, (elements[2], scalars.cast(elements[0])))


def on_cast_inputs(body: Body) -> Body:
    """A condition keeps its type."""

    def converted(scalars: Scalars, elements: Sequence[SSAValue]) -> SSAValue:
        kept = 1 if body is select else 0
        return body(scalars, [*elements[:kept], *map(scalars.cast, elements[kept:])])

    return converted


def random_number(scalars: Scalars, elements: Sequence[SSAValue]) -> SSAValue:
    """A step of a linear congruential generator for each index, scaled to a range."""
    emit = scalars.emit
    low, high, state, _ = map(emit, elements)
    for axis in range(2):
        state = (emit(emit.index_cast(emit(IndexOp(axis)), i32)) + state) * 1103515245 + 12345
    drawn = 2147483647 + emit(arith.SIToFPOp(state.value, f64))
    return scalars.cast((drawn * ((high - low) * 2.3283064e-10) + low).value)
