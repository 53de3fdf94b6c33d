"""The algorithms of `Sequence`, for any sequence."""

from collections.abc import Callable

from xdsl.dialects import arith

from ad_dialect.support.emit import Expr
from lowering.swift.boundary import ARRAYS
from lowering.swift.context import Context
from lowering.swift.library import buffers
from lowering.swift.library.indexed import (
    Indexed,
    array_of,
    collect,
    each,
    growing,
    indexed,
    is_indexed,
)
from lowering.swift.library.iterators import start
from lowering.swift.library.operators import equal, less, pick
from lowering.swift.library.views import backwards
from lowering.swift.registry import function
from lowering.swift.values import Value

Order = Callable[[Value, Value], Expr]


def gives_array(c: Context, *items: object) -> bool:
    return c.result.name in ARRAYS


def order(c: Context, *closure: Value) -> Order:
    """`<`, or the closure that a `by:` variant takes."""
    return lambda a, b: c(c.apply(closure[0], a, b)) if closure else less(c, a, b)


def test(c: Context, criterion: Value, element: Value) -> Expr:
    """Whether the element satisfies a predicate, or equals a value."""
    if criterion.type is element.type:
        return equal(c, element, criterion)
    return c(c.apply(criterion, element))


@function("init(_:)", on=ARRAYS, witness="RangeReplaceableCollection")
def from_sequence(c: Context, sequence: Value) -> Value:
    return collect(c, sequence)


@function("map(_:)", on="Sequence", when=gives_array)
def map_(c: Context, transform: Value, sequence: Value) -> Value:
    if not is_indexed(sequence.type):
        # The transform may look at state that the iterator changes.
        found = growing(c, c.result.arguments[0])
        for item in each(c, sequence):
            buffers.append(c, found, c.apply(transform, item))
        return found.load()
    items = indexed(c, sequence)
    count = buffers.checked_capacity(c, c.result, items.count)
    return buffers.tabulate(c, c.result, count, lambda i: c.apply(transform, items.at(i)))


@function("filter(_:)", on="Sequence", when=gives_array)
def filter_(c: Context, keeps: Value, sequence: Value) -> Value:
    kept = growing(c, c.result.arguments[0])
    for item in each(c, sequence):
        with c.when(c.apply(keeps, item)):
            buffers.append(c, kept, item)
    return kept.load()


@function("compactMap(_:)", on="Sequence", when=gives_array)
def compact_map(c: Context, transform: Value, sequence: Value) -> Value:
    kept = growing(c, c.result.arguments[0])
    for item in each(c, sequence):
        optional = c.apply(transform, item)
        with c.when(c.is_case(optional, "some")):
            buffers.append(c, kept, optional["some"])
    return kept.load()


@function("flatMap(_:)", on="Sequence", when=gives_array)
def flat_map(c: Context, transform: Value, sequence: Value) -> Value:
    found = growing(c, c.result.arguments[0])
    for item in each(c, sequence):
        for inner in each(c, c.apply(transform, item)):
            buffers.append(c, found, inner)
    return found.load()


@function("reduce(_:_:)", on="Sequence")
def reduce(c: Context, initial: Value, combine: Value, sequence: Value) -> Value:
    total = c.variable(initial.type, initial)
    for item in each(c, sequence):
        total.assign(c.apply(combine, total.load(), item))
    return total.load()


@function("reduce(into:_:)", on="Sequence")
def reduce_into(c: Context, initial: Value, update: Value, sequence: Value) -> Value:
    total = c.variable(initial.type, initial)
    for item in each(c, sequence):
        c.apply(update, total, item)
    return total.load()


@function("forEach(_:)", on="Sequence")
def for_each(c: Context, body: Value, sequence: Value) -> None:
    for item in each(c, sequence):
        c.apply(body, item)


def _extreme(c: Context, sequence: Value, beats: Order) -> Value:
    items = indexed(c, sequence)
    with c.when(items.count.eq(0)):
        c.returns(c.b.case(c.result, "none"))
    best = c.variable(c.result.arguments[0], items.at(c(c.b.i64(0))))
    for offset in c.count(1, items.count):
        item, so_far = items.at(offset), best.load()
        best.assign(pick(c, beats(item, so_far), item, so_far))
    return c.b.case(c.result, "some", best.load())


@function("min()", "min(by:)", on="Sequence")
def least(c: Context, *items: Value) -> Value:
    return _extreme(c, items[-1], order(c, *items[:-1]))


@function("max()", "max(by:)", on="Sequence")
def greatest(c: Context, *items: Value) -> Value:
    precedes = order(c, *items[:-1])
    return _extreme(c, items[-1], lambda item, so_far: precedes(so_far, item))


