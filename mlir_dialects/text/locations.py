"""Every form of location. They lead a diagnostic back to the source that the MLIR was made from."""

import re
from functools import cached_property

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Operation
from xdsl.utils.hints import isa
from xdsl.utils.mlir_lexer import MLIRTokenKind, StringLiteral

from ad_dialect.diagnostics import LineTable, file_location, positions
from silad.mlir_dialects.constants.parser import ConstantParser

_ALIAS = re.compile(r"(#[\w$.-]+)\s*=\s*(?=loc\b)")


class LocationParser(ConstantParser):
    @cached_property
    def _location_aliases(self) -> dict[str, LocationAttr]:
        """Most stand at the end of the file, so the first use reads ahead."""
        aliases = self.__dict__["_location_aliases"] = dict[str, LocationAttr]()
        here = self.pos
        for definition in _ALIAS.finditer(self.lexer.input.content):
            if self.lexer.input.content[definition.start() - 1].isspace():
                self._resume_from(definition.end())
                aliases[definition[1]] = self.parse_optional_location() or UnknownLoc()
        self._resume_from(here)
        return aliases

    def location_at(self, position: int) -> LocationAttr | None:
        self._resume_from(position)
        return self.parse_optional_location()

    def _parse_location(self) -> LocationAttr:
        token = self._current_token
        if token.kind == MLIRTokenKind.HASH_IDENT:
            self._consume_token()
            if isa(known := self.attribute_aliases.get(token.text), LocationAttr):
                return known
            return self._location_aliases.get(token.text, UnknownLoc())
        if isinstance(token.span, StringLiteral):
            self._consume_token()
            return self._parse_after_name(token.span.bytes_contents.decode(errors="replace"))
        if self.parse_optional_keyword("fused"):
            self.parse_optional_comma_separated_list(self.Delimiter.ANGLE, self.parse_attribute)
            parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
            return FusedLoc(ArrayAttr(parts), NoneAttr())
        if self.parse_optional_keyword("callsite"):
            with self.in_parens():
                callee = self._parse_location()
                self.parse_keyword("at")
                return CallSiteLoc(callee, self._parse_location())
        self.parse_keyword("unknown", " or another location")
        return UnknownLoc()

    def _parse_after_name(self, name: str) -> LocationAttr:
        """A named location, or a position in the file of that name. Of a range, its start."""
        if self._current_token.kind == MLIRTokenKind.L_PAREN:
            with self.in_parens():
                return NameLoc(StringAttr(name), self._parse_location())
        if not self.parse_optional_punctuation(":"):
            return NameLoc(StringAttr(name), NoneAttr())
        line = self.parse_integer(False, False)
        column = self.parse_integer(False, False) if self.parse_optional_punctuation(":") else 0
        if self.parse_optional_keyword("to"):
            self.parse_optional_integer()
            self.parse_punctuation(":")
            self.parse_integer()
        return file_location(name, line, column)


class Lines(LineTable):
    def location(self, position: int, source: LocationAttr | None = None) -> LocationAttr:
        """`source` is where the text says that this part of it came from."""
        here = self.at(position)
        if source is None or isinstance(source, UnknownLoc):
            return here
        return FusedLoc(ArrayAttr([here, source]), NoneAttr())


def source_of(op: Operation) -> LocationAttr:
    """Within a function of its library, JAX only names each op. The function has the line."""
    if isinstance(op.location, NameLoc) and not positions(op.location):
        outer = op.parent_op()
        while outer is not None:
            if positions(outer.location):
                return outer.location
            outer = outer.parent_op()
    return op.location
