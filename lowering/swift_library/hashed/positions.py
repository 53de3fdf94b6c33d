"""The indices of dictionaries and sets. One is the number of an entry."""

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Item, Lend
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.numbers import define, formula
from silad.lowering.swift_library.collections.indexed import indexed
from silad.lowering.swift_library.hashed.dictionaries import INDICES, TABLES
from silad.lowering.swift_library.hashed.hashing import find, remove

_COLLECTIONS = (*TABLES, "Dictionary.Keys", "Dictionary.Values")


@representation(*INDICES)
def entry_number(types: Types, *arguments: object) -> str:
    return "i64"


function("==(_:_:)", on=INDICES)(formula(Expr.eq))
function("<(_:_:)", on=INDICES)(formula(Expr.__lt__))
define("startIndex", on=_COLLECTIONS, body=lambda c, table: 0)
define("endIndex", on=_COLLECTIONS, body=lambda c, table: indexed(c, table).count)


def _entry(c: Context, index: Value, table: Value) -> Expr:
    c.b.check(c(index) < indexed(c, table).count, "The index is not valid for this collection")
    return c(index)


@function("index(after:)", on=_COLLECTIONS, witness="Collection")
def after(c: Context, index: Value, table: Value) -> Expr:
    return _entry(c, index, table) + 1


@function("formIndex(after:)", on=_COLLECTIONS)
def advance(c: Context, index: Place, table: Value) -> None:
    index.assign(after(c, index.load(), table))


def _by_index(c: Context, *items: Item) -> bool:
    return items[-2].type.name in INDICES


@function("subscript(_:)", on=_COLLECTIONS, when=_by_index)
def element(c: Context, index: Value, table: Value) -> Value:
    return indexed(c, table).at(_entry(c, index, table))


@function("subscript(_:).read", on=_COLLECTIONS, when=_by_index)
def read(c: Context, index: Value, table: Value) -> Lend:
    return Lend(element(c, index, table))


@function("values.modify", on="Dictionary")
def lend_values(c: Context, table: Place) -> Lend:
    return Lend(table["values"].part(c.result, 0))


@function("subscript(_:).modify", on="Dictionary.Values", when=_by_index)
def modify(c: Context, index: Value, values: Place) -> Lend:
    array = buffers.make_unique(c, values["items"])
    return Lend(buffers.element(c, array, _entry(c, index, values.load())))


@function("index(forKey:)", on="Dictionary")
@function("firstIndex(of:)", on=("Set", "Dictionary.Keys"))
def index_of(c: Context, key: Value, table: Value) -> Value:
    with c.when((entry := find(c, key, table)) < 0):
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", entry)


@function("remove(at:)", on=TABLES)
def remove_at(c: Context, index: Value, table: Place) -> Value:
    removed = c.own(c.b.copy(element(c, index, table.load())))
    remove(c, c(index), table)
    return removed


@function("removeFirst()", on="Set")
def remove_first(c: Context, table: Place) -> Value:
    return remove_at(c, c.b.make(c.types.int, 0), table)


@function("popFirst()", on=TABLES)
def pop_first(c: Context, table: Place) -> Value:
    with c.when(indexed(c, table.load()).count.eq(0)):
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", remove_first(c, table))
