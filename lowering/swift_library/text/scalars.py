"""The Unicode scalars of a `String`, and its normal form, by which Swift compares and hashes it."""

from collections.abc import Iterator

from xdsl.dialects import arith
from xdsl.dialects.builtin import i8

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.collections.indexed import each, growing
from silad.lowering.swift_library.text import unicode_tables
from silad.lowering.swift_library.text.strings import (
    as_string,
    byte,
    literal,
    out_of_line,
    owned,
    string_type,
)
from silad.lowering.swift_library.text.unicode_tables import (
    DIGIT_BITS,
    DIGITS,
    SCALAR_BITS,
    Joining,
)

_SCALAR = (1 << SCALAR_BITS) - 1
_FIRST_MARK_BYTE = 0xCC
"""Text whose bytes are all below this one is in normal form."""

# Hangul syllables are composed by arithmetic, from where each kind of letter starts.
_SYLLABLES, _LEADS, _VOWELS, _TAILS = 0xAC00, 0x1100, 0x1161, 0x11A7
_LEAD_COUNT, _VOWEL_COUNT, _TAIL_COUNT = 19, 21, 28


def _left(x: Expr, bits: Expr | int) -> Expr:
    return x.apply(arith.ShLIOp, bits)


def _right(x: Expr, bits: Expr | int) -> Expr:
    return x.apply(arith.ShRUIOp, bits)


def _integer(c: Context, number: Expr) -> Value:
    return c.b.make(c.types.int, number)


def is_continuation(unit: Expr) -> Expr:
    return (unit & 0xC0).eq(0x80)


def encoded_size(scalar: Expr) -> Expr:
    wide = (scalar < 0x10000).select(3, scalar.like(4))
    return (scalar < 0x80).select(1, (scalar < 0x800).select(2, wide))


def _decode(c: Context, string: Value, position: Value) -> Value:
    lead = byte(c, string, position)
    with c.when(lead < 0x80):
        c.returns(lead)
    size = (lead < 0xE0).select(2, (lead < 0xF0).select(3, lead.like(4)))
    scalar = c.variable(c.types.int, lead & _right(lead.like(0x7F), size))
    for i in c.count(1, size):
        scalar.assign(_left(c(scalar.load()), 6) | byte(c, string, c(position) + i) & 0x3F)
    return scalar.load()


def scalar_at(c: Context, string: Value, position: Expr) -> Expr:
    return c(out_of_line(c, _decode, string, _integer(c, position), result=c.types.int))


def each_scalar(c: Context, string: Value) -> Iterator[tuple[Expr, Expr]]:
    """With the position at which it starts."""
    following = c.variable(c.types.int, 0)
    with c.loop():
        c.leave_unless((position := c(following.load())) < length(c, string))
        scalar = scalar_at(c, string, position)
        following.assign(position + encoded_size(scalar))
        yield position, scalar


def _read_number(c: Context, table: Value, start: Expr) -> Expr:
    number = c.variable(c.types.int, 0)
    for i in c.count(start, start + DIGITS):
        number.assign(_left(c(number.load()), DIGIT_BITS) + byte(c, table, i) - ord("0"))
    return c(number.load())


def _search(c: Context, table: Value, key: Value) -> Expr:
    size = 2 * DIGITS
    low, high = c.variable(c.types.int, 0), c.variable(c.types.int, length(c, table) / size)
    with c.loop():
        first, stop = c(low.load()), c(high.load())
        c.leave_unless(stop - first > 1)
        middle = (first + stop) / 2
        is_reached = _read_number(c, table, middle * size) <= c(key)
        low.assign(is_reached.select(middle, first))
        high.assign(is_reached.select(stop, middle))
    return _read_number(c, table, c(low.load()) * size + DIGITS)


def look_up(c: Context, table: Value, key: Expr) -> Expr:
    return c(out_of_line(c, _search, table, _integer(c, key), result=c.types.int))


def _property_table(c: Context) -> Value:
    return literal(c, unicode_tables.properties())


def _properties(c: Context) -> Value:
    """Through a function, so that a program holds the table once."""
    return out_of_line(c, _property_table, result=string_type(c))


def joining(c: Context, scalar: Expr) -> Expr:
    """A `Joining`."""
    return look_up(c, _properties(c), scalar) & 0xFF


def _add_in_order(c: Context, entries: Place, scalar: Expr, properties: Value) -> None:
    """An entry is a scalar below its combining class. Marks are sorted by their classes."""
    found = look_up(c, properties, scalar)
    c.b.check((found & 0xFF).ne(Joining.UNASSIGNED), "This text has an unknown Unicode scalar")
    rank, count = _right(found, 8), length(c, entries.load())
    buffers.append(c, entries, entry := _integer(c, _left(rank, SCALAR_BITS) | scalar))
    for step in c.count(0, rank.eq(0).select(0, count)):
        earlier, later = (buffers.element(c, entries.load(), count - step - i) for i in (1, 0))
        c.leave_unless(_right(c(earlier.load()), SCALAR_BITS) > rank)
        later.assign(earlier.load())
        earlier.assign(entry)


