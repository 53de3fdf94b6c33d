"""The front ends for raw SIL, and for Swift files and packages through swiftc."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from silad.frontends.front_end import FrontEnd
from silad.frontends.sources import BuildOptions, Source, SourceFile, read_file

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp

    from silad.entries.core import Core
    from silad.lowering.llvm.target.machine import Machine
    from silad.plans.settings import Settings
    from silad.plans.steps import Target


class RawSIL(FrontEnd):
    language = "sil"
    suffixes = (".sil",)

    def read(self, context: Context, source: Source) -> ModuleOp:
        from sil_dialect.text.reader import read_sil

        return read_sil(source.text, source.name)

    def to_core(
        self, context: Context, module: ModuleOp, target: Target, settings: Settings
    ) -> Core:
        from silad.frontends.swift_entry import swift_entry

        return swift_entry(module, target, settings)


class Swift(RawSIL):
    language = "swift"
    suffixes = (".swift",)
    takes_several_files = True
    runs_swiftc = True
    columns_count_bytes = True

    def source_of_files(self, paths: Sequence[str], options: BuildOptions) -> Source:
        from silad.frontends.swiftc import emit_sil

        files = [read_file(path) for path in paths]
        return Source(paths[0], emit_sil(files, options), self.language)

    def source_of_text(self, file: SourceFile, options: BuildOptions) -> Source:
        from silad.frontends.swiftc import emit_sil_of_text

        file = SourceFile(f"{file.name}.swift", file.text)
        return Source(file.name, emit_sil_of_text(file, options), self.language)

    def check_portability(self, path: str, machine: Machine) -> None:
        from silad.frontends.platforms import refuse_platform_conditions

        refuse_platform_conditions(read_file(path), machine)

    def read(self, context: Context, source: Source) -> ModuleOp:
        from sil_dialect.text.reader import read_sil

        # The user never saw this SIL, so diagnostics name positions in the Swift files only.
        return read_sil(source.text, source.name, source_positions=True)


class SwiftPackage(Swift):
    """A SwiftPM folder, or a file that describes modules."""

    suffixes = (".swiftmodules",)
    takes_several_files = False
    has_modules = True

    def accepts(self, path: str) -> bool:
        return super().accepts(path) or os.path.isfile(os.path.join(path, "Package.swift"))

    def source_of_files(self, paths: Sequence[str], options: BuildOptions) -> Source:
        from silad.frontends.packages.loading import load_package

        return load_package(paths[0], options)

    def check_portability(self, path: str, machine: Machine) -> None:
        from silad.frontends.packages.loading import sources_of
        from silad.frontends.platforms import is_foreign, refuse_platform_conditions

        for source in sources_of(path) if is_foreign(machine) else ():
            refuse_platform_conditions(source, machine)
