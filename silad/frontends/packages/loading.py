"""From a package's folder, or a description of its modules, to one text of SIL."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ad_dialect.errors import CompileError
from silad.frontends.packages.description import Description, read_description
from silad.frontends.packages.swift_modules import SwiftCompiler
from silad.frontends.packages.swiftpm import SwiftPM
from silad.frontends.packages.workspace import content_digest, workspace_for
from silad.frontends.sources import BuildOptions, LinkedSource, SourceFile, read_file
from silad.storage import cache


class _Linked(NamedTuple):
    text: str

    c_files: dict[str, str | None]
    """The digests of the files that clang turned out to read."""

    def is_current(self) -> bool:
        return all(content_digest(path) == digest for path, digest in self.c_files.items())


def load_package(path: str, options: BuildOptions) -> LinkedSource:
    with workspace_for(os.path.realpath(path), options.swiftc_args) as workspace:
        description = _describe(path, workspace, options.target)
        if options.prefer_script:
            description = description.for_running()
        return _load(description, workspace, options.swiftc_args)


def sources_of(path: str) -> list[SourceFile]:
    """Those in Swift, of the package and its dependencies."""
    with workspace_for(os.path.realpath(path), ()) as workspace:
        modules = _describe(path, workspace, None).modules
        return [read_file(source) for m in modules if m.language == "swift" for source in m.sources]


def _describe(path: str, workspace: Path, target: str | None) -> Description:
    if os.path.isdir(path):
        return SwiftPM(path, workspace).describe(target)
    return read_description(path).narrowed(target)


def load_description(description: Description) -> LinkedSource:
    """Its modules must be in order, as `Description.narrowed` leaves them."""
    with workspace_for(description.folder, description.roots) as workspace:
        return _load(description, workspace, ())


def _load(description: Description, workspace: Path, flags: Sequence[str]) -> LinkedSource:
    compiler = SwiftCompiler(description, workspace, flags)
    files = compiler.compile_all()
    of_c = (source for m in description.modules if m.language == "c" for source in m.sources)
    key = (
        description,
        [cache.file_identity(str(file)) for _, file in files],
        [content_digest(source) for source in of_c],
    )
    linked: _Linked | None = cache.read(key)
    if linked is None or not linked.is_current():
        cache.write(key, linked := _link(compiler, files))
    return LinkedSource(description.name, linked.text, "swift", description.roots)


def _link(compiler: SwiftCompiler, compiled: Sequence[tuple[str, Path]]) -> _Linked:
    from sil_dialect.text.linker import Namesake, link
    from silad.frontends.argument_labels import with_labels

    texts = [file.read_text("utf-8", "replace") for _, file in compiled]
    modules = [module for module, _ in compiled]
    c_files: dict[str, str | None] = {}
    if compiler.headers:
        from silad.frontends.packages.c_modules import MODULE, CModules

        c_modules = CModules(compiler)
        texts, c_files = c_modules.complete(texts), c_modules.read
        modules.insert(0, MODULE)
    try:
        text = link(zip(modules, texts), compiler.description.roots)
    except Namesake as name:
        from sil_dialect.text.namesakes import indistinct

        raise CompileError(f"{compiler.description.name}: error: {indistinct(str(name))}") from None
    return _Linked(with_labels(text, compiler.syntax_trees), c_files)
