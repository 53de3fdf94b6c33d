"""A `String` as a sequence of characters. Text in which several scalars may form one traps."""

from collections.abc import Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import i8

from ad_dialect import runtime as rt
from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.library.buffers import length
from lowering.swift.library.strings import (
    append,
    byte,
    literal,
    out_of_line,
    string_type,
    substring,
)
from lowering.swift.places import Place
from lowering.swift.registry import function, representation
from lowering.swift.types import Type, Types
from lowering.swift.values import Value

# The first two bytes of the scalars that never join a neighbour: Latin, Greek, Cyrillic, most
# punctuation, mathematics and drawing, and Han.
_SOLITARY = (
    (0xC280, 0xCBBF),
    (0xCDB0, 0xD1BF),
    (0xE281, 0xE282),
    (0xE284, 0xE2AF),
    (0xE4B8, 0xE9BF),
)
_GENERAL_PUNCTUATION, _JOINERS = 0xE280, (0x8C, 0x8D)


def _size_at(c: Context, string: Value, position: Value) -> Expr:
    """The bytes of the character that starts here."""
    at = c(position)
    first = byte(c, string, at)
    with c.when(at + 1 >= length(c, string)):
        c.returns(1)
    start = first * 256 + byte(c, string, at + 1)
    with c.when(first < 0x80):
        c.returns(start.eq(int.from_bytes(b"\r\n")).select(2, c.b.i64(1)))
    with c.when(start.eq(_GENERAL_PUNCTUATION)):
        third = byte(c, string, at + 2)
        with c.unless(third.eq(_JOINERS[0]) | third.eq(_JOINERS[1])):
            c.returns(3)
    is_solitary = c(c.b.boolean(False))
    for low, high in _SOLITARY:
        is_solitary |= (start >= low) & (start <= high)
    c.b.check(is_solitary, "This text cannot be split into characters")
    return (first < 0xE0).select(2, c.b.i64(3))


@representation("String.Iterator")
def iterator(types: Types) -> Mapping[str, Type]:
    return {"string": types.named("String"), "position": types.int}


@function("makeIterator()", on="String")
def iterate(c: Context, string: Value) -> tuple[Value, int]:
    return string, 0


@function("next()", on="String.Iterator")
def next_character(c: Context, iterator: Place) -> Value:
    string, position = iterator.load()
    with c.when(c(position) >= length(c, string)):
        c.returns(c.b.case(c.result, "none"))
    size = c(out_of_line(c, _size_at, string, position, result=c.types.int))
    iterator["position"].assign(c(position) + size)
    return c.b.case(c.result, "some", substring(c, string, c(position), size))


@function("count", on="String")
def count(c: Context, string: Value) -> Value:
    position, characters = c.variable(c.types.int, 0), c.variable(c.types.int, 0)
    with c.loop():
        c.leave_unless(c(position.load()) < length(c, string))
        size = out_of_line(c, _size_at, string, position.load(), result=c.types.int)
        position.assign(c(position.load()) + c(size))
        characters.assign(c(characters.load()) + 1)
    return characters.load()


@function("padding(toLength:withPad:startingAt:)", on="String")
def padded(c: Context, wanted: Value, pad: Value, start: Value, string: Value) -> Value:
    """Foundation counts UTF-16 units, of which every solitary scalar has one."""
    c.b.check(c(start).eq(0) & (length(c, pad) > 0), "Padding must start at 0, and not be empty")
    text, done = c.variable(string_type(c), literal(c, "")), c.variable(c.types.int, 0)
    source = c.variable(string_type(c), string)
    with c.loop():
        for character in c.each(source.load()):
            with c.when(c(done.load()) >= c(wanted)):
                c.returns(text.load())
            append(c, text, character)
            done.assign(c(done.load()) + 1)
        source.assign(pad)
    return text.load()


def _change_case(name: str, first: str, shift: int) -> None:
    @function(name, on="String")
    def changed(c: Context, string: Value) -> Value:
        copy = substring(c, string, c(c.b.i64(0)), length(c, string))
        for i in c.count(0, length(c, string)):
            old = byte(c, string, i)
            c.b.check(old < 0x80, "Only ASCII text can change case")
            new = ((old >= ord(first)) & (old < ord(first) + 26)).select(old + shift, old)
            c.b.insert(rt.StoreOp(c.b.value(arith.TruncIOp(new.value, i8)), copy.ssa, i.value))
        return copy


_change_case("uppercased()", "a", -32)
_change_case("lowercased()", "A", 32)
