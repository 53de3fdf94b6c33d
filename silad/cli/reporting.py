"""Diagnostics as compilers print them, with the source line and a caret."""

import re
from collections.abc import Iterator
from functools import cache

from ad_dialect.errors import CompileError
from silad.frontends.sources import read_file
from silad.frontends.table import front_end_for

_POSITION = re.compile(r"(.+?):(\d+):(\d+): ")

_WINDOW = 100
"""Characters shown on each side of the caret."""


def printable(text: str) -> str:
    """Keeps a file's control characters from reaching the terminal."""
    return "".join(c if c == "\t" or c.isprintable() else "\ufffd" for c in text)


@cache
def _lines(file: str) -> list[str]:
    # A location can name any file, and only sources are shown.
    if front_end_for(file) is None:
        return []
    try:
        return read_file(file).text.split("\n")
    except (OSError, ValueError, MemoryError, CompileError):
        return []


def _raw_line(file: str, line: int) -> str | None:
    lines = _lines(file)
    return lines[line - 1].rstrip("\r") if 0 < line <= len(lines) else None


def source_line(file: str, line: int) -> str | None:
    text = _raw_line(file, line)
    return text and printable(text)


def _excerpt(file: str, line: int, column: int) -> Iterator[str]:
    if (text := _raw_line(file, line)) is None:
        return
    front_end = front_end_for(file)
    if front_end and front_end.columns_count_bytes:
        column = len(text.encode()[: column - 1].decode(errors="ignore")) + 1
    start = max(0, column - 1 - _WINDOW)
    yield printable(text[start : column + _WINDOW])
    yield re.sub(r"[^\t]", " ", text[start : column - 1]) + "^"


def with_source_lines(message: str) -> str:
    lines = message.split("\n")
    has_carets = any(re.fullmatch(r"[\s~]*\^[\s~]*", line) for line in lines)
    if not _POSITION.match(lines[0]) and "error: " not in lines[0]:
        lines[0] = f"error: {lines[0]}"
    shown: list[str] = []
    for line in lines:
        shown.append(printable(line))
        if not has_carets and (match := _POSITION.match(line)):
            shown += _excerpt(match[1], int(match[2]), int(match[3]))
    return "\n".join(shown)