@function("contains(_:)", "contains(where:)", on="Sequence")
def contains(c: Context, criterion: Value, sequence: Value) -> bool:
    for item in each(c, sequence):
        with c.when(test(c, criterion, item)):
            c.returns(True)
    return False


@function("allSatisfy(_:)", on="Sequence")
def all_satisfy(c: Context, holds: Value, sequence: Value) -> bool:
    for item in each(c, sequence):
        with c.unless(c.apply(holds, item)):
            c.returns(False)
    return True


@function("count(where:)", on="Sequence")
def count_where(c: Context, holds: Value, sequence: Value) -> Value:
    count = c.variable(c.types.int, 0)
    for item in each(c, sequence):
        with c.when(c.apply(holds, item)):
            count.assign(c(count.load()) + 1)
    return count.load()


@function("first(where:)", on="Sequence")
def first_where(c: Context, holds: Value, sequence: Value) -> Value:
    for item in each(c, sequence):
        with c.when(c.apply(holds, item)):
            c.returns(c.b.case(c.result, "some", item))
    return c.b.case(c.result, "none")


@function("last(where:)", on="Sequence")
def last_where(c: Context, holds: Value, sequence: Value) -> Value:
    items = backwards(c, indexed(c, sequence))
    for offset in c.count(0, items.count):
        with c.when(c.apply(holds, item := items.at(offset))):
            c.returns(c.b.case(c.result, "some", item))
    return c.b.case(c.result, "none")


def _step_together(c: Context, *sequences: Value) -> bool:
    """Whether the elements are equal, read no further than the first difference."""
    optional = sequences[0].type.member("Element").optional
    iterators = [c.variable(x.type.member("Iterator"), start(c, x)) for x in sequences]
    with c.loop():
        x, y = (c.method(it.type, "IteratorProtocol.next", it, result=optional) for it in iterators)
        with c.unless(c.is_case(x, "some") & c.is_case(y, "some")):
            c.returns(c(x).eq(y.ssa))
        c.leave_unless(equal(c, x["some"], y["some"]))
    return False


@function("elementsEqual(_:)", on="Sequence")
@function("==(_:_:)", on=(*ARRAYS, "ArraySlice"))
def elements_equal(c: Context, first: Value, second: Value) -> bool:
    if not is_indexed(first.type, second.type):
        return _step_together(c, second, first)
    a, b = indexed(c, first), indexed(c, second)
    with c.unless(a.count.eq(b.count)):
        c.returns(False)
    for offset in c.count(0, a.count):
        with c.unless(equal(c, a.at(offset), b.at(offset))):
            c.returns(False)
    return True


@function("reversed()", on="Sequence", when=gives_array)
def reversed_array(c: Context, sequence: Value) -> Value:
    return array_of(c, c.result.arguments[0], backwards(c, indexed(c, sequence)))


def sorted_view(c: Context, items: Indexed, precedes: Order) -> Indexed:
    """A stable merge sort of the positions, so that no derivative passes through the sorting."""
    count, integers = items.count, c.types.named("Array", c.types.int)
    source = c.variable(integers, buffers.tabulate(c, integers, count, lambda offset: offset))
    target = c.variable(integers, buffers.new_array(c, integers, count))
    width = c.variable(c.types.int, 1)

    def position(offset: Expr) -> Expr:
        return c(buffers.element(c, source.load(), offset).load())

    def merge(first: Expr, run: Expr) -> None:
        middle, stop = (end.apply(arith.MinSIOp, count) for end in (first + run, first + run * 2))
        left, right = c.variable(c.types.int, first), c.variable(c.types.int, middle)
        for offset in c.count(first, stop):
            i, j = c(left.load()), c(right.load())
            takes_right = c(
                c.choose(
                    (i < middle) & (j < stop),
                    c.types.bool,
                    lambda i=i, j=j: precedes(items.at(position(j)), items.at(position(i))),
                    lambda j=j: j < stop,
                )
            )
            buffers.element(c, target.load(), offset).assign(position(takes_right.select(j, i)))
            left.assign(takes_right.select(i, i + 1))
            right.assign(takes_right.select(j + 1, j))

    with c.loop():
        run = c(width.load())
        c.leave_unless(run < count)
        for pair in c.count(0, (count - 1) / (run * 2) + 1):
            merge(pair * run * 2, run)
        merged, spare = target.load(), source.load()
        source.store(merged)
        target.store(spare)
        width.assign(run * 2)
    return Indexed(count, lambda offset: items.at(position(offset)))


@function("sorted()", "sorted(by:)", on="Sequence")
def sorted_(c: Context, *items: Value) -> Value:
    elements = indexed(c, collect(c, items[-1]))
    return array_of(c, c.result.arguments[0], sorted_view(c, elements, order(c, *items[:-1])))
