"""Between text and bytes: Foundation's `Data`, and the strings of C."""

from collections.abc import Mapping

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.abi.shapes import REF
from silad.lowering.swift_base.building.bindings import leaf_binding
from silad.lowering.swift_base.building.existentials import box
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.basics.static_properties import static_constant
from silad.lowering.swift_library.collections.indexed import (
    Indexed,
    array_view,
    collect,
    cursor,
    view_of,
)
from silad.lowering.swift_library.text.descriptions import DESCRIBERS, describe
from silad.lowering.swift_library.text.indices import BYTES
from silad.lowering.swift_library.text.strings import (
    STRINGS,
    append,
    as_string,
    between,
    byte,
    concatenate,
    literal,
    out_of_line,
    rest_from,
    string_type,
    substring,
)

ASCII, UTF8 = 1, 4
"""The raw values of `String.Encoding`."""
_BYTE_ORDER_MARK = "\ufeff".encode()


@representation("Data")
def data(types: Types) -> str:
    """It is laid out as a string is, and so is an array of bytes."""
    return REF


@view_of("Data")
def bytes_view(c: Context, bytes: Value) -> Indexed:
    return array_view(c, bytes.as_type(c.types.named("Array", c.types.named("UInt8"))))


@representation("Data.Iterator")
def iterator(types: Types) -> Mapping[str, Type]:
    return cursor(types, types.named("Data"))


@representation("String.Encoding")
def encoding(types: Types) -> str:
    return "i64"


static_constant("ascii", "String.Encoding", lambda types: types.int, ASCII)
static_constant("utf8", "String.Encoding", lambda types: types.int, UTF8)


def _sequence_size(c: Context, bytes: Value, position: Value) -> Expr:
    """That of the scalar here. If there is none, minus the bytes that stand for one mistake."""
    lead = byte(c, bytes, position)
    with c.when((lead < 0xC2) | (lead > 0xF4)):
        c.returns(-1)
    size = (lead < 0xE0).select(2, (lead < 0xF0).select(3, lead.like(4)))
    # The second byte rules out long forms, surrogates, and what lies past the last plane.
    least = lead.eq(0xE0).select(0xA0, lead.eq(0xF0).select(0x90, lead.like(0x80)))
    greatest = lead.eq(0xED).select(0x9F, lead.eq(0xF4).select(0x8F, lead.like(0xBF)))
    for i in c.count(1, size):
        with c.when(c(position) + i >= length(c, bytes)):
            c.returns(-i)
        unit = byte(c, bytes, c(position) + i)
        with c.when((unit < i.eq(1).select(least, 0x80)) | (unit > i.eq(1).select(greatest, 0xBF))):
            c.returns(-i)
    return size


def _repaired(c: Context, bytes: Value) -> Value:
    """The same object if all of it is UTF-8."""
    text = c.variable(string_type(c), literal(c, ""))
    position, copied = c.variable(c.types.int, 0), c.variable(c.types.int, 0)
    with c.loop():
        c.leave_unless((here := c(position.load())) < length(c, bytes))
        position.assign(here + 1)
        with c.when(byte(c, bytes, here) >= 0x80):
            at = c.b.make(c.types.int, here)
            size = c(c.helper(_sequence_size, bytes, at, result=c.types.int))
            position.assign(here + (size < 0).select(-size, size))
            with c.when(size < 0):
                start = c(copied.load())
                append(c, text, between(c, bytes, start, here), "\ufffd")
                copied.assign(position.load())
    with c.when((start := c(copied.load())).eq(0)):
        c.returns(bytes)
    append(c, text, rest_from(c, bytes, start))
    return text.load()


def repaired(c: Context, bytes: Value) -> Value:
    """The text, with a replacement character for each mistake."""
    return out_of_line(c, _repaired, bytes.as_type(string_type(c)), result=string_type(c))


def _is_encodable(c: Context, encoding: Value, text: Value) -> bool:
    with c.when(c(encoding).eq(ASCII)):
        for position in c.count(0, length(c, text)):
            with c.when(byte(c, text, position) >= 0x80):
                c.returns(False)
    return True


def is_encodable(c: Context, encoding: Value, text: Value) -> Expr:
    """Where the encoding is known to be UTF-8, the answer plainly does not depend on the text."""
    fits = out_of_line(c, _is_encodable, encoding, text, result=c.types.bool)
    return c(encoding).eq(UTF8) | c(fits)


