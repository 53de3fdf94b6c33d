"""The text of an input, and the language it is in."""

import os
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from pathlib import Path

from ad_dialect.errors import CompileError

LANGUAGES = ("swift", "sil", "mlir")

MAX_SOURCE_BYTES = 64 << 20

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Source:
    name: str
    """What diagnostics call it: the path as the user wrote it."""

    text: str
    language: str

    from_swiftc: bool = False
    """SIL that the user never saw, whose diagnostics name only Swift positions."""

    def __post_init__(self) -> None:
        if self.language not in LANGUAGES:
            raise ValueError(f"language must be one of {LANGUAGES}, not {self.language!r}")
        if len(self.text) > MAX_SOURCE_BYTES:
            raise _too_large(self.name)


def _too_large(name: str) -> CompileError:
    return CompileError(
        f"{name}:1:1: error: an input may hold {MAX_SOURCE_BYTES >> 20} MiB at most"
    )


def read_source(path: PathLike) -> Source:
    name = os.fspath(path)
    with open(name, "rb") as file:
        data = file.read(MAX_SOURCE_BYTES + 1)
    language = Path(name).suffix.lower().removeprefix(".")
    if language not in LANGUAGES:
        raise CompileError(f"{name}: error: the file's name must end in .swift, .sil or .mlir")
    if len(data) > MAX_SOURCE_BYTES:
        raise _too_large(name)
    try:
        return Source(name, TextIOWrapper(BytesIO(data), "utf-8-sig").read(), language)
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
        raise CompileError(f"{name}:{line}:{column}: error: the file is not UTF-8 text") from None
