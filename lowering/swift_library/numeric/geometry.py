"""Foundation's points, sizes, rectangles and transforms, for which the toolchain has no bodies."""

from collections.abc import Mapping

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import f64

from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import is_float

_PAIRS = ("CGPoint", "CGSize")
_AXES = {"X": ("x", "width"), "Y": ("y", "height")}


@representation("CGPoint")
def point(types: Types) -> Mapping[str, Type]:
    return dict.fromkeys(("x", "y"), types.named("CGFloat"))


@representation("CGSize")
def size(types: Types) -> Mapping[str, Type]:
    return dict.fromkeys(("width", "height"), types.named("CGFloat"))


@representation("CGRect")
def rectangle(types: Types) -> Mapping[str, Type]:
    return {"origin": types.named("CGPoint"), "size": types.named("CGSize")}


@function("init(x:y:)", on="CGPoint")
@function("init(width:height:)", on="CGSize")
@function("init(x:y:width:height:)", on="CGRect")
def from_numbers(c: Context, *numbers: Value) -> Value:
    floats = (c(x) if is_float(x.type) else c(arith.SIToFPOp(x.ssa, f64)) for x in numbers)
    return Value(c.result, tuple(x.value for x in floats))


@function("init(origin:size:)", on="CGRect")
def from_parts(c: Context, origin: Value, size: Value) -> object:
    return origin, size


@function("zero", "init()", on=(*_PAIRS, "CGRect"))
def zero(c: Context) -> Value:
    return c.b.zeros(c.result)


@function("==(_:_:)", on=_PAIRS)
def same(c: Context, a: Value, b: Value) -> Expr:
    first, second = (c(x).eq(c(y)) for x, y in zip(a, b))
    return first & second


def _along(axis: str, coordinate: str, extent: str) -> None:
    """A rectangle may have a negative size, and then reaches back from its origin."""

    @function(extent, on="CGRect")
    def length(c: Context, rect: Value) -> Expr:
        return c(rect["size"][extent]).apply(math.AbsFOp)

    @function(f"min{axis}", on="CGRect")
    def lowest(c: Context, rect: Value) -> Expr:
        reach = c(rect["size"][extent])
        return c(rect["origin"][coordinate]) + (reach > 0).select(0, reach)

    @function(f"max{axis}", on="CGRect")
    def highest(c: Context, rect: Value) -> Expr:
        reach = c(rect["size"][extent])
        return c(rect["origin"][coordinate]) + (reach <= 0).select(0, reach)

    @function(f"mid{axis}", on="CGRect")
    def middle(c: Context, rect: Value) -> Expr:
        return (lowest(c, rect) + highest(c, rect)) * 0.5


for _axis, _names in _AXES.items():
    _along(_axis, *_names)


@representation("AffineTransform")
def affine_transform(types: Types) -> Mapping[str, Type]:
    return dict.fromkeys(("m11", "m12", "m21", "m22", "tX", "tY"), types.named("CGFloat"))


@function("init(m11:m12:m21:m22:tX:tY:)", on="AffineTransform")
def from_entries(c: Context, *entries: Value) -> object:
    return entries


@function("init(translationByX:byY:)", on="AffineTransform")
def translation(c: Context, x: Value, y: Value) -> object:
    return 1, 0, 0, 1, x, y


@function("init(scaleByX:byY:)", on="AffineTransform")
def scaling(c: Context, x: Value, y: Value) -> object:
    return x, 0, 0, y, 0, 0


@function("transform(_:)", on="AffineTransform")
def transformed(c: Context, pair: Value, transform: Value) -> object:
    """A size is not translated."""
    (x, y), (m11, m12, m21, m22, dx, dy) = map(c, pair), map(c, transform)
    u, v = m11 * x + m21 * y, m12 * x + m22 * y
    return (u + dx, v + dy) if pair.type.name == "CGPoint" else (u, v)
