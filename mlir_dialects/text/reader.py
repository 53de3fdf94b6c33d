"""Reads MLIR text as xDSL does, and also records where each operation stands in it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Any, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    FusedLoc,
    IndexType,
    LocationAttr,
    ModuleOp,
    NoneAttr,
    UnknownLoc,
)
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.parser import AffineParser, Parser, ParserState, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.frontend import Frontend
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRTokenKind

from ad_dialect.errors import CompileError
from ad_dialect.support.diagnostics import compile_error, file_location
from mlir_dialects.syntax.literals import DenseLiterals
from mlir_dialects.syntax.table import reader_of

T = TypeVar("T")

MAX_NESTING = 48
"""Of operations in regions. xDSL recurses over regions, and Python's stack is short."""


class _Lexer(MLIRLexer):
    # xDSL's own pattern takes exponential time on a string that is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')


class _SubscriptParser(AffineParser):
    """Also reads `symbol(%n)`. xDSL takes every value in a subscript for a symbol anyway."""

    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        self.parse_optional_keyword("symbol")
        return super()._parse_primary(parse_optional_bare_id)


@dataclass(frozen=True)
class _CustomSyntax:
    """Stands in for an operation's class, of which the parser needs no more than this."""

    name: str
    parse: Callable[[Parser], Operation]

    def dialect_name(self) -> str:
        return self.name.partition(".")[0]


class _LocatingParser(Parser, DenseLiterals):
    def __init__(self, ctx: Context, text: str, name: str) -> None:
        super().__init__(ctx, "", name)
        self._parser_state = ParserState(_Lexer(Input(text, name)))
        self.starts: list[tuple[Operation, int]] = []
        self._depth = 0
        self._is_custom = False
        self._name_span = self._current_token.span

    def parse_operation(self) -> Operation:
        start = self.pos
        self._depth += 1
        if self._depth > MAX_NESTING:
            self.raise_error(f"operations may nest {MAX_NESTING} deep at most")
        op = super().parse_operation()
        self._depth -= 1
        self.starts.append((op, start))
        return op

    def _parse_op_result_list(self) -> list[tuple[Span, int]]:
        results = super()._parse_op_result_list()
        self._is_custom = self._current_token.kind == MLIRTokenKind.BARE_IDENT
        self._name_span = self._current_token.span
        return results

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if self._is_custom and (reader := reader_of(name)):
            return cast(type[Operation], _CustomSyntax(name, reader))
        found = self.ctx.get_optional_op(name, dialect_stack=self._parser_state.dialect_stack)
        return found or self.raise_error(f"unknown operation {name}", self._name_span)

    def _parse_location(self) -> LocationAttr:
        """`mlir-opt` defines aliases of locations after their uses. The input's own will do."""
        token = self._current_token
        if token.kind == MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases:
            self._consume_token()
            return UnknownLoc()
        return super()._parse_location()

    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        """MLIR prints a location after any argument, also where xDSL expects none."""
        argument = super().parse_optional_argument(expect_type)
        if argument is not None:
            self.parse_optional_location()
        return argument

    def parse_comma_separated_list(
        self, delimiter: Parser.Delimiter, parse: Callable[[], T], context_msg: str = ""
    ) -> list[T]:
        """Result types may have parentheses or not, where xDSL insists on one of the two."""
        if parse in (self.parse_attribute, self.parse_type):
            dialect = self._parser_state.dialect_stack[-1]
            has_parentheses = self._current_token.kind == MLIRTokenKind.L_PAREN
            if dialect == "linalg" and delimiter == self.Delimiter.NONE and has_parentheses:
                delimiter = self.Delimiter.PAREN
            elif dialect == "scf" and delimiter == self.Delimiter.PAREN and not has_parentheses:
                return [parse()]
        return super().parse_comma_separated_list(delimiter, parse, context_msg)

    def parse_affine_map_of_ssa_ids(self) -> tuple[AffineMap, Sequence[SSAValue[IndexType]]]:
        subscripts, spans = _SubscriptParser(self._parser_state).parse_affine_map_of_ssa_ids()
        operands = (UnresolvedOperand(span, 0) for span in spans)
        return subscripts, [self.resolve_operand(operand, IndexType()) for operand in operands]


class _Lines:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def location(self, position: int) -> FileLineColLoc:
        line = bisect_right(self._starts, position)
        return file_location(self._name, line, position - self._starts[line - 1] + 1)


def parse_mlir(ctx: Context, text: str, name: str) -> ModuleOp:
    lines = _Lines(text, name)
    if not text.strip():
        raise compile_error(lines.location(0), "the input is empty")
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
