"""Elementary functions: LLVM's intrinsics where it has them, and libm otherwise."""

from xdsl.dialects import arith, llvm, math
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, UnitAttr, f32, f64, i1, i64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import constant_value
from silad.lowering.llvm.conversion.externals import external
from silad.lowering.llvm.conversion.walk import Conversion, lowers
from silad.lowering.llvm.dialects.arith import require_all
from silad.lowering.llvm.emit import extension
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import Routine, routine
from silad.lowering.llvm.emit.types import bits, lanes, scalar_of, shaped_like
from silad.mlir_dialects.ops.primitives import ErfcOp, RemFOp

_EXACT: dict[type[Operation], str] = {
    math.AbsFOp: "fabs",
    math.CeilOp: "ceil",
    math.CopySignOp: "copysign",
    math.FloorOp: "floor",
    math.FmaOp: "fma",
    # Only glibc has `roundeven`. The rounding mode is never changed, so `rint` does the same.
    math.RoundEvenOp: "rint",
    math.RoundOp: "round",
    math.SqrtOp: "sqrt",
    math.TruncOp: "trunc",
}
_TRANSCENDENTAL = (
    *(math.SinOp, math.CosOp, math.TanOp, math.AsinOp, math.AcosOp, math.AtanOp, math.Atan2Op),
    *(math.SinhOp, math.CoshOp, math.TanhOp, math.ExpOp, math.Exp2Op),
    *(math.LogOp, math.Log2Op, math.Log10Op),
)
_BIT_INTRINSICS: dict[type[Operation], str] = {
    math.AbsIOp: "abs",
    math.CountLeadingZerosOp: "ctlz",
    math.CountTrailingZerosOp: "cttz",
}
_LONGEST_PRODUCT = 4
_CORRECTLY_ROUNDED_POWERS = (-1, 0, 0.5, 1, 2)
"""The exponents for which LLVM's replacement of `pow` rounds once at most."""


@lowers(*_EXACT)
def exact(c: Conversion, op: Operation) -> SSAValue:
    return c.b.apply(_EXACT[type(op)], *c.each(op.operands), flags=c.flags(op))


@lowers(*_TRANSCENDENTAL)
def transcendental(c: Conversion, op: Operation) -> SSAValue:
    """An intrinsic rather than a call, so that a sine and a cosine can share their work."""
    operands, flags = c.each(op.operands), c.flags(op)
    type = operands[0].type
    call = c.b.intrinsic(op.name.removeprefix("math."), operands, type, [type], flags)
    if FastMathFlag.APPROX_FUNC not in flags.data:
        call.attributes[extension.NO_BUILTIN] = UnitAttr()
    return call.results[0]


def _uniform_constant(value: SSAValue) -> object:
    """The number that is in every lane, if that is known."""
    op = value.owner
    if isinstance(op, Operation) and op.name == "vector.broadcast":
        return _uniform_constant(op.operands[0])
    if isinstance(op, arith.ConstantOp) and isa(op.value, DenseIntOrFPElementsAttr):
        return op.value.get_values()[0] if op.value.is_splat() else None
    return constant_value(value)


@lowers(math.PowFOp)
def float_power(c: Conversion, op: math.PowFOp) -> SSAValue:
    flags, exponent = c.flags(op), _uniform_constant(op.rhs)
    if FastMathFlag.APPROX_FUNC not in flags.data and exponent not in _CORRECTLY_ROUNDED_POWERS:
        # Not the intrinsic, whose mark LLVM's vectorizer would drop.
        return _call_libm(c.b, "pow", *c.each(op.operands))
    if exponent is None:
        # With `afn`, an exponent that was an integer calls `__powidf2`, which libc lacks.
        flags = llvm.FastMathAttr(tuple(flags.data - {FastMathFlag.APPROX_FUNC}))
    return c.b.apply("pow", *c.each(op.operands), flags=flags)


@lowers(*_BIT_INTRINSICS)
def bit_intrinsic(c: Conversion, op: Operation) -> SSAValue:
    may_be_poison = c.b.zero(i1)
    return c.b.apply(_BIT_INTRINSICS[type(op)], c[op.operands[0]], may_be_poison)


@lowers(math.CtPopOp)
def population_count(c: Conversion, op: math.CtPopOp) -> SSAValue:
    return c.b.apply("ctpop", c[op.operand])


