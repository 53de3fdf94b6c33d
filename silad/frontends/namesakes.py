"""
Gives different names to the types of a program that have the same one.

SIL prints a type without its module or file. So swiftc is shown sources in which a second `Point`
is `Point$01`, with a type alias that leads other code to it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sil_dialect.typesystem.index import is_standard

_KINDS = ("struct", "class", "enum", "protocol", "actor")
_DECLARATION = re.compile(rf"\b(?:{'|'.join(_KINDS)})\s+(\w+)")
_C_TYPE = re.compile(r"\b(?:struct|enum)\s+(\w+)|\}\s*(\w+)\s*;")
_TOKEN = re.compile(r'//.*|/\*|#*"(?:"")?|[\w$]+|\S')
_PARENTHESES = {")": 1, "(": -1}
_MODIFIERS = {
    **dict.fromkeys(("internal", "final", "indirect", "nonisolated", "distributed"), ""),
    "open": "public",
    "public": "public",
    "package": "package",
    "private": "fileprivate",
    "fileprivate": "fileprivate",
}


class _Token(NamedTuple):
    text: str
    end: int


class _Declaration(NamedTuple):
    name: _Token
    access: str

    end: int
    """Just after its closing brace."""

    @property
    def is_private(self) -> bool:
        return self.access.endswith("fileprivate")


def renamed_sources(modules: Sequence[Sequence[str]], headers: Iterable[str]) -> dict[str, str]:
    """
    The new text of each file that changes. A module is given as its files, and a name stays with
    the first that has it.
    """
    texts = {path: _read(path) for module in modules for path in module}
    of_c = {name for path in headers for names in _C_TYPE.findall(_read(path)) for name in names}
    files = defaultdict[str, list[str]](list)
    for path, text in texts.items():
        for name in set(_DECLARATION.findall(text)):
            files[name].append(path)
    taken = {name for name in files if name in of_c or is_standard(name)}
    shared = taken | {name for name, paths in files.items() if len(paths) > 1}
    suspects = {path for name in shared for path in files[name]}
    edits = defaultdict[str, list[tuple[int, str]]](list)
    counts = defaultdict[str, int](int)
    for module in modules:
        for (name, scope), found in _owners(module, texts, suspects, shared).items():
            if name in taken:
                counts[name] += 1
                _rename(
                    name, f"$0{counts[name]}", found, {path: texts[path] for path in scope}, edits
                )
            taken.add(name)
    return {path: _edited(texts[path], insertions) for path, insertions in edits.items()}


def _read(path: str) -> str:
    return Path(path).read_bytes().decode(errors="surrogateescape")


def _owners(
    module: Sequence[str], texts: Mapping[str, str], suspects: set[str], names: set[str]
) -> dict[tuple[str, tuple[str, ...]], list[tuple[str, _Declaration]]]:
    """
    Each type, as its name and the files in which the name means it, with its declarations: `#if`
    may choose among several. Those of the whole module come first.
    """
    found = [
        (path, declaration)
        for path in module
        if path in suspects
        for declaration in _top_level(texts[path])
        if declaration.name.text in names
    ]
    private = {(path, each.name.text) for path, each in found if each.is_private}
    owners = defaultdict[tuple[str, tuple[str, ...]], list[tuple[str, _Declaration]]](list)
    for path, each in sorted(found, key=lambda pair: pair[1].is_private):
        name = each.name.text
        others = tuple(other for other in module if (other, name) not in private)
        owners[name, (path,) if (path, name) in private else others].append((path, each))
    return owners


def _rename(
    name: str,
    suffix: str,
    declarations: Sequence[tuple[str, _Declaration]],
    texts: Mapping[str, str],
    edits: Mapping[str, list[tuple[int, str]]],
) -> None:
    """
    An alias cannot stand for a generic type within that type, where its arguments are implied. So
    the name is replaced in the type's body and extensions, unless something else has it there.
    """
    for path, declaration in declarations:
        edits[path].append((declaration.name.end, suffix))
        edits[path].append(
            (declaration.end, f"; {declaration.access} typealias {name} = {name}{suffix}")
        )
    if not any(texts[path].startswith("<", each.name.end) for path, each in declarations):
        return
    for path, text in texts.items():
        for end in _uses_within(name, _tokens(text)) if name in text else ():
            edits[path].append((end, suffix))


def _uses_within(name: str, tokens: Sequence[_Token]) -> Iterator[int]:
    depth, is_inside, is_hidden, uses = 0, False, False, list[int]()
    for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], _Token("", 0)]):
        if token.text == name and before.text != ".":
            if depth == 0 and before.text in (*_KINDS, "extension"):
                is_inside, is_hidden = True, False
                uses = [token.end] if before.text == "extension" else []
            elif before.text in (*_KINDS, "typealias", "case", "var", "let", "func"):
                is_hidden = True
            elif after.text != ":":
                uses.append(token.end)
        depth += (token.text == "{") - (token.text == "}")
        if depth == 0 and token.text == "}":
            yield from uses if is_inside and not is_hidden else ()
            is_inside = False


def _top_level(text: str) -> Iterator[_Declaration]:
    tokens, depth = _tokens(text), 0
    opened: tuple[_Token, str] | None = None
    for index, token in enumerate(tokens):
        if depth == 0 and token.text in _KINDS and index + 1 < len(tokens):
            if index == 0 or tokens[index - 1].text not in ("import", "."):
                opened = tokens[index + 1], _access(text, tokens, index)
        depth += (token.text == "{") - (token.text == "}")
        if depth == 0 and token.text == "}" and opened:
            yield _Declaration(*opened, token.end)
            opened = None


def _access(text: str, tokens: Sequence[_Token], keyword: int) -> str:
    """Those attributes and modifiers before a keyword that say who may use the type."""
    kept: list[str] = []
    index = keyword - 1
    while index >= 0:
        last, depth = tokens[index], 0
        while index > 0 and (depth := depth + _PARENTHESES.get(tokens[index].text, 0)):
            index -= 1
        word = tokens[index := index - (last.text == ")")]
        if index > 0 and tokens[index - 1].text == "@":
            index -= 1
            if word.text in ("usableFromInline", "available", "_spi"):
                kept.append(" ".join(text[tokens[index].end - 1 : last.end].split()))
        elif word is last and word.text in _MODIFIERS:
            kept.append(_MODIFIERS[word.text])
        else:
            break
        index -= 1
    return " ".join(filter(None, reversed(kept)))


def _tokens(text: str) -> list[_Token]:
    """Words and signs, outside comments and strings."""
    tokens: list[_Token] = []
    offset = 0
    while found := _TOKEN.search(text, offset):
        offset = _end_of(found)
        if not found[0].startswith(("//", "/*")):
            tokens.append(_Token(found[0], offset))
    return tokens


def _end_of(found: re.Match[str]) -> int:
    """Of a token, which may be the start of a comment or a string."""
    text, start, offset = found.string, found[0], found.end()
    if start == "/*":
        depth = 1
        for mark in re.compile(r"/\*|\*/").finditer(text, offset):
            if (depth := depth + (1 if mark[0] == "/*" else -1)) == 0:
                return mark.end()
        return len(text)
    if not start.lstrip("#").startswith('"'):
        return offset
    hashes = "#" * start.count("#")
    marks = re.compile(rf"\\{hashes}.|{start.lstrip('#')}{hashes}", re.DOTALL)
    while (mark := marks.search(text, offset)) and mark[0].startswith("\\"):
        offset, depth = mark.end(), int(mark[0].endswith("("))
        while depth and (inner := _TOKEN.search(text, offset)):
            offset, depth = _end_of(inner), depth + (inner[0] == "(") - (inner[0] == ")")
    return mark.end() if mark else len(text)


def _edited(text: str, insertions: Sequence[tuple[int, str]]) -> str:
    for offset, inserted in sorted(insertions, reverse=True):
        text = text[:offset] + inserted + text[offset:]
    return text
