"""`Dictionary` and `Set`. They list their entries in the order of insertion, until a removal."""

from collections.abc import Callable, Mapping

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Lend
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.operators import equal
from silad.lowering.swift_library.collections.indexed import (
    Indexed,
    array_view,
    each,
    indexed,
    view_of,
)
from silad.lowering.swift_library.hashed import hashing
from silad.lowering.swift_library.hashed.hashing import add, empty_table, find, remove

TABLES = ("Dictionary", "Set")
INDICES = ("Dictionary.Index", "Set.Index")


def _value_at(c: Context, table: Value, entry: Expr) -> Value:
    return buffers.element(c, table["values"], entry).load()


def _cell(c: Context, table: Place, entry: Expr) -> Place:
    return buffers.element(c, buffers.make_unique(c, table["values"]), entry)


def _entry(c: Context, key: Value, table: Place, initial: Callable[[], Value]) -> Expr:
    """The entry of a key, which is added if it is not there."""
    found = find(c, key, table.load())
    return c(
        c.choose(found >= 0, c.types.int, lambda: found, lambda: add(c, key, initial(), table))
    )


def _put(c: Context, key: Value, value: Value, table: Place) -> None:
    _cell(c, table, _entry(c, key, table, lambda: value)).assign(value)


@view_of("Dictionary")
def entries(c: Context, table: Value) -> Indexed:
    keys, type = array_view(c, table["keys"]), table.type.member("Element")
    return Indexed(keys.count, lambda i: c.b.make(type, keys.at(i), _value_at(c, table, i)))


@representation("Dictionary.Keys")
def keys_view(types: Types, key: Type, value: Type) -> Mapping[str, Type]:
    """The whole table, so that `contains` can hash."""
    return hashing.table(types, key, value)


@representation("Dictionary.Values")
def values_only(types: Types, key: Type, value: Type) -> Mapping[str, Type]:
    return {"items": types.named("Array", value)}


@view_of("Set", "Dictionary.Keys", "Dictionary.Values")
def first_array(c: Context, table: Value) -> Indexed:
    return array_view(c, table[0])


@function("keys", on="Dictionary")
def keys(c: Context, table: Value) -> Value:
    return table


@function("values", on="Dictionary")
def values(c: Context, table: Value) -> Value:
    return table["values"]


@function("init()", "init(minimumCapacity:)", on=TABLES)
def empty(c: Context, *capacity: Value) -> Value:
    return empty_table(c, c.result).load()


@function("reserveCapacity(_:)", on=TABLES)
def reserve(c: Context, capacity: Value, table: Place) -> None:
    pass


@function("removeAll(keepingCapacity:)", on=TABLES)
def clear(c: Context, keeps_capacity: Value, table: Place) -> None:
    table.assign(empty_table(c, table.type).load())


@function("init(dictionaryLiteral:)", on="Dictionary", witness="ExpressibleByDictionaryLiteral")
@function("init(uniqueKeysWithValues:)", on="Dictionary")
def from_pairs(c: Context, pairs: Value) -> Value:
    table = empty_table(c, c.result)
    for key, value in each(c, pairs):
        c.b.check(find(c, key, table.load()) < 0, "Dictionary has duplicate keys")
        add(c, key, value, table)
    return table.load()


@function("merge(_:uniquingKeysWith:)", on="Dictionary")
def merge(c: Context, pairs: Value, combine: Value, table: Place) -> None:
    for key, value in each(c, pairs):
        entry = find(c, key, table.load())
        with c.when(entry >= 0):
            merged = c.apply(combine, _value_at(c, table.load(), entry), value)
            _cell(c, table, entry).assign(merged)
        with c.when(entry < 0):
            add(c, key, value, table)


@function("init(_:uniquingKeysWith:)", "merging(_:uniquingKeysWith:)", on="Dictionary")
def merged(c: Context, pairs: Value, combine: Value, *start: Value) -> Value:
    table = c.variable(c.result, start) if start else empty_table(c, c.result)
    merge(c, pairs, combine, table)
    return table.load()


@function("init(grouping:by:)", on="Dictionary")
def grouped(c: Context, sequence: Value, key_of: Value) -> Value:
    table, group = empty_table(c, c.result), c.result.arguments[1]
    for item in each(c, sequence):
        entry = _entry(c, c.apply(key_of, item), table, lambda: buffers.new_array(c, group, 0))
        buffers.append(c, _cell(c, table, entry), item)
    return table.load()


@function("subscript(_:)", on="Dictionary", when=lambda c, key, _: key.type.name not in INDICES)
def get(c: Context, key: Value, table: Value) -> Value:
    entry, optional = find(c, key, table), table.type.arguments[1].optional
    return c.choose(
        entry >= 0,
        optional,
        lambda: c.b.case(optional, "some", _value_at(c, table, entry)),
        lambda: c.b.case(optional, "none"),
    )


def _discard(c: Context, key: Value, table: Place) -> None:
    entry = find(c, key, table.load())
    with c.when(entry >= 0):
        remove(c, entry, table)


