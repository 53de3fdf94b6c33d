"""The stops that only the Swift source shows. SIL declares nothing that is local to a function."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from xdsl.dialects.builtin import ArrayAttr, FileLineColLoc, FusedLoc, ModuleOp
from xdsl.utils.hints import isa

from sil_dialect.canonical.contents import declarations_in
from sil_dialect.ops.symbols import StageOp

_STOP_CALL = re.compile(rb"\bwithoutDerivative\b")
_STOP_DECLARATION = re.compile(
    rb"@noDerivative\s+(?:@?\w+(?:\(\w*\))?\s+)*?(?P<kind>var|let|func)\s+(?P<name>\w+)[\s:(<]"
)


def _listed_files(module: ModuleOp) -> list[Path]:
    """The reader fuses them with the location of the stage."""
    stage = next(op for op in module.ops if isinstance(op, StageOp)).location
    if isinstance(stage, FusedLoc) and isa(stage.locations, ArrayAttr[FileLineColLoc]):
        return [Path(place.filename.data) for place in stage.locations.data[1:]]
    return []


class SwiftSources:
    """The files that the SIL was made from. None is kept unless all can be read."""

    def __init__(self, module: ModuleOp):
        self.texts: dict[Path, bytes] = {}
        paths = _listed_files(module)
        with suppress(OSError):
            if all(path.is_file() for path in paths):
                self.texts = {path: path.read_bytes() for path in paths}
        stopping = (op for op in declarations_in(module) if "@noDerivative" in op.flags)
        self._declared = {op.identifier.data for op in stopping}

    def file_with_stop_call(self) -> Path | None:
        return next((path for path, text in self.texts.items() if _STOP_CALL.search(text)), None)

    def local_stops(self, *kinds: str) -> Iterator[str]:
        """The names of the local `@noDerivative` declarations that have one of these keywords."""
        for text in self.texts.values():
            for found in _STOP_DECLARATION.finditer(text):
                name = found["name"].decode()
                if found["kind"].decode() in kinds and name not in self._declared:
                    yield name
