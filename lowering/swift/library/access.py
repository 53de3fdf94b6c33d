"""Sequences whose size is known and whose elements can be reached by their offset from the start.

Algorithms over them become counted loops; over any other sequence they use its iterator.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from xdsl.dialects import arith

from ad_dialect import runtime as rt
from ad_dialect.support.emit import Expr
from lowering.swift.boundary import ARRAYS, is_array
from lowering.swift.context import Context, Item
from lowering.swift.library import buffers
from lowering.swift.library.buffers import element, length, tabulate
from lowering.swift.library.integers import resized
from lowering.swift.library.numbers import is_integer
from lowering.swift.places import Place
from lowering.swift.types import Type
from lowering.swift.values import Value

_EXACT = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])


class _Access(NamedTuple):
    size: Callable[[Context, Value], Expr]
    at: Callable[[Context, Value, Expr], object]
    applies: Callable[[Type], bool]


_ACCESS: dict[str, _Access] = {}


def random_access(
    *names: str,
    size: Callable[[Context, Value], Expr],
    at: Callable[[Context, Value, Expr], object],
    when: Callable[[Type], bool] = lambda _: True,
) -> None:
    """Says how to count a library type, and how to get an element, as for `Builder.make`."""
    _ACCESS.update(dict.fromkeys(names, _Access(size, at, when)))


def _access(type: Type) -> _Access | None:
    if type.is_users:
        counted = type.conforms("RandomAccessCollection") and type.member("Index") is type.table.int
        return _USERS if counted else None
    found = _ACCESS.get(type.name)
    return found if found and found.applies(type) else None


def is_sized(type: Type) -> bool:
    return _access(type) is not None


def sized(c: Context, *items: Item) -> bool:
    """For `when`: the receiver is such a sequence."""
    return is_sized(items[-1].type)


def has_int_indices(c: Context, *items: Item) -> bool:
    return sized(c, *items) and items[-1].type.member("Index") is c.types.int


def size(c: Context, sequence: Value) -> Expr:
    access = _access(sequence.type)
    assert access is not None
    return access.size(c, sequence)


def at(c: Context, sequence: Value, offset: Expr) -> Value:
    """Without a check of bounds."""
    access = _access(sequence.type)
    assert access is not None
    return c.b.make(sequence.type.member("Element"), access.at(c, sequence, offset))


def first_index(c: Context, collection: Value) -> Expr:
    """The `startIndex` of a collection whose indices are `Int`."""
    type = collection.type
    if type.is_users:
        return c(c.method(type, "Collection.startIndex.getter", collection, result=c.types.int))
    if type.name in ("ArraySlice", "Slice"):
        return first_index(c, collection["base"]) + c(collection["start"])
    if type.name in ("LazySequence", "LazyMapSequence"):
        return first_index(c, collection["base"])
    return c(collection["lowerBound"] if type.name == "Range" else c.b.i64(0))


def _users_size(c: Context, collection: Value) -> Expr:
    end = c.method(collection.type, "Collection.endIndex.getter", collection, result=c.types.int)
    return c(end) - first_index(c, collection)


def _users_element(c: Context, collection: Value, offset: Expr) -> Value:
    index, type = c.b.make(c.types.int, first_index(c, collection) + offset), collection.type
    return c.method(
        type, "Collection.subscript.getter", index, collection, result=type.member("Element")
    )


_USERS = _Access(_users_size, _users_element, lambda _: True)


def elements(c: Context, sequence: Value) -> Iterator[Value]:
    """As `Context.each`."""
    if is_sized(sequence.type):
        for offset in c.count(0, size(c, sequence)):
            yield at(c, sequence, offset)
    else:
        yield from c.each(sequence)


def array_of(c: Context, element: Type) -> Type:
    return c.types.named("Array", element)


def empty_array(c: Context, type: Type) -> Place:
    return c.variable(type, buffers.new_array(c, type, 0))


def collect(
    c: Context,
    sequence: Value,
    type: Type | None = None,
    transform: Callable[[Value], object] | None = None,
) -> Value:
    """The array of the elements, or of what `transform` makes of each."""
    type = type or array_of(c, sequence.type.member("Element"))
    if transform is None and is_array(sequence.type):
        return sequence.as_type(type)
    transform = transform or (lambda x: x)
    if is_sized(sequence.type):
        count = size(c, sequence)
        if not is_array(sequence.type):
            buffers.checked_capacity(c, type, count)
        return tabulate(c, type, count, lambda i: transform(at(c, sequence, i)))
    array = empty_array(c, type)
    for x in c.each(sequence):
        buffers.append(c, array, c.b.make(type.arguments[0], transform(x)))
    return array.load()


def some(c: Context, *payload: object) -> Value:
    """The optional result of the current call."""
    return c.b.case(c.result, "some", *payload)


def none(c: Context) -> Value:
    return c.b.case(c.result, "none")


def exact_sum(c: Context, x: Expr, y: Expr) -> Expr:
    """A sum that is known not to overflow, which lets checks of bounds leave a loop."""
    return c(arith.AddiOp(x.value, y.value, overflow=_EXACT))


def _range_size(c: Context, range: Value) -> Expr:
    lower, upper = (resized(c, bound, c.types.int).ssa for bound in range)
    count = c(rt.CheckedOp(rt.Checked.SSUB, upper, lower))
    if range.type.name == "Range":
        return count
    return c(rt.CheckedOp(rt.Checked.SADD, count.value, c.b.i64(1)))


def _range_element(c: Context, range: Value, offset: Expr) -> Expr:
    lower = range["lowerBound"]
    if lower.type is c.types.int:
        return exact_sum(c, c(lower), offset)
    return c(lower) + c(resized(c, c.b.make(c.types.int, offset), lower.type))


random_access(*ARRAYS, size=length, at=lambda c, array, i: element(c, array, i).load())
random_access(
    "Range",
    "ClosedRange",
    size=_range_size,
    at=_range_element,
    when=lambda type: is_integer(type.arguments[0]),
)
