"""
Collections that are gone through index by index, as `Collection` prescribes: a program's own, lazy
filters, and views of those. Each step runs as much of the program's code as it does in Swift.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.calls import Call, Outcome
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.operators import equal
from silad.lowering.swift_library.collections.indexed import (
    Indexed,
    exact_count,
    indexed,
    is_indexed,
)


def same_index(c: Context, first: Value, second: Value) -> Expr:
    """The offset that an enumeration keeps beside an index does not count."""
    return same_index(c, first[0], second[0]) if first.type.is_tuple else equal(c, first, second)


@dataclass
class Walk(ABC):
    """The methods that are not abstract are the protocol's defaults."""

    c: Context
    collection: Value

    @abstractmethod
    def start(self) -> Value: ...

    @abstractmethod
    def end(self) -> Value: ...

    @abstractmethod
    def after(self, index: Value) -> Value: ...

    @abstractmethod
    def before(self, index: Value) -> Value: ...

    @abstractmethod
    def at(self, index: Value) -> Value: ...

    def is_empty(self) -> Expr:
        return same_index(self.c, self.start(), self.end())

    def count(self) -> Expr:
        return self.distance(self.start(), self.end())

    def underestimate(self) -> Expr:
        return self.count()

    def distance(self, start: Value, end: Value) -> Expr:
        return self.count_steps(start, end, self.after)

    def moved(self, index: Value, steps: Expr) -> Value:
        return self.repeat(index, steps, self.after)

    def count_steps(self, start: Value, end: Value, step: Callable[[Value], Value]) -> Expr:
        c = self.c
        index, steps = c.variable(start.type, start), c.variable(c.types.int, 0)
        with c.loop():
            c.leave_unless(~same_index(c, index.load(), end))
            index.assign(step(index.load()))
            steps.assign(c(steps.load()) + 1)
        return c(steps.load())

    def repeat(self, start: Value, steps: Expr, step: Callable[[Value], Value]) -> Value:
        index = self.c.variable(start.type, start)
        for _ in self.c.count(0, steps):
            index.assign(step(index.load()))
        return index.load()


@dataclass
class _ByOffset(Walk):
    items: Indexed

    def _index(self, offset: Expr | int) -> Value:
        return self.c.b.make(self.c.types.int, offset)

    def start(self) -> Value:
        return self._index(0)

    def end(self) -> Value:
        return self._index(self.items.count)

    def after(self, index: Value) -> Value:
        return self._index(self.c(index) + 1)

    def before(self, index: Value) -> Value:
        exact_count(self.c, self.items)
        return self._index(self.c(index) - 1)

    def at(self, index: Value) -> Value:
        # A filter whose predicate changes its mind may lead here with the end.
        self.c.b.check(self.c(index) < self.items.count, "Index out of range")
        return self.items.at(self.c(index))

    def distance(self, start: Value, end: Value) -> Expr:
        exact_count(self.c, self.items)
        return self.c(end) - self.c(start)

    def moved(self, index: Value, steps: Expr) -> Value:
        return self._index(self.c(index) + steps)


def _read_element(call: Call) -> None:
    """The requirement has no getter, only a coroutine."""
    reading = replace(call, access="read", outcome=Outcome())
    collection = call.arguments[-1].type
    call.b.program.callbacks.call_requirement(reading, collection, "Collection.subscript.read")
    loan = reading.outcome.suspension
    assert loan is not None
    (item,) = loan.yields
    value = call.b.copy(item.load() if isinstance(item, Place) else item)
    loan.resume(False)
    call.finish(value.atoms)


class _ByWitnesses(Walk):
    def _call(self, name: str, *items: Value, result: Type | None = None) -> Value:
        type = self.collection.type
        result = result or type.member("Index")
        return self.c.method(type, name, *items, self.collection, result=result)

    def start(self) -> Value:
        return self._call("Collection.startIndex.getter")

    def end(self) -> Value:
        return self._call("Collection.endIndex.getter")

    def after(self, index: Value) -> Value:
        return self._call("Collection.index", index)

    def before(self, index: Value) -> Value:
        return self._call("BidirectionalCollection.index", index)

    def at(self, index: Value) -> Value:
        element = self.collection.type.member("Element")
        return self.c.emit(_read_element, [index, self.collection], element)

    def is_empty(self) -> Expr:
        return self.c(self._call("Collection.isEmpty.getter", result=self.c.types.bool))

    def count(self) -> Expr:
        return self.c(self._call("Collection.count.getter", result=self.c.types.int))

    def distance(self, start: Value, end: Value) -> Expr:
        return self.c(self._call("Collection.distance", start, end, result=self.c.types.int))

    def moved(self, index: Value, steps: Expr) -> Value:
        return self._call("Collection.index", index, self.c.b.make(self.c.types.int, steps))


class _View(Walk):
    """Has the indices of its base."""

    @property
    def base(self) -> Walk:
        return walk(self.c, self.collection["base"])

    def start(self) -> Value:
        return self.base.start()

    def end(self) -> Value:
        return self.base.end()

    def after(self, index: Value) -> Value:
        return self.base.after(index)

    def before(self, index: Value) -> Value:
        return self.base.before(index)

    def at(self, index: Value) -> Value:
        return self.base.at(index)


