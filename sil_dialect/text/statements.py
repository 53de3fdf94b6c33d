"""
Where an instruction, or the header of a definition, ends.

Each starts a line, but may take several, and nothing marks its end. So it runs up to the first line
that can only start something else.
"""

import re

from sil_dialect.syntax.tokens import VALUE
from sil_dialect.types.cursor import IDENTIFIER, STRING, SyntaxFault

_GAP = r"(?:[ \t\r\n]++|//[^\n]*+)*+"
_QUOTED = rf'{STRING}|`[^`\n]*`|/(?!/)|["`]'
_AWAITED = r"(?:(?<=[,;:=(\[{<*&@])|(?<=->))"
"""After these, more must follow."""
_INNER_WORD = (
    "(?:to|in|into|on|of|as|for|from|with|with_derivative|with_transpose|where|any|some|each|repeat"
    "|undef|inout|throws|async|depends_on|module|utf8|(?:im)?mutable_access"
    r"|(?:take|copy|borrow)_(?:always|on_success)|op_\w+)\b(?![:(])"
)
"""These start nothing."""

_VALUE = VALUE.pattern
_RESULTS = rf"(?:{_VALUE}|\(\s*(?:{_VALUE}[\s,]*)*+\)){_GAP}="
_LABEL = rf"(?!\$){IDENTIFIER}+{_GAP}(?:\({_GAP}{_VALUE}\s*:|:{_GAP}(?:{_RESULTS}|[a-z]|\Z))"
_WORD = rf'(?:[^ \t\r\n"`/]++|{_QUOTED})++'
_JUMP = (
    rf"br\b{_GAP}(?!{_RESULTS}){_WORD}"
    rf"|(?:normal|error|resume|unwind|default)\b{_GAP}{IDENTIFIER}+(?!{_GAP}[(:])"
)
"""A block may have any name, even that of an instruction."""
_START = rf"{_RESULTS}|(?!{_INNER_WORD})(?:[a-z]|{_LABEL})"
_IN_INSTRUCTION = rf"(?:[ \t]++|{_AWAITED}{_GAP}(?!{_RESULTS})|{_GAP}(?!{_START}))"
_INSTRUCTION = re.compile(rf"(?:{_JUMP}|{_WORD})(?:{_IN_INSTRUCTION}(?:{_JUMP}|{_WORD}))*+")

_GROUP = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*+\)"
_KEYWORD = r"(?:sil(?:_\w+)?|import|struct|class|enum|protocol|extension|func|typealias)\s"
_DECLARATION = rf"(?:@\w++(?:{_GROUP})?\s*+)*+(?!{_INNER_WORD})[a-z#]"
_TYPE_BRACE = rf"\{{(?={_GAP}(?:var|let)\b)|(?:(?<=[$*])|(?<=Pack))\{{|\{{(?=\s*\}}\s*[,)])"
_HEADER_WORD = rf'(?:module\b{_GAP}|\[[^\[\]]*+\]|[^ \t\r\n"`/{{;]++|{_TYPE_BRACE}|{_QUOTED})++'
_IN_HEADER = rf"(?:{_AWAITED}{_GAP}(?!sil\b)|[ \t]*+(?!{_KEYWORD})|{_GAP}(?!{_DECLARATION}))"
_HEADER = re.compile(rf"\w+(?:{_GAP}[a-z]\w*)?(?:{_IN_HEADER}{_HEADER_WORD})*+")

_TO_BRACE = re.compile(rf'(?:[^{{}}"`/]++|//[^\n]*+|{_QUOTED})*+([{{}}])')
_TO_BLOCK_COMMENT = re.compile(rf'(?:[^"/]++|{STRING}|//[^\n]*+|/(?!\*)|")*+/\*')
_COMMENT_MARK = re.compile(r"/\*|\*/")


def instruction_end(text: str, start: int, end: int) -> int:
    found = _INSTRUCTION.match(text, start, end)
    return found.end() if found else start


def header_end(text: str, start: int, end: int) -> int:
    """From a keyword such as `sil` up to the brace of its body, if it has one."""
    found = _HEADER.match(text, start, end)
    return found.end() if found else start


def closing_brace(text: str, opening: int) -> int | None:
    depth, offset = 0, opening
    while found := _TO_BRACE.match(text, offset):
        depth += 1 if found[1] == "{" else -1
        if depth == 0:
            return found.start(1)
        offset = found.end()
    return None


def without_block_comments(text: str) -> str:
    """Spaces take their place, so that positions stay. They nest."""
    if "/*" not in text:
        return text
    pieces: list[str] = []
    offset = 0
    while found := _TO_BLOCK_COMMENT.match(text, offset):
        start = found.end() - len("/*")
        end = _comment_end(text, start)
        pieces += text[offset:start], re.sub(r"[^\n]", " ", text[start:end])
        offset = end
    return "".join(pieces) + text[offset:]


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise SyntaxFault(start, "this comment is never closed")
