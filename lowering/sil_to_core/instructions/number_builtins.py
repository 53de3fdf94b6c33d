"""
The builtins that are LLVM's instructions on numbers, lane by lane for a vector.

Those on constant integers are folded, so that the walk leaves out what a library body does for
other widths and signs.
"""

import operator
from collections.abc import Callable, Sequence

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType, f32, f64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Expr, constant_value
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.emitters.registry import call_library
from silad.lowering.swift_base.model.values import Value

_OPERATIONS: dict[str, Callable[..., Operation]] = {
    "add": arith.AddiOp,
    "sub": arith.SubiOp,
    "mul": arith.MuliOp,
    "sdiv": arith.DivSIOp,
    "udiv": arith.DivUIOp,
    "srem": arith.RemSIOp,
    "urem": arith.RemUIOp,
    "and": arith.AndIOp,
    "or": arith.OrIOp,
    "xor": arith.XOrIOp,
    "shl": arith.ShLIOp,
    "ashr": arith.ShRSIOp,
    "lshr": arith.ShRUIOp,
    "fadd": arith.AddfOp,
    "fsub": arith.SubfOp,
    "fmul": arith.MulfOp,
    "fdiv": arith.DivfOp,
    "fneg": arith.NegfOp,
    "int_ceil": math.CeilOp,
    "int_copysign": math.CopySignOp,
    "int_cos": math.CosOp,
    "int_ctlz": math.CountLeadingZerosOp,
    "int_ctpop": math.CtPopOp,
    "int_cttz": math.CountTrailingZerosOp,
    "int_exp": math.ExpOp,
    "int_exp2": math.Exp2Op,
    "int_fabs": math.AbsFOp,
    "int_floor": math.FloorOp,
    "int_fma": math.FmaOp,
    "int_log": math.LogOp,
    "int_log10": math.Log10Op,
    "int_log2": math.Log2Op,
    "int_nearbyint": math.RoundEvenOp,
    "int_rint": math.RoundEvenOp,
    "int_round": math.RoundOp,
    "int_smax": arith.MaxSIOp,
    "int_smin": arith.MinSIOp,
    "int_umax": arith.MaxUIOp,
    "int_umin": arith.MinUIOp,
    "int_sin": math.SinOp,
    "int_trunc": math.TruncOp,
}
_CONVERSIONS: dict[str, type[Operation]] = {
    "bitcast": arith.BitcastOp,
    "fpext": arith.ExtFOp,
    "fptosi": arith.FPToSIOp,
    "fptoui": arith.FPToUIOp,
    "fptrunc": arith.TruncFOp,
    "sext": arith.ExtSIOp,
    "sitofp": arith.SIToFPOp,
    "trunc": arith.TruncIOp,
    "uitofp": arith.UIToFPOp,
    "zext": arith.ExtUIOp,
}
_FOLDED: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")},
    **{f"cmp_{name}": getattr(operator, name) for name in ("eq", "ne")},
    **{
        f"cmp_{sign}{name}": getattr(operator, name)
        for sign in "su"
        for name in ("lt", "le", "gt", "ge")
    },
    **dict.fromkeys(("sext", "trunc", "zext"), operator.pos),
    "and": int.__and__,
    "or": int.__or__,
}
_LIBM_NAMES = {"fmuladd": "fma", "maxnum": "fmax", "minnum": "fmin", "roundeven": "rint"}
_UNSIGNED = ("cmp_u", "zext", "uadd", "usub", "umul")


def _width(value: SSAValue) -> int:
    assert isa(value.type, IntegerType)
    return value.type.bitwidth


def _constants(operation: str, operands: Sequence[SSAValue]) -> list[int] | None:
    """The operands as the operation reads them, if all are known."""
    numbers: list[int] = []
    for operand in operands:
        if not isinstance(known := constant_value(operand), int):
            return None
        count = 1 << _width(operand)
        least = 0 if operation.startswith(_UNSIGNED) else -count // 2
        numbers.append((known - least) % count + least)
    return numbers


