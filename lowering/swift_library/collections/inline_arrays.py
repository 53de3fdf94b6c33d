"""`InlineArray`, as a record of its elements. `instructions/inline_arrays.py` has its subscript."""

from collections.abc import Mapping

from silad.lowering.swift_base.building.elements import has_long_inline_array, inline_element
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.boundary import integer_of
from silad.lowering.swift_base.model.types import MAX_LEAVES, Type, Types
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define

INLINE = ("InlineArray",)


@representation(*INLINE)
def elements(types: Types, count: Type, element: Type) -> Mapping[str, Type]:
    if integer_of(count) > MAX_LEAVES:
        raise Unsupported(f"a value of more than {MAX_LEAVES} scalars is not supported")
    return dict.fromkeys(map(str, range(integer_of(count))), element)


def _count(c: Context, *array: Value) -> int:
    return integer_of(c.self_type.arguments[0])


define("count", "endIndex", on=INLINE, body=_count)
define("startIndex", on=INLINE, body=lambda c, array: 0)
define("isEmpty", on=INLINE, body=lambda c, array: _count(c) == 0)
define("indices", on=INLINE, body=lambda c, array: (0, _count(c)))


@function("init(repeating:)", on=INLINE)
def repeating(c: Context, value: Value) -> list[Value]:
    return [c.own(c.b.stored(c.b.copy(value)))] * _count(c)


def _under_construction(c: Context) -> Place:
    return c.slot(c.result) if has_long_inline_array(c.result) else c.variable(c.result)


@function("init(_:)", on=INLINE)
def tabulated(c: Context, body: Value) -> Value:
    array = _under_construction(c)
    for i in c.count(0, c.b.i64(_count(c))):
        value = c.apply(body, c.b.make(c.types.int, i))
        inline_element(array, i.value).assign(value)
    return array.load()


@function("init(first:next:)", on=INLINE)
def unfolded(c: Context, first: Value, next: Value) -> Value:
    array, last = _under_construction(c), c.variable(first.type, first)
    for i in c.count(0, c.b.i64(_count(c))):
        with c.when(i > 0):
            last.assign(c.apply(next, last.load()))
        inline_element(array, i.value).assign(last.load())
    return array.load()


@function("swapAt(_:_:)", on=INLINE)
def swap_at(c: Context, i: Value, j: Value, array: Place) -> None:
    with c.when(c(i).ne(c(j))):
        first, second = inline_element(array, i.ssa), inline_element(array, j.ssa)
        x, y = first.load(), second.load()
        first.store(y)
        second.store(x)
