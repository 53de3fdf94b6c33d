"""Any value as text, as `print` and `debugPrint` show it."""

from collections.abc import Callable, Sequence

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from sil_dialect.types import BoxType
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.opening import open_existential
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.types import TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import NUMBERS, UNSIGNED
from silad.lowering.swift_library.numeric.simd import VECTORS
from silad.lowering.swift_library.text.characters import UNCLEAR_TEXT, joins_back
from silad.lowering.swift_library.text.scalars import each_scalar, encoded_size, joining
from silad.lowering.swift_library.text.strings import (
    TEXTS,
    append,
    as_string,
    concatenate,
    literal,
    out_of_line,
    owned,
    string_type,
    substring,
)
from silad.lowering.swift_library.text.type_names import type_name
from silad.lowering.swift_library.text.unicode_tables import Joining

Pieces = Sequence[Value | str]
Describer = Callable[[Context, Value, bool], Pieces]

DESCRIBERS: dict[str, Describer] = {}
"""For a library type: its text, given whether the description is the one for debugging."""

_CUSTOM = (
    ("CustomStringConvertible", "description"),
    ("CustomDebugStringConvertible", "debugDescription"),
)
_ESCAPES = {"\0": "0", "\t": "t", "\n": "n", "\r": "r", '"': '"', "'": "'", "\\": "\\"}


def describe(c: Context, value: Value, debug: bool = False) -> Value:
    return out_of_line(
        c, _debug_description if debug else _description, value, result=string_type(c)
    )


def _description(c: Context, value: Value) -> Value:
    return _of_dynamic_type(c, value, _plain_contents)


def _debug_description(c: Context, value: Value) -> Value:
    return _of_dynamic_type(c, value, _debug_contents)


def _of_dynamic_type(c: Context, value: Value, emitter: Callable[[Context, Value], Value]) -> Value:
    if value.type.is_tagged:
        return open_existential(c, value, emitter, result=c.result)
    return emitter(c, value)


def _plain_contents(c: Context, value: Value) -> Value:
    return concatenate(c, *_pieces(c, value, False))


def _debug_contents(c: Context, value: Value) -> Value:
    return concatenate(c, *_pieces(c, value, True))


def _pieces(c: Context, value: Value, debug: bool) -> Pieces:
    type = value.type
    if not type.is_users and type.name in DESCRIBERS:
        return DESCRIBERS[type.name](c, value, debug)
    for protocol, getter in reversed(_CUSTOM) if debug else _CUSTOM:
        if type.is_users and type.conforms(protocol):
            return [c.method(type, f"{protocol}.{getter}.getter", value, result=string_type(c))]
    if type.is_tuple:
        return _fields(c, value)
    match type.kind:
        case TypeKind.RECORD if type.is_users:
            return [type_name(c, type, debug), *_fields(c, value)]
        case TypeKind.ENUM:
            return [type_name(c, type, True) + "." if debug else "", _case(c, value)]
        case TypeKind.CLASS:
            return [type_name(c, type, True)]
        case TypeKind.FUNCTION:
            return ["(Function)"]
        case TypeKind.METATYPE if not type.leaves:
            return [type_name(c, type.arguments[0], debug)]
        case _:
            raise Unsupported(f"printing a value of type '{type}' is not supported")


def _fields(c: Context, value: Value) -> Pieces:
    pieces: list[Value | str] = []
    for index, (field, part) in enumerate(zip(value.type.fields, value)):
        label = f"{field.name}: " if field.name else ""
        pieces += (", " if index else "(") + label, describe(c, part, debug=True)
    return [*pieces, ")"] if pieces else ["()"]


def _case(c: Context, enum: Value) -> Value:
    text = c.variable(string_type(c), literal(c, ""))
    for field, payload in zip(enum.type.fields, enum):
        with c.when(c.is_case(enum, field.name)):
            if isinstance(field.type.swift, BoxType):
                payload = Memory(c.b, field.type.arguments[0], payload.ssa).load()
            if payload.type is c.types.void:
                append(c, text, field.name)
            elif payload.type.is_tuple:
                append(c, text, field.name, *_fields(c, payload))
            else:
                append(c, text, field.name + "(", describe(c, payload, debug=True), ")")
    return text.load()


def _describes(*names: str) -> Callable[[Describer], Describer]:
    def register(describer: Describer) -> Describer:
        DESCRIBERS.update(dict.fromkeys(names, describer))
        return describer

    return register


@_describes(*NUMBERS)
def number(c: Context, value: Value, debug: bool) -> Pieces:
    return [owned(c, rt.FormatOp(value.ssa, value.type.name in UNSIGNED))]


