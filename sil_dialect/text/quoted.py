"""Reads the SIL spelling that MLIR shows in quotes, as in `!sil.type<"*Array<Double>">`."""

from collections.abc import Callable

from xdsl.parser import AttrParser

from sil_dialect.attributes import KeyPathPattern, Member, TypeList, Words
from sil_dialect.interning import Interned
from sil_dialect.text.cursor import Cursor, SyntaxFault
from sil_dialect.text.type_parser import TypeParser
from sil_dialect.types import GenericSignature, SwiftType


def bracketed_words(cursor: Cursor) -> list[str]:
    """Any number of `[...]`."""
    words: list[str] = []
    while cursor.at("["):
        words.append(cursor.balanced(one_group=True)[1:-1].strip())
    return words


def _signature(types: TypeParser) -> GenericSignature:
    if types.cursor.text.startswith(("< where", "<>")):
        types.cursor.expect("<")
        requirements = tuple(types.where_clause())
        types.cursor.expect(">")
        return GenericSignature((), requirements)
    return types.signature() or types.cursor.fail("expected '<'")


def _type_list(types: TypeParser) -> TypeList:
    found = [] if types.cursor.at_line_end() else [types.type()]
    while types.cursor.accept(","):
        found.append(types.type())
    return TypeList(tuple(found))


_READERS: dict[type[Interned], Callable[[TypeParser], Interned]] = {
    SwiftType: TypeParser.value_type,
    Member: TypeParser.member,
    GenericSignature: _signature,
    TypeList: _type_list,
    Words: lambda types: Words(tuple(bracketed_words(types.cursor))),
    KeyPathPattern: lambda types: KeyPathPattern(types.cursor.balanced()),
}


def parse_text(parser: AttrParser) -> str:
    """A string literal. xDSL takes one with both escapes and non-ASCII letters for bytes."""
    if (data := parser.parse_optional_bytes_literal()) is not None:
        return data.decode(errors="replace")
    return parser.parse_str_literal()


def parse_quoted(kind: type[Interned], parser: AttrParser) -> Interned:
    with parser.in_angle_brackets():
        start = parser.pos
        cursor = Cursor(parse_text(parser))
        try:
            found = _READERS[kind](TypeParser(cursor))
            cursor.end_line()
        except SyntaxFault as fault:
            parser.raise_error(str(fault), start + 1 + fault.offset)
    return found
