"""The state of demangling. A mangled name is a postfix program, run on a stack of nodes."""

import re
from collections.abc import Collection

from sil_dialect.mangling.identifiers import MAX_WORDS, WORD, decode_punycode
from sil_dialect.mangling.tree import ENTITIES, NAMES, TYPES, ManglingError, Node, Tag, module

MAX_LENGTH = 16_384
_MAX_PUNYCODE_LENGTH = 2_048
_NUMBER = re.compile(r"[0-9]{1,9}")
_LETTERS = re.compile(r"[a-z]*[A-Z]?")


class StackMachine:
    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = position
        self.stack: list[Node] = []
        self.substitutions: list[Node] = []
        self.words: list[str] = []
        self._pushes = 0

    def error(self, message: str) -> ManglingError:
        return ManglingError(f"{message} at offset {self.position}")

    def accept(self, prefix: str) -> bool:
        found = self.text.startswith(prefix, self.position)
        if found:
            self.position += len(prefix)
        return found

    def read(self, pattern: str | re.Pattern[str]) -> re.Match[str]:
        found = re.compile(pattern).match(self.text, self.position)
        if found is None:
            raise self.error("unexpected text")
        self.position = found.end()
        return found

    def read_number(self) -> int:
        return int(self.read(_NUMBER)[0])

    def read_index(self) -> int:
        digits = self.read(r"([0-9]{0,9})_")[1]
        return int(digits) + 1 if digits else 0

    def read_characters(self, count: int) -> str:
        if not 0 < count <= len(self.text) - self.position:
            raise self.error("an identifier has the wrong length")
        self.position += count
        return self.text[self.position - count : self.position]

    def read_identifier(self) -> str:
        if self.accept("00"):
            length = self.read_number()
            if length > _MAX_PUNYCODE_LENGTH:
                raise self.error("an identifier is too long")
            self.accept("_")
            return decode_punycode(self.read_characters(length))
        if not self.accept("0"):
            return self._read_literal()
        text = ""
        while True:
            letters = self.read(_LETTERS)[0]
            for letter in letters.lower():
                if (index := ord(letter) - ord("a")) >= len(self.words):
                    raise self.error("reference to an unknown word")
                text += self.words[index]
                if len(text) > MAX_LENGTH:
                    raise self.error("an identifier is too long")
            if self.accept("0"):
                return text
            text += self._read_literal()
            if letters[-1:].isupper():
                return text

    def _read_literal(self) -> str:
        text = self.read_characters(self.read_number())
        self.words += [word for word in WORD.findall(text) if len(word) > 1]
        del self.words[MAX_WORDS:]
        return text

    def push(self, node: Node, count: int = 1) -> None:
        self._pushes += count
        if self._pushes > 2 * MAX_LENGTH:
            raise self.error("too many repetitions")
        self.stack += [node] * count

    def remember(self, node: Node) -> Node:
        """Make `node` the target of the next back-reference number."""
        self.substitutions.append(node)
        return node

    def take(self, tags: Tag | Collection[Tag]) -> Node | None:
        """Pop the top node if it has one of the tags."""
        if self.stack and self.stack[-1].tag in ((tags,) if isinstance(tags, Tag) else tags):
            return self.stack.pop()
        return None

    def take_optional(self, tags: Tag | Collection[Tag]) -> tuple[Node, ...]:
        return (node,) if (node := self.take(tags)) else ()

    def take_all(self, tags: Tag | Collection[Tag]) -> tuple[Node, ...]:
        nodes: list[Node] = []
        while node := self.take(tags):
            nodes.append(node)
        return tuple(reversed(nodes))

    def pop(self, tags: Tag | Collection[Tag], what: str) -> Node:
        if node := self.take(tags):
            return node
        raise self.error(f"expected {what}")

    def pop_type(self) -> Node:
        return self.pop(TYPES, "a type")

    def pop_name(self) -> Node:
        return self.pop(NAMES, "a name")

    def pop_module(self) -> Node:
        return module(self.pop((Tag.IDENTIFIER, Tag.MODULE), "a module").text)

    def pop_context(self) -> Node:
        return self.take(ENTITIES | {Tag.EXTENSION, Tag.BOUND_GENERIC}) or self.pop_module()

    def pop_protocol(self) -> Node:
        if protocol := self.take(Tag.NOMINAL):
            return protocol
        name = self.pop_name()
        return Node(Tag.NOMINAL, (self.pop_context(), name), "P")
