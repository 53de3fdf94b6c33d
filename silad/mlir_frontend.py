"""Reads MLIR text as xDSL does, and also records where each operation stands in it."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    FusedLoc,
    ModuleOp,
    NoneAttr,
    UnknownLoc,
)
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.frontend import Frontend

from ad_dialect.errors import CompileError
from ad_dialect.support.diagnostics import compile_error, file_location

MAX_NESTING = 48
"""Of operations in regions. xDSL recurses over regions, and Python's stack is short."""


class _LocatingParser(Parser):
    def __init__(self, ctx: Context, text: str, name: str) -> None:
        super().__init__(ctx, text, name)
        self.starts: list[tuple[Operation, int]] = []
        self._depth = 0

    def parse_operation(self) -> Operation:
        start = self.pos
        self._depth += 1
        if self._depth > MAX_NESTING:
            self.raise_error(f"operations may nest {MAX_NESTING} deep at most")
        op = super().parse_operation()
        self._depth -= 1
        self.starts.append((op, start))
        return op


class _Lines:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def location(self, position: int) -> FileLineColLoc:
        line = bisect_right(self._starts, position)
        return file_location(self._name, line, position - self._starts[line - 1] + 1)


def parse_mlir(ctx: Context, text: str, name: str) -> ModuleOp:
    lines = _Lines(text, name)
    parser = None
    try:
        parser = _LocatingParser(ctx, text, name)
        module = parser.parse_module()
    except ParseError as error:
        raise compile_error(lines.location(error.span.start), error.msg.strip()) from None
    except CompileError:
        raise
    except Exception as error:
        # Custom parsers and attribute constructors raise whatever they like on malformed text.
        reason = "the input nests too deeply" if isinstance(error, RecursionError) else str(error)
        where = lines.location(parser.pos if parser else 0)
        raise compile_error(where, reason.strip() or "malformed operation") from None
    for op, start in parser.starts:
        here = lines.location(start)
        known = not isinstance(op.location, UnknownLoc)
        op.location = FusedLoc(ArrayAttr([here, op.location]), NoneAttr()) if known else here
    if isinstance(module.location, UnknownLoc):
        module.location = lines.location(0)
    return module


@dataclass(frozen=True)
class LocatedMLIRFrontend(Frontend):
    """MLIR text, with each operation's line and column kept for diagnostics."""

    name = "ad-mlir"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str = "input") -> ModuleOp:
        return parse_mlir(ctx, input.read().decode("utf-8-sig"), input_name)
