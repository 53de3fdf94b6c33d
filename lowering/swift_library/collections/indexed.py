"""
Sequences whose elements can be had by position. One iterator serves them all, and it counts from
zero by one, which makes a loop over any of them a counted one.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from xdsl.dialects import arith

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers

_EXACT = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])
_LAZY = ("LazyMapSequence", "LazyFilterSequence")
_WRAPPERS = (
    "LazySequence",
    "EnumeratedSequence",
    "Zip2Sequence",
    "FlattenSequence",
    "ReversedCollection",
    "Slice",
)
_ONE_FOR_ONE = ("LazySequence", "LazyMapSequence", "EnumeratedSequence")


@dataclass(frozen=True)
class Indexed:
    count: Expr
    at: Callable[[Expr], Value]
    """The element at an offset from the start, borrowed. The offset is not checked."""
    storage: tuple[Value, Expr] | None = None
    """An array that holds the elements side by side, and where they start in it."""
    from_end: Callable[[Expr], Value] | None = None
    """The element at an offset from the last, where `count` may not lead to it."""
    is_capped: Expr | None = None
    """Whether there are more elements than `count`, which is then `Int.max`."""


_View = Callable[[Context, Value], Indexed]
_ViewT = TypeVar("_ViewT", bound=_View)
_VIEWS: dict[str, tuple[_View, Callable[..., bool]]] = {}


def _always(*arguments: Type) -> bool:
    return True


def view_of(*names: str, when: Callable[..., bool] = _always) -> Callable[[_ViewT], _ViewT]:
    """Registers how to index library types, `when` their generic arguments allow it."""

    def register(view: _ViewT) -> _ViewT:
        _VIEWS.update(dict.fromkeys(names, (view, when)))
        return view

    return register


def is_indexed(*types: Type) -> bool:
    return all(
        not type.is_users and type.name in _VIEWS and _VIEWS[type.name][1](*type.arguments)
        for type in types
    )


def is_lazy(type: Type) -> bool:
    """Whether reading the elements calls a closure, so that it matters when and how often."""
    if type.is_users or type.name not in (*_LAZY, *_WRAPPERS):
        return False
    return type.name in _LAZY or any(map(is_lazy, type.arguments))


def _innermost(type: Type) -> Type:
    """The sequence that is left without the views that pass each read on to it."""
    is_view = not type.is_users and type.name in _ONE_FOR_ONE
    return _innermost(type.arguments[0]) if is_view else type


def reads_past_end(type: Type) -> bool:
    """
    Whether the read that finds the end of an indexed sequence can trap. Swift's `zip` takes an
    element from its first sequence before it asks the second, and `start...` may overflow there.
    """
    inner = _innermost(type)
    if inner.name != "Zip2Sequence" or not is_indexed(type):
        return False
    return _innermost(inner.arguments[0]).name == "PartialRangeFrom"


def read_past_end(c: Context, sequence: Value) -> None:
    """Emits that read. Whoever goes through all the elements by offset must end with this."""
    if not reads_past_end(sequence.type):
        return
    while sequence.type.name != "Zip2Sequence":
        sequence = sequence["base"]
    indexed(c, sequence["first"]).at(indexed(c, sequence).count)


def is_stored(*types: Type) -> bool:
    """Whether the elements may be read in any order, and as often as is convenient."""
    return is_indexed(*types) and not any(is_lazy(type) or reads_past_end(type) for type in types)


def exact_count(c: Context, items: Indexed) -> Expr:
    if items.is_capped is not None:
        c.b.check(~items.is_capped, "The range has more than Int.max elements")
    return items.count


def plus(c: Context, start: Number, offset: Number) -> Expr:
    """A sum that is known not to overflow, which lets checks of it leave a loop."""
    return c(arith.AddiOp(c(start).value, c(offset).value, overflow=_EXACT))


def minus(c: Context, start: Number, offset: Number) -> Expr:
    return c(arith.SubiOp(c(start).value, c(offset).value, overflow=_EXACT))


def times(c: Context, count: Number, step: Number) -> Expr:
    return c(arith.MuliOp(c(count).value, c(step).value, overflow=_EXACT))


def indexed(c: Context, sequence: Value) -> Indexed:
    """Any other sequence is read into an array first."""
    if not is_indexed(sequence.type):
        sequence = collect(c, sequence)
    return _VIEWS[sequence.type.name][0](c, sequence)


def each(c: Context, sequence: Value) -> Iterator[Value]:
    if not is_indexed(sequence.type) or reads_past_end(sequence.type):
        yield from c.each(sequence)
        return
    items = indexed(c, sequence)
    for offset in c.count(0, items.count):
        yield items.at(offset)


def window(c: Context, items: Indexed, start: Number, stop: Number) -> Indexed:
    storage = items.storage and (items.storage[0], items.storage[1] + c(start))
    return Indexed(c(stop) - c(start), lambda i: items.at(plus(c, start, i)), storage)


def write_into(c: Context, items: Indexed, array: Value, at: Number) -> None:
    """Copies elements into the uninitialized storage of an array."""
    if items.storage is not None:
        return buffers.copy_elements(c, *items.storage, array, at, items.count)
    for offset in c.count(0, items.count):
        buffers.element(c, array, c(at) + offset).store(c.b.copy(items.at(offset)))


def array_of(c: Context, element: Type, *parts: Indexed) -> Value:
    """A new array with the elements of all the parts, in order."""
    total = c(c.b.i64(0))
    starts: list[Expr] = []
    for part in parts:
        starts.append(total)
        total = total + part.count
    type = c.types.named("Array", element)
    array = buffers.new_array(c, type, buffers.checked_capacity(c, type, total))
    for part, start in zip(parts, starts):
        write_into(c, part, array, start)
    buffers.set_length(c, array, total)
    return array


def growing(c: Context, element: Type, room: int = 0) -> Place:
    """An empty array in a variable, with that many bytes for its first elements."""
    type = c.types.named("Array", element)
    variable = c.variable(type)
    with c.scope():
        variable.assign(buffers.new_array(c, type, room // max(1, element.stride)))
    return variable


def collect(c: Context, sequence: Value) -> Value:
    element = sequence.type.member("Element")
    if sequence.type.name in ARRAYS and not sequence.type.is_users:
        return sequence
    if is_indexed(sequence.type):
        array = array_of(c, element, indexed(c, sequence))
        read_past_end(c, sequence)
        return array
    found = growing(c, element)
    for item in c.each(sequence):
        buffers.append(c, found, item)
    return found.load()


def stored(c: Context, sequence: Value) -> Value:
    """The sequence, or else the array of its elements, each read once and in order."""
    return sequence if is_stored(sequence.type) else collect(c, sequence)


def backwards(c: Context, items: Indexed) -> Indexed:
    last = items.count - 1

    def counted_back(offset: Expr) -> Value:
        return items.at(last - offset)

    at = items.from_end or counted_back
    return Indexed(items.count, at, from_end=items.at, is_capped=items.is_capped)


@view_of(*ARRAYS)
def array_view(c: Context, array: Value) -> Indexed:
    def at(offset: Expr) -> Value:
        return buffers.element(c, array, offset).load()

    return Indexed(buffers.length(c, array), at, (array, c(c.b.i64(0))))


def cursor(types: Types, sequence: Type) -> Mapping[str, Type]:
    """The representation of the iterator."""
    return {"elements": sequence, "position": types.int, "end": types.int}


def is_cursor(c: Context, iterator: Place) -> bool:
    fields = iterator.type.fields
    names = [field.name for field in fields]
    return names == ["elements", "position", "end"] and is_indexed(fields[0].type)