@function("subscript(_:).setter", on="Dictionary")
def set_(c: Context, optional: Value, key: Value, table: Place) -> None:
    with c.when(c.is_case(optional, "some")):
        _put(c, key, optional["some"], table)
    with c.when(c.is_case(optional, "none")):
        _discard(c, key, table)


@function("subscript(_:).modify", on="Dictionary")
def modify(c: Context, key: Value, table: Place) -> Lend:
    optional, key = c.variable(table.type.arguments[1].optional), c.own(c.b.copy(key))
    entry = find(c, key, table.load())
    with c.when(entry >= 0):
        # Moved out, so that an array among the values is not copied when it is changed.
        optional.store(c.b.case(optional.type, "some", _cell(c, table, entry).take()))
    return Lend(optional, lambda: set_(c, optional.load(), key, table))


@function("subscript(_:default:)", on="Dictionary")
def get_or(c: Context, key: Value, fallback: Value, table: Value) -> Value:
    entry = find(c, key, table)
    with c.when(entry >= 0):
        c.returns(_value_at(c, table, entry))
    return c.apply(fallback)


@function("subscript(_:default:).setter", on="Dictionary")
def set_or(c: Context, value: Value, key: Value, fallback: Value, table: Place) -> None:
    _cell(c, table, _entry(c, key, table, lambda: c.apply(fallback))).assign(value)


@function("subscript(_:default:).modify", on="Dictionary")
def modify_or(c: Context, key: Value, fallback: Value, table: Place) -> Lend:
    return Lend(_cell(c, table, _entry(c, key, table, lambda: c.apply(fallback))))


@function("updateValue(_:forKey:)", on="Dictionary")
def update(c: Context, value: Value, key: Value, table: Place) -> Value:
    old = get(c, key, table.load())
    _put(c, key, value, table)
    return old


@function("removeValue(forKey:)", on="Dictionary")
def remove_value(c: Context, key: Value, table: Place) -> Value:
    old = get(c, key, table.load())
    _discard(c, key, table)
    return old


@function("mapValues(_:)", on="Dictionary")
def map_values(c: Context, transform: Value, table: Value) -> list[Value]:
    old, type = indexed(c, table["values"]), c.result.field("values").type
    new = buffers.tabulate(c, type, old.count, lambda entry: c.apply(transform, old.at(entry)))
    return [new if field.name == "values" else table[field.name] for field in table.type.fields]


def kept_where(c: Context, table: Value, keeps: Callable[[Value], Expr]) -> Value:
    kept, items = empty_table(c, table.type), indexed(c, table)
    for entry in c.count(0, items.count):
        with c.when(keeps(items.at(entry))):
            add(c, first_array(c, table).at(entry), _value_at(c, table, entry), kept)
    return kept.load()


@function("filter(_:)", on=TABLES, when=lambda c, keeps, table: c.result is table.type)
def filter_(c: Context, keeps: Value, table: Value) -> Value:
    is_pair = table.type.name == "Dictionary"
    return kept_where(c, table, lambda item: c(c.apply(keeps, *(item if is_pair else [item]))))


@function("==(_:_:)", on=TABLES)
def same(c: Context, x: Value, y: Value) -> Expr:
    """Swift does not look at the entries of tables that share their storage."""
    keys = first_array(c, x)
    same_keys, same_values = (c(rt.SameOp(x[i].ssa, y[i].ssa)) for i in ("keys", "values"))
    with c.when(same_keys & same_values):
        c.returns(True)
    for entry in c.count(0, keys.count):
        other = find(c, keys.at(entry), y)
        with c.when(other < 0):
            c.returns(False)
        if x.type.name == "Dictionary":
            with c.unless(equal(c, _value_at(c, x, entry), _value_at(c, y, other))):
                c.returns(False)
    return keys.count.eq(first_array(c, y).count)


@function("contains(_:)", on=("Set", "Dictionary.Keys"))
def contains(c: Context, key: Value, table: Value) -> Expr:
    return find(c, key, table) >= 0


@function("insert(_:)", on="Set")
def insert(c: Context, key: Value, table: Place) -> tuple[Expr, Value]:
    size = first_array(c, table.load()).count
    entry = _entry(c, key, table, lambda: c.b.zeros(c.types.void))
    return entry.eq(size), first_array(c, table.load()).at(entry)


@function("remove(_:)", on="Set")
def remove_member(c: Context, key: Value, table: Place) -> Value:
    entry = find(c, key, table.load())
    with c.when(entry < 0):
        c.returns(c.b.case(c.result, "none"))
    member = c.own(c.b.copy(first_array(c, table.load()).at(entry)))
    remove(c, entry, table)
    return c.b.case(c.result, "some", member)


@function("formUnion(_:)", on="Set")
def insert_all(c: Context, sequence: Value, table: Place) -> None:
    for key in each(c, sequence):
        insert(c, key, table)


@function("init(arrayLiteral:)", on="Set", witness="ExpressibleByArrayLiteral")
@function("init(_:)", "union(_:)", on="Set")
def union(c: Context, sequence: Value, *start: Value) -> Value:
    table = c.variable(c.result, start) if start else empty_table(c, c.result)
    insert_all(c, sequence, table)
    return table.load()
