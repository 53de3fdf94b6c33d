"""A `String` as a sequence of characters. Where the rules need more context, splitting traps."""

from collections.abc import Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import i8

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.collections.walks import WALKS, Walk
from silad.lowering.swift_library.text.scalars import (
    each_scalar,
    encoded_size,
    is_continuation,
    joining,
    scalar_at,
)
from silad.lowering.swift_library.text.strings import (
    append,
    byte,
    literal,
    out_of_line,
    string_type,
    substring,
)
from silad.lowering.swift_library.text.unicode_tables import Joining

UNCLEAR_TEXT = "This text cannot be split into characters"


def joins_back(kind: Expr) -> Expr:
    return kind.eq(Joining.MARK) | kind.eq(Joining.LINK)


def _breaks(c: Context, string: Value, position: Value) -> bool:
    at = c(position)
    with c.when((at <= 0) | (at >= length(c, string))):
        c.returns(True)
    last, first = byte(c, string, at - 1), byte(c, string, at)
    with c.when(((last | first) < 0x80) | is_continuation(first)):
        c.returns((first < 0x80) & ~(last.eq(ord("\r")) & first.eq(ord("\n"))))
    start = c.variable(c.types.int, at - 1)
    with c.loop():
        c.leave_unless(is_continuation(byte(c, string, start.load())))
        start.assign(c(start.load()) - 1)
    left, right = (joining(c, scalar_at(c, string, x)) for x in (c(start.load()), at))
    with c.when(left.eq(Joining.CONTROL) | right.eq(Joining.CONTROL)):
        c.returns(True)
    with c.when(joins_back(right)):
        c.returns(False)
    are_clear = (left < Joining.UNCLEAR) & (right < Joining.UNCLEAR)
    may_join = (left >= Joining.LINK) | right.eq(Joining.PART)
    c.b.check(are_clear & (~may_join | (first < 0x80) | (last < 0x80)), UNCLEAR_TEXT)
    return True


def is_boundary(c: Context, string: Value, position: Expr) -> Expr:
    """Whether a character starts or ends at this byte."""
    at = c.b.make(c.types.int, position)
    return c(out_of_line(c, _breaks, string, at, result=c.types.bool))


class _Characters(Walk):
    """An index counts bytes."""

    def _next_boundary(self, index: Value, direction: int) -> Value:
        c, found = self.c, self.c.variable(index.type, index)
        with c.loop():
            found.assign(position := c(found.load()) + direction)
            c.leave_unless(~is_boundary(c, self.collection, position))
        return found.load()

    def start(self) -> Value:
        return self.c.b.make(self.c.types.int, 0)

    def end(self) -> Value:
        return self.c.b.make(self.c.types.int, length(self.c, self.collection))

    def after(self, index: Value) -> Value:
        return self._next_boundary(index, 1)

    def before(self, index: Value) -> Value:
        return self._next_boundary(index, -1)

    def at(self, index: Value) -> Value:
        c = self.c
        text = substring(c, self.collection, c(index), c(self.after(index)) - c(index))
        return text.as_type(c.types.named("Character"))


WALKS["String"] = _Characters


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
    iterator["position"].assign(following := _Characters(c, string).after(position))
    return c.b.case(c.result, "some", substring(c, string, c(position), c(following) - c(position)))


@function("padding(toLength:withPad:startingAt:)", on="String")
def padded(c: Context, wanted: Value, pad: Value, start: Value, string: Value) -> Value:
    """Foundation counts UTF-16 units."""
    c.b.check(c(wanted) >= 0, "Padding must not have a negative length")
    text, missing = c.variable(string_type(c), literal(c, "")), c.variable(c.types.int, wanted)
    source = c.variable(string_type(c), string)
    with c.loop():
        for position, scalar in each_scalar(c, source.load()):
            c.leave_unless(c(missing.load()) > 0)
            append(c, text, substring(c, source.load(), position, encoded_size(scalar)))
            missing.assign(c(missing.load()) - (scalar > 0xFFFF).select(2, scalar.like(1)))
        c.leave_unless(c(missing.load()) > 0)
        c.b.check(c(start).eq(0) & (length(c, pad) > 0), "Padding must be some text, from 0")
        source.assign(pad)
    c.b.check(c(missing.load()).eq(0), "Padding must not split a scalar")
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
