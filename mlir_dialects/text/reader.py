"""Reads MLIR text as MLIR means it, and records where each operation stands in it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    DictionaryAttr,
    IndexType,
    LocationAttr,
    ModuleOp,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, ParserState
from xdsl.utils.exceptions import ParseError
from xdsl.utils.frontend import Frontend
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRTokenKind, StringLiteral

from ad_dialect.diagnostics import compile_error, decoded, describe
from ad_dialect.errors import CompileError
from silad.mlir_dialects.constants.parser import ConstantParser
from silad.mlir_dialects.facts.understood import UPSTREAM, is_understood
from silad.mlir_dialects.ops.table import FILE_OF, added_op
from silad.mlir_dialects.stablehlo.registration import (
    ON_SHAPES,
    SUPPORTED_CALLS,
    SYMBOLIC_SHAPES,
    register_stablehlo,
    unsupported_call,
)
from silad.mlir_dialects.syntax.flags import ROUNDING, TO_NEAREST_EVEN, parse_flags
from silad.mlir_dialects.syntax.numbered_kinds import settle_kinds
from silad.mlir_dialects.syntax.subscripts import SemiAffineParser, SubscriptParser
from silad.mlir_dialects.syntax.table import reader_of, restatement_of
from silad.mlir_dialects.syntax.unsigned_loops import UNSIGNED, make_signed
from silad.mlir_dialects.text import version_1
from silad.mlir_dialects.text.locations import Lines, LocationParser, source_of
from silad.mlir_dialects.text.parse_errors import problems_of

T = TypeVar("T")

MAX_NESTING = 48
"""Of operations in regions. xDSL recurses over regions, and Python's stack is short."""

_TRAILING_NUMBERS = re.compile(r"(_\d+)+$")

_ENUMERATIONS = frozenset(
    (
        *("#linalg.type_fn", "#linalg.unary_fn", "#linalg.binary_fn", "#linalg.elementwise_kind"),
        *("#vector.iterator_type", "#gpu.block", "#gpu.thread", "#gpu.warp", "#gpu.warpgroup"),
    )
)
"""Attributes that xDSL lacks. Each is read as the name of its case."""

_REASONS: dict[type[Exception], str] = {
    RecursionError: "the input nests too deeply",
    NotImplementedError: "xDSL cannot represent a constant or expression of this operation",
}


def _unknown(name: str) -> str:
    return f"unknown operation {name}" + (f": {SYMBOLIC_SHAPES}" if name in ON_SHAPES else "")


class _Lexer(MLIRLexer):
    # xDSL's own pattern takes exponential time on a string that is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')


@dataclass(frozen=True)
class _CustomSyntax:
    """Stands in for an operation's class, of which the parser needs no more than this."""

    name: str
    parse: Callable[[ConstantParser], Operation]

    def dialect_name(self) -> str:
        return self.name.partition(".")[0]


@dataclass
class _Pending:
    """An operation that is being read."""

    start: int
    name: str = ""
    is_custom: bool = False

    attributes: dict[str, Attribute] = field(default_factory=dict[str, Attribute])
    """All that its text has in braces. Some of xDSL's parsers read them and keep only a few."""


def _unknown_properties_to_attributes(op: IRDLOperation) -> None:
    """MLIR has more properties than xDSL. One list says which of them may be ignored."""
    known = op.get_irdl_definition().properties
    for name in [name for name in op.properties if name not in known]:
        op.attributes[name] = op.properties.pop(name)
    if op.attributes.get(ROUNDING) == TO_NEAREST_EVEN:
        del op.attributes[ROUNDING]


