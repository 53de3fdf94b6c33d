"""What a program's own collections get from the protocols: an iterator, a count, and indices."""

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.operators import equal, holds
from silad.lowering.swift_library.collections.walks import Walk, walk

_STEPPING = ("Collection", "BidirectionalCollection")


def _over_users(c: Context, item: Value | Place) -> bool:
    iterator = item.type if isinstance(item, Place) else c.result
    return iterator.name == "IndexingIterator" and iterator.arguments[0].is_users


def _is_users(c: Context, *items: Value) -> bool:
    return items[-1].type.is_users


@function("makeIterator()", on="Collection", when=_over_users)
def iterate(c: Context, collection: Value) -> tuple[Value, Value]:
    return collection, walk(c, collection).start()


@function("next()", on="IndexingIterator", when=_over_users)
def next_element(c: Context, iterator: Place) -> Value:
    collection, position = iterator.load()
    items = walk(c, collection)
    with c.when(equal(c, position, items.end())):
        c.returns(c.b.case(c.result, "none"))
    item = items.at(position)
    iterator["position"].assign(items.after(position))
    return c.b.case(c.result, "some", item)


@function("count", on="Collection", when=_is_users)
def count(c: Context, collection: Value) -> Expr:
    """The protocol's default. The walk's own `count` would call this very function."""
    return Walk.count(walk(c, collection))


@function("isEmpty", on="Collection", when=_is_users)
def is_empty(c: Context, collection: Value) -> Expr:
    return Walk.is_empty(walk(c, collection))


def _goes_back(collection: Value) -> bool:
    return collection.type.conforms("BidirectionalCollection")


@function("distance(from:to:)", on=_STEPPING, when=_is_users)
def count_steps(c: Context, start: Value, end: Value, collection: Value) -> Expr:
    items, is_forward = walk(c, collection), holds(c, start, "<=", end)
    if _goes_back(collection):
        with c.unless(is_forward):
            c.returns(-items.count_steps(start, end, items.before))
    c.b.check(is_forward, "Only BidirectionalCollections can have end come before start")
    return items.count_steps(start, end, items.after)


@function("index(_:offsetBy:)", on=_STEPPING, when=_is_users)
def take_steps(c: Context, index: Value, steps: Value, collection: Value) -> Value:
    items = walk(c, collection)
    if _goes_back(collection):
        with c.when(c(steps) < 0):
            c.returns(items.repeat(index, -c(steps), items.before))
    c.b.check(c(steps) >= 0, "Only BidirectionalCollections can be advanced by a negative amount")
    return items.repeat(index, c(steps), items.after)


def _within(c: Context, index: Value, relation: str, collection: Value) -> Value:
    """Traps unless the index is from the start on, and in this relation to the end."""
    items = walk(c, collection)
    is_within = holds(c, items.start(), "<=", index) & holds(c, index, relation, items.end())
    c.b.check(is_within, "Index out of bounds")
    return index


def _advanced(c: Context, index: Value, steps: Value | int) -> Value:
    return c.method(index.type, "Strideable.advanced", c.b.make(c.types.int, steps), index)


@function("index(after:)", on="RandomAccessCollection", when=_is_users)
def after(c: Context, index: Value, collection: Value) -> Value:
    return _advanced(c, _within(c, index, "<", collection), 1)


@function("index(before:)", on="RandomAccessCollection", when=_is_users)
def before(c: Context, index: Value, collection: Value) -> Value:
    return _within(c, _advanced(c, index, -1), "<", collection)


@function("index(_:offsetBy:)", on="RandomAccessCollection", when=_is_users)
def offset_by(c: Context, index: Value, steps: Value, collection: Value) -> Value:
    return _within(c, _advanced(c, index, steps), "<=", collection)


@function("distance(from:to:)", on="RandomAccessCollection", when=_is_users)
def distance(c: Context, start: Value, end: Value, collection: Value) -> Value:
    for index in (start, end):
        _within(c, index, "<=", collection)
    return c.method(start.type, "Strideable.distance", end, start, result=c.types.int)


@function("indices", on="Slice")
def slice_indices(c: Context, slice: Value) -> Value:
    """The toolchain has no body for this."""
    if not slice.type.is_users:
        c.types.source.library.stop_modelling("Slice")
        raise Unsupported(c.types.source.library.explain(f"'{slice.type}' has no indices"))
    base, start = slice["_base"], slice["_startIndex"]
    whole = c.method(base.type, "Collection.indices.getter", base, result=c.result)
    bounds = c.b.make(c.types.named("Range", start.type), start, slice["_endIndex"])
    return c.method(c.result, "Collection.subscript.getter", bounds, whole)
