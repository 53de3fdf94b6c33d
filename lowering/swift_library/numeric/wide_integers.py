"""From `Int128` and `UInt128` to floating point, for which the toolchain has no body."""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType, i64

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import FLOATS, bits, float_type
from silad.lowering.swift_library.numeric.exponents import scaled

_PRECISION = {32: 24, 64: 53}


@function("_convert(from:)", on=FLOATS, when=lambda c, x: x.type.name in ("Int128", "UInt128"))
def nearest(c: Context, x: Value) -> tuple[Expr, Expr]:
    """The number, and whether it is exact."""
    real = c.self_type
    low, high = (c(arith.ExtUIOp(c.b.dynamic(half), IntegerType(128))) for half in x.atoms)
    whole = high.apply(arith.ShLIOp, 64) | low
    is_negative = (whole < 0) & c.b.boolean(x.type.name == "Int128")
    size = is_negative.select(-whole, whole)
    length = 128 - size.apply(math.CountLeadingZerosOp)
    zeros = size.apply(math.CountTrailingZerosOp)

    # The last of the leading 64 bits stands for all that follow, so that a tie is seen as one.
    dropped = (length - 64).apply(arith.MaxSIOp, 0)
    leading = size.apply(arith.ShRUIOp, dropped)
    leading = (zeros < dropped).select(leading | 1, leading)
    rounded = c(arith.UIToFPOp(c(arith.TruncIOp(leading.value, i64)).value, float_type(real)))
    power = c.b.make(c.types.int, c(arith.TruncIOp(dropped.value, i64)))
    value = scaled(c, c.b.make(real, rounded), power)
    return is_negative.select(-value, value), length - zeros <= _PRECISION[bits(real)]
