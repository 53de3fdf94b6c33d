"""Cuts the printed SIL of a module into parts, each with the name by which it is asked for."""

import re
from collections.abc import Iterator
from enum import StrEnum, auto


class PartKind(StrEnum):
    DECLARATION = auto()
    """A type or an extension, by its outermost name."""
    FUNCTION = auto()
    """One that has a body, by its symbol."""
    WITNESS_TABLE = auto()
    """By `Type: Protocol`, where the type is a path without generic arguments."""
    VTABLE = auto()


_FIRST_DEFINITION = re.compile(r"^sil(?!_stage)\w* ", re.MULTILINE)
_OPENING = re.compile(r"^(sil|sil_witness_table|sil_vtable) (.*) \{$", re.MULTILINE)
_COMMENT = re.compile(r'//[^"\n]*$', re.MULTILINE)
_GENERICS = re.compile(r"<[^<>]*>")

_KEPT = re.compile(
    r"(?P<indent> *)(?:@.*? )??"
    r"(?P<text>(?:(?:final|indirect|override) )*"
    r"(?P<keyword>struct|class|enum|protocol|extension|typealias|associatedtype|case)"
    r" (?!(?:func|var|let|subscript|final|override) )(?P<name>`?\w+).*"
    r"|@_hasStorage (?!.*\bstatic ).*)"
)
_WORDY_MESSAGE = re.compile(r'(?<=message: )"(?:[^"\\]|\\.)*"')
"""That of `@available`, which may run over several lines."""
_ADDS_NOTHING = re.compile(r"extension [\w.]+ (?:where .*)?\{\n\}")
_ALIAS_OF_PARAMETER = re.compile(r"typealias (\w+) = \1")


def split(text: str) -> Iterator[tuple[PartKind, str, str]]:
    first = _FIRST_DEFINITION.search(text)
    for name, declaration in _declarations(text[: first.start()] if first else text):
        yield PartKind.DECLARATION, name, declaration
    offset = 0
    while opening := _OPENING.search(text, offset):
        offset = text.index("\n}", opening.end()) + 2
        keyword, header = opening.groups()
        whole = _COMMENT.sub("", text[opening.start() : offset]) + "\n"
        if keyword == "sil_witness_table":
            yield PartKind.WITNESS_TABLE, _conformance(header), whole
        elif keyword == "sil_vtable":
            yield PartKind.VTABLE, header.split()[-1], whole
        elif "\nbb0" in whole:
            yield PartKind.FUNCTION, header.partition(" : $")[0].rpartition("@")[2], whole


def _conformance(header: str) -> str:
    count = 1
    while count:
        header, count = _GENERICS.subn("", header)
    type, protocol, *_ = header.split()[-4:]
    return f"{type} {protocol}"


def _without_extended_aliases(text: str) -> str:
    """An extension may name its type by an alias, as `LazyMapCollection` names a sequence."""
    aliases = dict(re.findall(r"^typealias (\w+)<.*> = (\w+)<", text, re.MULTILINE))
    return re.sub(r"(?<=\nextension )\w+", lambda name: aliases.get(name[0], name[0]), text)


def _declarations(text: str) -> Iterator[tuple[str, str]]:
    """Without their functions and computed properties, on which no type depends."""
    name, lines, indents = "", list[str](), list[str]()
    is_unavailable = False
    for line in _without_extended_aliases(_WORDY_MESSAGE.sub('""', text)).split("\n"):
        if indents and line == indents[-1] + "}":
            indents.pop()
            lines.append("}")
        elif (kept := _KEPT.fullmatch(line)) and len(kept["indent"]) == 2 * len(indents):
            if not is_unavailable and not _ALIAS_OF_PARAMETER.fullmatch(kept["text"]):
                name = name if indents else kept["name"]
                if not kept["keyword"]:
                    lines.append(re.sub(r" \{[^{}]*\}?$", " { get }", kept["text"]))
                    continue
                lines.append(kept["text"])
                if line.endswith("{"):
                    indents.append(kept["indent"])
        if lines and not indents:
            if not _ADDS_NOTHING.fullmatch(declaration := "\n".join(lines)):
                yield name, declaration + "\n"
            lines = []
        if line.lstrip().startswith("@") and not _KEPT.fullmatch(line) and line.endswith(")"):
            is_unavailable = line.lstrip().startswith("@available(*, unavailable")
        else:
            is_unavailable = False
