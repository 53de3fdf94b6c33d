"""Where a character ends. If the rules need more context to tell, splitting traps."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import i8

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.text.scalars import (
    each_scalar,
    encoded_size,
    is_continuation,
    joining,
    scalar_at,
)
from silad.lowering.swift_library.text.strings import (
    STRINGS,
    append,
    as_string,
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


@function("padding(toLength:withPad:startingAt:)", on=STRINGS)
def padded(c: Context, wanted: Value, pad: Value, start: Value, string: Value) -> Value:
    """Foundation counts UTF-16 units."""
    c.b.check(c(wanted) >= 0, "Padding must not have a negative length")
    text, missing = c.variable(string_type(c), literal(c, "")), c.variable(c.types.int, wanted)
    source, pad = c.variable(string_type(c), as_string(c, string)), as_string(c, pad)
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
    @function(name, on=(*STRINGS, "Character"))
    def changed(c: Context, text: Value) -> Value:
        string = as_string(c, text)
        copy = substring(c, string, c(c.b.i64(0)), length(c, string))
        for i in c.count(0, length(c, string)):
            old = byte(c, string, i)
            c.b.check(old < 0x80, "Only ASCII text can change case")
            new = ((old >= ord(first)) & (old < ord(first) + 26)).select(old + shift, old)
            c.b.insert(rt.StoreOp(c.b.value(arith.TruncIOp(new.value, i8)), copy.ssa, i.value))
        return copy


_change_case("uppercased()", "a", -32)
_change_case("lowercased()", "A", 32)