@_describes("Bool")
def truth(c: Context, value: Value, debug: bool) -> Pieces:
    return [
        c.choose(value, string_type(c), lambda: literal(c, "true"), lambda: literal(c, "false"))
    ]


def numbered(c: Context, scalar: Expr) -> Value:
    def digits(count: int) -> Callable[[], Value]:
        return lambda: owned(c, rt.FormatOp(scalar.value, True, specifier=f"%0{count}llX"))

    def wide() -> Value:
        return c.choose(scalar > 0xFFFF, string_type(c), digits(8), digits(4))

    return concatenate(c, "\\u{", c.choose(scalar < 0x80, string_type(c), digits(2), wide), "}")


def _quoted(c: Context, string: Value) -> Value:
    """A mark is escaped too where it would join the quotation mark or an escape."""
    quoted, is_exposed = c.variable(c.result, literal(c, '"')), c.variable(c.types.bool, True)
    for position, scalar in each_scalar(c, string):
        size = encoded_size(scalar)
        piece = c.variable(c.result, substring(c, string, position, size))
        is_numbered = c.variable(c.types.bool, (scalar < 0x20) | scalar.eq(0x7F))
        is_last = length(c, string).eq(position + size)
        with c.when((size > 1) & (c(is_exposed.load()) | is_last)):
            c.b.check((kind := joining(c, scalar)) < Joining.UNCLEAR, UNCLEAR_TEXT)
            is_numbered.assign(c(is_exposed.load()) & joins_back(kind))
        with c.when(is_numbered.load()):
            piece.assign(numbered(c, scalar))
        for character, escape in _ESCAPES.items():
            with c.when(scalar.eq(ord(character))):
                piece.assign(literal(c, "\\" + escape))
        is_exposed.assign(length(c, piece.load()).ne(size))
        append(c, quoted, piece.load())
    append(c, quoted, '"')
    return quoted.load()


@_describes(*TEXTS, "Substring")
def text(c: Context, value: Value, debug: bool) -> Pieces:
    string = as_string(c, value)
    return [out_of_line(c, _quoted, string, result=string.type) if debug else string]


@_describes("Optional")
def optional(c: Context, value: Value, debug: bool) -> Pieces:
    def some() -> Value:
        return concatenate(c, "Optional(", describe(c, value["some"], debug=True), ")")

    return [c.choose(c.is_case(value, "some"), string_type(c), some, lambda: literal(c, "nil"))]


def _listed(c: Context, sequence: Value, show: Callable[[Value], Pieces]) -> Value:
    text, is_later = c.variable(string_type(c), literal(c, "")), c.variable(c.types.bool, False)
    for element in c.each(sequence):
        with c.when(is_later.load()):
            append(c, text, ", ")
        is_later.assign(True)
        append(c, text, *show(element))
    return text.load()


@_describes(*ARRAYS, "ArraySlice", "Set", "Dictionary.Keys", "Dictionary.Values")
def collection(c: Context, value: Value, debug: bool) -> Pieces:
    elements = _listed(c, value, lambda element: [describe(c, element, debug=True)])
    if debug and value.type.name != "Array":
        return [f"{value.type.name}([", elements, "])"]
    return ["[", elements, "]"]


@_describes("Array.DifferentiableView")
def view(c: Context, value: Value, debug: bool) -> Pieces:
    return [describe(c, value.as_type(c.types.named("Array", *value.type.arguments)))]


@_describes("Optional.TangentVector")
def optional_tangent(c: Context, value: Value, debug: bool) -> Pieces:
    optional = value["value"]
    payload = optional["some"]
    text = c.types.named("String")
    has_value = c.is_case(optional, "some")
    return [c.choose(has_value, text, lambda: describe(c, payload), lambda: literal(c, '"nil"'))]


@_describes("Dictionary")
def dictionary(c: Context, value: Value, debug: bool) -> Pieces:
    def pair(entry: Value) -> Pieces:
        return [describe(c, entry[0], debug=True), ": ", describe(c, entry[1], debug=True)]

    pairs = _listed(c, value, pair)
    is_empty = length(c, pairs).eq(0)
    return ["[", c.choose(is_empty, pairs.type, lambda: literal(c, ":"), lambda: pairs), "]"]


@_describes("Range", "ClosedRange")
def interval(c: Context, value: Value, debug: bool) -> Pieces:
    lower, upper = (describe(c, bound, debug) for bound in value)
    pieces = [lower, "..<" if value.type.name == "Range" else "...", upper]
    return [f"{value.type.name}(", *pieces, ")"] if debug else pieces


@_describes(*VECTORS, "SIMDMask")
def vector(c: Context, value: Value, debug: bool) -> Pieces:
    lanes = [piece for lane in value for piece in (", ", describe(c, lane))]
    return [type_name(c, value.type, False) + "(", *lanes[1:], ")"]
