"""The algorithms of `Sequence`, for any sequence."""

from collections.abc import Sequence

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.numbers import is_float, is_integer
from silad.lowering.swift_library.basics.operators import equal, less, pick
from silad.lowering.swift_library.basics.ties import extreme_number
from silad.lowering.swift_library.collections import ranges
from silad.lowering.swift_library.collections.indexed import (
    array_of,
    backwards,
    collect,
    each,
    growing,
    indexed,
    is_indexed,
    read_past_end,
    reads_past_end,
    stored,
)
from silad.lowering.swift_library.collections.iterators import start
from silad.lowering.swift_library.collections.sorting import Order, sorted_view
from silad.lowering.swift_library.collections.walks import is_walkable, same_index, walk

_FIRST_ROOM = 128
"""The bytes that a selection starts with. Many are short, and then never have to grow."""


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
    """As in Swift, a collection is counted first, unless it is lazy."""
    type = sequence.type
    if is_indexed(type) or not is_walkable(type) or type.name == "String" or type.is_toolchains:
        return collect(c, sequence)
    if type.name == "LazySequence":
        return from_sequence(c, sequence["base"])
    if type.name in ("LazyMapSequence", "LazyFilterSequence", "EnumeratedSequence"):
        walk(c, sequence).underestimate()
        return collect(c, sequence)
    count, array = walk(c, sequence).count(), c.types.named("Array", type.member("Element"))
    found = c.choose(
        count.eq(0), array, lambda: buffers.new_array(c, array, 0), lambda: collect(c, sequence)
    )
    c.b.check(buffers.length(c, found).eq(count), "The collection's count has changed")
    return found


def _maps_by_index(c: Context, transform: Value, collection: Value) -> bool:
    return gives_array(c) and is_walkable(collection.type) and not is_indexed(collection.type)


@function("map(_:)", on="Collection", when=_maps_by_index)
def map_by_index(c: Context, transform: Value, collection: Value) -> Value:
    items = walk(c, collection)
    count = buffers.checked_capacity(c, c.result, items.count())
    with c.when(count.eq(0)):
        c.returns(buffers.new_array(c, c.result, 0))
    index = c.variable((first := items.start()).type, first)

    def transformed(offset: Expr) -> Value:
        value = c.apply(transform, items.at(index.load()))
        index.assign(items.after(index.load()))
        return value

    array = buffers.tabulate(c, c.result, count, transformed)
    c.b.check(same_index(c, index.load(), items.end()), "The collection's count has changed")
    return array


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
    array = buffers.tabulate(c, c.result, count, lambda i: c.apply(transform, items.at(i)))
    read_past_end(c, sequence)
    return array


@function("filter(_:)", on="Sequence", when=gives_array)
def filter_(c: Context, keeps: Value, sequence: Value) -> Value:
    kept = growing(c, c.result.arguments[0], _FIRST_ROOM)
    for item in each(c, sequence):
        with c.when(c.apply(keeps, item)):
            buffers.append(c, kept, item)
    return kept.load()


@function("compactMap(_:)", on="Sequence", when=gives_array)
def compact_map(c: Context, transform: Value, sequence: Value) -> Value:
    kept = growing(c, c.result.arguments[0], _FIRST_ROOM)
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


def _extreme_in_turn(c: Context, sequence: Value, beats: Order) -> Value:
    iterator, type = _iterator(c, sequence), c.result.arguments[0]
    best = c.variable(type, c.next(iterator, type, lambda: c.returns(c.b.case(c.result, "none"))))
    with c.loop():
        item, so_far = c.next(iterator, type, c.leave), best.load()
        best.assign(pick(c, beats(item, so_far), item, so_far))
    return c.b.case(c.result, "some", best.load())


def _iterator(c: Context, sequence: Value) -> Place:
    return c.variable(sequence.type.member("Iterator"), start(c, sequence))


def _extreme(c: Context, sequence: Value, beats: Order) -> Value:
    if not is_indexed(sequence.type) or reads_past_end(sequence.type):
        return _extreme_in_turn(c, sequence, beats)
    items = indexed(c, sequence)
    with c.when(items.count.eq(0)):
        c.returns(c.b.case(c.result, "none"))
    best = c.variable(c.result.arguments[0], items.at(c(c.b.i64(0))))
    for offset in c.count(1, items.count):
        item, so_far = items.at(offset), best.load()
        best.assign(pick(c, beats(item, so_far), item, so_far))
    return c.b.case(c.result, "some", best.load())