class _LocatingParser(LocationParser):
    def __init__(self, ctx: Context, text: str, name: str) -> None:
        super().__init__(ctx, "", name)
        self._parser_state = ParserState(_Lexer(Input(text, name)))
        self.starts: list[tuple[Operation, int]] = []
        self.in_generic_form: list[Operation] = []
        self.pending: list[_Pending] = []
        self._attribute_depth = 0
        self._name_span = self._current_token.span

    @property
    def operation_start(self) -> int:
        """Where the innermost op that is being read starts; between ops, the present position."""
        return self.pending[-1].start if self.pending else self.pos

    def parse_operation(self) -> Operation:
        if len(self.pending) == MAX_NESTING:
            self.raise_error(f"operations may nest {MAX_NESTING} deep at most")
        self.pending.append(pending := _Pending(self.pos))
        op = super().parse_operation()
        has_own_parser = pending.name in FILE_OF or reader_of(pending.name)
        if pending.attributes and op.dialect_name() in UPSTREAM and not has_own_parser:
            self._restore_attributes(op, pending)
        self.pending.pop()
        self.starts.append((op, pending.start))
        return op

    def _restore_attributes(self, op: Operation, pending: _Pending) -> None:
        for name, value in pending.attributes.items():
            if not pending.is_custom or name in op.attributes or name in op.properties:
                continue
            if op.name != "func.func":
                op.attributes[name] = value
            elif op.regions[0].first_block is None and not is_understood(name):
                # xDSL drops those of a declaration's arguments, and they must be judged.
                op.attributes[name] = value

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        if not self.pending or self._attribute_depth:
            return super().parse_optional_dictionary_attr_dict()
        pending = self.pending[-1]
        alias = self.attribute_aliases.get(self._current_token.text)
        if pending.name == "linalg.generic" and isinstance(alias, DictionaryAttr):
            self._consume_token()
            pending.attributes |= alias.data
            return dict(alias.data)
        flags = parse_flags(self, pending.name) if pending.is_custom else {}
        attributes = flags | super().parse_optional_dictionary_attr_dict()
        pending.attributes |= attributes
        return attributes

    def parse_optional_attribute(self) -> Attribute | None:
        if self._current_token.text in _ENUMERATIONS:
            self._consume_token()
            with self.in_angle_brackets():
                return StringAttr(self.parse_identifier())
        if self._current_token.text == "#index" and "#index" not in self.attribute_aliases:
            self._consume_token()
            with self.in_angle_brackets():
                self.parse_keyword("cmp_predicate")
                return StringAttr(self.parse_identifier())
        self._attribute_depth += 1
        attribute = super().parse_optional_attribute()
        self._attribute_depth -= 1
        return attribute

    def parse_optional_str_literal(self) -> str | None:
        """xDSL prints text outside of ASCII with escapes, and then takes it for bytes."""
        token = self._current_token
        is_upstream = self._parser_state.dialect_stack[-1] in UPSTREAM
        if (
            token.kind == MLIRTokenKind.BYTES_LIT
            and is_upstream
            and isinstance(token.span, StringLiteral)
        ):
            with suppress(UnicodeDecodeError):
                text = token.span.string_contents
                self._consume_token()
                return text
        return super().parse_optional_str_literal()

    def _parse_op_result_list(self) -> list[tuple[Span, int]]:
        results = super()._parse_op_result_list()
        self.pending[-1].is_custom = self._current_token.kind == MLIRTokenKind.BARE_IDENT
        self._name_span = self._current_token.span
        return results

    def knows(self, name: str) -> bool:
        is_ours = name in FILE_OF or reader_of(name) or restatement_of(name)
        return bool(is_ours or self.ctx.get_optional_op(name))

    def _get_op_by_name(self, name: str) -> type[Operation]:
        pending = self.pending[-1]
        pending.name = name
        if pending.is_custom and (reader := reader_of(name)):
            return cast(type[Operation], _CustomSyntax(name, reader))
        if not pending.is_custom and restatement_of(name):
            return UnregisteredOp.with_name(name)
        dialects = self._parser_state.dialect_stack
        found = added_op(name) or self.ctx.get_optional_op(name, dialect_stack=dialects)
        return found or self.raise_error(_unknown(name), self._name_span)

    def _parse_generic_operation(self, op_type: type[Operation]) -> Operation:
        op = super()._parse_generic_operation(op_type)
        if restate := restatement_of(self.pending[-1].name):
            written = op
            del written.attributes["op_name__"]
            op = restate(written)
            op.location = written.location
            written.erase()
        elif isinstance(op, IRDLOperation) and op.dialect_name() in UPSTREAM:
            _unknown_properties_to_attributes(op)
            self.in_generic_form.append(op)
        return op

    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        """MLIR prints a location after any argument, also where xDSL expects none."""
        argument = super().parse_optional_argument(expect_type)
        if argument is not None and self.pending[-1].name != "func.func":
            self.parse_optional_location()
        return argument

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        """xDSL's hint for `%w_1` is `w`. A parameter keeps its whole name, as a location."""
        super()._register_ssa_definition(name, values, span)
        is_parameter = self.pending and self.pending[-1].name == "func.func"
        if is_parameter and isinstance(value := values[0], BlockArgument):
            if value.name_hint not in (name, None):
                value.location = NameLoc(StringAttr(name), NoneAttr())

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
        return SubscriptParser(self).parse_subscripts()

    def parse_affine_map(self) -> AffineMap:
        return SemiAffineParser(self._parser_state).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return SemiAffineParser(self._parser_state).parse_affine_set()


