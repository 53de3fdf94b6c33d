"""The front ends, and the choice of one for an input."""

import os
from collections.abc import Iterable, Sequence

from ad_dialect.errors import CompileError
from silad import progress
from silad.frontends.front_end import FrontEnd
from silad.frontends.mlir import MLIR
from silad.frontends.sources import BuildOptions, PathLike, Source, SourceFile
from silad.frontends.swift import RawSIL, Swift, SwiftPackage

FRONT_ENDS: list[FrontEnd] = [Swift(), RawSIL(), MLIR()]
"""A path goes to the first that accepts it."""

_PACKAGE = SwiftPackage()
_PLAIN = BuildOptions()


def front_end_named(language: str) -> FrontEnd:
    for front_end in FRONT_ENDS:
        if front_end.language == language:
            return front_end
    languages = tuple(front_end.language for front_end in FRONT_ENDS)
    raise ValueError(f"language must be one of {languages}, not {language!r}")


def front_end_for(path: str) -> FrontEnd | None:
    return next(
        (front_end for front_end in (_PACKAGE, *FRONT_ENDS) if front_end.accepts(path)), None
    )


def list_suffixes(front_ends: Iterable[FrontEnd]) -> str:
    """Such as `.swift, .sil or .mlir`."""
    *others, last = dict.fromkeys(suffix for each in front_ends for suffix in each.suffixes)
    return f"{', '.join(others)} or {last}" if others else last


def describe_inputs() -> str:
    """What one load can take, for help and errors."""
    alone = list_suffixes(each for each in FRONT_ENDS if not each.takes_several_files)
    return f"one {alone} file, {_suffixes_that_go_together()} files, or a Swift package's folder"


def _suffixes_that_go_together() -> str:
    return list_suffixes(each for each in FRONT_ENDS if each.takes_several_files)


def _require_front_end(path: str) -> FrontEnd:
    if front_end := front_end_for(path):
        return front_end
    if os.path.isdir(path):
        raise CompileError(f"{path}: error: the folder has no Package.swift")
    # If it is missing, that is the first thing to say.
    open(path, "rb").close()
    raise CompileError(f"{path}: error: the file's name must end in {list_suffixes(FRONT_ENDS)}")


def source_of_files(paths: Sequence[PathLike], options: BuildOptions = _PLAIN) -> Source:
    names = [os.fspath(path) for path in paths]
    if not names:
        raise ValueError("no file to load")
    front_ends = [_require_front_end(name) for name in names]
    first = front_ends[0]
    if len(names) > 1:
        for name, front_end in zip(names, front_ends):
            if front_end is not first or not front_end.takes_several_files:
                suffixes = _suffixes_that_go_together()
                raise CompileError(f"{name}: error: only {suffixes} files can be loaded together")
    _check_options(first, names[0], options)
    with progress.showing(names[0]):
        return first.source_of_files(names, options)


def _check_options(front_end: FrontEnd, name: str, options: BuildOptions) -> None:
    if options.target is not None and not front_end.has_modules:
        raise CompileError(f"{name}: error: only a package has modules to choose from")
    if options.swiftc_args and not front_end.runs_swiftc:
        raise CompileError(f"{name}: error: only Swift source takes arguments for swiftc")


def source_of_text(text: str, language: str, options: BuildOptions = _PLAIN) -> Source:
    front_end = front_end_named(language)
    _check_options(front_end, "<string>", options)
    file = SourceFile("<string>", text.removeprefix("\ufeff"))
    with progress.showing(file.name):
        return front_end.source_of_text(file, options)
