"""A position in SIL text, and the tokens found there."""

import re
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from string import ascii_letters, digits
from typing import NoReturn, TypeVar

MAX_NESTING = 64
"""How deeply types, and declarations, may nest."""

_T = TypeVar("_T")


def _character(ascii_characters: str) -> str:
    """One of these, or any outside ASCII. `re` is slow to compile a wide range of those."""
    others = "".join(c for c in map(chr, range(128)) if c not in ascii_characters)
    return f"[^{re.escape(others)}]"


_LETTERS = ascii_letters + "_"
IDENTIFIER = _character(_LETTERS + "$") + _character(_LETTERS + digits + "$") + "*"
STRING = r'"(?:[^"\\\n]|\\.)*"'

_SPACE = re.compile(r"(?:[ \t\r]+|//[^\n]*|/\*[\s\S]*?\*/)*")
_SPACE_AND_LINES = re.compile(r"(?:[ \t\r\n]+|//[^\n]*)*")
_NAME = re.compile(rf"{IDENTIFIER}|`[^`\n]+`")
_NAME_PART = re.compile(_character(_LETTERS + digits))
_STRING = re.compile(STRING)
_INTEGER = re.compile(
    r"(?:- *)?(?:(0x[0-9A-Fa-f]|0o[0-7]|0b[01])|[0-9])(?(1)[0-9A-Fa-f_]|[0-9_]){0,1000}(?!\w)"
)
_SYMBOL_CHARACTER = _character(_LETTERS + digits + "$.")
_SYMBOL = re.compile(rf"@ *([-+*/%<>=!&|^~?]*{_SYMBOL_CHARACTER}+|{STRING})")
"""swiftc starts the name of a subset thunk for an operator with that operator."""
_ESCAPE = re.compile(r"\\(u\{[0-9A-Fa-f]{1,6}\}|[0-9A-F]{2}|.)")
_STRING_OR_GAP = re.compile(rf"({STRING})|(?:[ \t\r\n]|//[^\n]*)+")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}
_BRACKETS = re.compile(rf"{STRING}|//[^\n]*|[(){{}}\[\]\n;]")


class SyntaxFault(Exception):
    """The text is wrong at `offset`. Whoever knows the file makes a diagnostic of it."""

    def __init__(self, offset: int, message: str):
        super().__init__(message)
        self.offset = offset


