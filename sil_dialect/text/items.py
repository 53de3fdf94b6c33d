"""The first look at a SIL file, which finds where each definition starts and ends."""

import re
from typing import NamedTuple

from sil_dialect.text.statements import closing_brace, header_end
from sil_dialect.types.cursor import STRING, Cursor

CODE = re.compile(rf'(?:[^"/\n]+|{STRING}|/(?!/)|"[^\n]*)*+')
"""The rest of a line, without its comment."""

_CLOSING = re.compile(r"\n[ \t]*\}")


class Item(NamedTuple):
    keyword: str
    start: int
    header_end: int
    """Where what stands before the braces ends."""
    body: tuple[int, int] | None

    @property
    def end(self) -> int:
        return self.body[1] if self.body else self.header_end


def skim(cursor: Cursor, keyword: str) -> Item:
    start = cursor.offset
    end = cursor.offset = header_end(cursor.text, start, cursor.end)
    if not cursor.at("{"):
        return Item(keyword, start, end, None)
    opening = cursor.offset
    closing = closing_brace(cursor.text, opening) or cursor.fail("this '{' is never closed")
    cursor.offset = closing + 1
    return Item(keyword, start, end, (opening + 1, closing))


def skim_printed(cursor: Cursor, keyword: str) -> Item:
    """Faster, for text that is laid out as swiftc prints it."""
    start = cursor.offset
    header = cursor.require(CODE, "a definition")[0].rstrip()
    end = start + len(header)
    if not header.endswith("{"):
        return Item(keyword, start, end, None)
    closing = _CLOSING.search(cursor.text, end) or cursor.fail("this '{' is never closed", end - 1)
    cursor.offset = closing.end()
    return Item(keyword, start, end - 1, (end, closing.start()))
