"""Reads the body of a function, inferring the type of every result."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, cast

from xdsl.dialects.builtin import FileLineColLoc, LocationAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue, SSAValues
from xdsl.irdl import IRDLOperation
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from ad_dialect.diagnostics import compile_error
from ad_dialect.functions import DifferentiableFunctionOp
from sil_dialect.dialect import SYNTAX, elements_of
from sil_dialect.ops import autodiff
from sil_dialect.ops.existentials import Opening
from sil_dialect.ops.instruction import Instruction
from sil_dialect.ops.lifetimes import ArgumentOp
from sil_dialect.ops.literals import UndefOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.syntax.assembly import assemble, flat_operands
from sil_dialect.syntax.tokens import VALUE, Parts
from sil_dialect.text.positions import SWIFT_POSITION, Positions
from sil_dialect.text.prespecialized import restore_generic_original
from sil_dialect.text.self_reordering import forward_to_pullback, is_ill_typed_thunk
from sil_dialect.text.statements import instruction_end
from sil_dialect.text.tokens import Tokens
from sil_dialect.text.undefined import UNTYPED, implied_type
from sil_dialect.text.witness_arguments import mend_derivatives
from sil_dialect.text.witness_calls import mend_witness_calls
from sil_dialect.types import ModifiedType, OpenedType, SwiftType, types_in
from sil_dialect.types.cursor import IDENTIFIER, SyntaxFault
from sil_dialect.types.parser import TypeParser
from sil_dialect.types.unstated import Unstated, unstated
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext

_LABEL = re.compile(rf"({IDENTIFIER})\s*(?=[:(])")
_THEN = r"(?:,\s*(?=[ls])|$)"
_TRAILER = re.compile(
    r",\s*(?=[fls])"
    rf"(?:forwarding\s*:\s*@(?P<forwarding>none|unowned|owned|guaranteed){_THEN})?"
    rf"(?:{SWIFT_POSITION}{_THEN})?"
    r"(?:scope\s+\d+)?$"
)
_QUOTED = re.compile(r'["`].*%')
"""Such a `%` may be part of a string or a name."""
_OBJECTIVE_C = re.compile("objc_|autorelease|_block_|dynamic_method_br")
_ARGUMENT_FLAG = re.compile(r"@(\w+)")


@cache
def _instructions() -> dict[str, type[IRDLOperation]]:
    return {op.name.split(".")[1]: op for op in SYNTAX if op not in (ArgumentOp, UndefOp)}


@cache
def _openings() -> frozenset[str]:
    return frozenset(op.name for op in SYNTAX if issubclass(op, Opening))


@cache
def _is_terminator(kind: type[Operation]) -> bool:
    return kind.has_trait(IsTerminator)


class _Form(NamedTuple):
    """An instruction that has been read, without its values."""

    kind: type[IRDLOperation]
    operands: Sequence[int]
    """Positions among the values that its text mentions."""
    result_types: Sequence[Attribute]
    properties: Mapping[str, Attribute]


@dataclass(eq=False)
class _BlockText:
    block: Block
    start: int
    instructions: list[tuple[int, int]] = field(default_factory=list[tuple[int, int]])


class BodyReader:
    """Blocks are read dominators first, so that each operand's type is known at its use."""

    def __init__(
        self,
        parser: TypeParser,
        positions: Positions,
        owner: Operation,
        source: FileLineColLoc | None,
    ):
        self._cursor = parser.cursor
        self._positions = positions
        self._owner = owner
        self._types = TypeContext.of(owner)
        self._tokens = Tokens(parser, self._types)
        self._signature = owner.function_type.signature if isinstance(owner, FuncOp) else None
        self._scope = (parser.lookup, *parser.names.items())
        """All that decides what the name of a type means."""
        self._source = source
        self._opened: dict[SwiftType, SSAValue] = {}
        self._self: SSAValue | None = None

    def read(self) -> Region:
        try:
            return self._region()
        except SyntaxFault as fault:
            source = self._source if self._positions.prefer_source else None
            raise compile_error(self._positions.locate(fault.offset, source), str(fault)) from None

    def _region(self) -> Region:
        texts = self._split()
        by_block = {text.block: text for text in texts}
        self._self = texts[0].block.args[-1] if texts[0].block.args else None
        for root in texts:
            pending = [root.block]
            while pending:
                if text := by_block.pop(pending.pop(), None):
                    pending += reversed(self._block(text))
        region = Region([text.block for text in texts])
        if isinstance(self._owner, FuncOp):
            self._mend(self._owner, region)
        return region

    def _mend(self, function: FuncOp, body: Region) -> None:
        if is_ill_typed_thunk(function) and len(body.blocks) == 1:
            forward_to_pullback(body.block, self._types)
        if not function.has_ownership and isinstance(module := function.parent_op(), ModuleOp):
            mend_witness_calls(body, module)

    def _split(self) -> list[_BlockText]:
        cursor = self._cursor
        texts: list[_BlockText] = []
        while cursor.next_line():
            start = cursor.offset
            if cursor.text[start].isspace():
                cursor.fail(f"unexpected character {cursor.text[start]!a}")
            if label := self._match_label():
                texts.append(_BlockText(self._label(label), start))
                continue
            if not texts:
                texts.append(_BlockText(Block(), start))
            cursor.offset = instruction_end(cursor.text, start, cursor.end)
            texts[-1].instructions.append((start, cursor.offset))
        return texts or cursor.fail("expected an instruction")

    def _match_label(self) -> re.Match[str] | None:
        """Only the colon tells a label from an instruction such as `yield (%0, %1)`."""
        cursor = self._cursor
        if (label := cursor.match(_LABEL)) is None:
            return None
        if cursor.at("("):
            cursor.balanced(one_group=True)
        is_label = cursor.at(":") or label[1] not in _instructions()
        cursor.offset = label.end() if is_label else label.start()
        return label if is_label else None

    def _label(self, label: re.Match[str]) -> Block:
        cursor, block = self._cursor, Block()
        if self._tokens.blocks.setdefault(label[1], block) is not block:
            cursor.fail(f"block '{label[1]}' is defined twice", label.start())
        if cursor.accept("("):
            try:
                cursor.separated(lambda: self._argument(block), ")")
            except VerifyException as error:
                raise SyntaxFault(label.start(), str(error)) from None
        cursor.expect(":")
        return block

    def _argument(self, block: Block) -> None:
        cursor = self._cursor
        name = cursor.require(VALUE, "a block argument")
        cursor.expect(":")
        flags: list[str] = []
        while found := cursor.match(_ARGUMENT_FLAG):
            flags.append(found[1])
        argument = block.insert_arg(self._tokens.type(), len(block.args))
        self._tokens.define(name, argument)
        if flags:
            source = self._source if self._positions.prefer_source else None
            marker = ArgumentOp(
                argument, flags=set(flags), location=self._positions.locate(name.start(), source)
            )
            marker.verify_flags()
            block.add_op(marker)

    def _block(self, text: _BlockText) -> Sequence[Block]:
        last = None
        for start, stop in text.instructions:
            if last and _is_terminator(type(last)):
                raise SyntaxFault(start, "expected a block label after a terminator")
            try:
                last = self._instruction(text.block, start, stop)
            except VerifyException as error:
                raise SyntaxFault(start, str(error)) from None
        if isinstance(self._owner, FuncOp) and not (last and _is_terminator(type(last))):
            offset = text.instructions[-1][0] if last else text.start
            raise SyntaxFault(offset, "the block has no terminator")
        return list(last.successors) if last else []

    def _instruction(self, block: Block, start: int, stop: int) -> Operation:
        cursor = self._cursor
        trailer = _trailer(cursor.text, start, stop)
        cursor.offset, cursor.end = start, trailer.start() if trailer else stop
        source = self._positions.source(trailer)
        if self._positions.prefer_source:
            source = self._source = source or self._source
        names = self._result_names()
        location = self._positions.locate(start, source)
        op = self._recall_or_read(trailer["forwarding"] if trailer else None, location)
        self._place_undefined(block, op)
        if isinstance(op, DifferentiableFunctionOp):
            restore_generic_original(op, self._tokens)
            mend_derivatives(op, self._tokens)
        if not op.results and op.get_irdl_definition().results:
            inferred = self._infer(op, len(names) if names else 1)
            op.results = SSAValues([OpResult(t, op, i) for i, t in enumerate(inferred)])
        block.add_op(op)
        if names is not None and len(names) != len(op.results):
            mnemonic = op.name.removeprefix("sil.")
            cursor.fail(f"'{mnemonic}' has {len(op.results)} results, not {len(names)}", start)
        for name, result in zip(names or (), op.results):
            self._tokens.define(name, result)
        if op.name in _openings():
            result = op.results[0]
            opened = next((t for t in type_of(result).walk() if isinstance(t, OpenedType)), None)
            if opened:
                self._opened[opened] = result
        return op

    def _recall_or_read(self, forwarding: str | None, location: LocationAttr) -> IRDLOperation:
        """Raw SIL says the same again and again, of other values of the same types."""
        cursor, tokens = self._cursor, self._tokens
        text = cursor.text[cursor.offset : cursor.end]
        mentioned = [tokens.values.get(name) for name in VALUE.findall(text)]
        if self._opened or None in mentioned or "@dynamic_self" in text or _QUOTED.search(text):
            return self._read(forwarding, location)
        values = cast(list[SSAValue], mentioned)
        key = (self._scope, forwarding, VALUE.sub("%", text), *[value.type for value in values])
        known: _Form | None = self._types.answers.get(key)
        if known is not None:
            return known.kind.create(
                operands=[values[index] for index in known.operands],
                result_types=known.result_types,
                properties=known.properties,
                location=location,
            )
        op = self._read(forwarding, location)
        # Each operand must be traced to one place in the text.
        distinct = set(values)
        is_traced = len(distinct) == len(values) and distinct.issuperset(op.operands)
        if is_traced and not op.successors and not tokens.undefined:
            operands = [values.index(operand) for operand in op.operands]
            form = _Form(type(op), operands, op.result_types, dict(op.properties))
            self._types.answers[key] = form
        return op

    def _read(self, forwarding: str | None, location: LocationAttr) -> IRDLOperation:
        cursor = self._cursor
        at, mnemonic = cursor.skip(), cursor.name("an instruction")
        if (kind := _instructions().get(mnemonic)) is None:
            if _OBJECTIVE_C.search(mnemonic):
                cursor.fail(f"'{mnemonic}' is for Objective-C, which is not supported", at)
            cursor.fail(f"unknown instruction '{mnemonic}'", at)
        parts = Parts()
        for element in elements_of(kind):
            element.read(self._tokens, parts)
        cursor.end_line()
        if forwarding and issubclass(kind, Instruction):
            parts.properties["forwarding"] = StringAttr(forwarding)
        if self._opened or cursor.text.find("@dynamic_self", at, cursor.end) >= 0:
            if not issubclass(kind, Opening):
                parts.operands["type_operands"] = list(dict.fromkeys(self._type_definitions(parts)))
        results = [parts.result] if parts.result else []
        return assemble(kind, parts, flat_operands(kind, parts), results, location)

    def _result_names(self) -> Sequence[re.Match[str]] | None:
        cursor = self._cursor
        if found := cursor.match(VALUE):
            names = (found,)
        elif cursor.accept("("):
            names = cursor.separated(lambda: cursor.require(VALUE, "a value"), ")")
        else:
            return None
        cursor.expect("=")
        return names

    def _type_definitions(self, parts: Parts) -> Iterator[SSAValue]:
        """The values that define the opened types and the `Self` that an instruction mentions."""
        for holder in (*parts.properties.values(), parts.result):
            for type in (inner for root in types_in(holder) for inner in root.walk()):
                if type in self._opened:
                    yield self._opened[type]
                elif (
                    self._self
                    and isinstance(type, ModifiedType)
                    and type.modifier == "@dynamic_self"
                ):
                    yield self._self

    def _infer(self, op: Operation, named_results: int) -> Sequence[Attribute]:
        if not isinstance(op, Instruction):
            return [autodiff.infer(op, self._owner)]
        try:
            inferred = op.infer(self._types) or ()
        except Unstated as whole:
            return [unstated(whole.type, str(index)) for index in range(named_results)]
        return [self._types.reduce(type, self._signature) for type in inferred]

    def _place_undefined(self, block: Block, user: Operation) -> None:
        for undefined in self._tokens.undefined:
            undefined.location = user.location
            block.add_op(undefined)
            if undefined.result.type is UNTYPED and (use := undefined.result.first_use):
                Rewriter.replace_value_with_new_type(
                    undefined.result, implied_type(user, use.index, self._types)
                )
        self._tokens.undefined.clear()


def _trailer(text: str, start: int, stop: int) -> re.Match[str] | None:
    """The ownership, source position and scope that may end an instruction."""
    return _TRAILER.search(text, start, stop)