class Cursor:
    """Unless it `spans_lines`, a line end is a token that only `next_line` moves over."""

    def __init__(
        self, text: str, offset: int = 0, end: int | None = None, spans_lines: bool = False
    ):
        self._space = _SPACE_AND_LINES if spans_lines else _SPACE
        self.text = text
        self.offset = offset
        self.end = len(text) if end is None else end
        self.depth = 0

    def fail(self, message: str, offset: int | None = None) -> NoReturn:
        raise SyntaxFault(self.skip() if offset is None else offset, message)

    def skip(self) -> int:
        """Moves over spaces and comments, to the offset of the next token."""
        if self.offset < self.end and self.text[self.offset] in " \t\r\n/":
            if found := self._space.match(self.text, self.offset, self.end):
                self.offset = found.end()
        return self.offset

    def at(self, token: str) -> bool:
        if not self.text.startswith(token, self.skip(), self.end):
            return False
        after = self.offset + len(token)
        return not (token[-1].isalnum() and _NAME_PART.match(self.text, after, self.end))

    def accept(self, token: str) -> bool:
        if found := self.at(token):
            self.offset += len(token)
        return found

    def accept_adjacent(self, token: str) -> bool:
        """Accepts a token only if no space precedes it."""
        if self.text[self.offset - 1] in " \t\n" or not self.text.startswith(
            token, self.offset, self.end
        ):
            return False
        self.offset += len(token)
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.fail(f"expected '{token}'")

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.skip(), self.end)

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := self.peek(pattern):
            self.offset = found.end()
        return found

    def require(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        return self.match(pattern) or self.fail(f"expected {what}")

    def name(self, what: str = "a name") -> str:
        return self.require(_NAME, what)[0].strip("`")

    def integer(self) -> int:
        found = self.require(_INTEGER, "an integer")
        try:
            return int(re.sub("[ _]", "", found[0]), 0 if found[1] else 10)
        except ValueError:
            self.fail("expected an integer", found.start())

    def string(self) -> str:
        start = self.skip()
        if self.text.startswith('"""', start):
            self.fail("a multi-line string is not supported")
        try:
            return unquote(self.require(_STRING, "a string")[0])
        except ValueError:
            self.fail("the string is not valid Unicode", start)

    def symbol(self) -> str:
        found = self.require(_SYMBOL, "a symbol, as in @name")
        if not found[1].startswith('"'):
            return found[1]
        self.offset = found.start(1)
        return self.string()

    def separated(self, item: Callable[[], _T], closing: str) -> tuple[_T, ...]:
        """Items between commas, up to and including a closing bracket."""
        if self.accept(closing):
            return ()
        items = [item()]
        while self.accept(","):
            items.append(item())
        self.expect(closing)
        return tuple(items)

    def balanced(self, one_group: bool = False) -> str:
        """The text up to the end of the line or a `;`, or one group. Brackets span lines."""
        start, depth = self.skip(), 0
        for found in _BRACKETS.finditer(self.text, start, self.end):
            token = found[0]
            if depth == 0 and (token in "\n;)]}" or token.startswith("//")):
                self.offset = found.start()
                break
            if token in "([{":
                depth += 1
            elif token in ")]}":
                depth -= 1
            if depth == 0 and one_group:
                self.offset = found.end()
                break
        else:
            if depth:
                self.fail("a bracket is never closed", start)
            self.offset = self.end
        return self.text[start : self.offset].rstrip()

    def on_one_line(self, one_group: bool = False) -> str:
        """The `balanced` text without its comments and line ends, to be kept as it is."""
        start, text = self.skip(), self.balanced(one_group)
        if "\n" not in text and "\t" not in text:
            return text
        line = single_spaced(text)
        with suppress(SyntaxFault):
            if Cursor(line).balanced(one_group) == line:
                return line
        self.fail("a string in this declaration is never closed", start)

    def at_line_end(self) -> bool:
        return self.skip() >= self.end or self.text[self.offset] == "\n"

    def end_line(self) -> None:
        if not self.at_line_end():
            self.fail("expected the end of the line")

    def next_line(self) -> bool:
        """Moves over blank lines and comments; false at the end of the text."""
        while self.accept("\n"):
            pass
        return self.offset < self.end

    @contextmanager
    def nested(self) -> Generator[None]:
        depth = self.depth
        self.deepen()
        yield
        self.depth = depth

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"nested more than {MAX_NESTING} levels deep")


def single_spaced(text: str) -> str:
    """With one space for each run of spaces, line ends and comments outside strings."""
    return _STRING_OR_GAP.sub(lambda found: found[1] or " ", text).strip()


def unquote(literal: str) -> str:
    """The contents of a string literal. Two hexadecimal digits after `\\` are a byte of UTF-8."""
    data = bytearray()
    # Plain text and escapes alternate.
    for index, part in enumerate(_ESCAPE.split(literal[1:-1])):
        data += _unescaped(part) if index % 2 else part.encode()
    return data.decode()


def _unescaped(escape: str) -> bytes:
    if escape.startswith("u{"):
        return chr(int(escape[2:-1], 16)).encode()
    if len(escape) == 2:
        return bytes([int(escape, 16)])
    return _ESCAPED.get(escape, escape).encode()


def quote(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        named = {"\n": "n", "\t": "t", "\r": "r", '"': '"', "\\": "\\"}
        return "\\" + named.get(found[0], f"u{{{ord(found[0]):X}}}")

    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', escape, text) + '"'


def spell_name(name: str) -> str:
    return name if _NAME.fullmatch(name) else f"`{name}`"


def spell_symbol(symbol: str) -> str:
    plain = re.fullmatch(f"{_SYMBOL_CHARACTER}+", symbol)
    return "@" + (symbol if plain else quote(symbol))