def on_scalars(
    b: ValueBuilder, operation: str, operands: Sequence[SSAValue], type: Attribute
) -> SSAValue | None:
    """None if the operation is none of these."""
    operation = operation.removesuffix("OrBitCast").removesuffix("_exact")
    if operation in _FOLDED and (numbers := _constants(operation, operands)):
        return b.constant(int(_FOLDED[operation](*numbers)), type)
    if operation in ("int_ctlz", "int_cttz"):
        # The second operand lets LLVM assume that the first is not zero.
        operands = operands[:1]
    if operation in _OPERATIONS:
        return b.value(_OPERATIONS[operation](*operands))
    if operation in _CONVERSIONS:
        if operands[0].type == type:
            return operands[0]
        return b.value(_CONVERSIONS[operation].create(operands=operands, result_types=[type]))
    match operation.split("_"):
        case ["cmp", predicate]:
            return b.value(arith.CmpiOp(operands[0], operands[1], predicate))
        case ["fcmp", predicate]:
            return b.value(arith.CmpfOp(operands[0], operands[1], predicate))
        case ["int", name] if type in (f32, f64):
            return _from_libm(b, _LIBM_NAMES.get(name, name), operands)
        case ["frem"]:
            return _from_libm(b, "fmod", operands)
        case ["select"]:
            return b.value(arith.SelectOp(*operands))
        case ["int", "bswap"]:
            return _bytes_swapped(b(operands[0])).value
        case _:
            return None


def _from_libm(b: ValueBuilder, name: str, operands: Sequence[SSAValue]) -> SSAValue | None:
    """LLVM names most of its other intrinsics after the C functions that they stand for."""
    type = b.types.named("Float" if operands[0].type == f32 else "Double")
    if any(operand.type != type.core_types[0] for operand in operands):
        return None
    call = Call(b, (), type).with_values([Value(type, (operand,)) for operand in operands])
    return call.merged().ssa if call_library(call, name, ()) else None


def _bytes_swapped(x: Expr) -> Expr:
    swapped = x & 255
    for shift in range(8, _width(x.value), 8):
        swapped = swapped.apply(arith.ShLIOp, 8) | (x.apply(arith.ShRUIOp, shift) & 255)
    return swapped


def with_overflow(b: ValueBuilder, operation: str, x: SSAValue, y: SSAValue) -> tuple[Expr, Expr]:
    """The wrapped result, and whether it overflowed. `operation` is such as "sadd" or "umul"."""
    is_signed, name = operation[0] == "s", operation[1:]
    if numbers := _constants(operation, (x, y)):
        wrapped = b.constant(exact := _FOLDED[name](*numbers), x.type)
        return b(wrapped), b(b.boolean(_constants(operation, [wrapped]) != [exact]))
    if name == "mul":
        product = (arith.MulSIExtendedOp if is_signed else arith.MulUIExtendedOp)(x, y)
        low, high = map(b, b.insert(product).results)
        return low, high.ne(low.apply(arith.ShRSIOp, _width(x) - 1) if is_signed else 0)
    result = b(_OPERATIONS[name](x, y))
    predicate = operation[0] + ("lt" if name == "add" else "gt")
    has_wrapped = b(arith.CmpiOp(result.value, x, predicate))
    return result, has_wrapped.ne(b(y) < 0) if is_signed else has_wrapped


def checked_truncation(
    b: ValueBuilder, operation: str, x: SSAValue, type: Attribute
) -> tuple[SSAValue, Expr]:
    """The low bits, and whether they are another number. `operation` begins such as "s_to_u"."""
    source, _, target = operation.split("_")[:3]
    narrow, widened = x, x
    if x.type != type:
        narrow = b.value(arith.TruncIOp.create(operands=[x], result_types=[type]))
        extension = arith.ExtSIOp if target == "s" else arith.ExtUIOp
        widened = b.value(extension.create(operands=[narrow], result_types=[x.type]))
    differs = b(widened).ne(x)
    return narrow, differs if source == target else differs | (b(x) < 0)
