"""From a package's folder, or a description of its modules, to one text of SIL."""

import os
from collections.abc import Sequence

from silad.frontends.argument_labels import with_labels
from silad.frontends.packages.description import Description, read_description
from silad.frontends.packages.swift_modules import CompiledFile, SwiftCompiler
from silad.frontends.packages.swiftpm import SwiftPM
from silad.frontends.packages.workspace import workspace_for
from silad.frontends.sources import BuildOptions, LinkedSource
from silad.storage import cache


def load_package(path: str, options: BuildOptions, language: str) -> LinkedSource:
    with workspace_for(os.path.realpath(path), options.swiftc_args) as workspace:
        if os.path.isdir(path):
            description = SwiftPM(path, workspace).describe(options.target)
        else:
            description = read_description(path).narrowed(options.target)
        compiler = SwiftCompiler(description, workspace, options.swiftc_args)
        files = compiler.compile_all()
        key = ("linked", description, [cache.file_identity(str(file.sil)) for file in files])
        text: str | None = cache.read(key)
        if text is None:
            text = with_labels(_link(description, files), compiler.syntax_trees)
            cache.write(key, text)
    return LinkedSource(path, text, language, description.roots)


def _link(description: Description, files: Sequence[CompiledFile]) -> str:
    from sil_dialect.text.linker import SILFile, link

    imports = {
        module.name: frozenset(each.name for each in description.closure(module.dependencies))
        for module in description.modules
    }
    texts = (
        SILFile(file.module, file.sil.read_text("utf-8", "replace"), imports[file.module])
        for file in files
    )
    return link(texts, description.roots)
