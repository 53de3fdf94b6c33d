"""From offsets in a SIL file to locations and diagnostics."""

import os
import re
from collections.abc import Generator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
)

from ad_dialect.diagnostics import LineTable, compile_error, file_location
from sil_dialect.types.cursor import STRING, SyntaxFault, unquote

SWIFT_POSITION = rf"loc\s+(?:\*\s*)?(?P<file>{STRING}):(?P<line>\d{{1,9}}):(?P<column>\d{{1,9}})"

_MAPPINGS = "// Mappings from '#fileID' to '#filePath':"
_MAPPED_FILE = re.compile(r"//   '.*?' => '(.*\.swift)'")

_GENERATED = StringAttr("compiler-generated")


def is_generated(location: LocationAttr) -> bool:
    """Whether the Swift source has no place for the op, so that it stands at the file's start."""
    return isinstance(location, NameLoc) and location.desc == _GENERATED


@lru_cache(maxsize=256)
def _file_name(literal: str) -> str:
    try:
        return unquote(literal)
    except ValueError:
        return literal[1:-1]


def _found_from(folder: str, path: str) -> str:
    """A relative path starts where swiftc ran, which is most often there or in a folder above."""
    start = Path(folder).absolute()
    places = (each / path for each in (start, *start.parents))
    return str(next(filter(os.path.isfile, places), start / path))


class Positions(LineTable):
    """With `prefer_source`, a position in the Swift source replaces the one in the SIL."""

    def __init__(self, text: str, filename: str, prefer_source: bool):
        super().__init__(text, filename)
        self.prefer_source = prefer_source
        self._sources: dict[tuple[str, ...], FileLineColLoc | None] = {}

    def source(self, found: re.Match[str] | None) -> FileLineColLoc | None:
        """The location that a match of `SWIFT_POSITION` names, unless the compiler made it up."""
        if not found or not found["file"]:
            return None
        key = file, line, column = found["file"], found["line"], found["column"]
        if key not in self._sources:
            name = _file_name(file)
            real = int(line) > 0 and not (name.startswith("<") and name.endswith(">"))
            self._sources[key] = file_location(name, int(line), int(column)) if real else None
        return self._sources[key]

    def locate(self, offset: int, source: FileLineColLoc | None = None) -> LocationAttr:
        if self.prefer_source:
            return source or NameLoc(_GENERATED, self.at(0))
        if source is None:
            return self.at(offset)
        return FusedLoc(ArrayAttr([self.at(offset), source]), NoneAttr())

    def with_swift_files(self, offset: int, text: str) -> LocationAttr:
        """A place, fused with the start of each file that swiftc lists at the end of its SIL."""
        place, listed = self.at(offset), text.rfind(_MAPPINGS)
        if listed < 0:
            return place
        folder = os.path.dirname(place.filename.data)
        paths = _MAPPED_FILE.findall(text, listed)
        files = (file_location(_found_from(folder, path), 1, 1) for path in paths)
        return FusedLoc(ArrayAttr([place, *files]), NoneAttr())

    @contextmanager
    def reporting(self) -> Generator[None]:
        try:
            yield
        except SyntaxFault as fault:
            raise compile_error(self.locate(fault.offset), str(fault)) from None
