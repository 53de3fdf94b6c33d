"""`Hasher`, and the hash table behind `Dictionary` and `Set`."""

from collections.abc import Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import f64, i64

from ad_dialect.emit import Expr
from ad_dialect.tangents import StopGradientOp
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.numbers import NUMBERS, is_float
from silad.lowering.swift_library.basics.operators import equal, raw_value
from silad.lowering.swift_library.collections.indexed import each
from silad.lowering.swift_library.text.comparison import text_hash

_ODD = 0x2545F4914F6CDD1D
"""A multiplier that spreads each bit of a word over the higher ones."""
_NONE = -1
"""Ends a chain of entries."""


@representation("Hasher")
def hasher(types: Types) -> str:
    return "i64"


@function("init()", on="Hasher")
def new_hasher(c: Context) -> int:
    return 0


@function("finalize()", on="Hasher")
def finalize_hash(c: Context, hasher: Value) -> Value:
    return hasher


def _mix(c: Context, hasher: Place, word: Expr) -> None:
    word = word if word.type == i64 else c(arith.ExtUIOp(word.value, i64))
    mixed = (c(hasher.load()) ^ word) * _ODD + 1
    hasher.assign(mixed ^ mixed.apply(arith.ShRUIOp, 32))


@function("combine(_:)", on="Hasher")
def combine(c: Context, value: Value, hasher: Place) -> None:
    c.method(value.type, "Hashable.hash", hasher, value, result=c.types.void)


@function("hash(into:)", on=(*NUMBERS, "Bool", "Unicode.Scalar", "String.Index"))
def hash_number(c: Context, hasher: Place, number: Value) -> None:
    word = c(number)
    if is_float(number.type):
        # Adding zero gives both zeros the same bits.
        word = c(StopGradientOp(number.ssa)) + 0.0
        word = word if word.type == f64 else c(arith.ExtFOp(word.value, f64))
        word = c(arith.BitcastOp(word.value, i64))
    _mix(c, hasher, word)


@function("hash(into:)", on=("String", "Substring", "Character"))
def hash_text(c: Context, hasher: Place, text: Value) -> None:
    _mix(c, hasher, text_hash(c, text))


@function("hash(into:)", on=(*ARRAYS, "ArraySlice"))
def hash_elements(c: Context, hasher: Place, sequence: Value) -> None:
    for item in each(c, sequence):
        combine(c, item, hasher)


@function("hash(into:)", on="Optional")
def hash_optional(c: Context, hasher: Place, optional: Value) -> None:
    with c.when(c.is_case(optional, "some")):
        combine(c, optional["some"], hasher)


@function("hash(into:)", on="RawRepresentable")
def hash_raw_value(c: Context, hasher: Place, value: Value) -> None:
    combine(c, raw_value(c, value), hasher)


@function("_hashValue(for:)")
@function("hashValue", on="Hashable")
def hash_of(c: Context, value: Value) -> Value:
    hasher = c.variable(c.types.named("Hasher"), 0)
    combine(c, value, hasher)
    return hasher.load().as_type(c.types.int)


@representation("Dictionary")
def table(types: Types, key: Type, value: Type) -> Mapping[str, Type]:
    """Entries lie side by side. Each bucket has the first of a chain, and each entry the next."""
    integers = types.named("Array", types.int)
    entries = {"keys": types.named("Array", key), "values": types.named("Array", value)}
    return {**entries, "hashes": integers, "links": integers, "buckets": integers}


@representation("Set")
def table_of_keys(types: Types, element: Type) -> Mapping[str, Type]:
    return table(types, element, types.void)


def _at(c: Context, array: Value, index: Expr) -> Expr:
    return c(buffers.element(c, array, index).load())


def _bucket(c: Context, buckets: Value, hash: Expr) -> Expr:
    return hash & (buffers.length(c, buckets) - 1)


def _empty_buckets(c: Context, count: Expr) -> Value:
    return buffers.tabulate(c, c.types.named("Array", c.types.int), count, lambda _: _NONE)


def empty_table(c: Context, type: Type) -> Place:
    result = c.variable(type)
    with c.scope():
        arrays = [buffers.new_array(c, field.type, 0) for field in type.fields[:-1]]
        result.assign(arrays, _empty_buckets(c, c(c.b.i64(4))))
    return result


def _find(c: Context, key: Value, table: Value) -> int:
    buckets = table["buckets"]
    entry = c.variable(c.types.int, _at(c, buckets, _bucket(c, buckets, c(hash_of(c, key)))))
    with c.loop():
        index = c(entry.load())
        c.leave_unless(index >= 0)
        with c.when(equal(c, buffers.element(c, table["keys"], index).load(), key)):
            c.returns(index)
        entry.assign(_at(c, table["links"], index))
    return _NONE


def find(c: Context, key: Value, table: Value) -> Expr:
    """The entry of a key, or a negative number."""
    return c(c.helper(_find, key, table, result=c.types.int))


def _link(c: Context, table: Place, entry: Expr) -> None:
    links, buckets = (buffers.make_unique(c, table[name]) for name in ("links", "buckets"))
    head = buffers.element(c, buckets, _bucket(c, buckets, _at(c, table["hashes"].load(), entry)))
    buffers.element(c, links, entry).assign(head.load())
    head.assign(entry)


def _unlink(c: Context, table: Place, entry: Expr) -> None:
    links, buckets = (buffers.make_unique(c, table[name]) for name in ("links", "buckets"))
    head = buffers.element(c, buckets, _bucket(c, buckets, _at(c, table["hashes"].load(), entry)))
    previous, following = c.variable(c.types.int, head.load()), _at(c, links, entry)
    is_first = c(previous.load()).eq(entry)
    with c.when(is_first):
        head.assign(following)
    with c.unless(is_first):
        with c.loop():
            onward = _at(c, links, c(previous.load()))
            c.leave_unless(onward.ne(entry))
            previous.assign(onward)
        buffers.element(c, links, previous.load()).assign(following)


def _add(c: Context, key: Value, value: Value, table: Place) -> Expr:
    entry, hash = buffers.length(c, table["keys"].load()), hash_of(c, key)
    for name, item in zip(("keys", "values", "hashes", "links"), (key, value, hash, hash)):
        buffers.append(c, table[name], item)
    is_full = entry >= buffers.length(c, table["buckets"].load())
    with c.when(is_full):
        table["buckets"].assign(_empty_buckets(c, entry * 2))
    for index in c.count(is_full.select(0, entry), entry + 1):
        _link(c, table, index)
    return entry


def add(c: Context, key: Value, value: Value, table: Place) -> Expr:
    """Adds a key that is not there, and gives its entry."""
    return c(c.helper(_add, key, value, table, result=c.types.int))


def remove(c: Context, entry: Expr, table: Place) -> None:
    """The last entry takes its place."""
    last = buffers.length(c, table["keys"].load()) - 1
    _unlink(c, table, entry)
    with c.when(entry < last):
        _unlink(c, table, last)
    for name in ("keys", "values", "hashes", "links"):
        array = buffers.make_unique(c, table[name])
        gone = buffers.element(c, array, entry)
        removed = gone.load()
        gone.store(buffers.element(c, array, last).load())
        buffers.set_length(c, array, last)
        c.b.destroy(removed)
    with c.when(entry < last):
        _link(c, table, entry)
