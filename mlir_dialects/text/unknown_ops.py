"""
Finds the names of operations in text that cannot be parsed.

Nothing says where the custom form of an unknown op ends, so the parser cannot go on past it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = r"[A-Za-z_][\w$]*+\.[\w$.]++"

_OP_STRING_OR_COMMENT = re.compile(
    rf"""
    (?: %[\w$.-]++ (?::\d++)? \s*+ = \s*+ | ^[ \t]*+ | (?P<brace>[{{}}]) [ \t]*+ )
    (?: "(?P<generic>{_NAME})" (?=\s*+\()
      # The name of an attribute may stand in the same places.
      | (?P<custom>{_NAME}) (?!\s*+[=,]) (?(brace)(?!\s*+[}}]))
    )
    | "(?:[^"\\\n]++|\\.)*+"? | //.*
    """,
    re.VERBOSE | re.MULTILINE,
)


class WrittenName(NamedTuple):
    name: str
    position: int

    location: int | None
    """Where the op's `loc(...)` starts, if it ends the same line and is an alias."""

    target: str | None
    """What a custom call of StableHLO calls."""


_FINAL_ALIAS = re.compile(r"loc\(#[\w$.-]+\)\s*$")
_LONGEST_ALIAS = 64

_TARGET = re.compile(
    r"""
    stablehlo\.custom_call \s*+ @ (?P<symbol> [\w$.]++ | "[^"\n]*+" )
    | "stablehlo\.custom_call" [^\n]{0,4096}?
      \b call_target_name \s*+ = \s*+ (?P<string> "[^"\n]*+" )
    """,
    re.VERBOSE,
)


def written_names(text: str) -> Iterator[WrittenName]:
    end_of_line = -1
    for match in _OP_STRING_OR_COMMENT.finditer(text):
        if match["custom"]:
            name, position = match["custom"], match.start("custom")
        elif match["generic"]:
            name, position = match["generic"], match.start("generic") - 1
        else:
            continue
        if position > end_of_line and (end_of_line := text.find("\n", position)) < 0:
            end_of_line = len(text)
        alias = _FINAL_ALIAS.search(text, max(position, end_of_line - _LONGEST_ALIAS), end_of_line)
        call = _TARGET.match(text, position)
        target = (call["symbol"] or call["string"]).strip('"') if call else None
        yield WrittenName(name, position, alias.start() if alias else None, target)
