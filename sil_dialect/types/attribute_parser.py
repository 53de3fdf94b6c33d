"""The grammar of attributes, and the quotes in which MLIR shows them: `!sil.type<"*Double">`."""

import re
from collections.abc import Callable
from dataclasses import replace

from xdsl.parser import AttrParser

from sil_dialect.types import GenericSignature, Spelled, SwiftType
from sil_dialect.types.attributes import KeyPathPattern, Member, TypeList, Words
from sil_dialect.types.cursor import Cursor, SyntaxFault
from sil_dialect.types.parser import TypeParser

_LOCAL_CONTEXT = re.compile(r"(?:[^\s<>,:]*<[a-z][a-z -]*>)+")
_OPERATOR = re.compile(r"[/=\-+!*%<>&|^~?]+(?=[!:,\s]|$)")
_LABELS = re.compile(r"\(((?:[^\s():]+:)+)\)")
_ACCESSOR = re.compile(r"\.?([a-zA-Z_][a-zA-Z_0-9]*|[0-9]+)")


def parse_member(types: TypeParser) -> Member:
    """`#Owner.identifier!accessor`"""
    cursor = types.cursor
    cursor.expect("#")
    cursor.match(_LOCAL_CONTEXT)
    path = [_member_name(cursor)]
    while cursor.accept_adjacent("."):
        path.append(_member_name(cursor))
    labels = found[1] if (found := cursor.match(_LABELS)) else ""
    words: list[str] = []
    signature = None
    if cursor.accept_adjacent("!"):
        while word := _ACCESSOR.match(cursor.text, cursor.offset, cursor.end):
            words.append(word[1])
            cursor.offset = word.end()
        if cursor.accept_adjacent("."):
            signature = _derivative_signature(types)
    derivative = parameters = ""
    if len(words) >= 2 and words[-2] in ("jvp", "vjp"):
        *words, derivative, parameters = words
    owner, accessor = ".".join(path[:-1]), ".".join(words)
    return Member(owner, path[-1], accessor, derivative, parameters, signature, labels)


def _derivative_signature(types: TypeParser) -> GenericSignature | None:
    """swiftc prints its parameters in one list. The type that follows has their depths."""
    cursor, outer = types.cursor, types.names
    signature = types.signature(first=False)
    end = cursor.offset
    own = types.signature(first=False) if cursor.accept(":") else None
    cursor.offset, types.names = end, outer
    if signature is None or own is None or len(own.parameters) != len(signature.parameters):
        return signature
    renamed = signature.bind(own.parameters)

    def rename(type: SwiftType) -> SwiftType:
        return renamed.get(type) or type.map(rename)

    requirements = tuple(requirement.map(rename) for requirement in signature.requirements)
    return replace(own, requirements=requirements)


def _member_name(cursor: Cursor) -> str:
    if cursor.at('"'):
        return cursor.string()
    if operator := cursor.match(_OPERATOR):
        return operator[0]
    return cursor.name()


def bracketed_words(cursor: Cursor) -> list[str]:
    """Any number of `[...]`."""
    words: list[str] = []
    while cursor.at("["):
        words.append(cursor.on_one_line(one_group=True)[1:-1].strip())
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


_READERS: dict[type[Spelled], Callable[[TypeParser], Spelled]] = {
    SwiftType: TypeParser.value_type,
    Member: parse_member,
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


def parse_quoted(kind: type[Spelled], parser: AttrParser) -> Spelled:
    with parser.in_angle_brackets():
        start = parser.pos
        cursor = Cursor(parse_text(parser))
        try:
            found = _READERS[kind](TypeParser(cursor))
            cursor.end_line()
        except SyntaxFault as fault:
            parser.raise_error(str(fault), start + 1 + fault.offset)
    return found