def _by_lane(b: LLVMBuilder, function: Routine, *operands: SSAValue) -> SSAValue:
    if (count := lanes(operands[0].type)) is None:
        return function(b, *operands)
    result = operands[0]
    for lane in range(count):
        result = b.with_lane(result, lane, function(b, *(b.lane(x, lane) for x in operands)))
    return result


def _call_libm(b: LLVMBuilder, name: str, *operands: SSAValue) -> SSAValue:
    suffix = "f" if scalar_of(operands[0].type) == f32 else ""
    prototype = external(name + suffix, b.unit.options.darwin)
    assert prototype is not None
    return _by_lane(b, Routine(prototype), *operands)


@lowers(math.AcoshOp, math.AsinhOp, math.AtanhOp, math.CbrtOp, math.ErfOp, ErfcOp)
@lowers(math.ExpM1Op, math.Log1pOp)
def library_call(c: Conversion, op: Operation) -> SSAValue:
    return _call_libm(c.b, op.name.removeprefix("math."), c[op.operands[0]])


@lowers(RemFOp)
def remainder(c: Conversion, op: RemFOp) -> SSAValue:
    return _call_libm(c.b, "fmod", *c.each(op.operands))


@lowers(math.RsqrtOp)
def reciprocal_root(c: Conversion, op: math.RsqrtOp) -> SSAValue:
    root = c.b.apply("sqrt", c[op.operand], flags=c.flags(op))
    return c.b.binary(llvm.FDivOp, 1, root, {"fastmathFlags": c.flags(op)})


@lowers(math.FPowIOp)
def integer_power_of_float(c: Conversion, op: math.FPowIOp) -> SSAValue:
    """Not `llvm.powi`, which needs the compiler's own library."""
    b, x, exponent = c.b, c[op.lhs], c.integer(op.rhs)
    if isinstance(exponent, int) and 0 < exponent <= _LONGEST_PRODUCT:
        power = x
        for _ in range(exponent - 1):
            power = b.binary(llvm.FMulOp, power, x, {"fastmathFlags": c.flags(op)})
        return power
    count = c[op.rhs]
    if bits(count.type) > 64:
        raise compile_error(op, "cannot raise to a power of more than 64 bits")
    double = shaped_like(x.type, f64)
    base = x if x.type == double else b.emit(llvm.FPExtOp, [x], double)
    real = b.emit(llvm.SIToFPOp, [count], double)
    if _uniform_constant(op.rhs) in _CORRECTLY_ROUNDED_POWERS:
        power = b.apply("pow", base, real)
    else:
        # A large exponent may lose its last bit as a float, so the sign is found apart.
        size = _call_libm(b, "pow", b.apply("fabs", base), real)
        is_odd = b.resize(count, shaped_like(count.type, i1))
        power = b.select(is_odd, b.apply("copysign", size, base), size)
    return power if x.type == double else b.emit(llvm.FPTruncOp, [power], x.type)


@routine(i64, i64, result=i64)
def _integer_power(b: LLVMBuilder, x: SSAValue, exponent: SSAValue) -> SSAValue:
    is_unit = b.either(b.compare("eq", x, 1), b.compare("eq", x, -1))
    result = b.variable(b.select(b.either(is_unit, b.compare("sge", exponent, 0)), 1, 0))
    square, rest = b.variable(x), b.variable(exponent)
    with b.loop(lambda: b.compare("ne", rest.get(), 0)):
        result.set(b.mul(result.get(), b.select(b.resize(rest.get(), i1), square.get(), 1)))
        square.set(b.mul(square.get(), square.get()))
        rest.set(b.shift_right(rest.get(), 1))
    return result.get()


@lowers(math.IPowIOp)
def integer_power(c: Conversion, op: math.IPowIOp) -> SSAValue:
    b, x, exponent = c.b, c[op.lhs], c[op.rhs]
    if bits(x.type) > 64:
        raise compile_error(op, "cannot raise an integer wider than 64 bits to a power")
    is_defined = b.either(b.compare("ne", x, 0), b.compare("sge", exponent, 0))
    require_all(c, is_defined, "division by zero")
    wide = shaped_like(x.type, i64)
    power = _by_lane(b, _integer_power, b.resize(x, wide), b.resize(exponent, wide))
    return b.resize(power, x.type)
