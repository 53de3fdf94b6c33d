"""Mangles types and generic signatures, on their own or as the continuation of a name."""

from __future__ import annotations

from itertools import groupby
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from sil_dialect.mangling.abbreviations import MODULES, OPTIONAL, STANDARD_TYPES
from sil_dialect.mangling.generic_operators import RELATIONS, Subject
from sil_dialect.mangling.identifiers import MAX_WORDS, WORD, encode_punycode, needs_punycode
from sil_dialect.mangling.parser import run
from sil_dialect.mangling.tree import ManglingError, Node, Tag, generic_parameter, identifier

_MODULE_CODES = {node: code for code, node in MODULES.items()}
_STANDARD_CODES = {node: code for code, node in STANDARD_TYPES.items()}
_FIRST_PARAMETER = generic_parameter(0, 0)


class _Token(NamedTuple):
    prefix: str
    """`A` for a back-reference and `S` for a standard type, whose neighbours merge. Else empty."""
    text: str


def _index(number: int) -> str:
    return f"{number - 1}_" if number else "_"


def _parameter_index(parameter: Node) -> str:
    depth, index = parameter.numbers
    if depth:
        return f"d{_index(depth - 1)}{_index(index)}"
    return _index(index - 1) if index else "z"


def _merge(prefix: str, texts: list[str]) -> str:
    if not prefix:
        return "".join(texts)
    counted = [(len(list(same)), text) for text, same in groupby(texts)]
    runs = [f"{count if count > 1 else ''}{text}" for count, text in counted]
    if prefix == "S":
        return "".join(f"S{text}" for text in runs)
    return "A" + "".join(runs[:-1]).lower() + runs[-1]