_Problems = dict[int, tuple[LocationAttr, str]]
"""By position in the text."""


def _unknown_ops(parser: _LocatingParser, lines: Lines) -> _Problems:
    from silad.mlir_dialects.text.unknown_ops import written_names

    problems: _Problems = {}
    calls = set(SUPPORTED_CALLS)
    for name, position, location, target in written_names(parser.lexer.input.content):
        if target is not None and target not in calls:
            calls.add(target)
            reason = unsupported_call(target)
        elif not parser.knows(name):
            reason = _unknown(name)
        else:
            continue
        source = None
        with suppress(ParseError):
            source = None if location is None else parser.location_at(location)
        problems[position] = lines.location(position, source), reason
    return problems


def _drop_numbers_from_names(op: Operation) -> None:
    """
    xDSL takes one `_1` off a name each time that it copies it, and fails on what is left of `%_1`.
    Without any, a name stays the same through every pass, and through printing and reading.
    """
    named: list[SSAValue | Block] = [*op.results]
    for region in op.regions:
        for block in region.blocks:
            named += (block, *block.args)
    for each in named:
        if each.name_hint is not None:
            each.name_hint = _TRAILING_NUMBERS.sub("", each.name_hint) or None


def parse_mlir(ctx: Context, text: str, name: str, *, implicit_module: bool = True) -> ModuleOp:
    lines = Lines(text, name)
    if not text.strip():
        raise compile_error(lines.location(0), "the input is empty")
    register_stablehlo(ctx)
    parser = None
    try:
        parser = _LocatingParser(ctx, text, name)
        module = parser.parse_module(implicit_module)
    except ParseError as error:
        found = problems_of(error, parser, dict(parser.starts if parser else ()))
        problems: _Problems = {start: (lines.location(start), why) for start, why in found.items()}
        if parser:
            problems |= _unknown_ops(parser, lines)
        errors = (describe(where, "error", why) for _, (where, why) in sorted(problems.items()))
        raise CompileError("\n".join(errors)) from None
    except CompileError:
        raise
    except Exception as error:
        # Custom parsers and attribute constructors raise whatever they like on malformed text.
        reason = _REASONS.get(type(error), str(error))
        where = lines.location(parser.operation_start if parser else 0)
        raise compile_error(where, reason.strip() or "malformed operation") from None
    for op, start in parser.starts:
        _drop_numbers_from_names(op)
        op.location = lines.location(start, source_of(op))
    if isinstance(module.location, UnknownLoc):
        module.location = lines.location(0)
    may_be_version_1 = version_1.may_be_version_1(text)
    settle_kinds(parser.in_generic_form, may_be_version_1)
    for op, _ in parser.starts:
        if UNSIGNED in op.attributes:
            make_signed(op)
    if may_be_version_1:
        version_1.declare_foreign_attributes(module)
    return module


@dataclass(frozen=True)
class LocatedMLIRFrontend(Frontend):
    """MLIR text, with each operation's line and column kept for diagnostics."""

    name = "ad-mlir"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str = "input") -> ModuleOp:
        return parse_mlir(ctx, decoded(input.read(), input_name), input_name)