def _decomposed(c: Context, string: Value) -> Value:
    """Hangul syllables stay whole, since they would only be composed again."""
    table, properties = literal(c, unicode_tables.decompositions()), _properties(c)
    entries = growing(c, c.types.int)
    for _, scalar in each_scalar(c, string):
        # The at most three scalars that follow the first share a word.
        first, rest = c.variable(c.types.int, scalar), c.variable(c.types.int, 0)
        with c.loop():
            c.leave_unless((pair := look_up(c, table, c(first.load()))).ne(0))
            first.assign(_right(pair, SCALAR_BITS))
            with c.when((second := pair & _SCALAR).ne(0)):
                rest.assign(_left(c(rest.load()), SCALAR_BITS) | second)
        with c.loop():
            _add_in_order(c, entries, c(first.load()), properties)
            c.leave_unless((waiting := c(rest.load())).ne(0))
            first.assign(waiting & _SCALAR)
            rest.assign(_right(waiting, SCALAR_BITS))
    return entries.load()


def _composite(c: Context, table: Value, first: Expr, second: Expr) -> Expr:
    """Zero if there is none."""

    def is_among(x: Expr, start: int, count: int) -> Expr:
        return (x >= start) & (x < start + count)

    makes_syllable = is_among(first, _LEADS, _LEAD_COUNT) & is_among(second, _VOWELS, _VOWEL_COUNT)
    syllable = ((first - _LEADS) * _VOWEL_COUNT + second - _VOWELS) * _TAIL_COUNT + _SYLLABLES
    ends_syllable = (
        is_among(first, _SYLLABLES, _LEAD_COUNT * _VOWEL_COUNT * _TAIL_COUNT)
        & ((first - _SYLLABLES) % _TAIL_COUNT).eq(0)
        & is_among(second, _TAILS + 1, _TAIL_COUNT - 1)
    )
    listed = look_up(c, table, _left(first, SCALAR_BITS) | second)
    return makes_syllable.select(syllable, ends_syllable.select(first + second - _TAILS, listed))


def _composed(c: Context, entries: Value) -> Value:
    table, scalars = literal(c, unicode_tables.compositions()), growing(c, c.types.int)
    base, last_rank = c.variable(c.types.int, -1), c.variable(c.types.int, 0)
    for entry in each(c, entries):
        rank, scalar = _right(c(entry), SCALAR_BITS), c(entry) & _SCALAR
        at, count = c(base.load()), length(c, scalars.load())
        composite = c.variable(c.types.int, 0)
        with c.when((at >= 0) & (count.eq(at + 1) | (c(last_rank.load()) < rank))):
            cell = buffers.element(c, scalars.load(), at)
            composite.assign(found := _composite(c, table, c(cell.load()), scalar))
            cell.assign(found.eq(0).select(cell.load().ssa, found))
        with c.when(c(composite.load()).eq(0)):
            buffers.append(c, scalars, _integer(c, scalar))
            base.assign(rank.eq(0).select(count, at))
            last_rank.assign(rank)
    return scalars.load()


def _encoded(c: Context, scalars: Value) -> Value:
    string = owned(c, rt.AllocOp((length(c, scalars) * 4).value))
    for scalar in map(c, each(c, scalars)):
        used, size = length(c, string), encoded_size(scalar)
        # The first of several bytes begins with as many ones as there are bytes.
        lead = size.eq(1).select(0, _right(size.like(0xF00), size))
        for i in c.count(0, size):
            bits = _right(scalar, (size - 1 - i) * 6)
            unit = c(arith.TruncIOp(i.eq(0).select(lead | bits, bits & 0x3F | 0x80).value, i8))
            c.b.insert(rt.StoreOp(unit.value, string.ssa, (used + i).value))
        buffers.set_length(c, string, used + size)
    return string


def encoded(c: Context, scalar: Expr) -> Value:
    """The string of one scalar."""
    scalars = buffers.tabulate(c, c.types.named("Array", c.types.int), c.b.i64(1), lambda _: scalar)
    return out_of_line(c, _encoded, scalars, result=string_type(c))


def _normalize(c: Context, string: Value) -> Value:
    greatest = c.variable(c.types.int, 0)
    for i in c.count(0, length(c, string)):
        greatest.assign(c(greatest.load()).apply(arith.MaxSIOp, byte(c, string, i)))
    with c.when(c(greatest.load()) < _FIRST_MARK_BYTE):
        c.returns(string)
    return _encoded(c, _composed(c, _decomposed(c, string)))


def normalized(c: Context, text: Value) -> Value:
    """Normal form C, in which text that is equal for Swift has the same bytes."""
    return out_of_line(c, _normalize, as_string(c, text), result=string_type(c))
