"""The iterators of views. A view of indexed sequences has a cursor; others wrap an iterator."""

from collections.abc import Callable

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.collections.indexed import (
    cursor,
    indexed,
    is_cursor,
    is_indexed,
    read_past_end,
)
from silad.lowering.swift_library.collections.views import (
    Fields,
    dropping,
    lazy_filter,
    lazy_map,
    zipped,
)
from silad.lowering.swift_library.collections.walks import index_type, same_index, walk


def _iterator(
    name: str,
    otherwise: Callable[[Types, Type], Fields]
    | Callable[[Types, Type, Type], Fields]
    | None = None,
) -> None:
    """The iterator of an indexed sequence is a cursor."""

    @representation(f"{name}.Iterator")
    def describe(types: Types, *arguments: Type) -> Fields:
        sequence = types.named(name, *arguments)
        if otherwise is None or is_indexed(sequence):
            return cursor(types, sequence)
        return otherwise(types, *arguments)


def _with_iterator(fields: Fields) -> Fields:
    return {**fields, "base": fields["base"].member("Iterator")}


_iterator("PartialRangeFrom")
_iterator("PrefixSequence", lambda types, base: _with_iterator(dropping(types, base)))
_iterator("EnumeratedSequence", lambda types, base: _with_iterator(dropping(types, base)))
_iterator("LazyMapSequence", lambda types, a, b: _with_iterator(lazy_map(types, a, b)))
_iterator("LazyFilterSequence", lambda types, a: _with_iterator(lazy_filter(types, a)))


def _zip_iterator(types: Types, first: Type, second: Type) -> Fields:
    iterators = zipped(types, first.member("Iterator"), second.member("Iterator"))
    return {**iterators, "has_ended": types.bool}


def _flatten_iterator(types: Types, rows: Type) -> Fields:
    row = rows.member("Element").member("Iterator")
    return {"base": rows.member("Iterator"), "row": row.optional}


_iterator("Zip2Sequence", _zip_iterator)
_iterator("FlattenSequence", _flatten_iterator)
_iterator("ReversedCollection", lambda types, base: {"base": base, "position": index_type(base)})


def start(c: Context, sequence: Value) -> Value:
    type = sequence.type
    return c.method(type, "Sequence.makeIterator", sequence, result=type.member("Iterator"))


@function("makeIterator()", on="LazySequence")
def iterate_base(c: Context, sequence: Value) -> Value:
    return start(c, sequence["base"])


@function("makeIterator()", on="Sequence", when=lambda c, sequence: is_indexed(sequence.type))
def iterate(c: Context, sequence: Value) -> tuple[Value, int, Expr]:
    return sequence, 0, indexed(c, sequence).count


@function("next()", on="IteratorProtocol", when=is_cursor)
def next_at_cursor(c: Context, iterator: Place) -> Value:
    sequence, position, end = iterator.load()
    has_more = c(position) < c(end)
    with c.unless(has_more):
        read_past_end(c, sequence)
        c.returns(c.b.case(c.result, "none"))
    iterator["position"].assign(c(position) + 1)
    return c.b.case(c.result, "some", indexed(c, sequence).at(c(position)))


def _by_iterators(c: Context, sequence: Value) -> bool:
    return not is_indexed(sequence.type)


def _not_cursor(c: Context, iterator: Place) -> bool:
    return not is_cursor(c, iterator)


def _pull(c: Context, iterator: Place) -> Value:
    """The next element of an inner iterator. At its end, the outer one returns nil."""
    element = iterator.type.member("Element")
    return c.next(iterator, element, lambda: c.returns(c.b.case(c.result, "none")))


@function("makeIterator()", on="EnumeratedSequence", when=_by_iterators)
def iterate_enumerated(c: Context, sequence: Value) -> tuple[Value, int]:
    return start(c, sequence["base"]), 0


@function("next()", on="EnumeratedSequence.Iterator", when=_not_cursor)
def next_enumerated(c: Context, iterator: Place) -> Value:
    item, offset = _pull(c, iterator["base"]), iterator["count"].load()
    iterator["count"].assign(c(offset) + 1)
    return c.b.case(c.result, "some", offset, item)


