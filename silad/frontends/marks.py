"""The `// silad:` comments by which a target asks the build plugin for derivatives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ad_dialect.errors import CompileError
from silad.frontends.sources import SourceFile

_MARK = re.compile(r"\s*///?\s*silad\s*:\s*(.*?)\s*")
_DIFFERENTIABLE = re.compile(
    r"differentiable(?:\s*\(\s*wrt\s*:\s*(?:\((?P<several>[^()]+)\)|(?P<one>[^(),]+))\s*\))?"
    r"(?:\s+where\s+(?P<clause>.+))?"
)
_OPTIONS = re.compile(r"options\s+(.+)")
_DECLARATION = re.compile(r'[^{/"*]*?\b(?:func|init|var|subscript)\b')
_BEFORE_DECLARATION = re.compile(r"\s*(?:$|//|/\*|\*|@|\))|\s+\w+\s*:|\s*\w+\s*$")
"""Blank lines, comments, attributes with their arguments, and a modifier on a line of its own."""


@dataclass(frozen=True)
class Mark:
    file: str
    line: int

    def diagnostic(self, severity: str, message: str) -> str:
        return f"{self.file}:{self.line}:1: {severity}: {message}"


@dataclass(frozen=True)
class Differentiable(Mark):
    wrt: str | None
    clause: str | None

    declaration: str
    declaration_line: int


@dataclass(frozen=True)
class Options(Mark):
    """For all the target's functions, as on a command line."""

    words: str


def marks_in(source: SourceFile) -> Iterator[Differentiable | Options]:
    lines = source.text.split("\n")
    for number, line in enumerate(lines, 1):
        if (found := _MARK.fullmatch(line)) is None:
            continue
        mark = Mark(source.name, number)
        if options := _OPTIONS.fullmatch(found[1]):
            yield Options(source.name, number, options[1])
        elif asked := _DIFFERENTIABLE.fullmatch(found[1]):
            below = _declaration_below(mark, lines)
            wrt = asked["several"] or asked["one"]
            yield Differentiable(source.name, number, wrt, asked["clause"], lines[below - 1], below)
        else:
            forms = "'differentiable', 'differentiable(wrt: x)', 'differentiable(wrt: (x, y))'"
            raise CompileError(mark.diagnostic("error", f"expected {forms} or 'options ...'"))


def _declaration_below(mark: Mark, lines: list[str]) -> int:
    for number in range(mark.line + 1, len(lines) + 1):
        line = lines[number - 1]
        if _DECLARATION.match(line):
            return number
        if not _BEFORE_DECLARATION.match(line):
            break
    raise CompileError(mark.diagnostic("error", "this must stand just above a function"))
