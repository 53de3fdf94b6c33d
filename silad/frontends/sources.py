"""The text of an input."""

import os
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper

from ad_dialect.errors import CompileError

MAX_SOURCE_BYTES = 2 << 30
_CHUNK = 1 << 20

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class SourceFile:
    name: str
    """What diagnostics call it: the path as the user wrote it."""

    text: str

    def __post_init__(self) -> None:
        if len(self.text) > MAX_SOURCE_BYTES:
            raise _too_large(self.name)


@dataclass(frozen=True)
class Source(SourceFile):
    """
    A whole input as one text, which needs no other file or compiler: for Swift, the SIL that swiftc
    wrote. It keys the cache, and it is what a pickle holds.
    """

    language: str
    """That of the front end which reads the text."""


@dataclass(frozen=True)
class LinkedSource(Source):
    """The SIL of several modules."""

    roots: tuple[str, ...]
    """The modules that were asked for, rather than their dependencies."""

    def __post_init__(self) -> None:
        """The limit on size is for a file."""


@dataclass(frozen=True)
class BuildOptions:
    """How Swift source is compiled."""

    target: str | None = None
    """The one module of a package that is wanted."""

    swiftc_args: tuple[str, ...] = ()

    prefer_script: bool = False
    """Whether the input's top-level code is about to be run."""


def _too_large(name: str) -> CompileError:
    mebibytes = MAX_SOURCE_BYTES >> 20
    return CompileError(f"{name}:1:1: error: an input may hold {mebibytes} MiB at most")


def read_file(path: PathLike) -> SourceFile:
    name = os.fspath(path)
    with open(name, "rb") as file:
        # A pipe has no size, and one read of all that is allowed would reserve that much.
        size, data = os.fstat(file.fileno()).st_size, BytesIO()
        while size <= MAX_SOURCE_BYTES and (chunk := file.read(_CHUNK)):
            size = data.tell() + data.write(chunk)
    if size > MAX_SOURCE_BYTES:
        raise _too_large(name)
    data.seek(0)
    try:
        return SourceFile(name, TextIOWrapper(data, "utf-8-sig").read())
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line = before.count(b"\n") + 1
        column = len(before) - before.rfind(b"\n")
        raise CompileError(f"{name}:{line}:{column}: error: the file is not UTF-8 text") from None
