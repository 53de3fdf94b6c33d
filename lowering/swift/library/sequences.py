"""The algorithms of `Sequence`."""

from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects import arith

from ad_dialect.support.emit import Expr
from lowering.swift.boundary import is_array
from lowering.swift.context import Context, Item, Number
from lowering.swift.library import buffers
from lowering.swift.library.access import (
    array_of,
    at,
    collect,
    elements,
    empty_array,
    is_sized,
    none,
    size,
    some,
)
from lowering.swift.library.buffers import element, length, tabulate
from lowering.swift.library.editing import EDITABLE, splice
from lowering.swift.library.operators import equal, less, pick
from lowering.swift.places import Place
from lowering.swift.registry import function
from lowering.swift.values import Value


def _gives_array(c: Context, *items: Item) -> bool:
    return is_array(c.result)


@function("map(_:)", on="Sequence", when=_gives_array)
def map_(c: Context, transform: Value, sequence: Value) -> Value:
    return collect(c, sequence, c.result, lambda x: c.apply(transform, x))


def _gathering(
    *names: str,
) -> Callable[[Callable[[Context, Value, Value], Iterator[Value]]], object]:
    """Registers an algorithm by what it yields for a closure and one element."""

    def register(chosen: Callable[[Context, Value, Value], Iterator[Value]]) -> object:
        def gather(c: Context, closure: Value, sequence: Value) -> Value:
            array = empty_array(c, c.result)
            for x in elements(c, sequence):
                for kept in chosen(c, closure, x):
                    buffers.append(c, array, kept)
            return array.load()

        return function(*names, on="Sequence", when=_gives_array)(gather)

    return register


@_gathering("filter(_:)")
def passing(c: Context, test: Value, x: Value) -> Iterator[Value]:
    with c.when(c.apply(test, x)):
        yield x


@_gathering("prefix(while:)")
def leading(c: Context, test: Value, x: Value) -> Iterator[Value]:
    c.leave_unless(c.apply(test, x))
    yield x


@_gathering("compactMap(_:)", "flatMap(_:)")
def flattened(c: Context, transform: Value, x: Value) -> Iterator[Value]:
    made = c.apply(transform, x)
    if made.type.name == "Optional":
        with c.when(c.is_case(made, "some")):
            yield made["some"]
    else:
        yield from elements(c, made)


@function("reduce(_:_:)", on="Sequence")
def reduce(c: Context, initial: Value, combine: Value, sequence: Value) -> Value:
    total = c.variable(initial.type, initial)
    for x in elements(c, sequence):
        total.assign(c.apply(combine, total.load(), x))
    return total.load()


@function("reduce(into:_:)", on="Sequence")
def reduce_into(c: Context, initial: Value, update: Value, sequence: Value) -> Value:
    total = c.variable(initial.type, initial)
    for x in elements(c, sequence):
        c.apply(update, total, x)
    return total.load()


@function("forEach(_:)", on="Sequence")
def for_each(c: Context, body: Value, sequence: Value) -> None:
    for x in elements(c, sequence):
        c.apply(body, x)


@function("count(where:)", on="Sequence")
def count_where(c: Context, test: Value, sequence: Value) -> Value:
    total = c.variable(c.types.int, 0)
    for x in elements(c, sequence):
        count = c(total.load())
        total.assign(c(c.apply(test, x)).select(count + 1, count))
    return total.load()


@function("first(where:)", on="Sequence")
def first_where(c: Context, test: Value, sequence: Value) -> Value:
    for x in elements(c, sequence):
        with c.when(c.apply(test, x)):
            c.returns(some(c, x))
    return none(c)


def _any(c: Context, sequence: Value, test: Callable[[Value], Number], answer: bool = True) -> bool:
    for x in elements(c, sequence):
        with c.when(test(x)):
            c.returns(answer)
    return not answer


@function(
    "contains(_:)",
    on="Sequence",
    when=lambda c, x, sequence: not buffers.holds_elements_of(x.type, sequence.type),
)
def contains(c: Context, wanted: Value, sequence: Value) -> bool:
    return _any(c, sequence, lambda x: equal(c, x, wanted))


@function("contains(where:)", on="Sequence")
def contains_where(c: Context, test: Value, sequence: Value) -> bool:
    return _any(c, sequence, lambda x: c.apply(test, x))


@function("allSatisfy(_:)", on="Sequence")
def all_satisfy(c: Context, test: Value, sequence: Value) -> bool:
    return _any(c, sequence, lambda x: ~c(c.apply(test, x)), False)