@function("makeIterator()", on="Zip2Sequence", when=_by_iterators)
def iterate_zipped(c: Context, sequence: Value) -> tuple[list[Value], bool]:
    return [start(c, part) for part in sequence], False


@function("next()", on="Zip2Sequence.Iterator", when=_not_cursor)
def next_zipped(c: Context, iterator: Place) -> Value:
    with c.when(iterator["has_ended"].load()):
        c.returns(c.b.case(c.result, "none"))
    iterator["has_ended"].assign(True)
    pair = _pull(c, iterator["first"]), _pull(c, iterator["second"])
    iterator["has_ended"].assign(False)
    return c.b.case(c.result, "some", pair)


@function("makeIterator()", on="FlattenSequence", when=_by_iterators)
def iterate_flattened(c: Context, sequence: Value) -> tuple[Value, Value]:
    return start(c, sequence["base"]), c.b.case(c.result.field("row").type, "none")


@function("next()", on="FlattenSequence.Iterator", when=_not_cursor)
def next_flattened(c: Context, iterator: Place) -> None:
    row = iterator["row"]
    with c.loop():
        with c.when(c.is_case(row.load(), "some")):
            item = c.method(row["some"].type, "IteratorProtocol.next", row["some"], result=c.result)
            with c.when(c.is_case(item, "some")):
                c.returns(item)
        row.assign(c.b.case(row.type, "some", start(c, _pull(c, iterator["base"]))))


@function("makeIterator()", on="ReversedCollection", when=_by_iterators)
def iterate_reversed(c: Context, sequence: Value) -> tuple[Value, Value]:
    return sequence["base"], walk(c, sequence["base"]).end()


@function("next()", on="ReversedCollection.Iterator", when=_not_cursor)
def next_reversed(c: Context, iterator: Place) -> Value:
    items, position = walk(c, iterator["base"].load()), iterator["position"]
    with c.when(same_index(c, position.load(), items.start())):
        c.returns(c.b.case(c.result, "none"))
    position.assign(items.before(position.load()))
    return c.b.case(c.result, "some", items.at(position.load()))


@function("makeIterator()", on=("LazyMapSequence", "LazyFilterSequence"), when=_by_iterators)
def iterate_lazily(c: Context, sequence: Value) -> tuple[Value, Value]:
    return start(c, sequence["base"]), sequence["transform"]


@function("next()", on="LazyMapSequence.Iterator", when=_not_cursor)
def next_mapped(c: Context, iterator: Place) -> Value:
    item = _pull(c, iterator["base"])
    return c.b.case(c.result, "some", c.apply(iterator["transform"].load(), item))


@function("next()", on="LazyFilterSequence.Iterator")
def next_kept(c: Context, iterator: Place) -> None:
    with c.loop():
        item = _pull(c, iterator["base"])
        with c.when(c.apply(iterator["transform"].load(), item)):
            c.returns(c.b.case(c.result, "some", item))


@function("makeIterator()", on="PrefixSequence")
def iterate_prefix(c: Context, sequence: Value) -> tuple[Value, Value]:
    return start(c, sequence["base"]), sequence["count"]


@function("next()", on="PrefixSequence.Iterator")
def next_in_prefix(c: Context, iterator: Place) -> Value:
    left = c(iterator["count"].load())
    with c.unless(left > 0):
        c.returns(c.b.case(c.result, "none"))
    iterator["count"].assign(left - 1)
    return c.b.case(c.result, "some", _pull(c, iterator["base"]))


@function("makeIterator()", on="DropFirstSequence")
def iterate_rest(c: Context, sequence: Value) -> Value:
    first = start(c, sequence["base"])
    iterator = c.variable(first.type, first)
    for _ in c.count(0, sequence["count"]):
        c.next(iterator, first.type.member("Element"), c.leave)
    return iterator.load()


@function("makeIterator()", on="IteratorProtocol", when=lambda c, it: c.result is it.type)
def iterate_iterator(c: Context, iterator: Value) -> Value:
    return iterator
