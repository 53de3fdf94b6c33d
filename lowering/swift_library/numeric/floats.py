"""`Double` and `Float`."""

import math as python_math
import sys

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType

from ad_dialect.emit import Expr
from ad_dialect.tangents import AddOp
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.literals import number_of, rounded
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import (
    FLOATS,
    Formula,
    bits,
    converts_float,
    converts_integer,
    float_type,
    formula,
    is_signed,
)

_OPERATORS: dict[str, Formula] = {
    "-(_:_:)": Expr.__sub__,
    "*(_:_:)": Expr.__mul__,
    "/(_:_:)": Expr.__truediv__,
    "-(_:)": Expr.__neg__,
    "<(_:_:)": Expr.__lt__,
    "<=(_:_:)": Expr.__le__,
    ">(_:_:)": Expr.__gt__,
    ">=(_:_:)": Expr.__ge__,
    "==(_:_:)": Expr.eq,
    "!=(_:_:)": Expr.ne,
    "advanced(by:)": Expr.__add__,
    "distance(to:)": Expr.__sub__,
    "magnitude": lambda x: x.apply(math.AbsFOp),
    "squareRoot()": lambda x: x.apply(math.SqrtOp),
    "rounded()": lambda x: x.apply(math.RoundOp),
    "addingProduct(_:_:)": lambda x, y, z: x.apply(math.FmaOp, y, z),
    "isEqual(to:)": Expr.eq,
    "isLess(than:)": Expr.__gt__,
    "isLessThanOrEqualTo(_:)": Expr.__ge__,
    "isNaN": lambda x: x.ne(x),
    "isZero": lambda x: x.eq(0),
    "isInfinite": lambda x: x.apply(math.AbsFOp).eq(python_math.inf),
    "isFinite": lambda x: x.apply(math.AbsFOp) < python_math.inf,
}
for _name, _compute in _OPERATORS.items():
    function(_name, on=FLOATS)(formula(_compute))


@function("+(_:_:)", on=FLOATS)
def add(c: Context, x: Value, y: Value) -> Expr:
    return c(x).apply(AddOp if c.b.adds_tangents else arith.AddfOp, y.ssa)


# For `Double`, then for `Float`. Swift rounds π towards zero.
_CONSTANTS = {
    "pi": (python_math.pi, float.fromhex("0x1.921fb4p+1")),
    "infinity": (python_math.inf, python_math.inf),
    "nan": (python_math.nan, python_math.nan),
    "ulpOfOne": (2.0**-52, 2.0**-23),
    "greatestFiniteMagnitude": (sys.float_info.max, float.fromhex("0x1.fffffep+127")),
    "leastNormalMagnitude": (2.0**-1022, 2.0**-126),
    "leastNonzeroMagnitude": (2.0**-1074, 2.0**-149),
}


def _constant(name: str) -> None:
    @function(name, on=FLOATS)
    def constant(c: Context) -> float:
        double, single = _CONSTANTS[name]
        return single if bits(c.self_type) == 32 else double


for _name in _CONSTANTS:
    _constant(_name)


@function("init(_builtinFloatLiteral:)", on=FLOATS, witness="_ExpressibleByBuiltinFloatLiteral")
@function("init(_builtinIntegerLiteral:)", on=FLOATS, witness="_ExpressibleByBuiltinIntegerLiteral")
def from_literal(c: Context, literal: Value) -> object:
    if literal.static is None and not literal.type.counted:
        return from_float(c, literal)
    return rounded(number_of(literal), c.result.leaves[0])


@function("init(floatLiteral:)", on=FLOATS, witness="ExpressibleByFloatLiteral")
@function("init(_:)", on=FLOATS, when=converts_float, witness="BinaryFloatingPoint")
def from_float(c: Context, x: Value) -> object:
    if x.type.leaves == c.result.leaves:
        return x
    convert = arith.ExtFOp if bits(x.type) < bits(c.result) else arith.TruncFOp
    return c(convert(x.ssa, float_type(c.result)))


@function("init(integerLiteral:)", on=FLOATS, witness="ExpressibleByIntegerLiteral")
@function("init(_:)", on=FLOATS, when=converts_integer, witness="FloatingPoint")
def from_integer(c: Context, x: Value) -> Expr:
    convert = arith.SIToFPOp if is_signed(x.type) else arith.UIToFPOp
    return c(convert(x.ssa, float_type(c.result)))


@function("bitPattern", "init(bitPattern:)", on=FLOATS)
def reinterpret(c: Context, x: Value) -> Expr:
    return c(arith.BitcastOp(x.ssa, c.result.core_types[0]))


@function("negate()", on=FLOATS)
def negate(c: Context, x: Place) -> None:
    x.assign(-c(x.load()))


def sign_bit(c: Context, x: Value) -> Expr:
    """Read through `copysign`, because a derivative does not pass through a cast to bits."""
    return c(x).like(1).apply(math.CopySignOp, x.ssa) < 0


@function("sign", on=FLOATS)
def sign(c: Context, x: Value) -> Expr:
    return c(arith.ExtUIOp(sign_bit(c, x).value, IntegerType(32)))