@function("elementsEqual(_:)", on="Sequence")
@function("==(_:_:)", on=EDITABLE)
def elements_equal(c: Context, first: Value, second: Value) -> bool:
    first, second = (x if is_sized(x.type) else collect(c, x) for x in (first, second))
    with c.unless(size(c, first).eq(size(c, second))):
        c.returns(False)
    for i in c.count(0, size(c, first)):
        with c.unless(equal(c, at(c, first, i), at(c, second, i))):
            c.returns(False)
    return True


def _ordering(c: Context, closures: Sequence[Value]) -> Callable[[Value, Value], Expr]:
    """By the closure if there is one, else by `<`."""
    return lambda x, y: c(c.apply(closures[0], x, y)) if closures else less(c, x, y)


def _extremum(name: str) -> None:
    @function(f"{name}()", f"{name}(by:)", on="Sequence")
    def extremum(c: Context, *items: Value) -> Value:
        precedes = _ordering(c, items[:-1])
        sequence = items[-1] if is_sized(items[-1].type) else collect(c, items[-1])
        with c.when((count := size(c, sequence)).eq(0)):
            c.returns(none(c))
        best = c.variable(c.result.arguments[0], at(c, sequence, count.like(0)))
        for i in c.count(1, count):
            x, known = at(c, sequence, i), best.load()
            best.assign(
                pick(c, precedes(x, known) if name == "min" else precedes(known, x), x, known)
            )
        return some(c, best.load())


_extremum("min")
_extremum("max")


def _sorted_order(c: Context, array: Value, precedes: Callable[[Value, Value], Expr]) -> Value:
    """The offsets in sorted order, by a stable merge sort. No element moves, so none is taped."""
    type, count = array_of(c, c.types.int), length(c, array)
    order, spare = (c.variable(type, tabulate(c, type, count, lambda i: i)) for _ in range(2))
    width, low, left, right = (c.variable(c.types.int, start) for start in (1, 0, 0, 0))

    def item(position: Expr) -> Value:
        return element(c, array, element(c, order.load(), position).load()).load()

    with c.loop():
        c.leave_unless((run := c(width.load())) < count)
        low.assign(0)
        with c.loop():
            c.leave_unless((start := c(low.load())) < count)
            middle, stop = ((start + run * k).apply(arith.MinSIOp, count) for k in (1, 2))
            left.assign(start)
            right.assign(middle)
            for k in c.count(start, stop):
                i, j = c(left.load()), c(right.load())
                both = (i < middle) & (j < stop)
                takes_right = c(
                    c.choose(
                        both,
                        c.types.bool,
                        lambda i=i, j=j: precedes(item(j), item(i)),
                        lambda j=j, stop=stop: j < stop,
                    )
                )
                element(c, spare.load(), k).store(
                    element(c, order.load(), takes_right.select(j, i)).load()
                )
                left.assign(takes_right.select(i, i + 1))
                right.assign(takes_right.select(j + 1, j))
            low.assign(stop)
        merged, free = spare.load(), order.load()
        order.store(merged)
        spare.store(free)
        width.assign(run * 2)
    return order.load()


@function("sorted()", "sorted(by:)", on="Sequence")
def sorted_(c: Context, *items: Value) -> Value:
    array = collect(c, items[-1])
    order = _sorted_order(c, array, _ordering(c, items[:-1]))
    return collect(c, order, array.type, lambda offset: element(c, array, offset).load())


@function("sort()", "sort(by:)", on=EDITABLE)
def sort(c: Context, *items: Item) -> None:
    *closures, place = items
    assert isinstance(place, Place)
    array = sorted_(c, *(x for x in closures if isinstance(x, Value)), place.load())
    if is_array(place.type):
        place.assign(array)
    else:
        splice(c, place, c(c.b.i64(0)), length(c, array), array)


@function("reversed()", on="Sequence", when=_gives_array)
def reversed_array(c: Context, sequence: Value) -> Value:
    source = sequence if is_sized(sequence.type) else collect(c, sequence)
    count = size(c, source)
    return tabulate(c, c.result, count, lambda i: at(c, source, count - 1 - i))


def _trimming(name: str) -> None:
    @function(f"{name}(_:)", on="Sequence", when=_gives_array)
    def trim(c: Context, amount: Value, sequence: Value) -> Value:
        c.b.check(c(amount) >= 0, "Can't take a negative number of elements of a sequence")
        array = collect(c, sequence)
        rest = (length(c, array) - c(amount)).apply(arith.MaxSIOp, 0)
        start, count = (rest, length(c, array) - rest) if name == "suffix" else (rest.like(0), rest)
        return tabulate(c, c.result, count, lambda i: element(c, array, start + i).load())


_trimming("suffix")
_trimming("dropLast")
