"""Elementary functions: LLVM's intrinsics where it has them, and libm otherwise."""

from xdsl.dialects import arith, llvm, math
from xdsl.dialects.builtin import f32, f64, i1, i64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue

from lowering.llvm.builder import Builder, Prototype
from lowering.llvm.conversion import Conversion, lowers
from lowering.llvm.dialects.arith import require_all
from lowering.llvm.types import lanes, scalar_of, shaped_like
from lowering.runtime.routine import Routine, routine

_SAME_NAME = (
    *(math.SinOp, math.CosOp, math.TanOp, math.AsinOp, math.AcosOp, math.AtanOp, math.Atan2Op),
    *(math.SinhOp, math.CoshOp, math.TanhOp, math.ExpOp, math.Exp2Op),
    *(math.LogOp, math.Log2Op, math.Log10Op, math.SqrtOp, math.FmaOp, math.CopySignOp),
    *(math.CeilOp, math.FloorOp, math.RoundOp, math.RoundEvenOp, math.TruncOp),
)
_INTRINSICS: dict[type[Operation], str] = {
    **{kind: kind.name.removeprefix("math.") for kind in _SAME_NAME},
    math.AbsFOp: "fabs",
}
_BIT_INTRINSICS: dict[type[Operation], str] = {
    math.AbsIOp: "abs",
    math.CountLeadingZerosOp: "ctlz",
    math.CountTrailingZerosOp: "cttz",
}
_PURE = ("memory(none)", "willreturn")
_LONGEST_PRODUCT = 4


@lowers(*_INTRINSICS)
def intrinsic(c: Conversion, op: Operation) -> SSAValue:
    return c.b.apply(_INTRINSICS[type(op)], *c.each(op.operands), flags=c.flags(op))


@lowers(math.PowFOp)
def float_power(c: Conversion, op: math.PowFOp) -> SSAValue:
    flags = c.flags(op)
    if not isinstance(op.rhs.owner, arith.ConstantOp):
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


def _by_lane(b: Builder, function: Routine, *operands: SSAValue) -> SSAValue:
    if (count := lanes(operands[0].type)) is None:
        return function(b, *operands)
    result = operands[0]
    for lane in range(count):
        result = b.with_lane(result, lane, function(b, *(b.lane(x, lane) for x in operands)))
    return result


@lowers(
    math.AcoshOp, math.AsinhOp, math.AtanhOp, math.CbrtOp, math.ErfOp, math.ExpM1Op, math.Log1pOp
)
def library_call(c: Conversion, op: Operation) -> SSAValue:
    x = c[op.operands[0]]
    scalar = scalar_of(x.type)
    name = op.name.removeprefix("math.") + ("f" if scalar == f32 else "")
    return _by_lane(c.b, Routine(Prototype(name, (scalar,), scalar, _PURE)), x)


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
    # In double precision, so that a large exponent stays odd or even.
    double = shaped_like(x.type, f64)
    base = x if x.type == double else b.emit(llvm.FPExtOp, [x], double)
    power = b.apply("pow", base, b.emit(llvm.SIToFPOp, [c[op.rhs]], double))
    return power if x.type == double else b.emit(llvm.FPTruncOp, [power], x.type)


@routine(i64, i64, result=i64)
def _integer_power(b: Builder, x: SSAValue, exponent: SSAValue) -> SSAValue:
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
    require_all(
        c, b.either(b.compare("ne", x, 0), b.compare("sge", exponent, 0)), "division by zero"
    )
    wide = shaped_like(x.type, i64)
    return b.resize(
        _by_lane(b, _integer_power, b.resize(x, wide), b.resize(exponent, wide)), x.type
    )
