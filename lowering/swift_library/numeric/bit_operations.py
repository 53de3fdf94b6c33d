"""Shifts, bit counts, conversions that do not trap, and the rest of `FixedWidthInteger`."""

from collections.abc import Callable

from xdsl.dialects import arith, math
from xdsl.ir import Operation

from ad_dialect.emit import Expr, constant_value
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import (
    INTEGERS,
    bits,
    define,
    formula,
    integer_type,
    is_integer,
    is_signed,
    limits,
    takes_integer,
)
from silad.lowering.swift_library.numeric.integers import (
    PREDICATES,
    WRAPPING,
    checked,
    compare,
    converted,
    negative,
    quotient,
    remainder,
    resized,
)

_Binary = Callable[[Context, Value, Value], object]


def _masked_shift(op: str) -> _Binary:
    def shift(c: Context, x: Value, amount: Value) -> Expr:
        return _shifted(c, x, op, c(resized(c, amount, x.type)) & (bits(x.type) - 1))

    return shift


def _shifted(c: Context, x: Value, op: str, amount: Expr) -> Expr:
    right = arith.ShRSIOp if is_signed(x.type) else arith.ShRUIOp
    return c(x).apply(arith.ShLIOp if op == "<<" else right, amount)


def _smart_shift(op: str) -> _Binary:
    """A negative amount shifts the other way, and a large one shifts everything out."""

    def shift(c: Context, x: Value, amount: Value) -> Expr:
        width, count = bits(x.type), c(clamped(c, amount, c.types.int))

        def by(direction: str, steps: Expr) -> Expr:
            within = c.b.make(c.types.int, steps.apply(arith.MinUIOp, width - 1))
            moved = _shifted(c, x, direction, c(resized(c, within, x.type)))
            if direction == ">>" and is_signed(x.type):
                return moved
            return c(arith.CmpiOp(steps.value, c.b.i64(width), "ult")).select(moved, 0)

        known = constant_value(amount.ssa)
        if not is_signed(amount.type) or (known is not None and known > 0):
            return by(op, count)
        return (count >= 0).select(by(op, count), by(">>" if op == "<<" else "<<", -count))

    return shift


def _with_compound(symbol: str, compute: _Binary, plain: bool = True) -> None:
    if plain:
        function(f"{symbol}(_:_:)", on=INTEGERS)(compute)

    @function(f"{symbol}=(_:_:)", on=INTEGERS)
    def compound(c: Context, x: Place, y: Value) -> None:
        x.assign(compute(c, x.load(), y))


for _symbol in ("<<", ">>"):
    _with_compound(_symbol, _smart_shift(_symbol))
    _with_compound(f"&{_symbol}", _masked_shift(_symbol))
for _symbol in ("&+", "&-", "&*", "&", "|", "^"):
    _with_compound(_symbol, formula(WRAPPING[f"{_symbol}(_:_:)"]), plain=False)


def _bounded(c: Context, x: Value, type: Type) -> tuple[Expr, Expr]:
    """Whether an integer is below, and whether it is above, the range of another type."""
    (low, high), (least, greatest) = limits(x.type), limits(type)
    below = compare(c, "lt", x, c.b.make(x.type, least)) if least > low else None
    above = compare(c, "gt", x, c.b.make(x.type, greatest)) if greatest < high else None
    never = c(c.b.boolean(False))
    return below or never, above or never


def clamped(c: Context, x: Value, type: Type) -> Value:
    if x.type is type:
        return x
    (below, above), (least, greatest) = _bounded(c, x, type), limits(type)
    return c.b.make(type, below.select(least, above.select(greatest, resized(c, x, type).ssa)))


define("init(clamping:)", on=INTEGERS, body=lambda c, x: clamped(c, x, c.result))


@function("init(truncatingIfNeeded:)", on=INTEGERS)
@function("init(bitPattern:)", on=INTEGERS, when=takes_integer)
def truncated(c: Context, x: Value) -> Value:
    return resized(c, x, c.result)


@function("init(exactly:)", on=INTEGERS, witness="Numeric")
def exactly(c: Context, x: Value) -> Value:
    type = c.result.arguments[0]
    if is_integer(x.type):
        below, above = _bounded(c, x, type)
        fits = ~(below | above)
    else:
        least, greatest = limits(type)
        whole = c(x).apply(math.TruncOp).eq(x.ssa)
        fits = whole & (c(x) >= float(least)) & (c(x) < float(greatest + 1))
    with c.unless(fits):
        c.returns(c.b.case(c.result, "none"))
    if is_integer(x.type):
        return c.b.case(c.result, "some", resized(c, x, type))
    convert = arith.FPToSIOp if is_signed(type) else arith.FPToUIOp
    return c.b.case(c.result, "some", c(convert(x.ssa, integer_type(type))))


def _mixed_comparison(name: str, predicate: str) -> None:
    @function(f"{name}(_:_:)", on=INTEGERS, when=lambda c, x, y: x.type is not y.type)
    def comparison(c: Context, x: Value, y: Value) -> Expr:
        below, above = _bounded(c, y, x.type)
        within = compare(c, predicate, x, resized(c, y, x.type))
        if_below, if_above = predicate in ("gt", "ge", "ne"), predicate in ("lt", "le", "ne")
        return below.select(if_below, above.select(if_above, within))


