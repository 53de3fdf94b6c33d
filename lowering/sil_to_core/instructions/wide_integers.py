"""`Builtin.Int128`, which is kept as two words and is one number only within a builtin."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr, constant_value
from sil_dialect.ops.literals import IntegerLiteralOp
from sil_dialect.types import BuiltinType
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, handler_of
from silad.lowering.sil_to_core.walk.library_frame import lowers_in_library
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value

I128 = IntegerType(128)


def is_wide(type: Type) -> bool:
    return isinstance(type.swift, BuiltinType) and type.swift.identifier == "Int128"


def joined(b: ValueBuilder, value: Value) -> SSAValue:
    low, high = map(b.dynamic, value.atoms)
    known_low, known_high = constant_value(low), constant_value(high)
    if known_low is not None and known_high is not None:
        return b.constant(int(known_high) << 64 | int(known_low) % 2**64, I128)
    return (
        b(arith.ExtUIOp(high, I128)).apply(arith.ShLIOp, 64) | b(arith.ExtUIOp(low, I128))
    ).value


def halves(b: ValueBuilder, wide: SSAValue | int) -> tuple[SSAValue, SSAValue]:
    if isinstance(wide, int):
        return b.constant(wide % 2**64, i64), b.constant((wide >> 64) % 2**64, i64)
    if (known := constant_value(wide)) is not None:
        return halves(b, int(known))
    high = b(wide).apply(arith.ShRUIOp, 64)
    return b.value(arith.TruncIOp(wide, i64)), b.value(arith.TruncIOp(high.value, i64))


@lowers_in_library(IntegerLiteralOp)
def literal(frame: Frame, op: IntegerLiteralOp) -> Meaning | None:
    if not is_wide(type := frame.type(op.result.type)):
        return handler_of(op)(frame, op)
    return Value(type, halves(frame.b, op.value.data))


def divided(b: ValueBuilder, operation: str, x: SSAValue, y: SSAValue) -> SSAValue:
    """
    "sdiv", "udiv", "srem" or "urem", a bit at a time. LLVM would call a function that neither libc
    nor libm has.
    """
    dividend, divisor, is_signed = b(x), b(y), operation[0] == "s"
    if is_signed:
        dividend, divisor = ((n < 0).select(-n, n) for n in (dividend, divisor))

    def step(emit: Emitter, _: SSAValue, carried: Sequence[SSAValue]) -> tuple[Expr, Expr]:
        bits, rest = map(emit, carried)
        longer = rest.apply(arith.ShLIOp, 1) | bits.apply(arith.ShRUIOp, 127)
        fits = (rest < 0) | emit(arith.CmpiOp(longer.value, divisor.value, "uge"))
        shifted = bits.apply(arith.ShLIOp, 1)
        return fits.select(shifted | 1, shifted), fits.select(longer - divisor.value, longer)

    loop = b.loop(b.index(0), b.index(128), step, (dividend, dividend.like(0)))
    quotient, remainder = map(b, loop.results)
    if operation.endswith("div"):
        result, is_negative = quotient, (b(x) < 0).ne(b(y) < 0)
    else:
        result, is_negative = remainder, b(x) < 0
    return (is_negative.select(-result, result) if is_signed else result).value
