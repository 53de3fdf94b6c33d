"""Diagnostics as compilers print them, with the source line and a caret."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping

from ad_dialect.errors import CompileError, SiladError
from silad.frontends.sources import read_file
from silad.frontends.table import front_end_for

_POSITION = re.compile(r"(.+?):(\d+):(\d+): ")
_ORIGIN = re.compile(r".* \(from (.+?):(\d+):(\d+)(?:, .*)?\)")
"""The place in the source that the input was made from, as `describe` gives it."""

_WINDOW = 100
"""Characters shown on each side of the caret."""

_CUT = "..."


def printable(text: str) -> str:
    """Keeps a file's control characters from reaching the terminal."""
    return "".join(c if c == "\t" or c.isprintable() else "\ufffd" for c in text)


def _blank(character: str) -> str:
    """What takes as much room on a terminal."""
    if character == "\t":
        return character
    if unicodedata.category(character) in ("Mn", "Me"):
        return ""
    return "  " if unicodedata.east_asian_width(character) in ("W", "F") else " "


def _text_of(file: str) -> str | None:
    # A location can name any file, and only sources are shown. A pipe cannot be read again.
    if not os.path.isfile(file) or front_end_for(file) is None:
        return None
    try:
        return read_file(file).text
    except (OSError, ValueError, MemoryError, CompileError):
        return None


class SourceLines:
    """Reads each file once. `texts` are those that were read already, such as standard input."""

    def __init__(self, texts: Mapping[str, str] | None = None) -> None:
        self._lines = {file: text.split("\n") for file, text in (texts or {}).items()}

    def line(self, file: str, number: int) -> str | None:
        if file not in self._lines:
            text = _text_of(file)
            self._lines[file] = [] if text is None else text.split("\n")
        lines = self._lines[file]
        return lines[number - 1].rstrip("\r") if 0 < number <= len(lines) else None

    def excerpt(self, file: str, number: int, column: int) -> Iterator[str]:
        if not (text := self.line(file, number)):
            return
        offset = max(column - 1, 0)
        front_end = front_end_for(file)
        if front_end and front_end.columns_count_bytes:
            offset = len(text.encode()[:offset].decode(errors="ignore"))
        offset = min(offset, len(text))
        start, end = max(offset - _WINDOW, 0), offset + _WINDOW
        before = (_CUT if start else "") + printable(text[start:offset])
        yield before + printable(text[offset:end]) + (_CUT if end < len(text) else "")
        yield "".join(map(_blank, before)) + "^"


def with_source_lines(message: str, sources: SourceLines | None = None) -> str:
    """A note does not repeat what was shown just above it."""
    lines = message.split("\n")
    if not _POSITION.match(lines[0]) and "error: " not in lines[0]:
        lines[0] = f"error: {lines[0]}"
    if any(re.fullmatch(r"[\s~]*\^[\s~]*", line) for line in lines):
        return "\n".join(map(printable, lines))
    sources = sources or SourceLines()
    shown: list[str] = []
    above: list[tuple[str, int, int]] = []
    for line in lines:
        shown.append(printable(line))
        if not (position := _POSITION.match(line)):
            continue
        found = filter(None, (position, _ORIGIN.fullmatch(line)))
        places = [(each[1], int(each[2]), int(each[3])) for each in found]
        is_note = line.startswith("note: ", position.end())
        for place in places:
            if not (is_note and place in above):
                shown += sources.excerpt(*place)
        above = places
    return "\n".join(shown)


def explain_error(error: Exception) -> str:
    """For an error that ends a command."""
    match error:
        case OSError(filename=str(name)):
            return f"{name}: error: {error.strerror}"
        case SiladError() | OSError() | TypeError() | ValueError() | OverflowError():
            return str(error)
        case RecursionError():
            return "the input nests too deeply"
        case MemoryError():
            return str(error) or "out of memory"
        case _:
            return f"internal error: {type(error).__name__}: {error}"