class Writer:
    def __init__(self, start: str = "$s") -> None:
        self._tokens = [_Token("", start)]
        self._substitutions: list[Node] = []
        self._words: list[str] = []

    @classmethod
    def continuing(cls, name: str) -> Writer:
        """What is written refers back to the parts of `name`, if that is a mangled name."""
        writer = cls(name)
        try:
            machine = run(name)
        except ManglingError:
            return writer
        writer._substitutions, writer._words = machine.substitutions, machine.words
        return writer

    def finish(self, operator: str) -> str:
        runs = groupby(self._tokens, lambda token: token.prefix)
        merged = (_merge(prefix, [token.text for token in tokens]) for prefix, tokens in runs)
        return "".join(merged) + operator

    def _emit(self, text: str, prefix: str = "") -> None:
        if text:
            self._tokens.append(_Token(prefix, text))

    def write(self, *nodes: Node) -> None:
        for node in nodes:
            if node in _MODULE_CODES:
                self._emit(_MODULE_CODES[node])
            elif node in _STANDARD_CODES:
                self._emit(_STANDARD_CODES[node], "S")
            elif node.tag is Tag.MODULE:
                self.write(identifier(node.text))
            elif not self._refer_back(node):
                self._write_in_full(node)
                if node.tag in (Tag.IDENTIFIER, Tag.NOMINAL, Tag.BOUND_GENERIC, Tag.MEMBER):
                    self._substitutions.append(node)

    def _refer_back(self, node: Node) -> bool:
        if node not in self._substitutions:
            return False
        index = self._substitutions.index(node)
        if index < len(ascii_uppercase):
            self._emit(ascii_uppercase[index], "A")
        else:
            self._emit(f"A{_index(index - len(ascii_uppercase))}")
        return True

    def _write_in_full(self, node: Node) -> None:
        match node.tag:
            case Tag.IDENTIFIER:
                self._write_identifier(node.text)
            case Tag.NOMINAL | Tag.OTHER_TYPE | Tag.DISCRIMINATED_NAME | Tag.EFFECT:
                self.write(*node.children)
                self._emit(node.text)
            case Tag.EXTENSION | Tag.GENERIC_TYPE:
                self.write(*node.children)
                self._emit("E" if node.tag is Tag.EXTENSION else "u")
            case Tag.BOUND_GENERIC:
                self._write_bound_generic(node)
            case Tag.GENERIC_PARAMETER:
                self._emit("x" if node == _FIRST_PARAMETER else f"q{_parameter_index(node)}")
            case Tag.MEMBER:
                base, nested = self._write_member_names(node)
                code = "z" if base == _FIRST_PARAMETER else "y"
                index = "" if base == _FIRST_PARAMETER else _parameter_index(base)
                self._emit(f"Q{code.upper() if nested else code}{index}")
            case Tag.LIST | Tag.TUPLE:
                self._write_list(node)
                self._emit("t" if node.tag is Tag.TUPLE else "")
            case Tag.EXISTENTIAL:
                self._write_list(node.children[0], protocols=True)
                self.write(*node.children[1:])
                self._emit(node.text)
            case Tag.ELEMENT:
                self.write(*node.children)
                self._emit(node.text)
            case Tag.FUNCTION_TYPE:
                for part in node.children:
                    if part == Node(Tag.TUPLE):
                        self._emit("y")
                    else:
                        self.write(part)
                self._emit(node.text)
            case Tag.LOWERED_FUNCTION_TYPE:
                for part in node.children:
                    if part.tag is Tag.LIST:
                        self._write_arguments(part)
                    else:
                        self.write(part)
                self._emit(f"I{node.text}_")
            case Tag.SIGNATURE:
                self._write_signature(node)
            case _:
                raise ManglingError(f"cannot mangle a {node.tag.name.lower()} as part of a type")

    def _write_identifier(self, text: str) -> None:
        if needs_punycode(text):
            encoded = encode_punycode(text)
            separator = "_" if encoded[0] in "_0123456789" else ""
            self._emit(f"00{len(encoded)}{separator}{encoded}")
            return
        references: list[tuple[int, int, int]] = []
        for word in WORD.finditer(text):
            if word[0] in self._words:
                references.append((word.start(), word.end(), self._words.index(word[0])))
            elif len(word[0]) > 1 and len(self._words) < MAX_WORDS:
                self._words.append(word[0])
        self._emit("0" if references else "")
        position = 0
        for start, end, index in references:
            if start > position:
                self._emit(f"{start - position}{text[position:start]}")
            self._emit((ascii_uppercase if end == references[-1][1] else ascii_lowercase)[index])
            position = end
        self._emit(f"{len(text) - position}{text[position:]}")

    def _write_list(self, items: Node, protocols: bool = False) -> None:
        if not items.children:
            self._emit("y")
        for position, item in enumerate(items.children):
            if protocols:
                self._write_protocol(item)
            else:
                self.write(item)
            if position == 0:
                self._emit("_")

    def _write_protocol(self, protocol: Node) -> None:
        """Where only a protocol can stand it has no `P`, and is no target of back-references."""
        self.write(*((protocol,) if protocol in _STANDARD_CODES else protocol.children))

    def _write_arguments(self, *levels: Node) -> None:
        for position, level in enumerate(levels):
            self._emit("_" if position else "y")
            self.write(*level.children)

    def _write_bound_generic(self, node: Node) -> None:
        generic, *levels = node.children
        if generic == OPTIONAL:
            self.write(*levels[0].children)
            self._emit("Sg")
        else:
            self.write(generic)
            self._write_arguments(*levels)
            self._emit("G")

    def _write_member_names(self, member: Node) -> tuple[Node, bool]:
        """Gives the generic parameter at the root, and whether there were several names."""
        path: list[tuple[Node, ...]] = []
        while member.tag is Tag.MEMBER:
            path.append(member.children[1:])
            member = member.children[0]
        if member.tag is not Tag.GENERIC_PARAMETER:
            raise ManglingError("an associated type must be rooted in a generic parameter")
        for position, name in enumerate(reversed(path)):
            self.write(*name)
            self._emit("_" if position == 0 and len(path) > 1 else "")
        return member, len(path) > 1

    def _write_requirement(self, requirement: Node) -> None:
        subject, *constraint = requirement.children
        suffix = ""
        if requirement.text == "conforms":
            self._write_protocol(constraint[0])
        elif requirement.text == "layout":
            suffix = constraint[0].text
        else:
            self.write(*constraint)
        if subject.tag is Tag.GENERIC_PARAMETER:
            form, index = Subject.PARAMETER, _parameter_index(subject)
        elif self._refer_back(subject):
            form, index = Subject.BACK_REFERENCE, ""
        else:
            base, nested = self._write_member_names(subject)
            form = Subject.NESTED_MEMBER if nested else Subject.MEMBER
            index = _parameter_index(base)
            self._substitutions.append(subject)
        bit = "".join(map(_index, requirement.numbers))
        self._emit(f"R{RELATIONS[requirement.text][form]}{bit}{index}{suffix}")

    def _write_signature(self, signature: Node) -> None:
        for requirement in signature.children:
            self._write_requirement(requirement)
        if signature.numbers != (1,):
            counts = (_index(count - 1) if count else "z" for count in signature.numbers)
            self._emit("r" + "".join(counts))
        self._emit("l")
