"""Random numbers from a generator of the program, drawn exactly as Swift draws them."""

from xdsl.dialects import arith

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.buffers import element, length
from silad.lowering.swift_library.basics.numbers import (
    FLOATS,
    INTEGERS,
    bits,
    float_type,
    is_integer,
)
from silad.lowering.swift_library.collections.sequences import from_sequence
from silad.lowering.swift_library.collections.walks import walk
from silad.lowering.swift_library.numeric.integers import resized

_GENERATOR = "RandomNumberGenerator"


def _bits(c: Context, generator: Place, width: int = 64) -> Expr:
    """An unsigned number of this width, in a word."""
    word = c(
        c.method(generator.type, f"{_GENERATOR}.next", generator, result=c.types.named("UInt64"))
    )
    return word if width == 64 else word & ((1 << width) - 1)


def _wide_product(x: Expr, y: Expr, width: int) -> tuple[Expr, Expr]:
    """The high and the low half."""
    if width < 64:
        return (x * y).apply(arith.ShRUIOp, width), (x * y) & ((1 << width) - 1)

    def halves(z: Expr) -> tuple[Expr, Expr]:
        return z.apply(arith.ShRUIOp, 32), z & 0xFFFFFFFF

    (x1, x0), (y1, y0) = halves(x), halves(y)
    carry, middle = halves(x1 * y0 + halves(x0 * y0)[0])
    return x1 * y1 + carry + halves(x0 * y1 + middle)[0], x * y


def _below(c: Context, generator: Place, bound: Expr, width: int = 64) -> Expr:
    """Lemire's method: the high half of a product, unless the low half would bias it."""
    threshold = ((1 << width) % 2**64 - bound).apply(arith.RemUIOp, bound)
    drawn = c.variable(c.types.int, 0)
    with c.loop():
        high, low = _wide_product(_bits(c, generator, width), bound, width)
        drawn.assign(high)
        c.leave_unless(_unsigned_less(c, low, threshold))
    return c(drawn.load())


def _unsigned_less(c: Context, x: Expr, y: Expr) -> Expr:
    return c(arith.CmpiOp(x.value, y.value, "ult"))


def _word(c: Context, x: Value) -> Expr:
    return c(resized(c, x, c.types.int))


def _narrowed(c: Context, word: Expr) -> Value:
    return resized(c, c.b.make(c.types.int, word), c.result)


def _gives_integer(c: Context, *items: object) -> bool:
    return is_integer(c.result)


@function("next()", on=_GENERATOR, when=_gives_integer, witness="none")
def next_of_width(c: Context, generator: Place) -> Value:
    return _narrowed(c, _bits(c, generator))


@function("next(upperBound:)", on=_GENERATOR, when=_gives_integer)
def next_below(c: Context, bound: Value, generator: Place) -> Value:
    c.b.check(c(bound).ne(0), "upperBound cannot be zero.")
    return _narrowed(c, _below(c, generator, _word(c, bound), bits(c.result)))


@function("random(in:using:)", on=INTEGERS)
def integer(c: Context, range: Value, generator: Place) -> Value:
    (lower, upper), width = (_word(c, bound) for bound in range), bits(c.result)
    count = upper - lower
    if range.type.name == "ClosedRange":
        with c.when(count.eq((1 << width) - 1)):
            c.returns(_narrowed(c, _bits(c, generator)))
        count += 1
    c.b.check(count.ne(0), "Can't get random value with an empty range")
    return _narrowed(c, lower + _below(c, generator, count, width))


@function("random(in:using:)", on=FLOATS)
def real(c: Context, range: Value, generator: Place) -> None:
    (lower, upper), width = map(c, range), bits(c.result)
    significant_bits = 53 if width == 64 else 24
    steps = 1 << significant_bits
    is_closed = range.type.name == "ClosedRange"
    c.b.check(
        lower <= upper if is_closed else lower < upper, "Can't get random value with an empty range"
    )
    c.b.check(upper - lower < float("inf"), "There is no uniform distribution on an infinite range")
    with c.loop():
        if is_closed:
            step = _below(c, generator, c(c.b.i64(steps + 1)), width)
            with c.when(step.eq(steps)):
                c.returns(upper)
        else:
            step = _bits(c, generator) & (steps - 1)
        width_of_range = upper - lower
        fraction = c(arith.SIToFPOp(step.value, float_type(c.result))) * (1 / steps)
        drawn = width_of_range * fraction + lower
        with c.when(c.b.boolean(True) if is_closed else drawn.ne(upper)):
            c.returns(drawn)


@function("random(using:)", on="Bool")
def boolean(c: Context, generator: Place) -> Expr:
    """Swift looks at bit 17."""
    return (_bits(c, generator) & (1 << 17)).eq(0)


@function("shuffle(using:)", on=ARRAYS)
def shuffle(c: Context, generator: Place, place: Place) -> None:
    array = buffers.make_unique(c, place)
    count = length(c, array)
    for i in c.count(0, count - 1):
        x, y = element(c, array, i), element(c, array, i + _below(c, generator, count - i))
        first, second = x.load(), y.load()
        x.store(second)
        y.store(first)


@function("shuffled(using:)", on="Sequence")
def shuffled(c: Context, generator: Place, sequence: Value) -> Value:
    array = c.variable(c.result, from_sequence(c, sequence))
    shuffle(c, generator, array)
    return array.load()


@function("randomElement(using:)", on="Collection")
def any_element(c: Context, generator: Place, collection: Value) -> Value:
    items = walk(c, collection)
    with c.when(items.is_empty()):
        c.returns(c.b.case(c.result, "none"))
    steps = _below(c, generator, items.count())
    return c.b.case(c.result, "some", items.at(items.moved(items.start(), steps)))
