"""Iteration over a program's own collections, through their witnesses."""

from dataclasses import replace

from lowering.swift.calls import Call, Outcome
from lowering.swift.context import Context
from lowering.swift.methods import call_requirement
from lowering.swift.places import Place
from lowering.swift.registry import function
from lowering.swift.values import Value


def _over_users(c: Context, item: Value | Place) -> bool:
    iterator = item.type if isinstance(item, Place) else c.result
    return iterator.name == "IndexingIterator" and iterator.arguments[0].is_users


@function("makeIterator()", on="Collection", when=_over_users)
def iterate_users_collection(c: Context, collection: Value) -> list[Value]:
    type, index = collection.type, collection.type.member("Index")
    names = ("Collection.startIndex.getter", "Collection.endIndex.getter")
    return [collection, *(c.method(type, name, collection, result=index) for name in names)]


def _read_element(call: Call) -> None:
    """The requirement has no getter, only a coroutine."""
    reading = replace(call, access="read", outcome=Outcome())
    call_requirement(reading, call.arguments[-1].type, "Collection.subscript.read")
    loan = reading.outcome.suspension
    assert loan is not None
    (item,) = loan.yields
    value = call.b.copy(item.load() if isinstance(item, Place) else item)
    loan.resume(False)
    call.finish(value.atoms)


@function("next()", on="IndexingIterator", when=_over_users)
def next_in_users_collection(c: Context, iterator: Place) -> Value:
    collection, position, end = iterator.load()
    type = collection.type
    with c.when(c.method(end.type, "Equatable.==", position, end, result=c.types.bool)):
        c.returns(c.b.case(c.result, "none"))
    item = c.emit(_read_element, [position, collection], type.member("Element"))
    following = c.method(type, "Collection.index", position, collection, result=end.type)
    iterator["position"].assign(following)
    return c.b.case(c.result, "some", item)
