"""
Conversions between `f32` and the bits of an `f16` or `bf16`, in integer arithmetic.

Without an instruction for them, LLVM would call functions that are in neither libc nor libm.
"""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import bf16, f32, f64, i16, i32
from xdsl.ir import Attribute

from ad_dialect.emit import Expr
from silad.passes.expansions.casts import cast

_SIZE = 0x7FFF_FFFF
_INFINITY = 0x7F80_0000

_DROPPED = 13
"""The bits of the fraction that an `f32` has and an `f16` lacks."""

_BIAS_GAP = (127 - 15) << 23
_LEAST_NORMAL_F16 = _BIAS_GAP + (1 << 23)
_PAST_LARGEST_F16 = _BIAS_GAP + (31 << 23)


def _shifted_to_nearest_even(bits: Expr, count: int) -> Expr:
    is_odd = bits.apply(arith.ShRUIOp, count) & 1
    return (bits + is_odd + ((1 << (count - 1)) - 1)).apply(arith.ShRUIOp, count)


def _bf16_bits(bits: Expr) -> Expr:
    quiet_nan = bits.apply(arith.ShRUIOp, 16) | 0x40
    return ((bits & _SIZE) > _INFINITY).select(quiet_nan, _shifted_to_nearest_even(bits, 16))


def _f16_bits(bits: Expr) -> Expr:
    size, sign = bits & _SIZE, bits.apply(arith.ShRUIOp, 16) & 0x8000
    normal = _shifted_to_nearest_even(size - _BIAS_GAP, _DROPPED)
    # The last bit of a half is worth as much as the least f16, so the addition rounds.
    subnormal = cast(arith.BitcastOp, cast(arith.BitcastOp, size, f32) + 0.5, i32) & 0x7FF
    special = (size > _INFINITY).select(size.like(0x7E00), 0x7C00)
    finite = (size < _LEAST_NORMAL_F16).select(subnormal, normal)
    return (size < _PAST_LARGEST_F16).select(finite, special) | sign


def rounded_bits(single: Expr, half: Attribute) -> Expr:
    """The `i16` of the nearest number of that type."""
    bits = cast(arith.BitcastOp, single, i32)
    return cast(arith.TruncIOp, _bf16_bits(bits) if half == bf16 else _f16_bits(bits), i16)


def single_of_bits(short: Expr, half: Attribute) -> Expr:
    bits = cast(arith.ExtUIOp, short, i32)
    if half == bf16:
        return cast(arith.BitcastOp, bits.apply(arith.ShLIOp, 16), f32)
    size, sign = bits & 0x7FFF, (bits & 0x8000).apply(arith.ShLIOp, 16)
    moved = size.apply(arith.ShLIOp, _DROPPED)
    subnormal = cast(arith.BitcastOp, cast(arith.SIToFPOp, size, f32) * 2.0**-24, i32)
    finite = (size < 0x400).select(subnormal, moved + _BIAS_GAP)
    return cast(arith.BitcastOp, (size < 0x7C00).select(finite, moved | _INFINITY) | sign, f32)


def rounded_to_odd(double: Expr) -> Expr:
    """An `f32` whose last bit is set if it is inexact. Rounding it again is like rounding once."""
    nearest = cast(arith.TruncFOp, double, f32)
    size, exact = (x.apply(math.AbsFOp) for x in (cast(arith.ExtFOp, nearest, f64), double))
    bits = cast(arith.BitcastOp, nearest, i32)
    odd = (size > exact).select((bits - 1) | 1, (size < exact).select(bits | 1, bits))
    return cast(arith.BitcastOp, odd, f32)
