"""The integer types, whose arithmetic traps on overflow, and `Bool`."""

from xdsl.dialects import arith

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.literals import number_of
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Invalid
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import (
    INTEGERS,
    Formula,
    bits,
    converts_float,
    converts_integer,
    formula,
    integer_type,
    is_integer,
    is_signed,
    limits,
    same_types,
)

WRAPPING: dict[str, Formula] = {
    "&+(_:_:)": Expr.__add__,
    "&-(_:_:)": Expr.__sub__,
    "&*(_:_:)": Expr.__mul__,
    "&(_:_:)": Expr.__and__,
    "|(_:_:)": Expr.__or__,
    "^(_:_:)": Expr.__xor__,
    "~(_:)": Expr.__invert__,
}
for _name, _compute in WRAPPING.items():
    function(_name, on=INTEGERS)(formula(_compute))


def checked(c: Context, operation: str, x: Value, y: Value) -> Expr:
    """`operation` is "add", "sub" or "mul"."""
    kind = rt.Checked(("s" if is_signed(x.type) else "u") + operation)
    return c(rt.CheckedOp(kind, x.ssa, y.ssa))


def _arithmetic(name: str, operation: str) -> None:
    @function(f"{name}(_:_:)", on=INTEGERS)
    def arithmetic(c: Context, x: Value, y: Value) -> Expr:
        return checked(c, operation, x, y)


for _name, _operation in {"+": "add", "-": "sub", "*": "mul"}.items():
    _arithmetic(_name, _operation)


@function("-(_:)", on=INTEGERS)
def negative(c: Context, x: Value) -> Expr:
    return checked(c, "sub", c.b.make(x.type, 0), x)


def _check_divisor(c: Context, x: Value, y: Value) -> None:
    c.b.check(c(y).ne(0), "Division by zero")
    if is_signed(x.type):
        c.b.check(c(y).ne(-1) | c(x).ne(limits(x.type)[0]), "Division results in an overflow")


@function("/(_:_:)", on=INTEGERS)
def quotient(c: Context, x: Value, y: Value) -> Expr:
    _check_divisor(c, x, y)
    return c(x).apply(arith.DivSIOp if is_signed(x.type) else arith.DivUIOp, y.ssa)


@function("%(_:_:)", on=INTEGERS)
def remainder(c: Context, x: Value, y: Value) -> Expr:
    _check_divisor(c, x, y)
    return c(x).apply(arith.RemSIOp if is_signed(x.type) else arith.RemUIOp, y.ssa)


def compare(c: Context, predicate: str, x: Value, y: Value) -> Expr:
    """`predicate` is "lt", "le", "gt", "ge", "eq" or "ne"."""
    if predicate not in ("eq", "ne"):
        predicate = ("s" if is_signed(x.type) else "u") + predicate
    return c(arith.CmpiOp(x.ssa, y.ssa, predicate))


def _comparison(name: str, predicate: str) -> None:
    @function(f"{name}(_:_:)", on=(*INTEGERS, "Bool"), when=same_types)
    def comparison(c: Context, x: Value, y: Value) -> Expr:
        return compare(c, predicate, x, y)


PREDICATES = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
for _name, _predicate in PREDICATES.items():
    _comparison(_name, _predicate)


@function(
    "init(_builtinIntegerLiteral:)", on=INTEGERS, witness="_ExpressibleByBuiltinIntegerLiteral"
)
def from_literal(c: Context, literal: Value) -> int:
    number, (least, greatest) = int(number_of(literal)), limits(c.result)
    if not least <= number <= greatest:
        raise Invalid(f"the integer literal {number} overflows '{c.result}'")
    return number


@function("min", on=INTEGERS)
def least(c: Context) -> int:
    return limits(c.result)[0]


@function("max", on=INTEGERS)
def greatest(c: Context) -> int:
    return limits(c.result)[1]


def resized(c: Context, x: Value, type: Type) -> Value:
    """Extended by its own sign, or truncated."""
    if bits(x.type) == bits(type):
        return x.as_type(type)
    extend = arith.ExtSIOp if is_signed(x.type) else arith.ExtUIOp
    convert = extend if bits(x.type) < bits(type) else arith.TruncIOp
    return c.b.make(type, c(convert(x.ssa, integer_type(type))))


@function("numericCast(_:)", when=lambda c, x: is_integer(x.type) and is_integer(c.result))
@function("init(integerLiteral:)", on=INTEGERS, witness="ExpressibleByIntegerLiteral")
@function("init(_:)", on=INTEGERS, when=converts_integer, witness="BinaryInteger")
def from_integer(c: Context, x: Value) -> Value:
    return converted(c, x, c.result)


def converted(c: Context, x: Value, type: Type) -> Value:
    """Traps if the integer does not fit."""
    (low, high), (least, greatest) = limits(x.type), limits(type)
    message = "Not enough bits to represent the passed value"
    if least > low:
        c.b.check(compare(c, "ge", x, c.b.make(x.type, least)), message)
    if greatest < high:
        c.b.check(compare(c, "le", x, c.b.make(x.type, greatest)), message)
    return resized(c, x, type)


@function("init(_:)", on=INTEGERS, when=converts_float, witness="BinaryInteger")
def from_float(c: Context, x: Value) -> Expr:
    least, greatest = limits(c.result)
    # Where `least - 1` rounds to `least`, the second test lets `least` itself through.
    fits = ((c(x) > float(least - 1)) | c(x).eq(float(least))) & (c(x) < float(greatest + 1))
    c.b.check(fits, f"{x.type} value cannot be converted to {c.result}")
    convert = arith.FPToSIOp if is_signed(c.result) else arith.FPToUIOp
    return c(convert(x.ssa, integer_type(c.result)))


@function("init(_builtinBooleanLiteral:)", on="Bool", witness="_ExpressibleByBuiltinBooleanLiteral")
@function("init(booleanLiteral:)", on="Bool", witness="ExpressibleByBooleanLiteral")
def boolean(c: Context, x: Value) -> Value:
    return x


function("!(_:)", on="Bool")(formula(Expr.__invert__))


@function("toggle()", on="Bool")
def toggle(c: Context, x: Place) -> None:
    x.assign(~c(x.load()))


@function("&&(_:_:)", on="Bool")
def both(c: Context, x: Value, rest: Value) -> bool:
    with c.when(x):
        c.returns(c.apply(rest))
    return False


@function("||(_:_:)", on="Bool")
def either(c: Context, x: Value, rest: Value) -> Value:
    with c.when(x):
        c.returns(True)
    return c.apply(rest)
