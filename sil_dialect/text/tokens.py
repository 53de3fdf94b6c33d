"""The tokens of a SIL instruction."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from sil_dialect.ops.literals import UndefOp
from sil_dialect.syntax.elements import is_among
from sil_dialect.syntax.tokens import VALUE, TokenSource
from sil_dialect.text.undefined import UNTYPED
from sil_dialect.types import AddressType, GenericSignature, SwiftType
from sil_dialect.types.attribute_parser import parse_member
from sil_dialect.types.attributes import Member
from sil_dialect.types.cursor import STRING, single_spaced
from sil_dialect.types.parser import TypeParser
from sil_dialect.types.unstated import is_unstated
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext

_LONGEST_REMEMBERED = 4096
_FLAG = re.compile(r"\[\s*(\w+)(?:\s*(=)\s*(\w+))?\s*\]")
_PHRASE = re.compile(rf'(?:{STRING}|\([^()\n]*\)|<[^<>\n]*>|//[^\n]*|[^,"\[\]])+')
_SCOPE = re.compile(r",\s*scope\s+\d+\s*\)$")
_COLON_TYPE = re.compile(r":(?:\s|//[^\n]*)*+(?=\$)")


class Tokens(TokenSource):
    is_sil: ClassVar[bool] = True

    def __init__(self, parser: TypeParser, types: TypeContext):
        self.cursor = parser.cursor
        self.types = types
        self.parser = parser
        self.values: dict[str, SSAValue] = {}
        self._names: dict[SSAValue, str] = {}
        self.blocks: dict[str, Block] = {}
        self.undefined: list[UndefOp] = []
        """The `undef`s that were read, which have yet to be put before their user."""
        self._types_by_text: dict[str, tuple[SwiftType, int]] = {}

    def fail(self, message: str) -> NoReturn:
        self.cursor.fail(message)

    def accept(self, token: str) -> bool:
        return self.cursor.accept(token)

    def operand(self, typed: bool = True) -> SSAValue | None:
        cursor = self.cursor
        if found := cursor.match(VALUE):
            value = self.values.get(found[0])
            if value is None:
                cursor.fail(f"{found[0]} is not defined before this use", found.start())
            if typed and cursor.match(_COLON_TYPE):
                return self.check_type(value)
            return value
        if not cursor.accept("undef"):
            return None
        self.undefined.append(
            UndefOp(type=self.type() if typed and cursor.match(_COLON_TYPE) else UNTYPED)
        )
        return self.undefined[-1].result

    def check_type(self, operand: Any) -> SSAValue:
        start, stated, actual = self.cursor.skip(), self.type(), type_of(operand)
        if stated is actual:
            return operand
        if actual is UNTYPED:
            return Rewriter.replace_value_with_new_type(operand, stated)
        if not self.types.agree(stated, actual):
            self.cursor.fail(
                f"the value has type ${actual.spelling}, not ${stated.spelling}", start
            )
        return self._retyped(operand, stated) if any(map(is_unstated, actual.walk())) else operand

    def _retyped(self, value: SSAValue, stated: SwiftType) -> SSAValue:
        """What it is copied or loaded from has that type too."""
        chain, unknown = [value], type_of(value).object_type
        while isinstance(op := chain[-1].owner, Operation) and len(op.operands) == 1:
            if type_of(op.operands[0]).object_type is not unknown:
                break
            chain.append(op.operands[0])
        for link in reversed(chain):
            is_address = isinstance(link.type, AddressType)
            type = AddressType(stated.object_type) if is_address else stated.object_type
            value = Rewriter.replace_value_with_new_type(link, stated if link is chain[0] else type)
            self.pass_name(link, value)
        return value

    def define(self, name: re.Match[str], value: SSAValue) -> None:
        if self.values.setdefault(name[0], value) is not value:
            self.cursor.fail(f"{name[0]} is defined twice", name.start())
        self._names[value] = name[0]

    def pass_name(self, replaced: SSAValue, value: SSAValue) -> None:
        name = self._names[value] = self._names.pop(replaced)
        self.values[name] = value

    def successor(self) -> Block:
        start, label = self.cursor.skip(), self.cursor.name("a block")
        return self.blocks.get(label) or self.cursor.fail(f"there is no block '{label}'", start)

    def accept_before_formal_type(self) -> bool:
        return not self.cursor.peek(_COLON_TYPE) and self.accept(":")

    def named(self, name: str) -> SSAValue:
        return self.values.get(name) or self.fail(f"{name} is not defined before this use")

    def at_type(self) -> bool:
        return self.cursor.at("$")

    def type(self, formal: bool = False) -> SwiftType:
        if formal:
            return self.parser.type()
        # Raw SIL ends line after line with the same long types.
        cursor = self.cursor
        start = cursor.skip()
        rest = cursor.text[start : min(cursor.end, start + _LONGEST_REMEMBERED)]
        if known := self._types_by_text.get(rest):
            cursor.offset = start + known[1]
            return known[0]
        type = self.parser.sil_type()
        if len(rest) < _LONGEST_REMEMBERED:
            self._types_by_text[rest] = type, cursor.offset - start
        return type

    def member(self) -> Member:
        return parse_member(self.parser)

    def signature(self) -> GenericSignature | None:
        return self.named_signature()[0]

    def named_signature(self) -> tuple[GenericSignature | None, tuple[str, ...]]:
        outer, signature = self.parser.names, self.parser.signature()
        names, self.parser.names = self.parser.names, outer
        return signature, () if names.items() <= outer.items() else tuple(names)

    def symbol(self) -> str:
        return self.cursor.symbol()

    def integer(self) -> int:
        return self.cursor.integer()

    def string(self) -> str:
        return self.cursor.string()

    def word(self) -> str:
        return self.cursor.name()

    def phrase(self) -> str:
        phrase = self.cursor.require(_PHRASE, "a description of the variable")[0]
        return _SCOPE.sub(")", single_spaced(phrase))

    def pattern(self) -> str:
        start = self.cursor.skip()
        self.signature()
        if not self.cursor.at("("):
            self.fail("expected '('")
        signature = self.cursor.text[start : self.cursor.offset]
        return re.sub(r"\s+", " ", signature) + self.cursor.on_one_line(one_group=True)

    def flag(self, choices: Sequence[str]) -> str | None:
        found = self.cursor.peek(_FLAG)
        if not found or not is_among(flag := "".join(found.groups("")), choices):
            return None
        self.cursor.offset = found.end()
        return flag

    def required_operand(self, typed: bool = True) -> Any:
        if found := self.cursor.peek(_FLAG):
            self.fail(f"unexpected flag '{found[1]}'")
        return super().required_operand(typed)