def _decoded(c: Context, bytes: Value, encoding: Value) -> Value:
    is_unchanged = c(rt.SameOp(repaired(c, bytes).ssa, bytes.ssa))
    with c.unless(is_unchanged & is_encodable(c, encoding, bytes)):
        c.returns(c.b.case(c.result, "none"))
    with c.when(length(c, bytes) >= len(_BYTE_ORDER_MARK)):
        first, second, third = (
            byte(c, bytes, c.b.i64(i)).eq(unit) for i, unit in enumerate(_BYTE_ORDER_MARK)
        )
        with c.when(first & second & third):
            skipped = c(c.b.i64(len(_BYTE_ORDER_MARK)))
            rest = rest_from(c, bytes, skipped)
            c.returns(c.b.case(c.result, "some", rest))
    return c.b.case(c.result, "some", bytes)


@function("init(data:encoding:)", "init(bytes:encoding:)", on="String")
def decoded(c: Context, bytes: Value, encoding: Value) -> Value:
    """Nil if the bytes are not of that encoding. A byte order mark is dropped."""
    string = string_type(c)
    return out_of_line(c, _decoded, bytes_of(c, bytes), encoding, result=string.optional)


def _is_of_bytes(c: Context, sequence: Value, *rest: Value | Place) -> bool:
    return sequence.type.member("Element").name == "UInt8"


@function("init(decoding:as:)", on="String", when=_is_of_bytes)
def decoding(c: Context, bytes: Value, codec: Value) -> Value:
    if not codec.type.arguments[0].name.endswith("UTF8"):
        c.b.trap("Only UTF-8 can be decoded")
    return repaired(c, bytes_of(c, bytes))


@function("init(_:)", on="String", when=lambda c, it: it.type.name == "Substring.UTF8View")
def from_part_of_bytes(c: Context, view: Value) -> Value:
    bytes = as_string(c, view)
    with c.unless(c(rt.SameOp(repaired(c, bytes).ssa, bytes.ssa))):
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", bytes)


@function("init(_:)", on="Data", when=_is_of_bytes)
def bytes_of(c: Context, sequence: Value) -> Value:
    if sequence.type.name in BYTES:
        return as_string(c, sequence)
    is_data = sequence.type.name == "Data" and not sequence.type.is_users
    return (sequence if is_data else collect(c, sequence)).as_type(string_type(c))


_DATA_USING = "data(using:allowLossyConversion:)"
define(f"{_DATA_USING}.default1", on=(*STRINGS, "StringProtocol"), body=lambda c: False)


@function(_DATA_USING, on=STRINGS)
def encoded_data(c: Context, encoding: Value, allows_loss: Value, text: Value) -> Value:
    text = as_string(c, text)
    with c.unless(is_encodable(c, encoding, text)):
        c.b.check(~c(allows_loss), "A conversion with loss is not supported")
        c.returns(c.b.case(c.result, "none"))
    return c.b.case(c.result, "some", text)


define("init()", on="Data", body=lambda c: literal(c, ""))
DESCRIBERS["Data"] = lambda c, bytes, debug: [
    describe(c, c.b.make(c.types.int, length(c, bytes))),
    " bytes",
]


@function("append(_:)", "append(contentsOf:)", on="Data", when=_is_of_bytes)
def append_bytes(c: Context, tail: Value, place: Place) -> None:
    append(c, place, bytes_of(c, tail))


@function("_convertConstStringToUTF8PointerArgument(_:)")
def c_string_argument(c: Context, text: Value) -> object:
    """The owner that SIL releases after the call, and the pointer."""
    copy, owner = concatenate(c, text, "\0"), c.result.arguments[0]
    boxed = c.own(box(c.b, c.b.copy(copy), owner.arguments[0]))
    return c.b.case(owner, "some", boxed), copy, 0, leaf_binding("i8")


def _up_to_zero(c: Context, pointer: Value) -> Value:
    object, offset, _ = map(c.b.dynamic, pointer.atoms)
    bytes, end = Value(string_type(c), (object,)), c.variable(c.types.int, offset)
    with c.loop():
        is_inside = (c(end.load()) >= 0) & (c(end.load()) < c(rt.SizeOp(object)))
        c.b.check(is_inside, "A pointer is out of bounds")
        c.leave_unless(byte(c, bytes, end.load()).ne(0))
        end.assign(c(end.load()) + 1)
    return substring(c, bytes, c(offset), c(end.load()) - offset)


def c_string(c: Context, pointer: Value) -> Value:
    """The bytes that a pointer leads to. It may be optional."""
    if pointer.type.name == "Optional":
        c.b.check(c.is_case(pointer, "some"), "A pointer is null")
        pointer = pointer["some"]
    return out_of_line(c, _up_to_zero, pointer, result=string_type(c))


@function("init(cString:)", on="String", when=lambda c, it: it.type.name.endswith("Pointer"))
def from_c_string(c: Context, pointer: Value) -> Value:
    return repaired(c, c_string(c, pointer))
