"""Single numbers: constants, and conversions between types as XLA makes them."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IntegerType,
    TensorType,
    f32,
    f64,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import INDEX, Emitter, Expr, constant_value
from ad_dialect.tangents import StopGradientOp
from silad.mlir_dialects.facts.shaped import part_of
from silad.mlir_dialects.stablehlo.types import Kind, bits_of, kind_of
from silad.passes.expansions.casts import cast, resized_integer
from silad.passes.expansions.complex_numbers import Complex, create
from silad.passes.stablehlo.arrays import signless


def element_at(emit: Emitter, constant: DenseIntOrFPElementsAttr, offset: int) -> SSAValue:
    element = constant.get_element_type()
    size = element.compile_time_size
    data = BytesAttr(constant.data.data[offset * size : (offset + 1) * size])
    (value,) = DenseIntOrFPElementsAttr(TensorType(element, [1]), data).get_values()
    if isinstance(value, tuple):
        real, imaginary = (emit.constant(part, part_of(element)) for part in value)
        return create(emit, real, imaginary, element)
    return emit.constant(value, element)


def bits_of_float(x: Expr) -> Expr:
    """For a decision that has no derivative, such as an order."""
    return cast(arith.BitcastOp, x.apply(StopGradientOp), IntegerType(bits_of(x.type)))


def resized_float(x: Expr, type: Attribute) -> Expr:
    if x.type == type:
        return x
    if bits_of(type) == bits_of(x.type):
        x = cast(arith.ExtFOp, x, f32)
    return cast(arith.TruncFOp if bits_of(type) < bits_of(x.type) else arith.ExtFOp, x, type)


def _saturated(x: Expr, type: Attribute, *, is_signed: bool) -> Expr:
    """The nearest integer of the type towards zero, and zero for NaN."""
    x = resized_float(x, f32) if bits_of(x.type) < 32 else x
    width = bits_of(type)
    least, limit = (-(1 << width - 1), 1 << width - 1) if is_signed else (0, 1 << width)
    is_low, is_high = x <= least, x >= limit
    fits = (x > least) & (x < limit)
    whole = cast(arith.FPToSIOp if is_signed else arith.FPToUIOp, fits.select(x, 0), type)
    return is_low.select(least, is_high.select(limit - 1, whole))


def converted(x: Expr, source: Attribute, target: Attribute) -> Expr:
    """The two types have their signs."""
    before, after, type = kind_of(source), kind_of(target), signless(target)
    if signless(source) == type:
        return x
    if before == Kind.COMPLEX or after == Kind.COMPLEX:
        parts = Complex(x.emit, x.value).parts if before == Kind.COMPLEX else (x, x.like(0))
        if after == Kind.BOOLEAN:
            return parts[0].ne(0) | parts[1].ne(0)
        if after != Kind.COMPLEX:
            return converted(parts[0], part_of(source), target)
        real, imaginary = (converted(part, part_of(source), part_of(type)) for part in parts)
        return x.emit(create(x.emit, real.value, imaginary.value, type))
    if after == Kind.BOOLEAN:
        return x.ne(0)
    if before == Kind.FLOAT:
        if isinstance(type, AnyFloat):
            return resized_float(x, type)
        return _saturated(x, type, is_signed=after == Kind.SIGNED)
    if after == Kind.FLOAT:
        return cast(arith.SIToFPOp if before == Kind.SIGNED else arith.UIToFPOp, x, type)
    return resized_integer(x, type, is_signed=before == Kind.SIGNED)


def clamped_index(x: Expr, type: Attribute, last: int) -> Expr:
    """An integer of this type as an index from 0 to `last`."""
    emit, is_signed = x.emit, kind_of(type) == Kind.SIGNED
    if (known := constant_value(x.value)) is not None or not last:
        known = int(known or 0)
        return emit(
            emit.index(min(max(known if is_signed else known % 2 ** bits_of(x.type), 0), last))
        )
    wide = resized_integer(x, i64, is_signed=is_signed)
    wide = wide.apply(arith.MaxSIOp, 0) if is_signed else wide
    return emit(emit.index_cast(wide.apply(arith.MinUIOp, last), INDEX))


_LONGEST_SINGLE_SUM = 8192


def accumulator(type: Attribute, terms: int) -> Attribute:
    """
    The type in which to sum so many terms. XLA sums in a tree. A sum in order loses more, unless
    it is wider.
    """
    if kind_of(type) != Kind.FLOAT or bits_of(type) >= 64:
        return type
    return f64 if terms > _LONGEST_SINGLE_SUM else f32
