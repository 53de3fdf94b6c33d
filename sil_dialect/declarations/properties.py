"""The grammar of stored properties and their initial values."""

import re

from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.ops import FieldDeclOp
from sil_dialect.types import BOOL, DOUBLE, INT, NominalType, SwiftType, optional_payload
from sil_dialect.types.cursor import STRING, Cursor
from sil_dialect.types.parser import TypeParser

_OBSERVER = re.compile(r"\{\s*(?:willSet|didSet)\b")
_LITERALS = (
    (re.compile(r"-?[0-9][0-9_]*(?:\.[0-9_]+|(?=e))(?:e[-+]?[0-9]+)?"), DOUBLE),
    (re.compile(r"-?(?:0x[0-9a-fA-F_]+|[0-9][0-9_]*)"), INT),
    (re.compile(r"(?:true|false)\b"), BOOL),
    (re.compile(STRING), NominalType("String")),
)
_TYPE_NAME = re.compile(r"[A-Z\[]")
_AFTER_VALUE = re.compile(r"[ \t\r]*(?:[\n,;{}]|//|$)")
_DEFAULT_PART = re.compile(r"(?:(?!//)[^,;()\[\]{}\"\n])+")
_SAME_LINE = re.compile(r"[ \t]*[^\s/]")


def stored_properties(types: TypeParser, kind: str, flags: list[str]) -> list[Entity]:
    """A property is stored if it says so, or has no accessors but observers."""
    cursor, start = types.cursor, types.cursor.offset
    fields = _bindings(types, kind, flags)
    while cursor.accept(","):
        fields += _bindings(types, kind, flags)
    if cursor.at("{"):
        if "@_hasStorage" not in flags and not cursor.peek(_OBSERVER):
            cursor.offset = start
            return []
        cursor.balanced(one_group=True)
    return fields


def _bindings(types: TypeParser, kind: str, flags: list[str]) -> list[Entity]:
    """`x: T`, `x = value`, or `x, y: T`."""
    cursor = types.cursor
    names = [cursor.name("the name of a property")]
    while cursor.accept(","):
        names.append(cursor.name("the name of a property"))
    is_typed = cursor.accept(":")
    # Only an optional that is written `T?` has an initial value without saying so.
    may_be_sugar = kind == "var" and not cursor.at("Optional")
    type = types.type() if is_typed else _type_of_initial_value(types)
    starts_as_nil = may_be_sugar and optional_payload(type)
    value = default_value(cursor) or ("nil" if starts_as_nil else None)
    if "@_hasStorage" in flags and cursor.at("{"):
        # As swiftc prints it: `@_hasInitialValue` says all that matters.
        value = None
    flags = [flag for flag in flags if flag != "@_hasStorage"]
    return [
        FieldDeclOp(kind=kind, identifier=name, type=type, initial_value=value, flags=flags)
        for name in names
    ]


def _type_of_initial_value(types: TypeParser) -> SwiftType:
    """That of a literal, or of a call of an initializer."""
    cursor, start = types.cursor, types.cursor.skip()
    cursor.expect("=")
    type = next((type for literal, type in _LITERALS if cursor.match(literal)), None)
    if type is None and cursor.peek(_TYPE_NAME):
        named = types.type()
        type = named if cursor.at("(") and cursor.balanced(one_group=True) else None
    if type is None or not _AFTER_VALUE.match(cursor.text, cursor.offset):
        cursor.fail("write out the type of this property", start)
    cursor.offset = start
    return type


def default_value(cursor: Cursor) -> str | None:
    """The text of the value after a `=`, if that is next."""
    if not cursor.accept("="):
        return None
    start = cursor.skip()
    while _SAME_LINE.match(cursor.text, cursor.offset) and not cursor.peek(_OBSERVER):
        if cursor.at('"'):
            cursor.string()
        elif any(map(cursor.at, "([{")):
            cursor.balanced(one_group=True)
        elif not cursor.match(_DEFAULT_PART):
            break
    return cursor.text[start : cursor.offset].rstrip()