class _Whole(_View):
    def is_empty(self) -> Expr:
        return self.base.is_empty()

    def count(self) -> Expr:
        return self.base.count()

    def underestimate(self) -> Expr:
        return self.base.underestimate()

    def distance(self, start: Value, end: Value) -> Expr:
        return self.base.distance(start, end)

    def moved(self, index: Value, steps: Expr) -> Value:
        return self.base.moved(index, steps)


class _Mapped(_Whole):
    def at(self, index: Value) -> Value:
        return self.c.apply(self.collection["transform"], self.base.at(index))


class _Enumerated(_Whole):
    """An index is the base's with the offset, which for the end is not known."""

    def _index(self, base: Value, offset: Expr | int) -> Value:
        return self.c.b.make(index_type(self.collection.type), base, offset)

    def start(self) -> Value:
        return self._index(self.base.start(), 0)

    def end(self) -> Value:
        return self._index(self.base.end(), 0)

    def after(self, index: Value) -> Value:
        return self._index(self.base.after(index[0]), self.c(index[1]) + 1)

    def before(self, index: Value) -> Value:
        c, previous = self.c, self.base.before(index[0])
        is_end = same_index(c, index[0], self.base.end())
        offset = c.choose(is_end, c.types.int, self.base.count, lambda: index[1])
        return self._index(previous, c(offset) - 1)

    def at(self, index: Value) -> Value:
        # Swift compares the index with the start, which a lazy filter has to find.
        self.base.start()
        element = self.collection.type.member("Element")
        return self.c.b.make(element, index[1], self.base.at(index[0]))

    def distance(self, start: Value, end: Value) -> Expr:
        return self.base.distance(start[0], end[0])

    def moved(self, index: Value, steps: Expr) -> Value:
        return self._index(self.base.moved(index[0], steps), self.c(index[1]) + steps)

    def underestimate(self) -> Expr:
        return self.c(self.c.b.i64(0))


class _Filtered(_View):
    def _keeps(self, index: Value) -> Expr:
        return self.c(self.c.apply(self.collection["transform"], self.base.at(index)))

    def _first_kept(self, start: Value) -> Value:
        c, index = self.c, self.c.variable(start.type, start)
        with c.loop():
            c.leave_unless(~same_index(c, index.load(), self.base.end()))
            c.leave_unless(~self._keeps(index.load()))
            index.assign(self.base.after(index.load()))
        return index.load()

    def start(self) -> Value:
        return self._first_kept(self.base.start())

    def after(self, index: Value) -> Value:
        self.c.b.check(~same_index(self.c, index, self.base.end()), "Can't advance past endIndex")
        return self._first_kept(self.base.after(index))

    def before(self, index: Value) -> Value:
        c, found = self.c, self.c.variable(index.type, index)
        with c.loop():
            c.b.check(
                ~same_index(c, found.load(), self.base.start()), "Can't retreat before startIndex"
            )
            found.assign(self.base.before(found.load()))
            c.leave_unless(~self._keeps(found.load()))
        return found.load()

    def underestimate(self) -> Expr:
        return self.c(self.c.b.i64(0))

    def distance(self, start: Value, end: Value) -> Expr:
        self.base.distance(start, end)
        return super().distance(start, end)


class _Reversed(_View):
    """An index is the base's index after the element."""

    def start(self) -> Value:
        return self.base.end()

    def end(self) -> Value:
        return self.base.start()

    def after(self, index: Value) -> Value:
        return self.base.before(index)

    def before(self, index: Value) -> Value:
        return self.base.after(index)

    def at(self, index: Value) -> Value:
        return self.base.at(self.base.before(index))

    def distance(self, start: Value, end: Value) -> Expr:
        return self.base.distance(end, start)


_VIEWS: dict[str, type[_View]] = {
    "LazySequence": _Whole,
    "LazyMapSequence": _Mapped,
    "LazyFilterSequence": _Filtered,
    "EnumeratedSequence": _Enumerated,
    "ReversedCollection": _Reversed,
}
WALKS: dict[str, Callable[[Context, Value], Walk]] = {}
"""For other library types, whose index is an `Int`."""

_ONLY_SEQUENCES = ("StrideTo", "StrideThrough", "Zip2Sequence", "PartialRangeFrom")


def is_walkable(type: Type) -> bool:
    if type.is_users:
        return type.conforms("Collection")
    if type.name in _VIEWS:
        return is_walkable(type.arguments[0])
    return type.name in WALKS or (is_indexed(type) and type.name not in _ONLY_SEQUENCES)


def index_type(collection: Type) -> Type:
    if collection.is_users:
        return collection.member("Index")
    if collection.name in _VIEWS and not is_indexed(collection):
        base, types = index_type(collection.arguments[0]), collection.table
        return types.tuple(base, types.int) if collection.name == "EnumeratedSequence" else base
    return collection.table.int


def walk(c: Context, collection: Value) -> Walk:
    """Any other sequence is read into an array first."""
    type = collection.type
    if is_indexed(type) or not is_walkable(type):
        return _ByOffset(c, collection, indexed(c, collection))
    if type.is_users:
        return _ByWitnesses(c, collection)
    return (_VIEWS.get(type.name) or WALKS[type.name])(c, collection)
