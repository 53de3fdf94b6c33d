"""`SIMD2` to `SIMD64` and their masks, as records of their lanes."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from xdsl.dialects import arith

from ad_dialect.emit import Expr, constant_value
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Lend
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.boundary import is_array
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import element, has_int_subscript, length
from silad.lowering.swift_library.basics.numbers import is_float
from silad.lowering.swift_library.basics.ties import one_of
from silad.lowering.swift_library.numeric.integers import converted

VECTORS = tuple(f"SIMD{count}" for count in (2, 3, 4, 8, 16, 32, 64))
_WITH_MASKS = (*VECTORS, "SIMDMask")
_NAMES = "xyzw"


def _lanes_of(name: str, scalar: Type) -> Mapping[str, Type]:
    count = int(name.removeprefix("SIMD"))
    return dict.fromkeys(_NAMES[:count] if count <= 4 else (f"v{i}" for i in range(count)), scalar)


def _declare(name: str) -> None:
    @representation(name)
    def lanes(types: Types, scalar: Type) -> Mapping[str, Type]:
        return _lanes_of(name, scalar)


for _name in VECTORS:
    _declare(_name)


@representation("SIMDMask")
def mask(types: Types, storage: Type) -> Mapping[str, Type]:
    return _lanes_of(storage.name, types.bool)


def _is_vector(c: Context, *items: Value | Place) -> bool:
    return items[0].type.name in _WITH_MASKS


def _across(c: Context, *operands: Value) -> list[tuple[Value, ...]]:
    """The operands lane by lane. A scalar is the same in each."""
    count = max(len(operand.type.fields) for operand in operands)
    return list(zip(*(list(x) if _is_vector(c, x) else [x] * count for x in operands)))


def _scalar(c: Context, name: str, *values: Value, result: Type | None = None) -> Value:
    """Whatever the scalar type does under this name."""
    return c.method(values[-1].type, name, *values, result=result)


def _holds(c: Context, name: str, x: Value, y: Value) -> Expr:
    protocol = "Equatable" if name in ("==", "!=") else "Comparable"
    return c(_scalar(c, f"{protocol}.{name}", x, y, result=c.types.bool))


@function("init()", "zero", on=_WITH_MASKS)
def zero(c: Context) -> Value:
    return c.b.zeros(c.result)


@function("one", on=VECTORS)
def one(c: Context) -> list[int]:
    return [1] * len(c.result.fields)


@function("init(repeating:)", on=_WITH_MASKS)
def repeating(c: Context, scalar: Value) -> list[Value]:
    return [scalar] * len(c.result.fields)


@function(*(f"init({'_:' * count})" for count in (2, 3, 4, 8, 16, 32, 64)), on=VECTORS)
@function("init(x:y:)", "init(x:y:z:)", "init(x:y:z:w:)", "init(lowHalf:highHalf:)", on=VECTORS)
def from_parts(c: Context, *parts: Value) -> Sequence[Value]:
    return parts


@function("init(_:)", on=VECTORS, when=_is_vector)
def convert(c: Context, other: Value) -> list[Value]:
    scalar = c.result.arguments[0]
    protocol = "BinaryInteger"
    if is_float(scalar):
        protocol = "BinaryFloatingPoint" if is_float(other[0].type) else "FloatingPoint"
    return [c.method(scalar, f"{protocol}.init", lane) for lane in other]


def _is_array(c: Context, source: Value) -> bool:
    return is_array(source.type)


@function("init(arrayLiteral:)", on=_WITH_MASKS, witness="ExpressibleByArrayLiteral")
@function("init(_:)", on=VECTORS, when=_is_array)
def from_array(c: Context, array: Value) -> list[Value]:
    count = len(c.result.fields)
    c.b.check(length(c, array).eq(count), "Wrong number of elements for a SIMD vector")
    return [element(c, array, c.b.i64(index)).load() for index in range(count)]


@function("scalarCount", on=_WITH_MASKS)
def scalar_count(c: Context, *vector: Value) -> int:
    return len(c.self_type.fields)


@function("indices", on=_WITH_MASKS)
def indices(c: Context, vector: Value) -> tuple[int, int]:
    return 0, len(vector.type.fields)


def _named_lane(name: str) -> None:
    @function(name, on=VECTORS)
    def get(c: Context, vector: Value) -> Value:
        return vector[name]

    @function(f"{name}.setter", on=VECTORS)
    def set_(c: Context, value: Value, place: Place) -> None:
        place[name].assign(value)

    @function(f"{name}.modify", on=VECTORS)
    def modify(c: Context, place: Place) -> Lend:
        return Lend(place[name])


for _name in _NAMES:
    _named_lane(_name)


def _checked(c: Context, index: Value, type: Type) -> Expr:
    if constant_value(index.ssa) not in range(len(type.fields)):
        inside = arith.CmpiOp(index.ssa, c.b.i64(len(type.fields)), "ult")
        c.b.check(c(inside), "SIMD index out of range")
    return c(index)


@function("subscript(_:)", on=_WITH_MASKS, when=has_int_subscript)
def get(c: Context, index: Value, vector: Value) -> Expr:
    at, found = _checked(c, index, vector.type), c(vector[0])
    for number, lane in list(enumerate(vector))[1:]:
        found = at.eq(number).select(c(lane), found)
    return found


@function("subscript(_:)", on=VECTORS, when=_is_vector)
def swizzle(c: Context, indices: Value, vector: Value) -> list[Expr]:
    """Indices wrap around."""
    wrapped = (c(converted(c, x, c.types.int)) % len(vector.type.fields) for x in indices)
    return [get(c, c.b.make(c.types.int, index), vector) for index in wrapped]


@function("subscript(_:).setter", on=_WITH_MASKS, when=has_int_subscript)
def set_(c: Context, value: Value, index: Value, place: Place) -> None:
    at = _checked(c, index, place.type)
    place.assign([at.eq(i).select(c(value), c(lane)) for i, lane in enumerate(place.load())])


@function("subscript(_:).modify", on=_WITH_MASKS, when=has_int_subscript)
def modify(c: Context, index: Value, place: Place) -> Lend:
    lane = c.variable(place.type.fields[0].type, get(c, index, place.load()))
    return Lend(lane, lambda: set_(c, lane.load(), index, place))


def _operator(symbol: str, compute: Callable[[Context, Value, Value], object]) -> None:
    @function(f"{symbol}(_:_:)", on=_WITH_MASKS)
    def binary(c: Context, x: Value, y: Value) -> list[object]:
        return [compute(c, *pair) for pair in _across(c, x, y)]

    @function(f"{symbol}=(_:_:)", on=_WITH_MASKS)
    def compound(c: Context, x: Place, y: Value) -> None:
        x.assign(binary(c, x.load(), y))


def _requirement(name: str) -> Callable[[Context, Value, Value], Value]:
    return lambda c, x, y: _scalar(c, name, x, y)


def _formula(compute: Callable[[Expr, Expr], Expr]) -> Callable[[Context, Value, Value], Expr]:
    return lambda c, x, y: compute(c(x), c(y))


for _symbol, _compute in {
    **dict.fromkeys(("+", "&+"), Expr.__add__),
    **dict.fromkeys(("-", "&-"), Expr.__sub__),
    **dict.fromkeys(("*", "&*"), Expr.__mul__),
    **dict.fromkeys(("&", ".&"), Expr.__and__),
    **dict.fromkeys(("|", ".|"), Expr.__or__),
    **dict.fromkeys(("^", ".^"), Expr.__xor__),
}.items():
    _operator(_symbol, _formula(_compute))
_operator("/", _requirement("FloatingPoint./"))
_operator("%", _requirement("BinaryInteger.%"))


def _comparison(symbol: str) -> None:
    @function(f".{symbol}(_:_:)", on=_WITH_MASKS)
    def compare(c: Context, x: Value, y: Value) -> list[Expr]:
        return [_holds(c, symbol, *pair) for pair in _across(c, x, y)]


for _symbol in ("<", "<=", ">", ">=", "==", "!="):
    _comparison(_symbol)


@function("==(_:_:)", on=_WITH_MASKS)
def equal(c: Context, x: Value, y: Value) -> Expr:
    return reduce(Expr.__and__, (_holds(c, "==", *pair) for pair in _across(c, x, y)))


@function("-(_:)", on=VECTORS)
def negated(c: Context, vector: Value) -> list[Expr]:
    """Swift subtracts from zero, so a zero stays positive."""
    return [0 - c(lane) for lane in vector]


@function(".!(_:)", "~(_:)", on=_WITH_MASKS)
def inverted(c: Context, vector: Value) -> list[Expr]:
    return [~c(lane) for lane in vector]


@function("any(_:)", when=_is_vector)
def any_lane(c: Context, mask: Value) -> Expr:
    return reduce(Expr.__or__, map(c, mask))


@function("all(_:)", when=_is_vector)
def all_lanes(c: Context, mask: Value) -> Expr:
    return reduce(Expr.__and__, map(c, mask))


@function("sum()", "wrappedSum()", on=VECTORS)
def total(c: Context, vector: Value) -> Expr:
    return reduce(Expr.__add__, map(c, vector))


def _extreme(c: Context, symbol: str, x: Value, y: Value) -> Value:
    """The lesser or the greater, and of a number and a NaN the number."""
    keeps_first = _holds(c, symbol, x, y) | _holds(c, "!=", y, y)
    return one_of(c, c.b.make(x.type, keeps_first.select(c(x), c(y))), (x, y))


def _extremes(name: str, symbol: str) -> None:
    @function(f"{name.lower()}()", on=VECTORS)
    def of_lanes(c: Context, vector: Value) -> Value:
        return one_of(c, reduce(lambda x, y: _extreme(c, symbol, x, y), vector), list(vector))

    @function(f"pointwise{name}(_:_:)")
    def pointwise(c: Context, x: Value, y: Value) -> list[Value]:
        return [_extreme(c, symbol, *pair) for pair in _across(c, x, y)]


_extremes("Min", "<=")
_extremes("Max", ">")


@function("clamped(lowerBound:upperBound:)", on=VECTORS)
def clamped(c: Context, lower: Value, upper: Value, vector: Value) -> list[Value]:
    lanes = _across(c, lower, upper, vector)
    return [_extreme(c, "<=", high, _extreme(c, ">", low, x)) for low, high, x in lanes]


@function("replacing(with:where:)", on=VECTORS)
def replacing(c: Context, other: Value, mask: Value, vector: Value) -> list[Expr]:
    return [c(on).select(c(new), c(old)) for new, on, old in _across(c, other, mask, vector)]


def _each_lane(name: str) -> Callable[..., list[Value]]:
    def emit(c: Context, *operands: Value) -> list[Value]:
        return [_scalar(c, f"FloatingPoint.{name}", *lane) for lane in _across(c, *operands)]

    return emit


@function("rounded(_:)", on=VECTORS)
def rounded(c: Context, rule: Value, vector: Value) -> list[Value]:
    return [_scalar(c, "FloatingPoint.rounded", rule, lane) for lane in vector]


def _mutating(name: str, compute: Callable[..., object]) -> None:
    @function(name, on=VECTORS)
    def update(c: Context, *items: Value | Place) -> None:
        *operands, place = items
        assert isinstance(place, Place)
        place.assign(compute(c, *operands, place.load()))


function("squareRoot()", on=VECTORS)(_each_lane("squareRoot"))
function("addingProduct(_:_:)", on=VECTORS)(_each_lane("addingProduct"))
_mutating("formSquareRoot()", _each_lane("squareRoot"))
_mutating("addProduct(_:_:)", _each_lane("addingProduct"))
_mutating("round(_:)", rounded)
_mutating("clamp(lowerBound:upperBound:)", clamped)
_mutating("replace(with:where:)", replacing)
