"""`stride(from:to:by:)` and `stride(from:through:by:)`, whose iterators count upwards by one."""

from collections.abc import Mapping

from xdsl.dialects import arith, math

from ad_dialect.emit import Expr, constant_value
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import (
    bits,
    is_float,
    is_integer,
    is_signed,
    limits,
)
from silad.lowering.swift_library.collections.indexed import Indexed, plus, times, view_of
from silad.lowering.swift_library.collections.ranges import advance, count_steps, counted, moved
from silad.lowering.swift_library.numeric.integers import compare, resized

_STRIDES = ("StrideTo", "StrideThrough")
_ITERATORS = ("StrideToIterator", "StrideThroughIterator")


@representation(*_STRIDES)
def stride_sequence(types: Types, element: Type) -> Mapping[str, Type]:
    return {"start": element, "end": element, "step": element.member("Stride")}


@representation(*_ITERATORS)
def stride_iterator(types: Types, element: Type) -> Mapping[str, Type]:
    fields = {**stride_sequence(types, element), "position": types.int}
    if is_float(element):
        return {**fields, "has_ended": types.bool}
    return {**fields, "count": types.int, "half_step": types.int}


def _of_numbers(c: Context, start: Value, *rest: Value) -> bool:
    return is_float(start.type) or is_integer(start.type)


@function("stride(from:to:by:)", "stride(from:through:by:)", when=_of_numbers)
def stride(c: Context, start: Value, end: Value, step: Value) -> tuple[Value, ...]:
    c.b.check(c(step).ne(0), "Stride size must not be zero")
    return start, end, step


def _count(c: Context, stride: Value) -> Expr:
    start, end, step = stride
    rises = c(step) > 0
    low = c.b.make(start.type, rises.select(start.ssa, end.ssa))
    high = c.b.make(start.type, rises.select(end.ssa, start.ssa))
    is_open = stride.type.name == "StrideTo"
    distance = c(resized(c, high, c.types.int)) - c(resized(c, low, c.types.int))
    count = count_steps(c, distance - 1 if is_open else distance, rises.select(c(step), -c(step)))
    return compare(c, "lt" if is_open else "le", low, high).select(count, 0)


def _half_step(c: Context, stride: Value) -> Expr:
    """
    The distance from the start may exceed `Int.max`, so it is covered in parts that do not: twice
    by half steps, and by what is left. Zero if all the elements are known to have one sign.
    """
    start, end, step = (constant_value(part.ssa) for part in stride)
    lowest = None
    if step is not None:
        lowest = start if step > 0 else end
    if start == 0 or (lowest is not None and lowest >= 0):
        return c(c.b.i64(0))
    return c(stride["step"]) / 2


def _check_step(c: Context, stride: Value, element: Value) -> None:
    """Swift converts the step to the elements' type, unless adding it leads across zero."""
    step, (least, greatest) = c(stride["step"]), limits(element.type)
    if bits(element.type) == 64:
        fits = step.ne(limits(c.types.int)[0]) | c.b.boolean(is_signed(element.type))
    elif is_signed(element.type):
        wide = c(resized(c, element, c.types.int))
        size = (wide < 0).eq(step < 0).select(step, wide + step)
        fits = (size >= least) & (size <= greatest)
    else:
        fits = (step >= -greatest) & (step <= greatest)
    c.b.check(fits | c(element).eq(stride["end"].ssa), "The stride does not fit the elements' type")


def _integer_at(c: Context, stride: Value, half_step: Expr, position: Expr) -> Value:
    start, step = stride["start"], c(stride["step"])
    if start.type is not c.types.int:
        element = moved(c, start, position * step)
        _check_step(c, stride, element)
        return element
    half = times(c, position, half_step)
    rest = times(c, position, step - half_step * 2)
    return c.b.make(start.type, plus(c, plus(c, plus(c, start, half), half), rest))


@view_of(*_STRIDES, when=is_integer)
def stride_view(c: Context, stride: Value) -> Indexed:
    half_step = _half_step(c, stride)
    return Indexed(_count(c, stride), lambda offset: _integer_at(c, stride, half_step, offset))


@function("makeIterator()", on=_STRIDES)
def iterate(c: Context, stride: Value) -> tuple[object, ...]:
    if is_float(stride["start"].type):
        return stride, 0, False
    return stride, 0, _count(c, stride), _half_step(c, stride)


@function("next()", on=_ITERATORS, when=lambda c, _: is_integer(c.self_type.arguments[0]))
def next_integer(c: Context, iterator: Place) -> Value:
    state = iterator.load()
    element = _integer_at(c, state, c(state["half_step"]), counted(c, iterator))
    return c.b.case(c.result, "some", element)


@function("next()", on=_ITERATORS, when=lambda c, _: is_float(c.self_type.arguments[0]))
def next_real(c: Context, iterator: Place) -> Value:
    start, end, step, position, has_ended = iterator.load()
    index = c(arith.SIToFPOp.create(operands=[position.ssa], result_types=[start.ssa.type]))
    value = c(position).eq(0).select(start.ssa, index.apply(math.FmaOp, step.ssa, start.ssa))
    has_reached = (c(step) > 0).select(value >= c(end), value <= c(end))
    has_more = ~has_reached
    if c.self_type.name == "StrideThroughIterator":
        # Several steps may round to the end, which counts once.
        has_more = (has_more | value.eq(end.ssa)) & ~c(has_ended)
        iterator["has_ended"].assign(has_reached | c(has_ended))
    advance(c, iterator, has_more)
    return c.b.case(c.result, "some", value)