for _symbol, _predicate in PREDICATES.items():
    _mixed_comparison(_symbol, _predicate)


def _counting(name: str, op: Callable[..., Operation]) -> None:
    @function(name, on=INTEGERS)
    def count(c: Context, x: Value) -> Value:
        return resized(c, c.b.make(x.type, c(x).apply(op)), c.types.int)


_counting("nonzeroBitCount", math.CtPopOp)
_counting("leadingZeroBitCount", math.CountLeadingZerosOp)
_counting("trailingZeroBitCount", math.CountTrailingZerosOp)


@function("bitWidth", on=INTEGERS)
def bit_width(c: Context, *instance: Value) -> int:
    return bits(c.self_type)


@function("isSigned", on=INTEGERS)
def has_sign(c: Context) -> bool:
    return is_signed(c.self_type)


@function("magnitude", on=INTEGERS)
def magnitude(c: Context, x: Value) -> Expr:
    return (c(x) < 0).select(-c(x), x.ssa) if is_signed(x.type) else c(x)


@function("signum()", on=INTEGERS)
def signum(c: Context, x: Value) -> Expr:
    one = c(x).eq(0).select(x.ssa, 1)
    return (c(x) < 0).select(-1, one) if is_signed(x.type) else one


@function("negate()", on=INTEGERS)
def negate(c: Context, x: Place) -> None:
    x.assign(negative(c, x.load()))


@function("isMultiple(of:)", on=INTEGERS)
def is_multiple(c: Context, divisor: Value, x: Value) -> Expr:
    size = magnitude(c, divisor)
    rest = magnitude(c, x).apply(arith.RemUIOp, size.apply(arith.MaxUIOp, 1))
    return size.eq(0).select(x.ssa, rest).eq(0)


@function("quotientAndRemainder(dividingBy:)", on=INTEGERS)
def divide(c: Context, divisor: Value, x: Value) -> tuple[Expr, Expr]:
    return quotient(c, x, divisor), remainder(c, x, divisor)


@function("advanced(by:)", on=INTEGERS)
def advanced(c: Context, steps: Value, x: Value) -> Expr:
    if x.type is steps.type:
        return checked(c, "add", x, steps)
    if is_signed(x.type):
        total = c.b.make(steps.type, checked(c, "add", resized(c, x, steps.type), steps))
        return c(converted(c, total, x.type))
    size = c.b.make(c.types.named("UInt"), magnitude(c, steps))
    step = converted(c, size, x.type)
    return c(
        c.choose(
            c(steps) < 0,
            x.type,
            lambda: checked(c, "sub", x, step),
            lambda: checked(c, "add", x, step),
        )
    )


@function("distance(to:)", on=INTEGERS)
def distance(c: Context, other: Value, x: Value) -> Expr:
    end, start = (resized(c, bound, c.types.int) for bound in (other, x))
    if x.type is c.types.int:
        return checked(c, "sub", end, start)
    # Swift takes the size of the distance first, so not even `Int.min` fits.
    difference = c(end) - c(start)
    fits = compare(c, "lt", other, x).eq(difference < 0) & difference.ne(limits(c.types.int)[0])
    c.b.check(fits, "Distance is not representable in Int")
    return difference


def _reporting(
    name: str, symbol: str, overflows: Callable[[Context, Value, Value, Value], Expr]
) -> None:
    @function(name, on=INTEGERS)
    def report(c: Context, y: Value, x: Value) -> tuple[Value, Expr]:
        wrapped = c.b.make(x.type, formula(WRAPPING[f"{symbol}(_:_:)"])(c, x, y))
        return wrapped, overflows(c, x, y, wrapped)


def _is_negative(c: Context, x: Value) -> Expr:
    return compare(c, "lt", x, c.b.make(x.type, 0))


def _product_overflows(c: Context, x: Value, y: Value, product: Value) -> Expr:
    least, greatest = limits(x.type)
    bound = c(x).like(greatest)
    if is_signed(x.type):
        bound = _is_negative(c, x).ne(_is_negative(c, y)).select(-least, bound)
    most = bound.apply(arith.DivUIOp, magnitude(c, y).apply(arith.MaxUIOp, 1))
    return c(y).ne(0) & c(arith.CmpiOp(magnitude(c, x).value, most.value, "ugt"))


def _sum_overflows(c: Context, x: Value, y: Value, sum: Value) -> Expr:
    return compare(c, "lt", sum, x).ne(_is_negative(c, y))


def _difference_overflows(c: Context, x: Value, y: Value, difference: Value) -> Expr:
    return compare(c, "gt", difference, x).ne(_is_negative(c, y))


_reporting("addingReportingOverflow(_:)", "&+", _sum_overflows)
_reporting("subtractingReportingOverflow(_:)", "&-", _difference_overflows)
_reporting("multipliedReportingOverflow(by:)", "&*", _product_overflows)
