"""Where xDSL's parser should have pointed. It finds undefined names only at the end of a scope."""

import re
from collections.abc import Iterator, Mapping

from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError


def _undefined_values(parser: Parser, starts: Mapping[Operation, int]) -> Iterator[tuple[int, str]]:
    text = parser.lexer.input.content
    for name, values in parser.forward_ssa_references.items():
        users = (use.operation for value in values.values() for use in value.uses)
        start = min((starts[user] for user in users if user in starts), default=0)
        use = re.compile(rf"%{re.escape(name)}(?![\w$.-])").search(text, start)
        yield use.start() if use else start, f"%{name} is not defined"


def problems_of(
    error: ParseError, parser: Parser | None, starts: Mapping[Operation, int]
) -> dict[int, str]:
    """By position in the text. `starts` has that of each op that was read."""
    if parser and error.msg.startswith("values used but not defined"):
        return dict(_undefined_values(parser, starts))
    if parser and error.msg.startswith("region ends with missing block declarations"):
        references = parser.forward_block_references.items()
        return {spans[0].start: f"there is no block ^{name}" for name, spans in references}
    return {error.span.start: error.msg.strip()}