def _best(c: Context, items: Sequence[Value], beats: Order) -> Value:
    """With a closure, the user's own comparison decides a tie."""
    if len(items) == 1 and is_float(c.result.arguments[0]):
        return extreme_number(c, each(c, items[0]), beats)
    return _extreme(c, items[-1], beats)


@function("min()", "min(by:)", on="Sequence")
def least(c: Context, *items: Value) -> Value:
    return _best(c, items, order(c, *items[:-1]))


@function("max()", "max(by:)", on="Sequence")
def greatest(c: Context, *items: Value) -> Value:
    precedes = order(c, *items[:-1])
    return _best(c, items, lambda item, so_far: precedes(so_far, item))


@function("contains(where:)", on="Sequence")
def contains_where(c: Context, criterion: Value, sequence: Value) -> bool:
    for item in each(c, sequence):
        with c.when(test(c, criterion, item)):
            c.returns(True)
    return False


def _looks_for_element(c: Context, element: Value, sequence: Value) -> bool:
    """The toolchain's types may have a shortcut, which its own function takes."""
    return element.type is sequence.type.member("Element") and not sequence.type.is_toolchains


@function("contains(_:)", on="Sequence", when=_looks_for_element)
def contains(c: Context, element: Value, sequence: Value) -> bool:
    _may_contain(c, element, sequence)
    return contains_where(c, element, sequence)


def _may_contain(c: Context, element: Value, sequence: Value) -> None:
    """Returns from the call if the answer does not need the elements."""
    if sequence.type.is_users:
        return
    if sequence.type.name == "LazyFilterSequence":
        with c.unless(c.apply(sequence["transform"], element)):
            c.returns(False)
    if sequence.type.name in ("LazySequence", "LazyFilterSequence"):
        _may_contain(c, element, sequence["base"])
    elif sequence.type.name in ("StrideTo", "StrideThrough"):
        start, end, step = sequence
        falls = c(step) < 0
        low, high = pick(c, falls, end, start), pick(c, falls, start, end)
        with c.when(less(c, element, low) | less(c, high, element)):
            c.returns(False)
    elif sequence.type.name in ranges.RANGES:
        c.returns(ranges.contains(c, element, sequence))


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


def _step_together(c: Context, *sequences: Value) -> bool:
    """Whether the elements are equal, read no further than the first difference."""
    optional = sequences[0].type.member("Element").optional
    iterators = [_iterator(c, sequence) for sequence in sequences]
    with c.loop():
        x, y = (c.method(it.type, "IteratorProtocol.next", it, result=optional) for it in iterators)
        with c.unless(c.is_case(x, "some") & c.is_case(y, "some")):
            c.returns(c(x).eq(y.ssa))
        c.leave_unless(equal(c, x["some"], y["some"]))
    return False


@function("elementsEqual(_:)", on="Sequence")
def elements_equal(c: Context, other: Value, sequence: Value) -> bool:
    return _step_together(c, sequence, other)


def _may_differ_from_itself(type: Type) -> bool:
    """As NaN does, and whatever may hold one."""
    return not (is_integer(type) or type is type.table.bool)


@function("==(_:_:)", on=(*ARRAYS, "ArraySlice"))
def arrays_equal(c: Context, first: Value, second: Value) -> bool:
    """Swift does not look at the elements of arrays that share their storage."""
    a, b = indexed(c, first), indexed(c, second)
    with c.unless(a.count.eq(b.count)):
        c.returns(False)
    if a.storage and b.storage and _may_differ_from_itself(first.type.arguments[0]):
        (one, start), (other, other_start) = a.storage, b.storage
        with c.when(c(rt.SameOp(one.ssa, other.ssa)) & start.eq(other_start)):
            c.returns(True)
    for offset in c.count(0, a.count):
        with c.unless(equal(c, a.at(offset), b.at(offset))):
            c.returns(False)
    return True


@function("reversed()", on="Sequence", when=gives_array)
def reversed_array(c: Context, sequence: Value) -> Value:
    return array_of(c, c.result.arguments[0], backwards(c, indexed(c, stored(c, sequence))))


@function("sorted()", "sorted(by:)", on="Sequence")
def sorted_(c: Context, *items: Value) -> Value:
    elements = indexed(c, from_sequence(c, items[-1]))
    return array_of(c, c.result.arguments[0], sorted_view(c, elements, order(c, *items[:-1])))
