"""Bytes in hexadecimal, and the resources that hold them at the end of a file."""

import re
from binascii import a2b_hex
from contextlib import suppress
from functools import cached_property

from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind

_ALIGNMENT_BYTES = 4
"""A blob starts with the alignment that its data want in memory."""

_STRING_COMMENT_OR_METADATA = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|//.*|(\{-#)')


class BlobParser(Parser):
    def _parse_hexadecimal(self) -> bytes:
        span = self._parse_token(MLIRTokenKind.STRING_LIT, "expected a string").span
        text = self.lexer.input.content
        with suppress(ValueError):
            if text.startswith('"0x', span.start):
                return a2b_hex(text[span.start + 3 : span.end - 1])
        self.raise_error("expected 0x and two hexadecimal digits for each byte", span.start)

    def _parse_resource_name(self) -> str:
        return self.expect(self.parse_optional_identifier_or_str_literal, "expected a name")

    @cached_property
    def _metadata_ends(self) -> dict[int, int]:
        """For the start of each section that has been read ahead."""
        return {}

    @cached_property
    def _blobs(self) -> dict[str, bytes]:
        """They stand at the end of the file, so the first use reads ahead."""
        blobs: dict[str, bytes] = {}
        here, position = self.pos, 0
        while match := _STRING_COMMENT_OR_METADATA.search(self.lexer.input.content, position):
            position = match.end()
            if match.group(1):
                self._resume_from(match.start())
                self._parse_metadata(blobs)
                position = self._metadata_ends[match.start()] = self.pos
        self._resume_from(here)
        return blobs

    def _parse_file_metadata_dictionary(self) -> None:
        if (end := self._metadata_ends.get(self.pos)) is None:
            self._parse_metadata({})
        else:
            self._resume_from(end)

    def _parse_metadata(self, blobs: dict[str, bytes]) -> None:
        """xDSL keeps resources in one table for the process, where files overwrite each other's."""

        def blob() -> None:
            where, name = self._current_token.span, self._parse_resource_name()
            self.parse_punctuation(":")
            data = self._parse_hexadecimal()
            if int.from_bytes(data[:_ALIGNMENT_BYTES], "little").bit_count() != 1:
                self.raise_error(f"resource '{name}' does not start with its alignment", where)
            if name in blobs:
                self.raise_error(f"resource '{name}' is defined twice", where)
            blobs[name] = data[_ALIGNMENT_BYTES:]

        def dialect() -> None:
            if not self.parse_optional_keyword("builtin"):
                return self._parse_single_dialect_resources()
            self.parse_punctuation(":")
            self.parse_comma_separated_list(self.Delimiter.BRACES, blob)

        def section() -> None:
            self.parse_keyword("dialect_resources")
            self.parse_punctuation(":")
            self.parse_comma_separated_list(self.Delimiter.BRACES, dialect)

        self.parse_comma_separated_list(self.Delimiter.METADATA_TOKEN, section)
